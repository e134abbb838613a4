"""`builder pull`: fetches the newest or the named image if the host can run it, by its digest."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from builder.deliver import catalogue, evidence
from builder.deliver.choice import Candidate, Filters, ImageChoice, choose
from builder.deliver.signing import Cosign
from builder.engine.protocol import Engine, Image
from builder.errors import CheckFailedError, MissingError
from builder.faults.report import Finding, Report
from builder.files import write_atomically
from builder.host.facts import HostFacts
from builder.image.labels import label
from builder.oci.references import Repository, split_tag
from builder.oci.registry import Registry
from builder.oci.retries import retrying

_PREVIOUS = "-previous"
_LONGEST_TAG = 128


@dataclass(frozen=True)
class PullOptions:
    registry: Repository
    filters: Filters
    known_targets: Sequence[str] = ()
    """Looked for by name in a registry that does not list its repositories."""
    tag: str | None = None
    key: str | None = None
    evidence: Path | None = None
    insecure: bool = False
    dry_run: bool = False


def pull(
    engine: Engine | None,
    host: HostFacts,
    options: PullOptions,
    on_step: Callable[[str], None],
    on_note: Callable[[str], None],
) -> Report:
    """Choose the image that fits `host`, check it and pull it. A dry run needs no engine."""
    cosign = Cosign(options.key) if options.key else None
    registry = Registry(options.registry, engine, insecure=options.insecure)
    on_step(f"Reading {options.registry}")
    listed = retrying(lambda: _list_candidates(registry, options), on_note)
    choice = choose(listed, host, options.filters)
    # These stop a container, but the right image is the same once they are fixed.
    obstacles = [replace(f, severity="warning") for f in host.findings if f.severity == "error"]
    fields: dict[str, Any] = {
        "image": None,
        "previous": None,
        "chosen": _format_candidate(choice.chosen) if choice.chosen else None,
        "passed_over": list(map(_format_candidate, choice.passed_over)),
    }
    if (chosen := choice.chosen) is None:
        return Report((), (_explain_no_choice(choice, options), *obstacles), fields)

    if cosign and not retrying(
        lambda: cosign.has_signed(chosen.pinned, registry.connection), on_note
    ):
        raise CheckFailedError(
            f"the image has no signature that {options.key} accepts, so it was not pulled",
            "Check the key. If you trust the image, sign it with `builder push IMAGE --key KEY`.",
            where=chosen.name,
            fault="not-signed",
        )
    if options.evidence:
        files = retrying(
            lambda: evidence.files_of(registry, chosen.repository, chosen.evidence), on_note
        )
        options.evidence.mkdir(parents=True, exist_ok=True)
        for name, content in files.items():
            write_atomically(options.evidence / name, content)
    fields["image"] = chosen.name
    if engine and not options.dry_run:
        on_step(f"Pulling {chosen.pinned}")
        insecure = registry.connection.is_insecure
        platform = None if host.platform == engine.platform else host.platform
        image = retrying(lambda: engine.pull(chosen.pinned, platform, insecure=insecure), on_note)
        _require_as_described(image, chosen)
        for name in filter(None, (chosen.name, options.tag)):
            if name != chosen.pinned and _move_tag(engine, name, image):
                fields["previous"] = _previous(name)
        fields |= {"image": options.tag or chosen.name, "id": image.id}
    return Report((), tuple(obstacles), fields)


def roll_back(engine: Engine, name: str) -> Report:
    """Swap a tag with that of the image that it named before. A second call undoes it."""
    earlier = engine.inspect(_previous(name))
    if earlier is None:
        remedy = "Only a tag that `builder pull` has moved can be rolled back. Pull by digest."
        raise MissingError(f"{engine.name} has no {_previous(name)}", remedy, where=name)
    previous = _previous(name) if _move_tag(engine, name, earlier) else None
    return Report(fields={"image": name, "id": earlier.id, "previous": previous})


def _list_candidates(registry: Registry, options: PullOptions) -> list[Candidate]:
    filters = options.filters
    if filters.name:
        return [catalogue.named(registry, options.registry, filters.name)]
    targets = [filters.target] if filters.target else options.known_targets
    return catalogue.candidates(registry, options.registry, targets)


def _move_tag(engine: Engine, name: str, image: Image) -> bool:
    """Tag an image. Returns whether another image had the tag, and was kept as the previous."""
    replaced = engine.inspect(name)
    is_kept = replaced is not None and replaced.id != image.id
    if replaced and is_kept:
        engine.tag(replaced.id, _previous(name))
    engine.tag(image.id, name)
    return is_kept


def _previous(name: str) -> str:
    repository, tag = split_tag(name)
    return f"{repository}:{(tag or 'latest')[: _LONGEST_TAG - len(_PREVIOUS)]}{_PREVIOUS}"


def _require_as_described(image: Image, chosen: Candidate) -> None:
    """Check the image against the summary, which no signature covers."""
    summary = chosen.summary
    assert summary is not None
    labelled = (label(image, "target"), label(image, "inputs"), bool(label(image, "stand-in")))
    if labelled != (summary.target, summary.inputs, summary.stand_in):
        raise CheckFailedError(
            "the image does not match the registry's description of it, so it was not tagged",
            "Find out who wrote to that repository, delete the entry, and push the image again.",
            where=chosen.pinned,
            fault="not-verified",
        )


def _format_candidate(candidate: Candidate) -> dict[str, Any]:
    summary = (
        candidate.summary.model_dump(mode="json", exclude={"format"}) if candidate.summary else {}
    )
    reasons = list(map(asdict, candidate.reasons))
    return {"image": candidate.name, "digest": candidate.digest, **summary, "reasons": reasons}


def _explain_no_choice(choice: ImageChoice, options: PullOptions) -> Finding:
    where = str(options.registry)
    if not choice.passed_over:
        message = "it holds no image that `builder push` put there"
        fix = "Check the path. If the registry does not list its repositories, pass `--target`."
        return Finding("no-image-fits", "error", where, message, fix)
    # Of the images that come nearest to fitting, the oldest asks the least of the host.
    nearest = min(reversed(choice.passed_over), key=_distance)
    reasons = "; ".join(reason.message for reason in nearest.reasons)
    message = f"none of its images fits this host. The nearest is {nearest.name}: {reasons}"
    if options.filters.name:
        where, message = nearest.name, f"it was not pulled: {reasons}"
    kinds = [reason.kind for reason in nearest.reasons]
    if kinds == ["driver"]:
        fix = "Upgrade the host's driver, or build and push a target that accepts this one."
        return Finding("driver-too-old", "error", where, message, fix)
    fix = "Build and push a target for this host; `builder detect` and `builder list` show which."
    fix = "To pull it for a test, pass `--allow-stand-in`." if kinds == ["stand-in"] else fix
    return Finding("no-image-fits", "error", where, message, fix)


def _distance(candidate: Candidate) -> int:
    far = ("target", "unreadable", "accelerator", "platform")
    return sum(10 if reason.kind in far else 1 for reason in candidate.reasons)

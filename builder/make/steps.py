"""`builder make`: plan, build, verify, and only then tag."""

from __future__ import annotations

import shlex
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from builder.context.plan import LABEL_PREFIX, Plan
from builder.engine.detect import find_engine
from builder.engine.protocol import Engine, Image
from builder.errors import CheckFailedError, MissingError
from builder.faults.report import Report
from builder.formats.values import checked_tag
from builder.image.identity import is_as_built
from builder.image.labels import label
from builder.make.building import build_image
from builder.make.export import export_files, require_exportable
from builder.make.model_baking import prepare_model, with_model, with_model_check
from builder.make.planning import plan_build
from builder.make.registry_cache import CacheOptions, cache_for, require_cache_support
from builder.make.sealing import SealRequest, seal_options, sealed
from builder.oci.references import split_tag
from builder.profiles.accelerator import CPU
from builder.progress import Progress
from builder.recipe.targets import Target
from builder.resolve.bases import BaseImage
from builder.resolve.build_sdk import with_sdk
from builder.verify import inheritance
from builder.verify.verdict import verdict

if TYPE_CHECKING:  # Its HTTP client would slow down every `make` that has nothing to do.
    from builder.deliver.push import Pusher, PushOptions
    from builder.resolve.fetched import Fetched

TARGET_MARK = "{target}"
_DEFAULT_TAG = f"builder-{TARGET_MARK}:latest"


@dataclass(frozen=True)
class MakeOptions:
    base: str | None = None
    tag: str | None = None
    engine: str | None = None
    locked: bool = False
    no_cache: bool = False
    check_disk: bool = True
    sdk: Path | None = None
    export: Path | None = None
    builder: str | None = None
    cache: CacheOptions = field(default_factory=CacheOptions)
    push: PushOptions | None = None
    seal: SealRequest | None = None
    offline: Fetched | None = None


def tag_for(target: Target, tag: str | None = None) -> str:
    return checked_tag((tag or _DEFAULT_TAG).replace(TARGET_MARK, target.slug))


def make(target: Target, options: MakeOptions, progress: Progress) -> Report:
    """The report's `image` is the tag, or the id of an image that the gate refused.

    Where the registry made a build needless, it is the image's name there.
    """
    tag = tag_for(target, options.tag)
    if options.export:
        require_exportable(target, options.export)
    sealing = options.seal and seal_options(target, options.seal, options.tag and tag)
    model = prepare_model(target, progress, loads_weights=not sealing or sealing.loads_weights)
    engine = find_engine(options.engine, builder=options.builder)
    require_cache_support(engine, options.cache)
    pusher = _pusher(engine, target, tag, options, progress)
    plan, base = _planned(engine, target, options, progress)
    plan = with_model(plan, model, progress, engine, base.image if base else None)

    if sealing:
        # `--tag` names what the user is after. The unsealed image stays, for the next seal.
        first_tag = checked_tag(f"{_with_version(tag)}-unsealed") if options.tag else tag
        report = _make_here(engine, plan, base, first_tag, options, progress)[1]
        if report.ok:
            report = sealed(engine, report, sealing, progress)
        if pusher:
            report = _pushed(pusher, engine.existing(report.fields["id"]), plan, report, progress)
    elif pusher and not options.no_cache and (found := pusher.reuse(plan.digest)):
        progress.note("The registry has an image of these very inputs, so nothing is built.")
        report = Report().with_fields(
            image=found.tag, target=target.name, built=False, pushed=asdict(found)
        )
    else:
        image, report = _make_here(engine, plan, base, tag, options, progress)
        if pusher:
            report = _pushed(pusher, image, plan, report, progress, options.no_cache)
    if report.ok and options.export and plan.recipe.export:
        source = report.fields.get("id") or _pulled(engine, plan, report, options, progress)
        exported = export_files(engine, source, plan.recipe.export, options.export)
        report = report.with_fields(exported=exported)
    return replace(report, other_findings=(*report.other_findings, *plan.omissions))


def _planned(
    engine: Engine, target: Target, options: MakeOptions, progress: Progress
) -> tuple[Plan, BaseImage | None]:
    if options.offline:
        from builder.make.offline import plan_offline

        return plan_offline(
            engine,
            target,
            options.offline,
            progress,
            other_base=options.base,
            sdk=options.sdk,
            locked=options.locked,
        )
    plan, base = plan_build(
        engine,
        target,
        progress,
        other_base=options.base,
        locked=options.locked,
        refresh=options.no_cache,
    )
    return with_sdk(plan, options.sdk, progress, locked=options.locked), base


def _with_version(tag: str) -> str:
    return tag if split_tag(tag)[1] else f"{tag}:latest"


def _make_here(
    engine: Engine,
    plan: Plan,
    base: BaseImage | None,
    tag: str,
    options: MakeOptions,
    progress: Progress,
) -> tuple[Image, Report]:
    tagged = None if options.no_cache else engine.inspect(tag)
    # Only a build writes the registry cache, even if each of its steps is cached here.
    is_current = tagged and _shares(tagged, plan, "inputs") and is_as_built(engine, tagged)
    if tagged and is_current and not options.cache.destination:
        progress.note(f"{tag} was built from these very inputs, so nothing is rebuilt.")
        image = tagged
    else:
        if options.check_disk and not (tagged and _shares(tagged, plan, "lock")):
            _require_disk(engine, plan, progress)
        if base and plan.recipe.has_python:
            progress.step("Noting the faults of the untouched base")
            plan = replace(plan, base_errors=inheritance.label_for(engine, plan, base.image))
        cache = cache_for(engine, plan.target, options.cache, progress)
        image = build_image(engine, plan, progress, cache=cache, no_cache=options.no_cache)

    report = verdict(engine, image.id, plan.target.search, name=tag, progress=progress)
    report = with_model_check(report, plan)
    if report.ok and image is not tagged:
        engine.tag(image.id, tag)
    return image, report.with_fields(
        id=image.id,
        target=plan.target.name,
        image=tag if report.ok else image.id,
        built=image is not tagged,
        confirm=_confirming_command(plan, tag, options.engine) if report.ok else None,
        stand_in=label(image, "stand-in") or None,
    )


def _confirming_command(plan: Plan, tag: str, engine: str | None) -> str | None:
    """What tries the image on a card, which `make` leaves unproven."""
    if plan.recipe.accelerator.kind == CPU or not plan.recipe.has_python:
        return None
    flags = ["--engine", engine] if engine else []
    return shlex.join(["builder", "verify", tag, "--device", *flags])


def _pusher(
    engine: Engine, target: Target, tag: str, options: MakeOptions, progress: Progress
) -> Pusher | None:
    if options.push is None:
        return None
    from builder.deliver.push import Pusher

    return Pusher(engine, tag, target.name, options.push, progress)


def _pushed(
    pusher: Pusher,
    image: Image,
    plan: Plan,
    report: Report,
    progress: Progress,
    is_rebuild: bool = False,
) -> Report:
    if not report.ok:
        return report.with_fields(pushed=None)
    try:
        tag = pusher.prepare(image, is_rebuild=is_rebuild)
        return report.with_fields(pushed=asdict(pusher.push(image, tag, report)))
    except CheckFailedError as error:
        theirs = pusher.reuse(plan.digest) if error.fault == "immutable-tag-taken" else None
        if theirs is None:
            raise
    progress.note("Another job pushed the same inputs during this build, and its image stays.")
    return report.with_fields(pushed=asdict(theirs))


def _pulled(
    engine: Engine, plan: Plan, found: Report, options: MakeOptions, progress: Progress
) -> str:
    """The id of the image that the registry had."""
    pushed = found.fields["pushed"]
    reference = f"{split_tag(pushed['tag'])[0]}@{pushed['digest']}"
    progress.step(f"Pulling {reference}, to export its programs")
    insecure = bool(options.push and options.push.insecure)
    return engine.pull(reference, plan.recipe.platform, insecure=insecure).id


def _shares(image: Image, plan: Plan, label: str) -> bool:
    name = LABEL_PREFIX + label
    return image.labels.get(name) == plan.image_labels[name]


def _require_disk(engine: Engine, plan: Plan, progress: Progress) -> None:
    free, needed = engine.free_bytes(), plan.recipe.host.build_disk_gb
    if free is None:
        progress.note(f"The engine's disk cannot be seen from here. The build needs {needed:g} GB.")
    elif free < needed * 1e9:
        raise MissingError(
            f"{plan.target.name} needs {needed:g} GB to build, "
            f"and {engine.name} has {free / 1e9:.1f} GB free",
            f"Free some space (see `{engine.name} system df`). "
            "If most of the build is cached already, pass `--no-disk-check`.",
            fault="disk-full",
        )

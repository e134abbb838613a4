"""Proves an image fit, as far as that can be done without the accelerator."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from hashlib import sha256

from pydantic import TypeAdapter

from builder import __version__, memo
from builder.context.zipapp import agent_zipapp
from builder.engine.protocol import Engine, Image
from builder.faults.report import Check, Outcome, Report
from builder.files import files_below, sha256_of
from builder.image.labels import label
from builder.image.receipt import JitSiteRecord, PatchRecord, PrebuiltRecord
from builder.locations import SearchPath
from builder.profiles.accelerator import CPU
from builder.progress import Progress
from builder.recipe.schema import Waiver
from builder.recipe.targets import Target
from builder.verify import serves
from builder.verify.device import check_device
from builder.verify.entry_point import follow_entry_point
from builder.verify.expectation import Expectation, describe_profiles, read_expectation
from builder.verify.inside import Checker
from builder.verify.inspection import ImageFacts, inspect_image
from builder.verify.seal_advice import add_seal_advice
from builder.verify.waivers import waived


@dataclass(frozen=True, kw_only=True)
class Verdict(Outcome):
    """What the gate found in one image."""

    image: str
    """As the caller named it."""
    id: str
    target: str | None
    stand_in: str | None
    facts: ImageFacts
    patches: tuple[PatchRecord, ...] = ()
    prebuilt: tuple[PrebuiltRecord, ...] = ()
    jit_sites: tuple[JitSiteRecord, ...] = ()
    served: serves.ServesResult

    def as_json(self) -> dict[str, object]:
        """Return the fields that the command's JSON has besides the checks and findings."""
        return {
            "image": self.image,
            "target": self.target,
            "stand_in": self.stand_in,
            "id": self.id,
            **asdict(self.facts),
            "architectures": list(self.facts.architectures),
            "patches": [record.as_json() for record in self.patches],
            "prebuilt": [record.as_json() for record in self.prebuilt],
            "jit_sites": [record.as_json() for record in self.jit_sites],
            "simulated": self.served.card,
            "compiled": list(self.served.kernels),
        }

    def as_report(self) -> Report:
        """Return the verdict in the form in which a command prints it."""
        return Report(self.checks, self.other_findings, self.as_json())


@dataclass(frozen=True)
class _Evidence:
    """What is cached of a verdict: all but the advice, which names the image, and the waiving."""

    verdict: Verdict
    waivers: tuple[Waiver, ...]

    def conclude(self, image: str, name: str) -> Verdict:
        checks = add_seal_advice(self.verdict.checks, self.verdict.served, name)
        return waived(replace(self.verdict, image=image, checks=checks), self.waivers)


def verify_image(
    engine: Engine,
    image: str,
    search: SearchPath,
    *,
    target: Target | None = None,
    device: bool = False,
    fresh: bool = False,
    request: serves.ServeRequest | None = None,
    name: str | None = None,
    starts_server: bool = True,
    reuses_kernels: bool = False,
    progress: Progress,
) -> Verdict:
    """Run the gate of `make`, `verify` and `push`. With no `target`, the image's receipt sets it.

    A pass is remembered while the image, the checks and the known patches stay the same.
    `name` is what the advice calls the image. A caller that is about to start the server itself
    may turn `starts_server` off. One that has built the image may turn `reuses_kernels` on.
    """
    details = engine.existing(image)
    name = name or image
    if target or device or request:
        expectation = read_expectation(engine, details, search, target)
        evidence = _collect_evidence(
            engine, details, expectation, progress, uses_device=device, request=request
        )
        return evidence.conclude(image, name)

    stored_form = TypeAdapter(_Evidence)
    key = (*_cache_key(details, search), f"starts_server={starts_server}")
    remembered = None if fresh else memo.recall("gate-evidence", *key)
    if remembered:
        return stored_form.validate_python(remembered).conclude(image, name)

    expectation = read_expectation(engine, details, search, None)
    evidence = _collect_evidence(
        engine,
        details,
        expectation,
        progress,
        starts_server=starts_server,
        reuses_kernels=reuses_kernels,
    )
    verdict = evidence.conclude(image, name)
    stored = None
    if verdict.ok and all(finding.id != serves.NOT_TRIED for finding in verdict.findings):
        stored = stored_form.dump_python(evidence, mode="json", exclude_unset=True)
    with suppress(OSError):  # A verdict needs no cache directory.
        memo.remember("gate-evidence", *key, value=stored)
    return verdict


def _cache_key(image: Image, search: SearchPath) -> tuple[str, ...]:
    patches = [sha256_of(file) for root in search.patches for file in files_below(root).values()]
    checks = sha256(agent_zipapp() + repr(describe_profiles(search)).encode()).hexdigest()
    return (image.id, __version__, checks, *patches)


def _collect_evidence(
    engine: Engine,
    image: Image,
    expectation: Expectation,
    progress: Progress,
    *,
    uses_device: bool = False,
    request: serves.ServeRequest | None = None,
    starts_server: bool = True,
    reuses_kernels: bool = False,
) -> _Evidence:
    """Run every check: those on the card, those inside the image, and the server itself."""
    entry_point = follow_entry_point(engine, image)
    pythons = tuple(dict.fromkeys(filter(None, (entry_point.python, "python3", "python"))))
    checker = Checker(engine, image, pythons)
    on_device: list[Check] = []
    if uses_device:  # First, since a host with no card ends the command.
        progress.step("Running the prebuilt kernels against their CPU references")
        on_device.append(check_device(checker, expectation))

    waivers = expectation.recipe.checks.waive if expectation.recipe else ()
    if not starts_server:
        inspection = inspect_image(checker, expectation, entry_point.check, progress)
        served = serves.skip("the seal starts the server")
    elif not request and image.platform != engine.platform:
        inspection = inspect_image(checker, expectation, entry_point.check, progress)
        served = serves.skip(f"this host runs no server for {image.platform}")
    else:
        # A start keeps only one core busy, so the image is inspected during it.
        with serves.start_server(
            engine, image, expectation, request, progress, reuses_kernels=reuses_kernels
        ) as finish:
            inspection = inspect_image(checker, expectation, entry_point.check, progress)
            is_worth_waiting = request or waived(inspection, waivers).ok
            served = finish() if is_worth_waiting else serves.skip("the faults above come first")
    if not uses_device and inspection.facts.accelerator not in (CPU, None):
        reason = "running a kernel needs the card and `--device`"
        on_device.append(Check("device", reason, skipped=True))

    receipt = expectation.receipt
    verdict = Verdict(
        checks=(*inspection.checks, served.check, *on_device),
        image=image.id,
        id=image.id,
        target=expectation.target,
        stand_in=label(image, "stand-in") or None,
        facts=inspection.facts,
        patches=receipt.patches if receipt else (),
        prebuilt=receipt.prebuilt if receipt else (),
        jit_sites=receipt.jit_sites if receipt else (),
        served=served,
    )
    return _Evidence(verdict, tuple(waivers))

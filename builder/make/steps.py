"""`builder make`: plan, build, verify, and only then tag, seal, push and export."""

from __future__ import annotations

import shlex
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from builder.context.plan import LABEL_PREFIX, Plan
from builder.engine.detect import find_engine
from builder.engine.protocol import Engine, Image
from builder.errors import BuilderError, CheckFailedError
from builder.formats.values import checked_tag
from builder.image.identity import is_as_built
from builder.make.building import build_image, require_disk
from builder.make.export import export_files, require_exportable
from builder.make.model_baking import add_model_check, prepare_model, with_model
from builder.make.options import MakeOptions
from builder.make.planning import plan_build
from builder.make.registry_cache import cache_for, require_cache_support
from builder.make.result import MakeResult
from builder.make.sealing import (
    name_model_for_card,
    require_sealable,
    seal_options,
    settle_gate_checks,
)
from builder.oci.references import split_tag
from builder.profiles.accelerator import CPU
from builder.progress import Progress
from builder.recipe.targets import Target
from builder.resolve.bases import BaseImage
from builder.resolve.build_sdk import with_sdk
from builder.seal.report import SealResult
from builder.seal.request import SealOptions
from builder.seal.steps import seal
from builder.verify import inheritance
from builder.verify.verdict import verify_image

if TYPE_CHECKING:
    from builder.deliver.push import Pusher


def make(target: Target, options: MakeOptions, progress: Progress) -> MakeResult:
    """Make one target's image. A phase runs only if all before it have passed."""
    # Check the request, so that a mistake in it costs no build.
    tag = options.tag_for(target)
    if options.export:
        require_exportable(target, options.export)
    sealing = None
    if options.seal:
        sealing = seal_options(target, options.seal, tag if options.tag else None)
    model = prepare_model(target, progress, sealing=sealing)
    if sealing and not options.offline:  # A fetched directory may have a lock of its own.
        require_sealable(target, sealing)
    engine = find_engine(options.engine, builder=options.builder)
    require_cache_support(engine, options.cache)
    pusher = _connect_to_registry(engine, target, tag, options, progress)

    # Settle everything that the image will hold.
    plan, base = _plan(engine, target, options, progress)
    plan = with_model(plan, model, progress, engine, base.image if base else None)
    phases = _Phases(engine, plan, base, _unsealed_tag(tag, options), options, progress)

    result = None
    if pusher and not (sealing or options.no_cache):
        result = phases.reuse_from_registry(pusher)
    if sealing:
        result = phases.build_and_seal(replace(sealing, no_cache=options.no_cache))
    elif result is None:
        result = phases.verify_and_tag(*phases.build())
    if pusher and result.ok and not result.pushed:
        result = phases.push(result, pusher)
    if options.export and result.ok:
        result = phases.export(result, options.export)
    findings = (*result.other_findings, *plan.omissions)
    return replace(result, other_findings=findings, push_requested=pusher is not None)


def _connect_to_registry(
    engine: Engine, target: Target, tag: str, options: MakeOptions, progress: Progress
) -> Pusher | None:
    if options.push is None:
        return None
    # Its HTTP client would slow down every `make` that has nothing to do.
    from builder.deliver.push import Pusher

    return Pusher(engine, tag, target.name, options.push, progress)


def _plan(
    engine: Engine, target: Target, options: MakeOptions, progress: Progress
) -> tuple[Plan, BaseImage | None]:
    """Return the plan and its base, from a fetched directory or from the network."""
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


def _unsealed_tag(tag: str, options: MakeOptions) -> str:
    """Return the built image's tag. With `--seal`, `--tag` names the sealed image instead."""
    if not (options.seal and options.tag):
        return tag
    repository, version = split_tag(tag)
    return checked_tag(f"{repository}:{version or 'latest'}-unsealed")


@dataclass(frozen=True)
class _Phases:
    """The phases of `make` that follow the plan."""

    engine: Engine
    plan: Plan
    base: BaseImage | None
    tag: str
    """For the image that is built, before any seal."""
    options: MakeOptions
    progress: Progress

    def reuse_from_registry(self, pusher: Pusher) -> MakeResult | None:
        """Use the registry's image of these inputs, unless this engine has a later rebuild."""
        pushed = pusher.reuse(self.plan.digest, local=self._find_current_image())
        if pushed is None:
            return None
        self.progress.note("The registry has an image of the same inputs, so nothing is built.")
        return MakeResult(target=self.plan.target.name, image=pushed.tag, pushed=pushed)

    def build(self) -> tuple[Image, bool]:
        """Build the image unless it is up to date. Return it, and whether it was built."""
        image = None
        # Only a build writes the registry cache, even if each of its steps is cached here.
        if not (self.options.no_cache or self.options.cache.destination):
            image = self._find_current_image()
        if image is None:
            return self._build(), True
        self.progress.note(f"{self.tag} was built from the same inputs, so nothing is rebuilt.")
        return image, False

    def verify_and_tag(self, image: Image, built: bool) -> MakeResult:
        """Run the whole gate, and tag the image if it passes."""
        result = self._verify(image, built, starts_server=True)
        return self._tag(result) if result.ok else result

    def build_and_seal(self, options: SealOptions) -> MakeResult:
        """Build, verify and seal the image. If the proof holds, the sealed image is the result.

        A seal that passes has shown that the server works, so the gate does not start it as well.
        After a seal that fails it does, and the unsealed image is tagged only if it serves.
        """
        image, built = self.build()
        result = self._verify(image, built, starts_server=bool(options.from_file))
        if not result.ok:
            return result
        with self._temporary_tag(image) as temporary_tag:
            options = replace(options, temporary_tag=temporary_tag)
            try:
                sealed = seal(self.engine, self.tag, options, self.progress)
            except BuilderError as error:
                self._verify_unsealed(image, built, error.message)
                raise
            if sealed.image:
                result = self._tag(result)
            else:
                failure = next(each for each in sealed.findings if each.severity == "error")
                result = self._verify_unsealed(image, built, f"{failure.where}: {failure.message}")
        return self._add_seal(result, sealed, options)

    def _verify_unsealed(self, image: Image, built: bool, failure: str) -> MakeResult:
        """Say at once why the seal failed, and run the whole gate on the image without it."""
        self.progress.note(f"The seal failed, so the unsealed image is checked. Cause: {failure}")
        return self.verify_and_tag(image, built)

    @contextmanager
    def _temporary_tag(self, image: Image) -> Iterator[str]:
        """Name an image that has not earned its tag, since a layer is built on a name."""
        name = f"{split_tag(self.tag)[0]}:unproved-{uuid.uuid4().hex[:12]}"
        self.engine.tag(image.id, name)
        try:
            yield name
        finally:
            with suppress(BuilderError):
                self.engine.remove(name)

    def _verify(self, image: Image, built: bool, *, starts_server: bool) -> MakeResult:
        target = self.plan.target
        verdict = verify_image(
            self.engine,
            image.id,
            target.search,
            name=self.tag,
            starts_server=starts_server,
            reuses_kernels=not self.options.no_cache,
            progress=self.progress,
        )
        verdict = add_model_check(verdict, self.plan.model)
        return MakeResult(
            verdict.checks,
            verdict.other_findings,
            target=target.name,
            image=image.id,
            id=image.id,
            built=built,
            verdict=verdict,
            model=self.plan.model,
        )

    def _tag(self, result: MakeResult) -> MakeResult:
        assert result.id is not None
        self.engine.tag(result.id, self.tag)
        return replace(result, image=self.tag, confirm=self._confirming_command(self.tag))

    def _add_seal(self, result: MakeResult, sealed: SealResult, options: SealOptions) -> MakeResult:
        unsealed = self.tag if result.ok else None
        new_findings = [each for each in sealed.other_findings if each not in result.findings]
        if sealed.image:
            result = replace(
                result,
                checks=settle_gate_checks(result.checks),
                image=sealed.image,
                id=sealed.id,
                confirm=self._confirming_command(
                    sealed.image, "--model", name_model_for_card(options.model)
                ),
            )
        return replace(
            result,
            checks=(*result.checks, *sealed.checks),
            other_findings=(*result.other_findings, *new_findings),
            unsealed=unsealed,
            sealed=sealed,
        )

    def push(self, result: MakeResult, pusher: Pusher) -> MakeResult:
        """Push the image, or accept an equal one that another job has pushed first."""
        assert result.id is not None
        image = self.engine.existing(result.id)
        try:
            immutable_tag = pusher.prepare(image, is_rebuild=self.options.no_cache)
            return replace(result, pushed=pusher.push(image, immutable_tag, result.as_report()))
        except CheckFailedError as error:
            if error.fault != "immutable-tag-taken":
                raise
            theirs = pusher.reuse(self.plan.digest)
            if theirs is None:
                raise
        self.progress.note("Another job pushed the same inputs during this build; its image stays.")
        return replace(result, pushed=theirs)

    def export(self, result: MakeResult, directory: Path) -> MakeResult:
        """Copy the recipe's programs out of the image, pulling it if only the registry has it."""
        recipe, image_id = self.plan.recipe, result.id
        assert recipe.export is not None
        if image_id is None:
            assert result.pushed and self.options.push
            reference, insecure = result.pushed.pinned, self.options.push.insecure
            self.progress.step(f"Pulling {reference}, to export its programs")
            image_id = self.engine.pull(reference, recipe.platform, insecure=insecure).id
        paths = export_files(self.engine, image_id, recipe.export, directory)
        return replace(result, exported=tuple(paths))

    def _find_current_image(self) -> Image | None:
        """Return the image under our tag, if it was built from this plan and not changed since."""
        tagged = self._find_tagged_with_same("inputs")
        return tagged if tagged and is_as_built(self.engine, tagged) else None

    def _find_tagged_with_same(self, label: str) -> Image | None:
        """Return the image under our tag, if it has the plan's value for this label."""
        tagged, name = self.engine.inspect(self.tag), LABEL_PREFIX + label
        if tagged and tagged.labels.get(name) == self.plan.image_labels[name]:
            return tagged
        return None

    def _build(self) -> Image:
        engine, plan, options, progress = self.engine, self.plan, self.options, self.progress
        # With the same lock, the large layers are cached and need no more room.
        if options.check_disk and (options.no_cache or not self._find_tagged_with_same("lock")):
            require_disk(engine, plan, progress)
        if self.base and plan.recipe.has_python:
            progress.step("Noting the faults of the untouched base")
            plan = replace(plan, base_errors=inheritance.label_for(engine, plan, self.base.image))
        cache = cache_for(engine, plan.target, options.cache, progress)
        return build_image(engine, plan, progress, cache=cache, no_cache=options.no_cache)

    def _confirming_command(self, tag: str, *more: str) -> str | None:
        """Return the command that checks an image on a real card, which `make` cannot do."""
        recipe = self.plan.recipe
        if recipe.accelerator.kind == CPU or not recipe.has_python:
            return None
        flags = ["--engine", self.options.engine] if self.options.engine else []
        return shlex.join(["builder", "verify", tag, "--device", *more, *flags])

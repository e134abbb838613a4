"""Builds a plan with an engine. The image gets no tag here."""

from __future__ import annotations

from dataclasses import replace

from builder.context.folder import context_files
from builder.context.plan import Plan
from builder.context.sources import offline_sources, user_sources
from builder.engine.protocol import Cache, Engine, Image
from builder.errors import MissingError
from builder.make.step_progress import StepProgress
from builder.progress import Progress
from builder.resolve.bases import pinned_reference
from builder.resolve.building import build_files
from builder.resolve.host_files import host_files


def build_image(
    engine: Engine, plan: Plan, progress: Progress, *, cache: Cache, no_cache: bool = False
) -> Image:
    """Build a plan's image, without tagging it."""
    if engine.builder:
        plan = _with_base_from_registry(plan, engine.builder)
    sources = offline_sources(plan.offline.wheels) if plan.offline else user_sources(plan.recipe)
    return build_files(
        engine,
        context_files(plan, mounts=engine.has_mounts) | host_files(plan, sources, progress),
        plan.recipe,
        sources if plan.downloads else None,
        progress,
        name=plan.target.slug,
        cache=cache,
        no_cache=no_cache,
        on_line=StepProgress(progress).feed,
    )


def require_disk(engine: Engine, plan: Plan, progress: Progress) -> None:
    """Refuse a build that the engine's disk has no room for."""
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


def _with_base_from_registry(plan: Plan, builder: str) -> Plan:
    """Pin the base by digest, since a remote builder pulls it again itself."""
    if plan.base_reference is None or plan.lock is None:
        return plan
    if not plan.lock.base.digest:
        raise MissingError(
            f"{plan.base_reference} is in no registry, and the builder {builder} sees only those",
            "Push it and name that copy with `--base`, or drop `--builder`.",
            fault="pull-failed",
        )
    return replace(plan, base_reference=pinned_reference(plan.lock.base))

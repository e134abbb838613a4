"""Gathers the large files that a build context needs from this machine."""

from __future__ import annotations

import platform
import sys
from dataclasses import replace
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from uv import find_uv_bin

from builder.context.dockerfile import rootfs_name
from builder.context.folder import Files
from builder.context.layers import Layer
from builder.context.plan import Plan
from builder.context.sources import Sources
from builder.engine.bootstrap import debian_rootfs
from builder.progress import Progress
from builder.recipe.schema import Recipe
from builder.resolve.downloads import fetch_archive, local_wheels, sum_of, with_local_requirements

_PLATFORMS = {"x86_64": "linux/amd64", "aarch64": "linux/arm64", "arm64": "linux/arm64"}
HOST_PLATFORM = _PLATFORMS.get(platform.machine(), "linux/amd64")


def with_rootfs_label(plan: Plan, progress: Progress, *, refresh: bool = False) -> Plan:
    """No lock pins a bootstrapped system, so its content is among the inputs."""
    sums = ",".join(map(sum_of, rootfs_files(plan, progress, refresh=refresh).values()))
    return replace(plan, labels={**plan.labels, "rootfs": sums}) if sums else plan


def rootfs_files(plan: Plan, progress: Progress, *, refresh: bool = False) -> dict[str, Path]:
    """Return the plan's Debian systems. With `refresh`, they are bootstrapped again."""
    recipe = plan.recipe
    if plan.offline:
        names = (rootfs_name(suite, cpu) for suite, cpu in plan.debian_systems)
        return {name: plan.offline.files[name] for name in names}
    extra: dict[str, tuple[str, ...]] = {recipe.platform: plan.unpacked_packages}
    return {
        rootfs_name(suite, cpu): debian_rootfs(
            suite, cpu, progress.step, extra.get(cpu, ()), refresh=refresh
        )
        for suite, cpu in plan.debian_systems
    }


def host_files(plan: Plan, sources: Sources, progress: Progress) -> Files:
    """By their names in the context."""
    files: Files = {**(plan.offline.files if plan.offline else rootfs_files(plan, progress))}
    for layer in plan.layers:
        wheels = local_wheels(sources, _projects(plan, layer))
        files |= {f"layers/{layer.name}/{wheel.name}": wheel for wheel in wheels}
    if plan.wheels:
        from builder.resolve.source_packages import source_package_files

        of_sources, required = source_package_files(plan, sources, progress)
        needed = dict.fromkeys(with_local_requirements(sources, required))
        files |= of_sources | installer_files("wheels/local", needed, plan.recipe, sources)
    for name, component in plan.recipe.components.items():
        if component.source:
            files[f"components/{name}/source"] = fetch_archive(component.source, sources, progress)
    wanted = dict.fromkeys(["py-rattler"] if plan.recipe.prebuild.toolchain else [])
    if wanted or plan.layers:
        files |= installer_files("local", wanted, plan.recipe, sources)
    return files


def installer_files(
    folder: str, wanted: dict[str, tuple[str, ...] | None], recipe: Recipe, sources: Sources
) -> dict[str, Path]:
    """The wanted projects' local wheels, and this host's uv where the image can run it."""
    files = {f"{folder}/{wheel.name}": wheel for wheel in local_wheels(sources, wanted)}
    if sys.platform == "linux" and recipe.platform == HOST_PLATFORM:
        files[f"{folder}/uv"] = Path(find_uv_bin())
    return files


def _projects(plan: Plan, layer: Layer) -> dict[str, tuple[str, ...] | None]:
    """What a layer installs from an index, with the checksums where they are known."""
    if plan.lock:
        return {name: plan.lock.packages[name].sha256 for name in layer.packages}
    return {canonicalize_name(Requirement(text).name): None for text in plan.recipe.packages}

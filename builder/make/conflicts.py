"""What a lock's versions alone show cannot work. The rules are in profiles and patches."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from builder.agent.facts import release, version_numbers
from builder.agent.guard.command import matches
from builder.agent.prebuild.selection import left_out
from builder.engine.protocol import Engine
from builder.faults.report import Finding
from builder.profiles.accelerator import AcceleratorKind
from builder.profiles.server import Server
from builder.recipe.lock import Lock
from builder.recipe.targets import Target
from builder.resolve.bases import BaseImage, base_python
from builder.verify.waivers import waive

Versions = Mapping[str, str]


def conflicts(
    engine: Engine | None, target: Target, base: BaseImage | None, lock: Lock
) -> tuple[Finding, ...]:
    """How a vendor paired the packages of its base is left to the gate."""
    if not target.recipe.has_python:
        return ()
    held = base_python(engine, target, base).packages
    added = {name: pin.version for name, pin in lock.packages.items()}
    versions = {name: package["version"] for name, package in held.items()} | added
    found = (
        *_of_servers(target, versions, added),
        *_of_patches(target, versions, added),
        *_of_runtime(target, added),
    )
    return tuple(waive(finding, target.recipe.checks.waive) for finding in found)


def _of_servers(target: Target, versions: Versions, added: Versions) -> Iterator[Finding]:
    for server in Server.every(target.search):
        package = server.package or ""
        for releases, limits in server.unstated_requirements.items():
            if package not in versions or not _is_in(versions[package], releases):
                continue
            for limit in map(Requirement, limits):
                name = canonicalize_name(limit.name)
                is_ours = name in versions and (name in added or package in added)
                if is_ours and not _is_in(versions[name], str(limit.specifier)):
                    yield Finding(
                        "transformers-too-new"
                        if name == "transformers"
                        else "companion-version-skew",
                        "error",
                        package,
                        f"{versions[package]} needs {limit}, which its metadata leaves out, "
                        f"and the packages resolve to {name} {versions[name]}",
                        f"Put `{limit}` in the recipe's `packages`, or choose another {package}.",
                    )


def _of_patches(target: Target, versions: Versions, added: Versions) -> Iterator[Finding]:
    recipe = target.recipe
    modules = recipe.prebuild.modules
    wanted = set(modules) - left_out(modules, recipe.prebuild.only_with, versions).keys()
    prebuilt = {canonicalize_name(module.partition(".")[0]) for module in wanted}
    required = [patch for patch in target.patches if not patch.description.optional]
    for package in dict.fromkeys(patch.package for patch in required):
        ranges = {p.id: p.description.versions for p in required if p.package == package}
        fix = f"Choose versions that bring a fitting {package}, or take them out of `patches`."
        if package in added:
            outside = {n: r for n, r in ranges.items() if not _is_in(added[package], r)}
            listed = ", ".join(f"{name} ({releases})" for name, releases in outside.items())
            message = f"{added[package]} is outside the range of {listed}"
            finding = Finding("patch-out-of-range", "warning", package, message, fix)
            if outside == ranges and package in prebuilt:
                message += ", and so its kernel would be prebuilt with no patch"
                yield replace(finding, severity="error", message=message)
            elif outside:
                yield finding
        elif package not in versions and not _may_arrive_otherwise(target):
            message = f"it is not among the packages, and is patched by {', '.join(ranges)}"
            yield Finding("patch-drifted", "error", package, message, fix)


def _may_arrive_otherwise(target: Target) -> bool:
    """Return whether the build can install a Python package that no lock names."""
    recipe = target.recipe
    libraries = {name for name in recipe.system_packages if name.startswith("python3-")}
    is_custom = recipe.components or recipe.source_packages or recipe.files or recipe.steps
    return bool(is_custom or libraries - {"python3-dev"})


def _of_runtime(target: Target, added: Versions) -> Iterator[Finding]:
    recipe = target.recipe
    kind = AcceleratorKind.named(recipe.accelerator.kind, target.search)
    runtime = kind.runtime
    majors = {_major(v) for name, v in added.items() if runtime and matches(name, runtime.packages)}
    if not (runtime and majors):
        return
    # Of two, the older asks less, and either may be the one that serves.
    major = min(majors, key=int)
    brought = f"the packages bring {kind.title} {major}"
    compiles = recipe.prebuild.modules or recipe.source_packages
    for pin in recipe.prebuild.toolchain if compiles else ():
        name, _, version = pin.partition("=")
        if matches(name, runtime.compilers) and _major(version) not in (*majors, "0"):
            fix = f"Pin the toolchain to {kind.title} {major}, or choose packages that match it."
            message = f"{brought}, and the kernels would be compiled with {pin}"
            yield Finding("cuda-major-mismatch", "error", "prebuild.toolchain", message, fix)
            break
    if (needs := runtime.releases.get(major)) is None:
        return
    if recipe.host.driver and version_numbers(recipe.host.driver) < version_numbers(needs.driver):
        message = f"{brought}, which needs driver {needs.driver}, not {recipe.host.driver}"
        fix = f"Raise the recipe's `host.driver` to {needs.driver}, or choose older packages."
        yield Finding("driver-too-old", "error", "host.driver", message, fix)
    if dropped := [
        name for name in recipe.accelerator.architectures if matches(name, needs.without)
    ]:
        message = f"{brought}, which has no code for {', '.join(dropped)}"
        fix = f"Choose packages for an older {kind.title}."
        yield Finding("gpu-arch-missing", "error", "accelerator.architectures", message, fix)


def _is_in(version: str, releases: str) -> bool:
    return release(version) in SpecifierSet(releases)


def _major(version: str) -> str:
    return release(version).partition(".")[0]

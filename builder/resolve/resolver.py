"""Resolves Python requirements on the host, with uv, for the base's Python."""

from __future__ import annotations

import hashlib
import re
import sys
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from urllib.parse import urldefrag

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import InvalidWheelFilename, canonicalize_name, parse_wheel_filename
from packaging.version import InvalidVersion, Version
from uv import find_uv_bin

from builder import process
from builder.context.sources import Sources
from builder.errors import BuilderError, InputError
from builder.recipe.lock import PinnedPackage
from builder.recipe.schema import MACHINES
from builder.recipe.targets import Target
from builder.resolve.bases import BasePython
from builder.resolve.downloads import addresses_of, content, file_name
from builder.resolve.index_failure import index_failure

_GLIBC_KNOWN_TO_UV = (17, 28, *range(31, 41))
_PIN = re.compile(r"^(\S+)==(\S+)(.*)$", re.MULTILINE)


def resolve(
    target: Target, base: BasePython, sources: Sources, preferred: Mapping[str, str]
) -> tuple[dict[str, PinnedPackage], dict[str, str]]:
    """Return what to install and what the base has. `preferred` versions stay where they can."""
    recipe, held = target.recipe, versions_in(base)
    preferred = {**preferred, **held}
    pins = _resolve(target, recipe.packages, base, sources, preferred)
    preferred |= {name: pin.version for name, pin in pins.items()}
    pins |= _resolve(target, recipe.no_deps, base, sources, preferred, "--no-deps")
    pins = dict(sorted(pins.items()))
    from_base = {name: pin.version for name, pin in pins.items() if held.get(name) == pin.version}
    added = {name: pin for name, pin in pins.items() if name not in from_base}
    return {name: _with_hashes(name, pin, sources) for name, pin in added.items()}, from_base


def _with_hashes(name: str, pin: PinnedPackage, sources: Sources) -> PinnedPackage:
    """With `--no-deps` uv opens no wheel, so it knows only the hashes that an index lists."""
    if pin.sha256:
        return pin
    sums = set()
    for address in addresses_of(sources, name):
        try:
            release = parse_wheel_filename(file_name(address))[:2]
        except InvalidWheelFilename:
            continue
        if release == (name, Version(pin.version)):
            digest = hashlib.sha256()
            for chunk in content(urldefrag(address).url, sources):
                digest.update(chunk)
            sums.add(digest.hexdigest())
    return PinnedPackage(version=pin.version, sha256=tuple(sorted(sums)))


def _resolve(
    target: Target,
    requirements: Sequence[str],
    base: BasePython,
    sources: Sources,
    preferred: Mapping[str, str],
    *flags: str,
) -> dict[str, PinnedPackage]:
    """Return a pin for each package that the requirements need, the base's included."""
    held, files = versions_in(base), target.recipe.requirement_files
    wanted = [Requirement(text) for text in requirements]
    is_met = all(_is_met(requirement, held) and not requirement.extras for requirement in wanted)
    if not wanted or (is_met and not files.constraints):
        names = [canonicalize_name(requirement.name) for requirement in wanted]
        return {name: PinnedPackage(version=held[name], sha256=()) for name in names}

    kept = kept_versions(target, held)
    if files.prereleases:
        flags += ("--prerelease=allow",)
    with process.scratch_folder() as folder:
        _write_index_of_base(folder / "base", base, held)
        (folder / "wanted").write_text("\n".join(requirements), "utf-8")
        (folder / "kept").write_text(_pins(kept) + "\n".join(files.constraints), "utf-8")
        # uv takes the versions in its output file as its preferences.
        (folder / "pins.txt").write_text(_pins(preferred))
        indexes = ((folder / "base").as_uri(), *sources.extra_indexes)
        result = _compile(folder, target, base, replace(sources, extra_indexes=indexes), flags)
        if result.status:
            raise _failure(target, result.stderr, kept)
        found = _PIN.findall((folder / "pins.txt").read_text().replace("\\\n", ""))
    return {
        name: PinnedPackage(version=version, sha256=tuple(re.findall(r"sha256:(\w+)", hashes)))
        for name, version, hashes in found
    }


def _compile(
    folder: Path, target: Target, base: BasePython, sources: Sources, flags: Sequence[str]
) -> process.Result:
    glibc = int(base.glibc.partition(".")[2] or _GLIBC_KNOWN_TO_UV[0])
    newest = max(known for known in _GLIBC_KNOWN_TO_UV if known <= max(glibc, 17))
    platform = f"{MACHINES[target.recipe.platform]}-manylinux_2_{newest}"
    command = [find_uv_bin(), "pip", "compile", "wanted", "-c", "kept", "-o", "pins.txt"]
    command += ["--python", sys.executable, "--python-version", base.version]
    command += ["--python-platform", platform, "--generate-hashes", "--no-config", "--quiet"]
    # Building a source distribution would run its code on this host.
    command += ["--no-build", "--no-header", "--no-annotate", "--color", "never", *flags]
    if sources.no_index:
        nothing = folder / "nothing"
        nothing.mkdir()
        sources = replace(sources, index=nothing.as_uri(), extra_indexes=sources.extra_indexes[:1])
    environment = sources.host_environment()
    return process.run(command, cwd=folder, env=environment, hidden=sources.credentials())


def _pins(versions: Mapping[str, str]) -> str:
    return "".join(f"{name}=={version}\n" for name, version in versions.items())


def versions_in(base: BasePython) -> dict[str, str]:
    """Return the versions of the base's packages, without those that are malformed."""
    held = {}
    for name, package in base.packages.items():
        try:
            held[name] = str(Version(package["version"]))
        except InvalidVersion:
            continue
    return held


def _is_met(requirement: Requirement, held: Mapping[str, str]) -> bool:
    version = held.get(canonicalize_name(requirement.name))
    return version is not None and requirement.specifier.contains(version, prereleases=True)


def kept_versions(target: Target, held: Mapping[str, str]) -> dict[str, str]:
    """Return the protected packages, and every vendor's build that the recipe does not name."""
    recipe = target.recipe
    named = {
        canonicalize_name(Requirement(text).name) for text in (*recipe.packages, *recipe.no_deps)
    }
    return {
        name: version
        for name, version in held.items()
        if name in recipe.protected_packages
        or ("+" in version and name not in named and name not in recipe.may_replace)
    }


def _write_index_of_base(index: Path, base: BasePython, held: Mapping[str, str]) -> None:
    """An index of empty wheels, so that uv can count a vendor's builds, which no index has."""
    index.mkdir()
    for name, version in held.items():
        stem = f"{name.replace('-', '_')}-{version}"
        wheel = index / name / f"{stem}-py3-none-any.whl"
        wheel.parent.mkdir()
        requirements = list(_requirements_to_keep(base.packages[name]["requires"], held))
        extras = set(re.findall(r'extra == "([^"]+)"', " ".join(requirements)))
        lines = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
        lines += [f"Provides-Extra: {extra}" for extra in sorted(extras)]
        lines += [f"Requires-Dist: {requirement}" for requirement in requirements]
        with zipfile.ZipFile(wheel, "w") as archive:
            archive.writestr(f"{stem}.dist-info/METADATA", "\n".join(lines) + "\n")
        link = f"{wheel.as_uri()}#sha256={hashlib.sha256(wheel.read_bytes()).hexdigest()}"
        (wheel.parent / "index.html").write_text(f'<a href="{link}">{wheel.name}</a>')


def _requirements_to_keep(requires: list[str], held: Mapping[str, str]) -> Iterator[str]:
    """What the base leaves unmet is the vendor's choice, and is not fixed here."""
    for text in requires:
        try:
            requirement = Requirement(text)
        except InvalidRequirement:
            continue
        if requirement.url:
            continue
        if "extra" in str(requirement.marker):
            yield str(requirement)
        elif _is_met(requirement, held):
            requirement.extras = set()
            yield str(requirement)


def _failure(target: Target, output: str, kept: Mapping[str, str]) -> BuilderError:
    said = " ".join(output.replace("×", "").replace("╰─▶", "").split())  # noqa: RUF001
    if failure := index_failure(said, "the package index did not answer"):
        return failure
    keys = [key for key in ("requirements", "no_deps", "packages") if key in target.document.data]
    where = target.document.where((min(keys, key=lambda key: target.generation_of((key,))),))
    if blamed := [name for name, version in kept.items() if f"{name}=={version}" in said]:
        name = blamed[0]
        permit = "may_replace" if name in target.recipe.protected_packages else "packages"
        return InputError(
            f"the packages would replace the base's {name} {kept[name]}. {said}",
            f"Choose versions that work with it, or add `{permit}: [{name}]` to allow that.",
            where=where,
            fault="vendor-torch-replaced",
        )
    return InputError(
        said,
        "Correct the names or versions. A package with no wheel needs one in PIP_FIND_LINKS.",
        where=where,
    )

"""Packs this builder and the libraries that it runs on as wheels again, with no index.

Their versions decide an image's inputs, so these very ones must be those that travel.
"""

from __future__ import annotations

import zipfile
from collections.abc import Iterator, Mapping
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.tags import parse_tag
from packaging.utils import canonicalize_name

import builder
from builder.agent.patching.record_file import row_of
from builder.context.user_folder import read_folder
from builder.errors import MissingError
from builder.files import files_below, replacing
from builder.locations import SHIPPED
from builder.recipe.private_values import public_copy

NAME = "accel-builder"
_DATA = ("recipes", "patches", "images")
_OF_THE_INSTALLER = ("RECORD", "INSTALLER", "REQUESTED", "direct_url.json", "uv_cache.json")
_PURE = b"Wheel-Version: 1.0\nGenerator: builder\nRoot-Is-Purelib: true\nTag: py3-none-any\n"

_Members = Mapping[str, Path | bytes]


def write_own_wheels(folder: Path, *, with_credentials: bool = False) -> list[Path]:
    folder.mkdir(exist_ok=True)
    own, *libraries = _needed()
    wheels = [_write(folder, NAME, builder.__version__, _own_members(own, with_credentials))]
    for library in libraries:
        wheels.append(_write(folder, library.name, library.version, dict(_members(library))))
    return wheels


def _needed() -> list[metadata.Distribution]:
    found: dict[str, metadata.Distribution] = {}
    wanted, seen = [Requirement(NAME)], set()
    for requirement in wanted:
        name = canonicalize_name(requirement.name)
        if (key := (name, frozenset(requirement.extras))) in seen:
            continue
        seen.add(key)
        try:
            found[name] = metadata.distribution(name)
        except metadata.PackageNotFoundError:
            raise _not_from_wheels(name) from None
        extras = [{"extra": extra} for extra in ("", *requirement.extras)]
        for each in map(Requirement, found[name].requires or ()):
            if each.marker is None or any(map(each.marker.evaluate, extras)):
                wanted.append(each)
    return list(found.values())


def _own_members(own: metadata.Distribution, with_credentials: bool) -> _Members:
    """From the files that run, since a checkout's record lists none of them."""
    package = files_below(Path(builder.__file__).parent)
    members: dict[str, Path | bytes] = {f"builder/{name}": file for name, file in package.items()}
    members |= _data_members(with_credentials)
    described = own.read_text("METADATA") or own.read_text("PKG-INFO") or ""
    described = described.replace(f"Version: {own.version}\n", f"Version: {builder.__version__}\n")
    info = f"{_stem(NAME, builder.__version__)}.dist-info"
    members[f"{info}/METADATA"] = described.encode()
    members[f"{info}/entry_points.txt"] = (own.read_text("entry_points.txt") or "").encode()
    return members | {f"{info}/WHEEL": _PURE}


def _data_members(with_credentials: bool) -> _Members:
    """Gather the shipped data. In a checkout, the user's own recipes and files lie among it."""
    members: dict[str, Path | bytes] = {}
    for top in _DATA:
        for name in read_folder(SHIPPED / top):
            file, public = SHIPPED / top / name, None
            if top == "recipes" and file.suffix in (".yaml", ".yml") and not with_credentials:
                public = public_copy(file)
            if file.is_file():
                members[f"builder/data/{top}/{name}"] = public or file
    return members


def _members(library: metadata.Distribution) -> Iterator[tuple[str, Path]]:
    if not (library.read_text("RECORD") and library.read_text("WHEEL")):
        raise _not_from_wheels(library.name)
    stem = _stem(library.name, library.version)
    generated = {each.name for each in library.entry_points if each.group.endswith("_scripts")}
    for file in library.files or ():
        top, *rest = file.parts
        if top.endswith(".dist-info"):
            if file.name not in _OF_THE_INSTALLER:
                yield "/".join([f"{stem}.dist-info", *rest]), Path(file.locate())
        elif top != "..":
            if "__pycache__" not in rest and top != "__pycache__":
                yield str(file), Path(file.locate())
        elif file.parent.name == "bin" and file.name not in generated:
            yield f"{stem}.data/scripts/{file.name}", Path(file.locate())


def _write(folder: Path, name: str, version: str, members: _Members) -> Path:
    stem = _stem(name, version)
    lines = _content(members[f"{stem}.dist-info/WHEEL"]).decode().splitlines()
    tags = [tag for line in lines if line.startswith("Tag:") for tag in parse_tag(line[4:].strip())]
    parts = ({getattr(tag, part) for tag in tags} for part in ("interpreter", "abi", "platform"))
    wheel = folder / f"{stem}-{'-'.join('.'.join(sorted(part)) for part in parts)}.whl"
    record = f"{stem}.dist-info/RECORD"
    rows = []
    with replacing(wheel) as partial, zipfile.ZipFile(partial, "w") as archive:
        for member, source in members.items():
            entry, content = zipfile.ZipInfo(member), _content(source)
            runs = isinstance(source, Path) and source.stat().st_mode & 0o100
            entry.external_attr = (0o100755 if runs else 0o100644) << 16
            archive.writestr(entry, content)
            rows.append(row_of(member, content))
        archive.writestr(zipfile.ZipInfo(record), "\n".join([*rows, f"{record},,\n"]))
    return wheel


def _content(source: Path | bytes) -> bytes:
    return source if isinstance(source, bytes) else source.read_bytes()


def _stem(name: str, version: str) -> str:
    return f"{canonicalize_name(name).replace('-', '_')}-{version}"


def _not_from_wheels(name: str) -> MissingError:
    return MissingError(
        f"builder cannot pack itself, since {name} was not installed from a wheel",
        "Install builder with pip in a virtual environment, and fetch with that one.",
    )

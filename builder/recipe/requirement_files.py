"""Reads pip's requirements files, with the files that they include."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from builder import process
from builder.errors import InputError
from builder.files import read_text

MAX_BYTES = 16 << 20
MAX_DEPTH = 32
_READ_OPTIONS = ("index_url", "extra_index_urls", "find_links", "trusted_hosts", "no_index", "pre")
# Only wheels are ever installed, and the lock always has hashes.
_OPTIONS_IN_EFFECT = ("only_binary", "prefer_binary", "require_hashes", "use_features")
_FROM_SOURCE = "List it under the recipe's `source_packages`, or put its wheel in a `-f` directory."


@dataclass
class RequirementFiles:
    """What a recipe's `requirements` say, other than which packages they ask for."""

    paths: list[Path] = field(default_factory=list)
    """Every file that was read."""
    constraints: list[str] = field(default_factory=list)
    hashes: dict[str, set[str]] = field(default_factory=dict)
    """The SHA-256 sums that a package's file may have, by canonical name."""
    prereleases: bool = False
    index: str | None = None
    extra_indexes: list[str] = field(default_factory=list)
    find_links: list[str] = field(default_factory=list)
    trusted_hosts: list[str] = field(default_factory=list)
    no_index: bool = False

    def read(self, path: Path, where: str) -> list[str]:
        """Add a file's settings to these, and return its requirements. `where` names the file."""
        return self._read(path, where, are_constraints=False, including=())

    def _read(
        self, path: Path, where: str, *, are_constraints: bool, including: tuple[Path, ...]
    ) -> list[str]:
        if not path.is_file():
            remedy = "Give a local file's path, relative to the file that names it."
            raise InputError(f"there is no requirements file {path}", remedy, where=where)
        if path.resolve() in including or len(including) > MAX_DEPTH:
            raise InputError(f"{path.name} includes itself", "Remove this line.", where=where)
        including += (path.resolve(),)
        if path not in self.paths:
            self.paths.append(path)

        parsed = _parse(path)
        requirements: list[str] = []
        for line in parsed.invalid_lines:
            # The line is not repeated, since it may hold a password.
            raise InputError(
                "this line is neither a requirement nor an option that builder supports",
                "Write one such as `librosa>=0.10`, `-r FILE` or `--extra-index-url URL`.",
                where=f"{path}:{line.line_number}",
            )
        for line in parsed.requirements:
            requirement = self._read_requirement(line, f"{path}:{line.line_number}")
            (self.constraints if are_constraints else requirements).append(requirement)
        for line in parsed.options:
            where, options = f"{path}:{line.line_number}", dict(line.options)
            for key in ("requirements", "constraints"):
                for name in options.pop(key, ()):
                    requirements += self._read(
                        path.parent / name,
                        where,
                        are_constraints=key == "constraints",
                        including=including,
                    )
            self._read_options(options, path, where)
        return requirements

    def _read_requirement(self, line: Any, where: str) -> str:
        if line.link or line.is_editable or line.req is None:
            message = "this package is given by path or address, which a lock cannot hold"
            raise InputError(message, _FROM_SOURCE, where=where)
        if line.install_options or line.global_options:
            message = "this package has options for building it, and only wheels are installed"
            raise InputError(message, _FROM_SOURCE, where=where)
        requirement = Requirement(str(line.req))
        requirement.marker = line.marker
        if line.hash_options:
            sums = {each[7:].lower() for each in line.hash_options if each.startswith("sha256:")}
            if not sums:
                remedy = "Add one with `--hash=sha256:SUM`."
                raise InputError(f"{requirement.name} has no SHA-256 hash", remedy, where=where)
            self.hashes.setdefault(canonicalize_name(requirement.name), set()).update(sums)
        return str(requirement)

    def _read_options(self, options: dict[str, Any], path: Path, where: str) -> None:
        for name in options.keys() - {*_READ_OPTIONS, *_OPTIONS_IN_EFFECT}:
            message = f"`--{name.replace('_', '-')}` is not supported, as only wheels are installed"
            raise InputError(message, _FROM_SOURCE, where=where)

        def locate(addresses: Iterable[str]) -> list[str]:
            return [_locate(address, path) for address in addresses]

        if "index_url" in options:
            self.index = _locate(options["index_url"], path)
        self.extra_indexes += locate(options.get("extra_index_urls", ()))
        self.find_links += locate(options.get("find_links", ()))
        self.trusted_hosts += options.get("trusted_hosts", ())
        self.no_index |= "no_index" in options
        self.prereleases |= "pre" in options


def _parse(path: Path) -> Any:
    from pip_requirements_parser import RequirementsFile

    # The library would decode the file in the locale's encoding, unless it has a byte order mark.
    with process.scratch_folder() as scratch:
        copy = scratch / "requirements.txt"
        copy.write_text(read_text(path, limit=MAX_BYTES), "utf-8-sig")
        return RequirementsFile.from_file(str(copy))


def _locate(address: str, file: Path) -> str:
    """Expand `${NAME}` as pip does, and make a directory's path absolute."""
    address = re.sub(r"\$\{([A-Z0-9_]+)\}", lambda name: os.environ.get(name[1], name[0]), address)
    if "://" in address or address.startswith("file:"):
        return address
    return os.path.abspath(file.parent / os.path.expanduser(address))

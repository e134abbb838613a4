"""Checks that the programs that `make --export` copies out suit the system that they are for."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

from builder import process
from builder.agent.facts import version_numbers
from builder.binary import elf
from builder.binary.region import BinaryError
from builder.engine.protocol import Engine
from builder.faults.report import Check, Finding
from builder.recipe.build_sdk import Export

_VERSION = re.compile(r"([A-Z]+)_(\d+(?:\.\d+)*)")


def check_export(engine: Engine, image: str, export: Export) -> Check:
    """Check that each exported file is there, and needs only what the recipe allows."""
    findings: list[Finding] = []
    with process.scratch_folder() as scratch:
        copy = scratch / "program"
        for place in export.files.values():
            content = engine.read_file(image, place)
            if content is None:
                fix = "Correct `export.files`, or the `outputs` of the component that makes it."
                findings.append(
                    Finding("export-missing", "error", place, "it is not in the image", fix)
                )
            elif content.startswith(elf.MAGIC):
                copy.write_bytes(content)
                findings += _check_needs(copy, place, export)
    limits = f", needing at most {', '.join(export.symbol_versions)}" * bool(export.symbol_versions)
    seen = "not fit to run without the image" if findings else f"{len(export.files)} files{limits}"
    return Check("export", seen, tuple(findings))


def _check_needs(program: Path, place: str, export: Export) -> Iterator[Finding]:
    try:
        libraries, versions = elf.links(program).needed, _read_needed_versions(program)
    except BinaryError:
        yield Finding(
            "library-damaged", "error", place, "it is a damaged ELF file", "Build it again."
        )
        return
    absent = [name for name in libraries if export.libraries and name not in export.libraries]
    if absent:
        message = f"it needs {', '.join(absent)}, which `export.libraries` does not list"
        yield Finding("missing-shared-lib", "error", place, message, "Link that statically.")
    newest = dict(filter(None, map(_parse_version, export.symbol_versions)))
    too_new = []
    for name in sorted(versions):
        version = _parse_version(name)
        if version and version[1] > newest.get(version[0], version[1]):
            too_new.append(name)
    if too_new:
        message = f"it needs {', '.join(too_new)}, newer than `export.symbol_versions` allows"
        fix = "Compile it on an older Debian suite, with the component's `build_on`."
        yield Finding("glibc-too-old", "error", place, message, fix)


def _read_needed_versions(program: Path) -> set[str]:
    with elf.opened(program) as file:
        return {
            version.name
            for section in file.iter_sections("SHT_GNU_verneed")
            for _, versions in section.iter_versions()
            for version in versions
        }


def _parse_version(name: str) -> tuple[str, tuple[int, ...]] | None:
    found = _VERSION.fullmatch(name)
    return (found[1], version_numbers(found[2])) if found else None

"""Widens a patch's range of versions, and changes nothing else in its file."""

from __future__ import annotations

from pathlib import Path

import yaml
from packaging.specifiers import Specifier
from packaging.version import Version

from builder.files import read_text, write_atomically
from builder.formats.document import MAX_BYTES


def widened(versions: str, release: str) -> str:
    """The narrowest range that holds both. It takes in the releases between them."""
    clauses = [Specifier(text.strip()) for text in versions.split(",") if text.strip()]
    if all(release in clause for clause in clauses):
        return versions
    kept = []
    for clause in (bound for given in clauses for bound in _bounds(given)):
        if release in clause:
            kept.append(str(clause))
        elif clause.operator != "!=":
            kept.append(f"{clause.operator[0]}={release}")
    return ",".join(dict.fromkeys(kept))


def _bounds(clause: Specifier) -> list[Specifier]:
    if clause.operator not in ("==", "===", "~="):
        return [clause]
    lowest = clause.version.removesuffix(".*")
    if clause.operator != "~=" and lowest == clause.version:
        return [Specifier(f">={lowest}"), Specifier(f"<={lowest}")]
    *head, last = Version(lowest).release[: -1 if clause.operator == "~=" else None]
    return [Specifier(f">={lowest}"), Specifier("<" + ".".join(map(str, [*head, last + 1])))]


def write_range(description: Path, versions: str) -> None:
    text = read_text(description, limit=MAX_BYTES)
    root = yaml.compose(text, Loader=yaml.BaseLoader)
    assert root
    (value,) = (value for key, value in root.value if key.value == "versions")
    old = text[value.start_mark.index : value.end_mark.index]
    spelled = f'"{versions}"' + old[len(old.rstrip()) :]
    text = text[: value.start_mark.index] + spelled + text[value.end_mark.index :]
    is_crlf = b"\r\n" in description.read_bytes()
    write_atomically(description, text.replace("\n", "\r\n") if is_crlf else text)

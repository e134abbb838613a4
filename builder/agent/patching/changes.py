"""What a patch's edits make of a set of files, and whether they have been made already."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple, Optional

from builder.agent.patching.drift import DriftError
from builder.agent.patching.edits import edited
from builder.agent.protocol import Json


class FileContent(NamedTuple):
    content: bytes
    executable: bool = False


Files = dict[str, Optional[FileContent]]
"""By name. None is a file that does not exist."""
Reader = Callable[[str], Optional[FileContent]]


def changed_files(edits: Sequence[Json], read: Reader) -> Files:
    files: Files = {}

    def current(name: str) -> FileContent | None:
        return files[name] if name in files else read(name)

    def existing(name: str) -> FileContent:
        if (file := current(name)) is None:
            raise DriftError(f"{name} does not exist")
        return file

    for edit in edits:
        name, form = edit["file"], edit["form"]
        if form in ("create", "copy", "rename") and current(name) is not None:
            raise DriftError(f"{name} exists already")
        if form == "create":
            files[name] = FileContent(edited(None, edit))
        elif form in ("copy", "rename"):
            files[name] = existing(edit["source"])
            if form == "rename":
                files[edit["source"]] = None
        elif form in ("delete", "discard"):
            if existing(name).content and form == "delete":
                raise DriftError(f"{name} holds more than the diff deletes")
            files[name] = None
        elif form == "mode":
            files[name] = FileContent(existing(name).content, edit["executable"])
        else:
            files[name] = FileContent(
                edited(existing(name).content, edit), existing(name).executable
            )
    # A series may add a file and remove it again.
    return {name: file for name, file in files.items() if file or read(name)}


def are_made(edits: Sequence[Json], read: Reader) -> bool:
    """Whether undoing the edits, and making them again, gives the files as they are."""
    try:
        undone = changed_files([_inverse(edit) for edit in reversed(edits)], read)
        redone = changed_files(edits, lambda name: undone[name] if name in undone else read(name))
    except DriftError:
        return False
    if any(file != read(name) for name, file in redone.items()):
        return False
    try:
        once_more = changed_files(edits, read)
    except DriftError:
        return True
    # They fit both ways. Added text that is there counts; text to be removed that is there doesn't.
    now = {name: read(name) for name in undone}
    return _size(undone) < _size(now) or all(file == read(n) for n, file in once_more.items())


def _size(files: Files) -> int:
    return sum(len(file.content) for file in files.values() if file)


def _inverse(edit: Json) -> Json:
    form = edit["form"]
    if form == "diff":
        hunks, shift = [], 0
        for hunk in edit["hunks"]:
            line = max(hunk["line"], 1) + shift
            hunks.append({**hunk, "line": line, "old": hunk["new"], "new": hunk["old"]})
            shift += len(hunk["new"]) - len(hunk["old"])
        return {**edit, "hunks": hunks}
    if form == "replace" and edit["text"]:
        return {**edit, "anchor": edit["text"], "text": edit["anchor"]}
    if form == "append":
        block = "\n\n" + edit["text"].removesuffix("\n") + "\n"
        return {**edit, "form": "replace", "anchor": block, "text": "", "count": 1}
    if form == "rename":
        return {**edit, "file": edit["source"], "source": edit["file"]}
    if form == "mode":
        return {**edit, "executable": not edit["executable"]}
    if form == "delete":
        return {**edit, "form": "create", "text": ""}
    if form in ("create", "copy"):  # Making the file again shows whether it held the same.
        return {**edit, "form": "discard"}
    raise DriftError(f"a `{form}` edit cannot be undone")

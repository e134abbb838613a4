"""Reads a diff as git or diff wrote it. Every part is accounted for, or the whole is refused."""

from __future__ import annotations

import codecs
import re
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from builder.agent.protocol import Json
from builder.errors import InputError
from builder.recipe.patch_mail import commit_spans

_HUNK = re.compile(r"@@ -(\d{1,9})(?:,(\d{1,9}))? \+(\d{1,9})(?:,(\d{1,9}))? @@")
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_QUOTED = r'"(?:[^"\\]|\\.)*"'
_GIT_HEADER = re.compile(
    r"(old mode|new mode|new file mode|deleted file mode|rename from|rename to|copy from|copy to"
    r"|similarity index|dissimilarity index|index) (.+)"
)
_BINARY = re.compile(r"(?:Binary files|Files) (.+) and (.+) differ$")
_SEPARATORS = ("-- ", "--", "---")  # before a signature, and after a message
_EMPTY_BLOBS = ("e69de29", "473a0f4")  # SHA-1 and SHA-256
_REMAKE = "Make the diff again with `git diff` or `diff -ruN`."
_NO_BINARY = "is a binary file, and a patch holds only text"
_NO_LINK = "is a symbolic link, which an installed package cannot hold"
_MODE_PROBLEMS = {"120000": _NO_LINK, "160000": "is a submodule, whose files are not in the diff"}
# Lines that stand for a change which the diff does not hold, also as a Chinese locale has them.
_GAPS = {
    r"Only in .+: .|只在 .+ 存在": "the diff names a file, but its content is missing",
    r"Symbolic links .+ differ$|File .+ is a .+ while file ": "this is not a regular file",
    r"二进制文件 .+ 不同": "a binary file differs, and a patch holds only text",
    r"Common subdirectories: ": "the diff was made without -r, and lacks these folders",
    r"diff --(cc|combined) ": "a merge's combined diff cannot be applied",
    r"Submodule \S+ \w+\.\.": "a submodule's files are not in the diff",
    r"\*{15}( |$)|\d+(,\d+)?[acd]\d+(,\d+)?$": "this is not a unified diff",
    r"@@ -\d": "this hunk has no file header",
}


@dataclass
class FileChange:
    """`old` is None for a new file, and `new` for a deleted one."""

    old: str | None
    new: str | None
    where: str
    hunks: list[Json] = field(default_factory=list)
    text: str = ""
    """The hunks as they are written."""
    old_mode: str | None = None
    new_mode: str | None = None
    is_copy: bool = False
    blobs: tuple[str, ...] = ()
    """git's short checksums of the file before and after."""
    other_name: str | None = None
    """The first name in a diff of two files, which may be the installed one."""
    problem: str | None = None
    """Why it cannot be applied, which is no fault if the file is left out."""

    @property
    def name(self) -> str:
        return self.new or self.old or ""


def parse_commits(text: str, source: Path) -> list[list[FileChange]]:
    """The changes of each commit, in order. A plain diff is one commit."""
    if re.search(r"(?m)^(\x1b\[[\d;]*m)+(@@ |diff |--- )", text):
        text = _COLOUR.sub("", text)
    if text.count("\n") == text.count("\r\n"):
        text = text.replace("\r\n", "\n")
    lines = text.removesuffix("\n").split("\n")
    commits = [_Parser(lines, span, source).changes() for span in commit_spans(lines, source)]
    if not any(commits):
        raise InputError("holds no unified diff", _REMAKE, where=f"{source}:1")
    return [changes for changes in commits if changes]


class _Parser:
    def __init__(self, lines: list[str], span: range, source: Path) -> None:
        self.lines = lines
        self.taken, self.end = span.start, span.stop
        self.source = source

    @property
    def where(self) -> str:
        return f"{self.source}:{max(self.taken, 1)}"

    def error(self, message: str) -> InputError:
        return InputError(message, _REMAKE, where=self.where)

    def peek(self, ahead: int = 0) -> str:
        return self.lines[self.taken + ahead] if self.taken + ahead < self.end else ""

    def take(self) -> str:
        if self.taken == self.end:
            raise self.error("the diff ends in the middle of a hunk")
        self.taken += 1
        return self.lines[self.taken - 1]

    def at_file_header(self) -> bool:
        return self.peek().startswith("--- ") and self.peek(1).startswith("+++ ")

    def changes(self) -> list[FileChange]:
        changes: list[FileChange] = []
        while self.taken < self.end:
            if self.at_file_header():
                changes.append(self.plain_file())
                continue
            line = self.take()
            if line.startswith("diff --git "):
                changes.append(self.git_file(line.removeprefix("diff --git ")))
            elif binary := _BINARY.match(line):
                name = binary[2].removeprefix("b/")
                changes.append(FileChange(name, name, self.where, problem=_NO_BINARY))
            elif changes and line.startswith(("+", "-", "@@")) and line not in _SEPARATORS:
                raise self.error("this line is outside its hunk, whose line counts are too small")
            elif gap := next((why for sign, why in _GAPS.items() if re.match(sign, line)), None):
                raise self.error(f"{gap}: {line[:200]!r}")
        return changes

    def plain_file(self) -> FileChange:
        first, second = self.take(), self.take()
        old, new = _header_path(first).removeprefix("a/"), _header_path(second).removeprefix("b/")
        change = FileChange(new, new, self.where, other_name=old)
        self.hunks(change)
        if not change.hunks:
            raise self.error(f"no hunk follows the header of {new}")
        if _is_absent(first) and not change.hunks[0]["old"]:
            change.old = None
        elif _is_absent(second) and not change.hunks[0]["new"]:
            change.old, change.new = old, None
        return change

    def git_file(self, names: str) -> FileChange:
        where = self.where
        headers = {}
        while found := _GIT_HEADER.match(self.peek()):
            headers[found[1]] = found[2]
            self.take()
        old, new = _git_names(names)
        if source := headers.get("rename from") or headers.get("copy from"):
            old = _unquoted(source)
            new = _unquoted(headers.get("rename to") or headers.get("copy to") or "")
        blobs, _, mode = headers.get("index", "").partition(" ")
        change = FileChange(
            None if "new file mode" in headers else old,
            None if "deleted file mode" in headers else new,
            where,
            old_mode=headers.get("old mode") or headers.get("deleted file mode") or mode or None,
            new_mode=headers.get("new mode") or headers.get("new file mode") or mode or None,
            is_copy="copy from" in headers,
            blobs=tuple(blobs.split("..")) if ".." in blobs else (),
        )
        if self.at_file_header():
            # Some tools write git's first line, and none of the rest.
            first, second = _header_path(self.take()), _header_path(self.take())
            change.old = None if first == "/dev/null" else change.old
            change.new = None if second == "/dev/null" else change.new
            self.hunks(change)
            if not change.hunks:
                raise self.error(f"no hunk follows the header of {change.name}")
        elif self.peek() == "GIT binary patch" or _BINARY.match(self.peek()):
            self.take()
            change.problem = _NO_BINARY
        elif not headers or not all(_is_empty_blob(blob) for blob in change.blobs):
            change.problem = "is changed, but the diff lacks its content"
        for mode_ in (change.old_mode, change.new_mode):
            change.problem = _MODE_PROBLEMS.get(mode_ or "", change.problem)
        return change

    def hunks(self, change: FileChange) -> None:
        start = self.taken
        while self.peek().startswith("@@"):
            change.hunks.append(self.hunk())
        change.text = "".join(f"{line or ' '}\n" for line in self.lines[start : self.taken])

    def hunk(self) -> Json:
        header = _HUNK.match(self.take())
        if not header:
            raise self.error("not a hunk header")
        old_count, new_count = int(header[2] or 1), int(header[4] or 1)
        old: list[str] = []
        new: list[str] = []
        sides = {" ": (old, new), "-": (old,), "+": (new,)}
        marks = ""
        while len(old) < old_count or len(new) < new_count:
            line = self.take()
            if line in ("", "\r"):  # Editors strip the space from an empty context line.
                line = f" {line}"
            if line[0] not in sides:
                raise self.error("the hunk is shorter than its header says")
            ending = "\n"
            if self.peek().startswith("\\"):
                self.take()
                ending = ""
            for side in sides[line[0]]:
                side.append(line[1:] + ending)
            marks += line[0]
        if (len(old), len(new)) != (old_count, new_count) or not marks:
            raise self.error("the hunk's lines do not add up to its header")
        # Context before the change and none after it is how a diff marks the end of the file.
        ends_file = marks[0] == " " and marks[-1] != " "
        return {"line": int(header[1]), "old": old, "new": new, "ends_file": ends_file}


def _header_path(line: str) -> str:
    # Pasting turns the tab before the time into spaces.
    return _unquoted(re.split(r"\t| +(?=\d{4}-\d\d-\d\d \d\d:)", line[4:])[0].strip())


def _is_absent(header: str) -> bool:
    """`diff -N` dates a missing file to the epoch, in the local time zone."""
    if time := re.search(r"(19(?:69|70)-\d\d-\d\d \d\d:\d\d:\d\d)(?:\.0+)? ([+-]\d{4})", header):
        try:
            return datetime.strptime(time[1] + time[2], "%Y-%m-%d %H:%M:%S%z").timestamp() == 0
        except ValueError:
            return False
    return _header_path(header) == "/dev/null"


def _is_empty_blob(blob: str) -> bool:
    return not blob.strip("0") or blob.startswith(_EMPTY_BLOBS)


def _unquoted(name: str) -> str:
    """git and diff write an unusual name as a C string of its bytes."""
    if not re.fullmatch(r'"(?:[^"\\]|\\[0-3][0-7]{2}|\\[abfnrtv"\\])*"', name):
        return name
    escaped = name[1:-1].encode("utf-8", "surrogateescape")
    return codecs.decode(escaped, "unicode_escape").encode("latin-1").decode(errors="replace")


def _git_names(names: str) -> tuple[str, str]:
    """Both sides name one file, which may have spaces in it, under any two prefixes or none."""
    if quoted := re.fullmatch(rf"({_QUOTED}) ({_QUOTED})", names):
        pairs = [(_unquoted(quoted[1]), _unquoted(quoted[2]))]
    else:
        gaps = [found.start() for found in re.finditer(" ", names[:4096])]
        pairs = [(names[:gap], names[gap + 1 :]) for gap in gaps] or [(names, names)]
    for old, new in pairs:
        if old == new:
            return old, new
        if "/" in old and old.partition("/")[2] == new.partition("/")[2]:
            return (new.partition("/")[2],) * 2
    # `git diff --no-index` of two folders, or prefixes of several parts.
    old, new = min(pairs, key=lambda pair: Path(pair[0]).name != Path(pair[1]).name)
    return (new.removeprefix("b/"),) * 2

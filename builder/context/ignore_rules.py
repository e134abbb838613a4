"""Reads `.gitignore` and `.dockerignore`, and matches paths as git and Docker do."""

from __future__ import annotations

import codecs
import os
import posixpath
import shutil
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from builder import process
from builder.errors import InputError
from builder.files import read_bytes, read_text

if TYPE_CHECKING:
    from pathspec import Pattern

_MAX_BYTES = 1 << 20
# pathspec's patterns also match all that is below a path. Ending both pattern and path with a part
# that no file can have prevents that, so that nested ignore files combine as they do in git.
_END = "/\0"
# A git hook that runs builder passes these on, and they would name the hook's repository.
GIT = ["env", "-uGIT_DIR", "-uGIT_WORK_TREE", "-uGIT_INDEX_FILE", "GIT_TERMINAL_PROMPT=0", "git"]


@dataclass(frozen=True)
class Rule:
    """One line of an ignore file."""

    folder: str
    """What the line is relative to: an absolute path that ends in a slash."""
    pattern: Pattern
    excludes: bool
    folders_only: bool

    def matches(self, path: Path, *, is_folder: bool) -> bool:
        """Say whether the rule names `path` itself, and not just a folder above it."""
        if self.folders_only and not is_folder:
            return False
        return self.pattern.match_file(str(path).removeprefix(self.folder) + _END) is not None


def parse_rules(folder: Path, lines: Iterable[str]) -> list[Rule]:
    """Parse lines in git's syntax. Like git, this skips one that is no valid pattern."""
    from pathspec import lookup_pattern

    rules = []
    for line in lines:
        if not line.endswith("\\ "):
            line = line.rstrip(" ")
        glob = line.removeprefix("!").removesuffix("/")
        if not glob or line.startswith("#"):
            continue
        if "/" not in glob:
            glob = f"**/{glob}"
        if glob.endswith("/**"):
            glob += "/*"
        try:
            pattern = lookup_pattern("gitignore")(f"/{glob.removeprefix('/')}{_END}")
        except ValueError:
            continue
        excludes, folders_only = not line.startswith("!"), line.endswith("/")
        rules.append(Rule(os.path.join(folder, ""), pattern, excludes, folders_only))
    return rules


def last_match(rules: Sequence[Rule], path: Path, *, is_folder: bool) -> int:
    """Return the index of the rule that decides about `path`, or -1."""
    for index in reversed(range(len(rules))):
        if rules[index].matches(path, is_folder=is_folder):
            return index
    return -1


def is_excluded(rules: Sequence[Rule], path: Path, *, is_folder: bool) -> bool:
    index = last_match(rules, path, is_folder=is_folder)
    return index >= 0 and rules[index].excludes


def read_gitignore(folder: Path) -> list[Rule]:
    file = folder / ".gitignore"
    if file.is_symlink() or not file.is_file():
        return []
    return parse_rules(folder, _read_lines(file))


def read_dockerignore(file: Path, root: Path) -> list[Rule]:
    """Read Docker's syntax, in which each pattern starts at the root and names any kind of file."""
    if not file.is_file():
        return []
    lines = []
    for line in _read_lines(file):
        glob = posixpath.normpath(line.strip().removeprefix("!").strip()).lstrip("/")
        if not line.startswith("#") and glob not in ("", "."):
            negation = "!" if line.strip().startswith("!") else ""
            lines.append(f"{negation}/{glob}")
    return parse_rules(root, lines)


def _read_lines(file: Path) -> list[str]:
    try:
        return read_text(file, limit=_MAX_BYTES).split("\n")
    except InputError:
        # To git these are bytes, so a comment in another encoding is no error.
        data = read_bytes(file, limit=_MAX_BYTES).removeprefix(codecs.BOM_UTF8)
        return os.fsdecode(data).splitlines()


def find_repository(folder: Path) -> Path | None:
    return next((each for each in (folder, *folder.parents) if (each / ".git").exists()), None)


def read_outer_gitignores(root: Path) -> list[Rule]:
    """Read the rules of the folders above `root`, up to the top of its repository."""
    top = find_repository(root)
    if top is None:
        return []
    rules: list[Rule] = []
    for folder in reversed([each for each in (root, *root.parents) if each.is_relative_to(top)]):
        if is_excluded(rules, folder, is_folder=True):
            # The recipe names this folder, so the rules that would leave out all of it give way.
            rules = [rule for rule in rules if not rule.matches(folder, is_folder=True)]
        if folder != root:
            rules += read_gitignore(folder)
    return rules


def tracked_files(root: Path) -> list[str]:
    """List the files below `root` that git tracks, to which no `.gitignore` applies."""
    if find_repository(root) is None or not shutil.which("git"):
        return []
    # In a CI container the checkout is often another user's, which git would refuse to read.
    settings = ["-c", "core.fsmonitor=false", "-c", "safe.directory=*"]
    result = process.run([*GIT, *settings, "ls-files", "-z", "--recurse-submodules"], cwd=root)
    return [name for name in result.stdout.split("\0") if name]

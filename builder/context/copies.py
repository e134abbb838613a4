"""Reads the entries of a recipe's `files`, and lays them out in a build context."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from pathlib import Path

from builder.context.user_folder import (
    Directory,
    Entry,
    Tree,
    UserFile,
    read_file,
    read_folder,
    with_unix_scripts,
)
from builder.errors import InputError
from builder.progress import amount
from builder.recipe.targets import Target

MAX_BYTES = 1 << 30
_TOP = "files"


@dataclass(frozen=True)
class FileCopy:
    """One entry of `files`."""

    number: int
    source: str
    """As the recipe has it."""
    destination: str
    root: Path
    """The source directory, or the directory that holds the source file."""
    tree: Tree
    """By name below `root`, as on this machine."""
    is_directory: bool

    @property
    def pattern(self) -> str:
        """What COPY takes. It has no name of the user's, which COPY would read as a pattern."""
        return f"{_TOP}/{self.number}/" + ("" if self._fills_a_directory else "*")

    @property
    def _fills_a_directory(self) -> bool:
        return self.is_directory or self.destination.rpartition("/")[2] in ("", ".")

    @property
    def image_tree(self) -> Tree:
        """The files as the image gets them: readable by any user, whatever this machine's umask."""
        tree = {name: _readable(entry) for name, entry in with_unix_scripts(self.tree).items()}
        if self._fills_a_directory:
            return tree
        # The destination names this file. Buildah would read its own name as a pattern again.
        return {re.sub(r"[*?[\\]", "_", name): entry for name, entry in tree.items()}


def read_copies(target: Target) -> list[FileCopy]:
    """Read each source. Raises InputError for one that is missing or too large."""
    require_sources(target)
    return [_read(target, number, source) for number, source in enumerate(target.recipe.files, 1)]


def copy_files(copies: list[FileCopy]) -> Tree:
    """Return what the copies add to a build context."""
    files: Tree = {}
    for copy in copies:
        files[f"{_TOP}/{copy.number}"] = Directory(0o755)
        files |= {f"{_TOP}/{copy.number}/{name}": each for name, each in copy.image_tree.items()}
        # A private file must stay private on this machine, in a rendered folder too.
        if any(map(_is_private, copy.tree.values())):
            files[_TOP] = Directory(0o700)
    return files


def require_sources(target: Target) -> None:
    """Raise InputError for a source that is missing, or is a file past the size limit."""
    for source in target.recipe.files:
        path, where = target.path_in(("files", source), source), ("files", source)
        if not (path.is_file() or path.is_dir()):
            raise InputError(
                f"`files` has {source}, and there is no file or directory {path}",
                "Give a path relative to this recipe. Patterns and addresses are not supported.",
                where=target.document.where(where),
            )
        if path.stat().st_size > MAX_BYTES:
            raise InputError(
                f"`files` has {source}, which is larger than {amount(MAX_BYTES)}",
                "Mount it when the container starts. For weights, use `model: {weights: copy}`.",
                where=target.document.where(where),
            )


def _read(target: Target, number: int, source: str) -> FileCopy:
    path, destination = target.path_in(("files", source), source), target.recipe.files[source]
    if path.is_dir():
        tree = read_folder(path, max_bytes=MAX_BYTES)
        return FileCopy(number, source, destination, path, tree, is_directory=True)
    tree = {path.name: read_file(path)}
    return FileCopy(number, source, destination, path.parent, tree, is_directory=False)


def _readable(entry: Entry) -> Entry:
    if isinstance(entry, Directory):
        return Directory(0o755)
    if isinstance(entry, UserFile):
        return replace(entry, mode=0o755 if entry.mode & 0o100 else 0o644)
    return entry


def _is_private(entry: Entry) -> bool:
    return isinstance(entry, UserFile | Directory) and not entry.mode & 0o004

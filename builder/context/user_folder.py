"""Reads a user's folder as a build will see it, without holding its files in memory."""

from __future__ import annotations

import codecs
import hashlib
import json
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from builder.context import ignore_rules
from builder.context.ignore_rules import Rule, is_excluded
from builder.context.outputs import fetched_files, is_output
from builder.errors import InputError
from builder.files import log_once, sha256_of
from builder.locations import SHIPPED
from builder.progress import amount, some_of

MAX_FILES = 100_000
_SHIPPED_FOLDERS = ("images", "patches", "recipes")
_LEFT_BY_TOOLS = (".git", "__pycache__", ".mypy_cache", ".pytest_cache", ".ruff_cache")
# A larger file is an installer with a payload, whose line ends must stay as they are.
_MAX_SCRIPT_BYTES = 1 << 20


@dataclass(frozen=True)
class UserFile:
    """A file with its mode. Unless it was edited, its content stays on disk until it is copied."""

    source: Path | bytes
    mode: int
    sha256: str

    def read(self) -> bytes:
        return self.source if isinstance(self.source, bytes) else self.source.read_bytes()

    @classmethod
    def of(cls, content: bytes, mode: int) -> UserFile:
        return cls(content, mode, hashlib.sha256(content).hexdigest())


@dataclass(frozen=True)
class Program:
    content: bytes


@dataclass(frozen=True)
class Link:
    target: str


@dataclass(frozen=True)
class Directory:
    """A folder with its mode. Most folders need no entry, as their files imply them."""

    mode: int


Entry = bytes | Program | Link | UserFile | Directory
Tree = dict[str, Entry]


def read_file(path: Path) -> UserFile:
    with _reading():
        return UserFile(path, path.stat().st_mode & 0o777, sha256_of(path))


def read_folder(
    root: Path,
    *,
    max_bytes: int | None = None,
    leftovers: Sequence[str] = (),
    keep: Iterable[str] = (),
) -> Tree:
    """Read what `.gitignore` and `.dockerignore` leave in, by relative name.

    `leftovers` are patterns that come before those of `.gitignore`. The files in `keep` are read
    whatever the rules say. A link to the outside is refused.
    """
    root, keep = root.resolve(), list(keep)
    with _reading():
        paths = _Selection(root, leftovers).paths()
        paths += [root / name for name in keep if root / name not in paths]
        _check_size(root, paths, max_bytes)
        tree = {str(path.relative_to(root)): _entry(path, root) for path in sorted(paths)}
    return {name: entry for name, entry in tree.items() if _is_needed(entry)}


def read_docker_context(root: Path, dockerfile: Path, *, max_bytes: int | None = None) -> Tree:
    """Read what `docker build` would send: only `.dockerignore` applies, and links stay links."""
    root = root.resolve()
    ignore_file = dockerfile.with_name(f"{dockerfile.name}.dockerignore")
    if not ignore_file.is_file():
        ignore_file = root / ".dockerignore"
    tree: Tree = {}
    with _reading():
        paths = list(_docker_paths(root, ignore_rules.read_dockerignore(ignore_file, root), -1))
        _check_size(root, paths, max_bytes)
        for path in paths:
            name = str(path.relative_to(root))
            tree[name] = Link(os.readlink(path)) if path.is_symlink() else _entry(path, root)
    return tree


def component_folder(script: Path) -> Tree:
    return with_unix_scripts(read_folder(script.parent, keep=[script.name]), script.name)


def with_unix_scripts(tree: Tree, script: str = "") -> Tree:
    """Remove the Windows line ends and byte order marks of `script` and of every other script."""
    linked = tree.get(script)
    if isinstance(linked, Link):
        script = os.path.normpath(linked.target)
    result = dict(tree)
    for name, entry in tree.items():
        if not (isinstance(entry, UserFile) and isinstance(entry.source, Path)):
            continue
        with _reading(), entry.source.open("rb") as stream:
            text = stream.read(len(codecs.BOM_UTF8) + 2).removeprefix(codecs.BOM_UTF8)
            if not (name == script or name.endswith(".sh") or text.startswith(b"#!")):
                continue
            text += stream.read(_MAX_SCRIPT_BYTES)
            if b"\0" not in text and not stream.read(1):
                result[name] = UserFile.of(text.replace(b"\r\n", b"\n"), entry.mode)
    return result


def tree_digest(tree: Mapping[str, Entry], *, with_modes: bool = False) -> str:
    """Name a tree's content and run bits. Other modes follow the umask, so they are optional."""

    def describe(entry: Entry) -> str:
        if isinstance(entry, Link):
            return f"link to {entry.target}"
        if isinstance(entry, Directory):
            return f"folder {entry.mode:o}"
        if isinstance(entry, Program):
            return f"program {describe(entry.content)}"
        if isinstance(entry, bytes):
            return hashlib.sha256(entry).hexdigest()
        if with_modes:
            return f"file {entry.mode:o} {entry.sha256}"
        return f"program {entry.sha256}" if entry.mode & 0o100 else entry.sha256

    described = {
        name: describe(entry)
        for name, entry in tree.items()
        if with_modes or not isinstance(entry, Directory)
    }
    return hashlib.sha256(json.dumps(described, sort_keys=True).encode()).hexdigest()


class _Selection:
    """The paths below a folder that neither git nor Docker ignores."""

    def __init__(self, root: Path, leftovers: Sequence[str]) -> None:
        self.root = root
        self.rules: list[Rule] = []
        self.docker_rules: list[Rule] = []
        self.tracked: set[Path] = set()
        self.left_out: list[str] = []
        # builder's own folders may be installed inside a user's repository.
        is_shipped = any(root.is_relative_to(SHIPPED / top) for top in _SHIPPED_FOLDERS)
        if is_shipped and not (SHIPPED / ".git").exists():
            return
        self.rules = ignore_rules.parse_rules(root, leftovers)
        self.rules += ignore_rules.read_outer_gitignores(root)
        self.docker_rules = ignore_rules.read_dockerignore(root / ".dockerignore", root)
        files = [root / name for name in ignore_rules.tracked_files(root)]
        # A fetched copy has no repository. Its listing says which files were chosen.
        files += [folder / name for folder in root.parents for name in fetched_files(folder)]
        self.tracked = {*files, *(parent for file in files for parent in file.parents)}

    def paths(self) -> list[Path]:
        found = list(self._below(self.root, self.rules, is_ignored=False, docker_index=-1))
        if self.left_out:
            log_once(f"{self.root}: ignored, and so not copied: {some_of(self.left_out)}.")
        return found

    def _below(
        self, folder: Path, rules: list[Rule], *, is_ignored: bool, docker_index: int
    ) -> Iterator[Path]:
        rules = rules + ignore_rules.read_gitignore(folder)
        for path, is_folder in _children(folder):
            if path.name in _LEFT_BY_TOOLS:
                continue
            name = f"{path.relative_to(self.root)}{'/' * is_folder}"
            by_git = is_ignored or is_excluded(rules, path, is_folder=is_folder)
            by_git = by_git or (is_folder and (_is_environment(path) or is_output(path)))
            index = ignore_rules.last_match(self.docker_rules, path, is_folder=is_folder)
            index = max(index, docker_index)
            by_docker = index >= 0 and self.docker_rules[index].excludes
            may_return = is_folder and _has_exception(self.docker_rules, index, path)
            if (by_git and path not in self.tracked) or (by_docker and not may_return):
                self.left_out.append(name)
                continue
            inside: list[Path] = []
            if is_folder:
                inside += self._below(path, rules, is_ignored=by_git, docker_index=index)
            if inside or not by_docker:
                yield from (path, *inside)


def _docker_paths(folder: Path, rules: list[Rule], outer_index: int) -> Iterator[Path]:
    """The last rule that names a path or a folder above it decides."""
    for path, is_folder in _children(folder):
        index = max(outer_index, ignore_rules.last_match(rules, path, is_folder=is_folder))
        is_ignored = index >= 0 and rules[index].excludes
        inside: list[Path] = []
        if is_folder and (not is_ignored or _has_exception(rules, index, path)):
            if is_output(path):
                log_once(f"{path}: was written by builder, and so is not copied.")
                continue
            inside += _docker_paths(path, rules, index)
        if inside or not is_ignored:
            yield from (path, *inside)


def _has_exception(rules: list[Rule], index: int, folder: Path) -> bool:
    """Say whether a later `!` line could bring back something below an excluded folder."""
    is_readable = os.access(folder, os.R_OK | os.X_OK)
    return is_readable and not all(rule.excludes for rule in rules[index + 1 :])


def _children(folder: Path) -> Iterator[tuple[Path, bool]]:
    """Yield each file, link and folder, and whether it is a folder. Sockets and pipes are not."""
    for child in sorted(os.scandir(folder), key=lambda child: child.name):
        is_folder = child.is_dir(follow_symlinks=False)
        if is_folder or child.is_symlink() or child.is_file():
            yield Path(child.path), is_folder


def _is_environment(folder: Path) -> bool:
    has_programs = any(os.path.isdir(folder / name) for name in ("bin", "Scripts"))
    return has_programs and os.path.isfile(folder / "pyvenv.cfg")


def _check_size(root: Path, paths: Sequence[Path], max_bytes: int | None) -> None:
    if max_bytes is None:
        return
    if len(paths) > MAX_FILES or sum(path.lstat().st_size for path in paths) > max_bytes:
        raise InputError(
            f"holds more than {MAX_FILES:,} files or {amount(max_bytes)}",
            "List what the build does not need in its .dockerignore.",
            where=str(root),
        )


def _entry(path: Path, root: Path) -> Entry:
    if path.is_symlink():
        return _inner_link(path, root)
    if path.is_dir():
        return Directory(path.stat().st_mode & 0o777)
    return read_file(path)


def _is_needed(entry: Entry) -> bool:
    """Like git, a tree has no entry for a folder, unless the folder is private."""
    return not isinstance(entry, Directory) or entry.mode & 0o005 != 0o005


def _inner_link(path: Path, root: Path) -> Link:
    """Return a link that works wherever `root` is copied. One that leads nowhere stays as it is."""
    target, resolved = os.readlink(path), Path(os.path.realpath(path))
    if not os.path.exists(path):
        return Link(target)
    if not resolved.is_relative_to(root):
        kind = "folder" if resolved.is_dir() else "file"
        raise InputError(
            f"has a link, {path.relative_to(root)}, to a {kind} outside it",
            "Put a copy in the link's place, or list the link in the folder's .dockerignore.",
            where=str(root),
        )
    if os.path.normpath(path.parent.relative_to(root) / target).startswith(("/", "../")):
        return Link(os.path.relpath(resolved, path.parent))
    return Link(target)


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"cannot be read: {error.strerror}",
            "Check its permissions, or list it in the folder's .dockerignore.",
            where=str(error.filename),
        ) from error

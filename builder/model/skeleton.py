"""Writes a model's skeleton, and expands one into a directory that a server can read."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from builder import process
from builder.agent.guard.weight_headers import SKELETON_SUFFIX, headers_digest
from builder.errors import InputError
from builder.model.check import check_files, refuse_errors
from builder.model.folder import Folder
from builder.model.known_files import is_metadata
from builder.model.layout import locate
from builder.model.skeleton_format import MANIFEST, SkeletonManifest

_MAX_COPIED_BYTES = 100 << 20


@dataclass(frozen=True)
class Skeleton:
    directory: Path
    size: int
    weights: dict[str, int]
    """The size of each weight file of the source."""
    copied: list[str]
    left_out: list[str]
    headers_digest: str | None


def write_skeleton(source: Path, destination: Path) -> Skeleton:
    """Copy a model's configuration, tokenizer and weight headers to a new or empty directory."""
    model = check_files(source)
    folder, destination = model.folder, destination.resolve()
    findings = [finding for check in model.checks for finding in check.findings]
    refuse_errors(findings, folder.location.folder)
    _require_destination(destination, folder)

    header_sizes = _measure_headers(folder)
    copied = [name for name in folder.served_files if _is_copied(folder, name)]
    copied = [name for name in copied if name not in header_sizes]
    manifest = SkeletonManifest(weights={name: folder.size_of(name) for name in header_sizes})
    destination.parent.mkdir(parents=True, exist_ok=True)
    with process.scratch_folder(destination.parent, ".builder-") as scratch:
        draft = scratch / "skeleton"
        for name in copied:
            shutil.copyfile(folder.files[name], _with_parents(draft / name))
        for name, size in header_sizes.items():
            with folder.files[name].open("rb") as stream:
                _with_parents(draft / (name + SKELETON_SUFFIX)).write_bytes(stream.read(size))
        text = manifest.model_dump_json(indent=2) + "\n"
        _with_parents(draft / MANIFEST).write_text(text, "utf-8")
        draft.rename(destination)
    size = sum(path.stat().st_size for path in destination.rglob("*") if path.is_file())
    left_out = sorted(folder.files.keys() - {*copied, *header_sizes, MANIFEST})
    digest = headers_digest(destination)
    return Skeleton(destination, size, manifest.weights, copied, left_out, digest)


@contextmanager
def expand_skeleton(path: Path) -> Iterator[Path]:
    """Yield a temporary copy of a skeleton, with sparse weight files of their true names and sizes.

    Any other model is yielded as it is. The copy has the skeleton's name and any user may read it.
    It still counts as a skeleton, so a command that needs weights refuses its zeros.
    """
    folder = Folder(locate(path))
    if folder.skeleton is None:
        yield path
        return
    model = check_files(path)
    weights = [check for check in model.checks if check.name == "weights"]
    refuse_errors([finding for check in weights for finding in check.findings], path)
    with process.scratch_folder() as scratch:
        copy = scratch / folder.location.folder.name
        for name, file in folder.served_files.items():
            shutil.copyfile(file, _with_parents(copy / name))
            if name in folder.skeleton.weights:
                os.truncate(copy / name, folder.size_of(name))
        for each in (copy, *copy.rglob("*")):
            each.chmod(0o755)
        yield copy


def _require_destination(destination: Path, source: Folder) -> None:
    where = str(destination)
    if destination.is_relative_to(source.location.folder) and not source.location.gguf:
        raise InputError("is inside the model", "Choose a directory outside it.", where=where)
    if destination.exists() and not (destination.is_dir() and not any(destination.iterdir())):
        remedy = "Give a new or empty directory. To replace a skeleton, remove it first."
        raise InputError("exists already", remedy, where=where)


def _measure_headers(folder: Folder) -> dict[str, int]:
    """Find how many bytes at the start of each weight file are its header. A pickle has none."""
    sizes = {}
    for name in folder.served_files:
        if name in folder.weights or name.endswith(".safetensors"):
            header = folder.header(name)
            if header:
                sizes[name] = header.data_start or 0
    return sizes


def _is_copied(folder: Folder, name: str) -> bool:
    return is_metadata(name) and folder.size_of(name) <= _MAX_COPIED_BYTES


def _with_parents(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path

"""Carries Triton's kernels from one trial start to the next, wherever the server caches them."""

from __future__ import annotations

import tarfile
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from builder.agent.protocol import Json

# Triton writes one into each kernel's directory, and none beside the C modules that it builds.
_KERNEL_INDEX = "__grp__*.json"


def pack(archive: Path, patterns: Sequence[str]) -> Json:
    """Packs the kernels, and the files that match `patterns`, from below the archive's folder."""
    root = archive.parent
    entries = _find_entries(root, patterns)
    with tarfile.open(archive, "w") as packed:
        for entry in entries:
            for file in sorted(entry.iterdir()) if entry.is_dir() else [entry]:
                if file.is_file() and not file.is_symlink():
                    packed.add(file, file.relative_to(root).as_posix())
    return {"entries": len(entries)}


def restore(archive: Path, patterns: Sequence[str]) -> Json:
    """Puts back what `pack` took. The server runs already, so each kernel appears in one step."""
    root, restored = archive.parent, 0
    with tempfile.TemporaryDirectory(dir=root) as scratch, tarfile.open(archive) as packed:
        for member in packed:
            file, content = Path(scratch, member.name), packed.extractfile(member)
            assert content is not None  # `pack` takes only files.
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content.read())
        for entry in _find_entries(Path(scratch), patterns):
            destination = root / entry.relative_to(scratch)
            with suppress(OSError):  # The server was faster, and has compiled this one.
                destination.parent.mkdir(parents=True, exist_ok=True)
                entry.rename(destination)
                restored += 1
    return {"entries": restored}


def _find_entries(root: Path, patterns: Sequence[str]) -> list[Path]:
    kernels = {index.parent for index in root.rglob(_KERNEL_INDEX)}
    return sorted(kernels.union(*(root.rglob(pattern) for pattern in patterns)))

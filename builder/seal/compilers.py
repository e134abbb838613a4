"""Kernels that need the recipe's toolchain: adds it for a warm-up, and caches what it builds."""

from __future__ import annotations

import hashlib
import json
import shutil
import tarfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

from builder.agent.guard import seal
from builder.errors import BuilderError
from builder.files import replacing
from builder.locations import IMAGE_STATE, cache_dir
from builder.progress import Progress
from builder.resolve.toolchain import with_toolchain
from builder.seal.layer import LayerBuilder
from builder.serve.access import Access
from builder.serve.servable import Servable

LACKS_A_COMPILER = ("jit-no-nvcc", "jit-no-cc", "jit-no-ninja", "jit-missing-dev-files")
# These take minutes, and depend on no model's size. Their paths hold version and architecture.
_WORTH_CACHING = ("flashinfer/*.so", "tvm-ffi/*/for-*/*.so")
_PLACE = "/opt/cached-modules"


@dataclass(frozen=True)
class Toolchain:
    """An image with the recipe's compilers, and the variables that make a server find them."""

    layers: LayerBuilder
    env: dict[str, str]


def has_toolchain(servable: Servable) -> bool:
    """Return whether the recipe names compilers that a warm-up could use."""
    return bool(servable.recipe.prebuild.toolchain or servable.recipe.prebuild.system_packages)


@contextmanager
def add_toolchain(
    layers: LayerBuilder, servable: Servable, progress: Progress
) -> Iterator[Toolchain]:
    """Build the parent of `layers` with the recipe's compilers, and remove it afterwards."""
    engine, name = layers.engine, f"localhost/builder-toolchain:{uuid.uuid4().hex[:12]}"
    image, env = with_toolchain(
        engine, layers.reference, servable.recipe, servable.search, progress
    )
    engine.tag(image.id, name)
    on_toolchain = replace(layers, parent=image, reference=name, images=[])
    try:
        yield Toolchain(on_toolchain, env)
    finally:
        on_toolchain.close()
        with suppress(BuilderError):
            engine.remove(name)


def mount_cached_modules(servable: Servable) -> Access:
    """Return the server's access with the modules that earlier seals have compiled."""
    access = servable.access
    mounts = (*access.mounts, (str(_cache_folder(servable)), _PLACE))
    return replace(access, mounts=mounts, env={**access.env, seal.CACHED_MODULES: _PLACE})


def cache_modules(servable: Servable, kernels: Path) -> None:
    """Keep the slowly compiled modules of a warm-up's archive `kernels` for later seals."""
    stored = PurePosixPath(IMAGE_STATE, seal.STORED_KERNELS).relative_to("/")
    with tarfile.open(kernels) as archive:
        for member in archive:
            name = PurePosixPath(member.name.removeprefix(f"{stored}/"))
            is_inside = not name.is_absolute() and ".." not in name.parts
            is_wanted = is_inside and any(fnmatchcase(str(name), p) for p in _WORTH_CACHING)
            content = archive.extractfile(member) if is_wanted else None
            if content:
                file = _cache_folder(servable) / name
                file.parent.mkdir(parents=True, exist_ok=True)
                with replacing(file) as partial, partial.open("wb") as out:
                    shutil.copyfileobj(content, out)


def _cache_folder(servable: Servable) -> Path:
    """Return the cache that all images with the same sources and compilers share."""
    same: object = servable.image.id
    if servable.receipt:
        prebuild, receipt = servable.recipe.prebuild, servable.receipt.as_json()
        sources = [receipt.get(key) for key in ("base", "packages", "patches")]
        same = [sources, prebuild.toolchain, prebuild.system_packages]
    key = json.dumps([servable.image.platform, same], sort_keys=True)
    return cache_dir("modules", hashlib.sha256(key.encode()).hexdigest()[:16])

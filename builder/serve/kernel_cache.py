"""Keeps what a server compiled, for a later image that at most has more packages."""

from __future__ import annotations

import hashlib
import json
import tarfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from builder import __version__
from builder.context.zipapp import agent_zipapp
from builder.files import replacing
from builder.locations import cache_dir
from builder.serve.servable import Servable

# The installed packages are compared one by one instead.
_PACKAGE_KEYS = ("packages", "requirements", "no_deps")
_SOURCE_KEYS = ("base", "python", "patches", "components", "source_packages")


@dataclass(frozen=True)
class KernelCache:
    """An archive of kernels on this host, with a record of the start that compiled them."""

    file: Path
    packages: Mapping[str, str | None]
    """Of the image that is to be started now."""

    def read_record(self) -> str | None:
        """Return the record, unless one of its image's packages has been changed or removed."""
        try:
            with tarfile.open(self.file) as archive:
                archive.getmembers()  # This fails for a file that was cut short.
                record = archive.pax_headers["record"]
                packages = json.loads(archive.pax_headers["packages"])
        except (OSError, tarfile.TarError, KeyError, ValueError):
            return None
        return record if packages.items() <= self.packages.items() else None

    def write(self, record: str, kernels: Path, is_kept: Callable[[str], bool] = bool) -> None:
        """Replace the archive with those files of the archive `kernels` that are to be kept."""
        headers = {"record": record, "packages": json.dumps(self.packages)}
        with (
            replacing(self.file) as partial,
            tarfile.open(partial, "w", pax_headers=headers) as kept,
            tarfile.open(kernels) as source,
        ):
            for member in source:
                if is_kept(member.name):
                    kept.addfile(member, source.extractfile(member))


def find_kernel_cache(topic: str, servable: Servable, *identity: object) -> KernelCache:
    """Return the cache for a server's command, its image's sources and any further `identity`."""
    parts = [
        (__version__, hashlib.sha256(agent_zipapp()).hexdigest()),
        (servable.image.platform, _describe_sources(servable), servable.command.words),
        identity,
    ]
    key = hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]
    packages = servable.receipt.packages if servable.receipt else {}
    return KernelCache(cache_dir(topic) / f"{key}.tar", packages)


def _describe_sources(servable: Servable) -> object:
    """Return all that the image was built from, except its Python packages."""
    # A receipt has no checksums of `files`.
    if servable.receipt is None or servable.recipe.files:
        return servable.image.id
    receipt = servable.receipt.as_json()
    recipe = {key: value for key, value in receipt["recipe"].items() if key not in _PACKAGE_KEYS}
    return [recipe, *map(receipt.get, _SOURCE_KEYS)]

"""Keeps the kernels of each proved seal, so that the next seal of that model starts from them."""

from __future__ import annotations

import hashlib
import json
import tarfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from builder import __version__
from builder.agent.guard import caches, seal
from builder.agent.guard.inductor import GRAPH
from builder.context.zipapp import agent_zipapp
from builder.files import replacing
from builder.locations import IMAGE_STATE, cache_dir
from builder.oci.references import split_tag
from builder.seal.model_facts import ModelFacts
from builder.seal.record import SealRecord
from builder.serve.device import Device
from builder.serve.servable import Servable

_STORED = PurePosixPath(IMAGE_STATE, seal.STORED_KERNELS).relative_to("/")
# The installed packages are compared one by one instead.
_PACKAGE_KEYS = ("packages", "requirements", "no_deps")
_SOURCE_KEYS = ("base", "python", "patches", "components", "source_packages")
_START_FIELDS = {"model", "arguments", "options", "variables"}


@dataclass(frozen=True)
class EarlierSeal:
    """A seal of the same model, for an image that at most lacked some of today's packages."""

    record: SealRecord
    archive: Path
    """Its kernels. An added package may change the traced graphs, so those are not kept."""

    def covers(self, record: SealRecord, compiled: Sequence[str]) -> bool:
        """Return whether a warm-up that has `compiled` these so far would find no new kernel."""
        old, new = (each.model_dump(include=_START_FIELDS) for each in (self.record, record))
        return (
            old == new
            and {*record.device.cards} <= {*self.record.device.cards}
            and all(name.startswith(GRAPH) for name in compiled)
        )


@dataclass(frozen=True)
class SealCache:
    """The place of the last seal of one image name, model, command and set of devices."""

    file: Path
    packages: Mapping[str, str | None]

    @classmethod
    def for_request(
        cls,
        servable: Servable,
        reference: str,
        model: ModelFacts,
        env: Mapping[str, str],
        devices: Sequence[Device],
    ) -> SealCache:
        """Return the cache for a request. No other image's kernels can reach a seal through it."""
        identity = [
            (__version__, hashlib.sha256(agent_zipapp()).hexdigest()),
            (split_tag(reference)[0], servable.image.platform, _describe_sources(servable)),
            (model.name, model.config.values),
            (servable.command.words, {**servable.image.env, **env}),
            [repr(device) for device in devices],
        ]
        key = hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()[:16]
        packages = servable.receipt.packages if servable.receipt else {}
        return cls(cache_dir("seals") / f"{key}.tar", packages)

    def find(self) -> EarlierSeal | None:
        """Return the last seal, unless one of its packages has since been changed or removed."""
        try:
            with tarfile.open(self.file) as archive:
                archive.getmembers()  # This fails for a file that was cut short.
                record = SealRecord.model_validate_json(archive.pax_headers["record"])
                packages = json.loads(archive.pax_headers["packages"])
        except (OSError, tarfile.TarError, KeyError, ValueError):
            return None
        return EarlierSeal(record, self.file) if packages.items() <= self.packages.items() else None

    def store(self, record: SealRecord, kernels: Path) -> None:
        """Keep the kernels of a proved seal, in the place of the last one's."""
        if record.pinned:
            return  # Only a compile shows that a kernel needs the pinned arguments.
        headers = {"record": record.model_dump_json(), "packages": json.dumps(self.packages)}
        with (
            replacing(self.file) as partial,
            tarfile.open(partial, "w", pax_headers=headers) as kept,
            tarfile.open(kernels) as source,
        ):
            for member in source:
                if not caches.is_trace(member.name.removeprefix(f"{_STORED}/")):
                    kept.addfile(member, source.extractfile(member))


def _describe_sources(servable: Servable) -> object:
    """Return all that the image was built from, except its Python packages."""
    # A receipt has no checksums of `files`.
    if servable.receipt is None or servable.recipe.files:
        return servable.image.id
    receipt = servable.receipt.as_json()
    recipe = {key: value for key, value in receipt["recipe"].items() if key not in _PACKAGE_KEYS}
    return [recipe, *map(receipt.get, _SOURCE_KEYS)]

"""Keeps the kernels of each proved seal, so that the next seal of that model starts from them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from builder.agent.guard import caches, seal
from builder.agent.guard.inductor import GRAPH
from builder.locations import IMAGE_STATE
from builder.oci.references import split_tag
from builder.seal.model_facts import ModelFacts
from builder.seal.record import SealRecord
from builder.serve.device import Device
from builder.serve.kernel_cache import KernelCache, find_kernel_cache
from builder.serve.servable import Servable

_STORED = PurePosixPath(IMAGE_STATE, seal.STORED_KERNELS).relative_to("/")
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
class SealCache(KernelCache):
    """The place of the last seal of one image name, model, command and set of devices."""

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
        cache = find_kernel_cache(
            "seals",
            servable,
            split_tag(reference)[0],
            (model.name, model.config.values),
            {**servable.image.env, **env},
            [repr(device) for device in devices],
        )
        return cls(cache.file, cache.packages)

    def find(self) -> EarlierSeal | None:
        """Return the last seal, unless one of its packages has since been changed or removed."""
        record = self.read_record()
        try:
            return EarlierSeal(SealRecord.model_validate_json(record or ""), self.file)
        except ValueError:
            return None

    def store(self, record: SealRecord, kernels: Path) -> None:
        """Keep the kernels of a proved seal, in the place of the last one's."""
        if record.pinned:
            return  # Only a compile shows that a kernel needs the pinned arguments.
        self.write(
            record.model_dump_json(),
            kernels,
            lambda name: not caches.is_trace(name.removeprefix(f"{_STORED}/")),
        )

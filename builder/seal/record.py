"""The record that a sealed image holds of its seal. The guard compares each start with it."""

from __future__ import annotations

import hashlib
import json

from pydantic import BaseModel, ConfigDict, Field

from builder.agent.guard import seal as seal_format


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, extra="allow", serialize_by_alias=True, defer_build=True)


class ModelFingerprint(_Part):
    """Digests that tell two models apart."""

    config: str
    other_config: str = ""
    """Of a quantiser's own config file, or of the start of a GGUF file."""
    weights: str | None
    """None for a seal on a simulated card, which loads no weights."""
    quantization: str = ""
    """Of each tensor's name and dtype, which show the quantised layers. Empty with no headers."""


class SealedModel(ModelFingerprint):
    """The model that an image was sealed for."""

    name: str


class SealedDevice(_Part):
    """What the sealed kernels run on."""

    cards: tuple[str, ...]
    simulated: bool = False
    cpu: str
    cpu_features: tuple[str, ...]
    """Those that the kernels need. Empty unless the server computes on the CPU."""
    host_cpu_features: tuple[str, ...] = ()
    """Those of the sealing host, which some GPU kernels' launchers are compiled for."""


class SealRecord(_Part):
    """What an image was sealed for, and what was compiled."""

    format: int = Field(seal_format.SCHEMA, alias="schema")
    builder: str
    """The version of builder that made the seal."""
    parent: str
    """The id of the unsealed image."""
    model: SealedModel
    arguments: tuple[str, ...]
    options: dict[str, list[str]] | None = None
    """The settings in the server's config file, which can change while the arguments do not."""
    pinned: tuple[str, ...] = ()
    """The arguments that the seal itself added."""
    variables: dict[str, str]
    device: SealedDevice
    tunes_on_request: bool = False
    """The server autotunes kernels during a request, and not only as it starts."""
    kernels: tuple[str, ...] = ()
    """One name for each compile."""
    id: str = ""
    """A digest of the rest and of the kernels. The label `accel-builder.sealed` repeats it."""

    def with_id(self, kernels_digest: str) -> SealRecord:
        """Return the record with the id that it has beside the kernels of that digest."""
        content = json.dumps([self.model_dump(exclude={"id"}), kernels_digest])
        return self.model_copy(update={"id": hashlib.sha256(content.encode()).hexdigest()[:16]})

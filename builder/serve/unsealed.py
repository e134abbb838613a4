"""Recognises an image whose server always needs nvcc, and so can only serve once it is sealed."""

from __future__ import annotations

import shlex
from contextlib import suppress
from dataclasses import dataclass

from builder.errors import InputError
from builder.faults.report import Finding
from builder.serve.device import default_device, simulated_card_name
from builder.serve.servable import Servable

MUST_BE_SEALED = "must-be-sealed"


@dataclass(frozen=True)
class SealRequirement:
    """The reason why a server cannot start in an unsealed image."""

    server: str
    site: str
    """The JIT site that needs nvcc for every model."""
    card: str | None
    """The simulated card to seal on."""

    def as_finding(self, image: str, model: str = "DIR") -> Finding:
        """Return the finding, whose fix is the command that seals `image`."""
        return Finding(
            MUST_BE_SEALED,
            "warning",
            self.site,
            f"{self.server} cannot start until the image is sealed: "
            "it compiles with nvcc for each model, and the image has none",
            f"Run `{seal_command(image, model, self.card)}`, and serve the result.",
        )


def find_seal_requirement(servable: Servable) -> SealRequirement | None:
    """Return why the image must be sealed before its server can start, if it must."""
    if servable.is_sealed or servable.receipt is None:
        return None
    always_used = servable.server.always_compiles.get(servable.accelerator, ())
    for site in servable.receipt.jit_sites:
        if site.id in always_used and site.needs.get("nvcc") is False:
            card = None
            with suppress(InputError):  # The image can still be sealed on a real card.
                device = default_device(servable.recipe.accelerator, servable.search)
                card = simulated_card_name(device)
            return SealRequirement(servable.server.title, site.id, card)
    return None


def seal_command(image: str, model: str, card: str | None) -> str:
    """Return the command that seals `image`, on the simulated `card` if one is named."""
    simulate = ["--simulate", card] if card else []
    return shlex.join(["builder", "seal", image, "--model", model, *simulate])

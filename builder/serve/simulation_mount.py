"""The mount and the variables that give a container simulated cards."""

from __future__ import annotations

from builder.agent.guard.device import SIMULATED_CARD
from builder.engine.protocol import Engine, Image
from builder.profiles.card import ATTRIBUTES, Card
from builder.progress import Progress
from builder.serve.access import Access
from builder.serve.simulation_library import DRIVER, NCCL, SMI, library_folder

TIMING_SEED = "BUILDER_CARD_TIMING_SEED"
"""With this variable, timings vary by chance. Without it, all are the same."""
_PLACE = "/opt/simulated-card"


def mount_simulation(
    engine: Engine, image: Image, card: Card, count: int, progress: Progress
) -> Access:
    """Return the mounts and variables that give a container `count` simulated cards."""
    folder = library_folder(engine, image.platform, progress)
    env = {
        **card_variables(card, count),
        # NCCL is named so that the loader takes it for loaded: vLLM opens it by that name.
        "LD_PRELOAD": _before(f"{_PLACE}/{DRIVER}:{NCCL}", image.env.get("LD_PRELOAD")),
        "LD_LIBRARY_PATH": _before(_PLACE, image.env.get("LD_LIBRARY_PATH")),
        # Where NVIDIA's runtime is the engine's default, it would add the host's driver.
        "NVIDIA_VISIBLE_DEVICES": "void",
    }
    return Access(mounts=((str(folder), _PLACE), (str(folder / SMI), f"/usr/bin/{SMI}")), env=env)


def card_variables(card: Card, count: int) -> dict[str, str]:
    """What `images/simulated-card/card.c` reads."""
    attributes = (f"{ATTRIBUTES[name]}={value}" for name, value in card.attributes.items())
    return {
        SIMULATED_CARD: card.title,
        "BUILDER_CARD_MEMORY": str(card.memory_mib << 20),
        "BUILDER_CARD_COUNT": str(count),
        "BUILDER_CARD_ATTRIBUTES": " ".join(attributes),
    }


def _before(ours: str, theirs: str | None) -> str:
    return f"{ours}:{theirs}" if theirs else ours

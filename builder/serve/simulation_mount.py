"""The mount and the variables that give a container simulated cards."""

from __future__ import annotations

import os

from builder.agent.guard.device import BOOKKEEPING_SWITCH
from builder.engine.protocol import Engine, Image
from builder.profiles.card import Card
from builder.profiles.card_attributes import simulation_variables
from builder.progress import Progress
from builder.serve.access import Access
from builder.serve.simulation_library import DRIVER, NCCL, SMI, library_folder

TIMING_SEED = "BUILDER_CARD_TIMING_SEED"
"""With this variable, timings vary by chance. Without it, all are the same."""
SKIP_TRITON = "BUILDER_CARD_SKIP_TRITON"
"""Set to 1 in a container, it leaves out Triton's launches, and so its compiles."""
DRIVER_DIRECTORY = "/opt/simulated-card"


def mount_simulation(
    engine: Engine,
    image: Image,
    card: Card,
    count: int,
    progress: Progress,
    directory: str = DRIVER_DIRECTORY,
) -> Access:
    """Return the mounts and variables that give a container `count` simulated cards."""
    folder = library_folder(engine, image.platform, progress)
    env = {
        **card_variables(card, count),
        # NCCL is named so that the loader takes it for loaded: vLLM opens it by that name.
        "LD_PRELOAD": _before(f"{directory}/{DRIVER}:{NCCL}", image.env.get("LD_PRELOAD")),
        "LD_LIBRARY_PATH": _before(directory, image.env.get("LD_LIBRARY_PATH")),
        # Where NVIDIA's runtime is the engine's default, it would add the host's driver.
        "NVIDIA_VISIBLE_DEVICES": "void",
    }
    if BOOKKEEPING_SWITCH in os.environ:
        env[BOOKKEEPING_SWITCH] = os.environ[BOOKKEEPING_SWITCH]
    mounts = ((str(folder), directory), (str(folder / SMI), f"/usr/bin/{SMI}"))
    return Access(mounts=mounts, env=env)


def card_variables(card: Card, count: int) -> dict[str, str]:
    variables = simulation_variables(card.title, card.memory_mib, card.attributes, count)
    if card.overheads:
        variables["BUILDER_CARD_OVERHEADS"] = " ".join(map(str, card.overheads.sizes))
    return variables


def _before(ours: str, theirs: str | None) -> str:
    return f"{ours}:{theirs}" if theirs else ours

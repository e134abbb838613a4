"""Refuses a binary that would fail on the card, or once the build stage is gone."""

from __future__ import annotations

import os
from pathlib import Path

from builder.agent.protocol import AgentError
from builder.binary import elf, gpu_code


def require_architectures(binary: Path, wanted: list[str]) -> list[str]:
    """Returns the architectures that `binary` has machine code for, which must include `wanted`."""
    found = sorted(gpu_code.architectures(binary))
    # gfx906:xnack- is gfx906 with a feature turned off.
    names = {architecture.split(":")[0] for architecture in found}
    if missing := [name for name in wanted if name.split(":")[0] not in names]:
        raise AgentError(
            "gpu-arch-missing",
            f"{binary.name} has no machine code for {', '.join(missing)} "
            f"(it has {', '.join(found) or 'none'}).",
            "The module overrides TORCH_CUDA_ARCH_LIST or PYTORCH_ROCM_ARCH, or asks for PTX "
            "only: patch that out, or take the architecture out of the recipe.",
        )
    return found


def require_independence(binary: Path, discarded: list[Path]) -> None:
    """Refuses a `binary` that looks for libraries in the `discarded` directories."""
    links = elf.links(binary)
    for path in (*links.search_path, *links.needed):
        if any(Path(os.path.normpath(path)).is_relative_to(folder) for folder in discarded):
            raise AgentError(
                "missing-shared-lib",
                f"{binary.name} looks for libraries in {path}, which exists only in the build.",
                "Patch that path out of the module's `extra_ldflags`, and install the library "
                "in the image.",
            )

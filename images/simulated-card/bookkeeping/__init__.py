"""Computes on the host what a server must read back from the simulated card.

Every operation and kernel is first compiled and launched as on a real card, where the simulation
does nothing with it. Then, below everything that traces or keys a cache, the host does the work on
the same addresses if it is bookkeeping. The result of heavy arithmetic is zero.

The simulation's library loads this package, as `_builder_card`, when a process imports torch.
"""

from __future__ import annotations

import importlib
import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType

IS_ON = os.environ.get("BUILDER_CARD_BOOKKEEPING") != "0"

# A module, and the sibling whose `attach(module)` runs once it is imported.
_HOOKS = {
    "torch.cuda": "start",
    "triton.compiler.compiler": "triton_kernels",
    "triton.runtime.jit": "triton_skip",
    "xgrammar.kernels.apply_token_bitmask_inplace_cuda": "token_bitmask",
}


class _Watcher:
    """An import finder that finds nothing itself, and hooks what the later finders find."""

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in _HOOKS:
            return None
        later = (
            f for f in sys.meta_path[sys.meta_path.index(self) + 1 :] if hasattr(f, "find_spec")
        )
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in later)), None)
        if spec is None or spec.loader is None:
            return spec
        execute = spec.loader.exec_module

        def execute_and_attach(module: ModuleType) -> None:
            execute(module)
            if module.__name__ == name:  # One loader may serve many modules.
                importlib.import_module(f"{__name__}.{_HOOKS[name]}").attach(module)

        spec.loader.exec_module = execute_and_attach  # type: ignore[method-assign]
        return spec


def activate() -> None:
    sys.meta_path.insert(0, _Watcher())

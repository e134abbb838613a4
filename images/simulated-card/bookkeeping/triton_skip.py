"""Leaves out Triton's launches, and so its compiles, for a start that only measures memory."""

from __future__ import annotations

import os
from types import ModuleType
from typing import Any


def attach(jit: ModuleType) -> None:
    """Make a launch do nothing, if builder asks for that. A kernel allocates no tensors."""
    if os.environ.get("BUILDER_CARD_SKIP_TRITON") != "1":
        return
    run = jit.JITFunction.run

    def run_unless_launched(self: object, *arguments: Any, **settings: Any) -> Any:
        # The caller of a warm-up reads the compiled kernel, such as its registers.
        return run(self, *arguments, **settings) if settings.get("warmup") else None

    jit.JITFunction.run = run_unless_launched

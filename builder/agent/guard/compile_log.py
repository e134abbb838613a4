"""With BUILDER_JIT_LOG=FILE, every process adds a JSON line to that file for each compile."""

from __future__ import annotations

import json
import os
from contextlib import suppress

VARIABLE = "BUILDER_JIT_LOG"


def is_on() -> bool:
    """Tells whether compiles are counted, as they are during a seal and a proof."""
    return bool(os.environ.get(VARIABLE))


def record(event: str, **details: object) -> None:
    path = os.environ.get(VARIABLE)
    if path:
        # One short write in append mode, so that the lines of several processes do not mix.
        with suppress(OSError), open(path, "a", encoding="utf-8") as file:
            file.write(json.dumps({"event": event, **details}) + "\n")

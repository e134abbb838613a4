"""Reads this machine's cards and CPU features from /proc and /sys, which takes no time."""

from __future__ import annotations

import glob
import os
import re

SIMULATED_CARD = "BUILDER_CARD_NAME"
"""Set only in a container that builder gave a simulated card."""
BOOKKEEPING_SWITCH = "BUILDER_CARD_BOOKKEEPING"
"""Set to 0 on the host, it makes every result zero, so that a benchmark can measure the cost."""

_INSTRUCTIONS = re.compile(
    r"(avx|amx|sse|ssse|fma|f16c|bmi|abm|adx|gfni|vaes|vpclmul|movbe|popcnt|sve|asimd|bf16|i8mm).*"
)


def cpu_features(root: str = "") -> list[str]:
    """Lists the CPU's instruction sets that a compiler may use."""
    flags = _field(_read(f"{root}/proc/cpuinfo"), "(?:flags|Features)")
    return sorted(flag for flag in flags.split() if _INSTRUCTIONS.fullmatch(flag))


def cpu_name() -> str:
    return _field(_read("/proc/cpuinfo"), "model name") or "CPU"


def cards(root: str = "") -> list[str]:
    """Lists each kind of card once, since their number does not change a kernel."""
    if os.environ.get(SIMULATED_CARD):
        return [os.environ[SIMULATED_CARD]]
    found = set()
    for path in glob.glob(f"{root}/proc/driver/nvidia/gpus/*/information"):
        found.add(_field(_read(path), "Model"))
    for path in glob.glob(f"{root}/sys/class/kfd/kfd/topology/nodes/*/properties"):
        node = _read(path)
        if _field(node, "simd_count") not in ("", "0"):
            found.add(f"gfx_target_version {_field(node, 'gfx_target_version')}")
    return sorted(found - {""})


def _field(text: str, name: str) -> str:
    found = re.search(rf"^{name}[ \t:]+(.*)", text, re.MULTILINE)
    return found[1].strip() if found else ""


def _read(path: str) -> str:
    try:
        with open(path, encoding="utf-8", errors="replace") as file:
            return file.read()
    except OSError:
        return ""

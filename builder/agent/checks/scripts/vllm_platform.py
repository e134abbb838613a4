"""Asks vLLM which platform it would choose on a host with one card.

vLLM counts cards with NVML and amdsmi. Both are simulated, and they report the card only once
vLLM is imported, since its import would go on to use it.
"""

from __future__ import annotations

import ctypes
import importlib
import importlib.util
import pkgutil
import sys
from typing import Any
from unittest.mock import MagicMock

NVML = "libnvidia-ml.so.1"
NVML_ERROR_DRIVER_NOT_LOADED = 9

card_is_in = False


class Nvml:
    def __getattr__(self, name: str) -> Any:
        def function(*arguments: Any) -> int:
            if name.startswith("nvmlDeviceGetCount"):
                arguments[0]._obj.value = 1
            return 0 if card_is_in else NVML_ERROR_DRIVER_NOT_LOADED

        return function


def stand_in_for_nvml() -> None:
    class Library(ctypes.CDLL):
        def __new__(cls, name: Any, *_: Any, **__: Any) -> Any:
            return Nvml() if name == NVML else super().__new__(cls)

    setattr(ctypes, "CDLL", Library)  # noqa: B010


def image_has_nvml() -> bool:
    try:
        ctypes.CDLL(NVML)
    except OSError:
        return False
    return True


def main(accelerator: str, plugins: list[str]) -> str | None:
    """Return the platform's class, or None if this vLLM has no such choice."""
    global card_is_in
    # On a HIP host, an NVML in the image is a compatibility layer that reports the same cards.
    if accelerator == "cuda" or (accelerator == "hip" and image_has_nvml()):
        stand_in_for_nvml()
    if accelerator == "hip" and importlib.util.find_spec("amdsmi"):
        amdsmi = sys.modules["amdsmi"] = MagicMock(__spec__=None, AmdSmiException=RuntimeError)
        amdsmi.amdsmi_get_processor_handles = lambda: ["card"] * card_is_in
    if not importlib.util.find_spec("vllm.platforms"):
        return None
    platforms = importlib.import_module("vllm.platforms")
    resolve = getattr(platforms, "resolve_current_platform_cls_qualname", None)
    if not resolve:
        return None
    card_is_in = True
    chosen: str = resolve()
    if chosen.startswith("vllm.platforms."):
        for plugin in plugins:  # vLLM hides their errors, and goes on with a platform of its own.
            pkgutil.resolve_name(plugin)()
    elif plugins:
        module, _, name = chosen.rpartition(".")
        getattr(importlib.import_module(module), name)
    return chosen

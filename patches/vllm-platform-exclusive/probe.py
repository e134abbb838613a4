"""Runs vLLM's platform resolver while every GPU platform reports a device."""

import os
from contextlib import suppress
from importlib import metadata

from probe_kit import fault, import_alone

OURS = {"cuda": "cuda", "hip": "rocm"}.get("@accelerator@", "cpu")

platforms = import_alone("vllm.platforms", stubbing=("vllm", "torch"))


def resolve(answering, plugins=()):
    """How a device is detected differs between forks, so each detector is replaced."""
    detectors = platforms.builtin_platform_plugins
    for name in detectors:
        detectors[name] = lambda name=name: name if name in answering else None
    platforms.load_plugins_by_group = lambda group: {name: name.lower for name in plugins}
    return platforms.resolve_current_platform_cls_qualname()


def has_vendors_platform():
    """Whether an installed plugin takes the platform, so that vLLM ignores its own detectors."""
    allowed = os.environ.get("VLLM_PLUGINS")
    for distribution in metadata.distributions():
        for entry in distribution.entry_points:
            is_allowed = allowed is None or entry.name in allowed.split(",")
            if entry.group == "vllm.platform_plugins" and is_allowed:
                with suppress(Exception):  # vLLM passes over a plugin that fails.
                    if isinstance(entry.load()(), str):
                        return True
    return False


everything = {"cuda", "rocm", OURS}
try:
    chosen = resolve(everything, plugins=["vendor"] if has_vendors_platform() else [])
except RuntimeError as error:
    fault(str(error))
if chosen in {"cuda", "rocm"} - {OURS} or "Unspecified" in chosen:
    fault(f"vLLM chooses {chosen}, not {OURS}")

if chosen == OURS:  # Otherwise a fork chooses by rules of its own.
    assert resolve(everything, plugins=["vendor"]) == "vendor", "a vendor's plugin must win"

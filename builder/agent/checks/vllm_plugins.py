"""Finds the packages that bring vLLM a platform of their own, such as Hygon's `vllm_hcu`."""

from __future__ import annotations

import os
from importlib import metadata
from typing import NamedTuple

_PLATFORM_GROUP = "vllm.platform_plugins"
_GENERAL_GROUP = "vllm.general_plugins"


class Plugin(NamedTuple):
    """One entry point of such a package."""

    name: str
    """As `VLLM_PLUGINS` lists it."""
    function: str
    """Written `module:attribute`."""
    is_platform: bool
    """The others register the platform's models and operators."""
    distribution: str

    @property
    def package(self) -> str:
        return self.function.partition(":")[0].partition(".")[0]

    @property
    def is_enabled(self) -> bool:
        allowed = os.environ.get("VLLM_PLUGINS")
        return allowed is None or self.name in allowed.split(",")


def installed() -> list[Plugin]:
    """Return vLLM's entry points in each distribution that has a platform plugin."""
    plugins = set()
    for distribution in metadata.distributions():
        entries = distribution.entry_points
        if not any(entry.group == _PLATFORM_GROUP for entry in entries):
            continue
        for entry in entries:
            if entry.group in (_PLATFORM_GROUP, _GENERAL_GROUP):
                function = f"{entry.module}:{entry.attr or ''}"
                is_platform = entry.group == _PLATFORM_GROUP
                plugins.add(
                    Plugin(entry.name, function, is_platform, distribution.metadata["Name"])
                )
    return sorted(plugins)


def in_use() -> list[Plugin]:
    """Return the enabled entry points of the distributions whose platform plugin is enabled."""
    enabled = [plugin for plugin in installed() if plugin.is_enabled]
    with_platform = {plugin.distribution for plugin in enabled if plugin.is_platform}
    return [plugin for plugin in enabled if plugin.distribution in with_platform]

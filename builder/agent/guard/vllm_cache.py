"""The guard's hooks on the keys of vLLM's compile cache."""

from __future__ import annotations

import sys
from collections.abc import Callable

from .hooking import Target
from .server import Server


def drop_deployment_variables_from_key(target: Target) -> None:
    """Keeps variables such as VLLM_API_KEY out of the key, or setting one would compile again."""

    def list_factors(original: Callable[[], dict[str, object]]) -> dict[str, object]:
        server = Server.stored(target.state)
        return {name: value for name, value in original().items() if not server.is_per_site(name)}

    target.around(list_factors)


def add_card_to_key(target: Target) -> None:
    """Adds the card's name to a trace's key. vLLM would load one card's trace on any other."""

    def list_factors(original: Callable[..., list[str]], *args: object) -> list[str]:
        factors = list(original(*args))
        cuda = sys.modules["torch"].cuda
        if cuda.is_initialized():
            factors.append(cuda.get_device_name())
        return factors

    target.around(list_factors)

"""The guard's hooks on the keys of vLLM's compile cache."""

from __future__ import annotations

import functools
import os
import sys
from collections.abc import Callable

from . import seal
from .hooking import HookTarget
from .server import StoredProfile


def drop_deployment_variables_from_key(target: HookTarget) -> None:
    """Keeps variables such as VLLM_API_KEY out of the key, or setting one would compile again."""

    def list_factors(original: Callable[[], dict[str, object]]) -> dict[str, object]:
        server = StoredProfile.stored(target.state)
        factors = original().items()
        return {name: value for name, value in factors if not server.is_deployment_variable(name)}

    target.around(list_factors)


def add_card_to_key(target: HookTarget) -> None:
    """Adds the card's name to a trace's key. vLLM would load one card's trace on any other."""

    def list_factors(original: Callable[..., list[str]], *args: object) -> list[str]:
        if seal.is_sealed(target.state) and not seal.is_warm_up():
            _explain_unchecked_start()
        factors = list(original(*args))
        cuda = sys.modules["torch"].cuda
        if cuda.is_initialized():
            factors.append(cuda.get_device_name())
        return factors

    target.around(list_factors)


@functools.cache
def _explain_unchecked_start() -> None:
    """Says once why a process that no known server command started has to trace again."""
    if seal.START_VARIABLE not in os.environ:
        message = (
            "builder: this process was not started by the sealed server's command, so it cannot "
            "be compared with the seal, and may trace the model again."
        )
        print(message, file=sys.stderr, flush=True)

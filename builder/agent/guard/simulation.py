"""Keeps Inductor from storing or acting on a timing, since a simulated card makes them all up."""

from __future__ import annotations

from . import compile_log
from .hooking import HookTarget

# With any of these, the fastest candidate is written into the graph, or decides the next one.
_TUNING = ("max_autotune", "max_autotune_gemm", "coordinate_descent_tuning", "benchmark_fusion")


def discard_winner(target: HookTarget) -> None:
    """Stores no autotune winner. Every candidate is kept compiled, so the card only times them."""
    target.always_return(None)


def always_combine(target: HookTarget) -> None:
    """Combines kernels, as Inductor does with its timing turned off."""
    target.always_return(True)


def never_pad(target: HookTarget) -> None:
    """Pads no matrix product, as Inductor does with its timing turned off."""
    target.always_return(False)


def report_tuning(target: HookTarget) -> None:
    """Logs each setting by which a timing would shape the graph, so that the seal refuses it."""

    def log_settings(*args: object, **kwargs: object) -> None:
        for setting in _TUNING:
            if getattr(target.module.config, setting, False):
                compile_log.record("tuning", what=setting)

    target.before(log_settings)

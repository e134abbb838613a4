"""Decides what happens to a kernel that was not built ahead: BUILDER_JIT=deny|warn|allow."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from . import compile_log

VARIABLE = "BUILDER_JIT"
SEAL_IT = "Run `builder seal` with this model and these arguments, and `--requests` like this one."

_reported: set[str] = set()


class JitError(Exception):
    """Neither a RuntimeError nor an ImportError: libraries catch those and fall back in silence."""


def on_miss(kernel: str, remedy: str, missing_tools: Sequence[str]) -> None:
    """Logs a miss, and raises JitError unless `kernel` may be compiled now.

    `missing_tools` is what that compile would lack.
    """
    compile_log.record("kernel", name=kernel)
    for tool in missing_tools:
        compile_log.record("lacks", what=tool)
    setting = os.environ.get(VARIABLE, "")
    if is_denied():
        raise JitError(f"{kernel} was not prebuilt, and {_explain_denial()}. {remedy}")
    if missing_tools and not setting:
        reason = f"it cannot be compiled here (no {', no '.join(missing_tools)})"
        raise JitError(f"{kernel} was not prebuilt, and {reason}. {remedy}")
    if setting != "allow":
        _print_once(f"builder: compiling {kernel}, which was not prebuilt. {remedy}")


def check_program(command: str) -> None:
    """Raises JitError under `deny`, for a compiler that no hook has accounted for."""
    if not is_denied():
        return
    message = (
        f"the output of `{command}` was not prebuilt, and {_explain_denial()}. "
        f"Compile it in the image's build or with `builder seal`, or set {VARIABLE}=warn."
    )
    # `os.spawnv` drops the exception in its child, and many callers catch every one.
    _print_once(f"builder: {message}")
    raise JitError(message)


def is_denied() -> bool:
    """Tells whether the setting forbids every compile. A misspelt one does."""
    return os.environ.get(VARIABLE, "") not in ("", "warn", "allow")


@contextmanager
def compiling_allowed() -> Iterator[None]:
    """Lets builder's own steps compile in an environment that is set to `deny`."""
    if not is_denied():
        yield
        return
    setting = os.environ[VARIABLE]
    os.environ[VARIABLE] = "allow"
    try:
        yield
    finally:
        os.environ[VARIABLE] = setting


def _explain_denial() -> str:
    setting = os.environ[VARIABLE]
    if setting == "deny":
        return f"{VARIABLE}=deny forbids compiling it"
    return f"{VARIABLE} is {setting!r}, which is none of deny, warn and allow"


def _print_once(line: str) -> None:
    if line not in _reported:
        _reported.add(line)
        print(line, file=sys.stderr, flush=True)

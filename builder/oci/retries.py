"""Repeats work with a registry after a transient failure."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Callable
from time import sleep
from typing import TypeVar

from builder.errors import InputError, MissingError

_Result = TypeVar("_Result")
_DEFAULT_RETRIES = "3"
_LONGEST_WAIT = 60
_LONGEST_ASKED_WAIT = 600
_TRANSIENT = re.compile(
    r"(?i)connection (reset|refused)|broken pipe|\bEOF\b|time(d )?out|too ?many ?requests"
    r"|closed (network |idle )?connection|status(?: code)?:? (429|5\d\d)\b"
)


class UnreachableError(MissingError):
    fault = "registry-unreachable"
    retry_after: float = 0
    """The seconds that the registry asked us to wait."""


def retrying(work: Callable[[], _Result], on_note: Callable[[str], None]) -> _Result:
    """Call `work`, and again after a transient failure. It must be safe to repeat."""
    setting = os.environ.get("BUILDER_RETRIES") or _DEFAULT_RETRIES
    if not re.fullmatch(r"[0-9]{1,3}", setting):
        raise InputError(f"BUILDER_RETRIES is {setting!r}", "Give a number from 0 to 999.")
    for attempt in range(int(setting)):
        try:
            return work()
        except MissingError as error:
            if not _is_transient(error):
                raise
            asked = math.ceil(error.retry_after) if isinstance(error, UnreachableError) else 0
            if asked > _LONGEST_ASKED_WAIT:
                error.remedy = f"The registry asks for a wait of {asked} s. Try again after that."
                raise
            wait = max(asked, min(2**attempt, _LONGEST_WAIT))
            on_note(f"Trying again in {wait} s: {error.message}")
            sleep(wait)
    return work()


def _is_transient(error: MissingError) -> bool:
    if error.fault in ("push-failed", "pull-failed", "signing-failed"):
        return bool(_TRANSIENT.search(error.message))
    return error.fault == "registry-unreachable"

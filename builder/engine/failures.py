"""Turns what an engine printed into an error with a remedy."""

from __future__ import annotations

import re
import textwrap

from builder.engine.build_log import CACHE_EXPORT, Step
from builder.engine.protocol import Build
from builder.errors import BuilderError, MissingError, StepFailedError

# Docker 20.10 may add the second after the real error.
_ASIDE = re.compile(r"--help|error waiting for container: context canceled")


def last_line(text: str) -> str:
    """Return the line that holds a client's reason for failing."""
    lines = [line.strip() for line in text.splitlines() if line.strip() and not _ASIDE.search(line)]
    return re.sub(r"(?i)^error: ", "", lines[-1]) if lines else "it gave no reason"


def is_disk_full(text: str) -> bool:
    return any(sign in text.lower() for sign in ("no space left on device", "disk quota exceeded"))


def disk_full(engine: str, doing: str) -> MissingError:
    return MissingError(
        f"the disk filled up while {doing}",
        f"Free some space and try again. `{engine} system df` shows what the engine holds.",
        fault="disk-full",
    )


def engine_lost(engine: str, reason: str) -> MissingError:
    return MissingError(
        f"{engine} stopped answering: {reason}",
        "Start the engine again and repeat the command; finished steps are cached.",
        fault="no-engine",
    )


def pull_failed(reference: str, reason: str) -> MissingError:
    return MissingError(
        f"cannot pull {reference}: {reason}",
        "Check the name and your credentials. If the registry is unreachable, name a copy that you "
        "can reach with `--base`, bring one over with `builder load`, or give the engine a "
        "registry mirror.",
        fault="pull-failed",
    )


def push_failed(reference: str, reason: str) -> MissingError:
    return MissingError(
        f"cannot push {reference}: {reason}",
        "Check the registry and your credentials, and try again; finished layers are kept.",
        fault="push-failed",
    )


def cache_not_written(repository: str, reason: str) -> MissingError:
    return MissingError(
        f"cannot write the cache to {repository}: {reason}",
        "Check the registry and your credentials, or drop `--cache-to`. Built steps stay cached.",
        fault="push-failed",
    )


def build_failed(engine: str, step: Step, build: Build) -> BuilderError:
    """Return the error for a failed build step, by its likely cause."""
    tail, log = "\n".join(step.lines), build.log
    without_mounts = re.sub(r"--mount=\S+", "", step.instruction)
    instruction = textwrap.shorten(without_mounts, 300, placeholder=" ...")
    if is_disk_full(tail):
        return disk_full(engine, f"building (the log is {log})")
    is_cache = step.instruction.startswith(CACHE_EXPORT) or "failed pushing cache" in tail
    if build.cache.destination and is_cache:
        return cache_not_written(build.cache.destination, last_line(tail))
    if step.instruction.startswith("FROM "):
        words = [word for word in step.instruction.split()[1:] if not word.startswith("--")]
        if words[0] != "scratch":
            return pull_failed(words[0], last_line(tail))
    return StepFailedError(
        f"this step failed: {instruction}" if instruction else f"{engine} refused the build",
        f"Fix the cause that the last lines of its output show. The whole log is {log}.",
        log_tail=tail,
    )

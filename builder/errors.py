"""Every fatal error, each with its exit status and a remedy."""

from __future__ import annotations

import errno
from pathlib import Path


class BuilderError(Exception):
    """An error that the user can act on. It is printed without a traceback."""

    exit_status: int
    fault: str

    def __init__(
        self, message: str, remedy: str, *, where: str = "", fault: str | None = None
    ) -> None:
        super().__init__(f"{where}: {message}" if where else message)
        self.message = message
        self.remedy = remedy
        self.where = where
        if fault:
            self.fault = fault


class CheckFailedError(BuilderError):
    """A check failed, so the command will not go on."""

    exit_status = 1
    fault = "check-failed"


class InputError(BuilderError):
    """A file, flag or argument is wrong."""

    exit_status = 2
    fault = "bad-input"


class MissingError(BuilderError):
    """This machine lacks something: an engine, a registry, a device, disk space."""

    exit_status = 3
    fault = "missing-on-host"


class StepFailedError(BuilderError):
    """A build step failed. `log_tail` holds its last lines."""

    exit_status = 4
    fault = "build-step-failed"
    log: Path | None = None
    """The whole log, which is diagnosed in place of its tail."""
    accelerator: str | None = None
    """The recipe's kind of card, which narrows the diagnosis."""

    def __init__(
        self,
        message: str,
        remedy: str,
        *,
        where: str = "",
        fault: str | None = None,
        log_tail: str = "",
    ) -> None:
        super().__init__(message, remedy, where=where, fault=fault)
        self.log_tail = log_tail


class InternalError(BuilderError):
    """builder itself went wrong."""

    exit_status = 70
    fault = "internal-error"


class InterruptError(BuilderError):
    """The user pressed Ctrl-C, or the process was told to end."""

    exit_status = 130
    fault = "interrupted"


def raise_if_disk_full(error: BaseException) -> None:
    """For handlers that otherwise blame the user's input."""
    if isinstance(error, OSError) and (found := from_os_error(error)).fault == "disk-full":
        raise found from error


def from_os_error(error: OSError) -> MissingError:
    where = str(error.filename or "")
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        remedy = "Free some space and try again."
        return MissingError("the disk is full", remedy, where=where, fault="disk-full")
    return MissingError(
        error.strerror or str(error), "Check the path and its permissions.", where=where
    )


def root_cause(error: BaseException) -> str:
    """What the innermost error says. requests wraps a socket's in several others."""
    while (cause := error.__cause__ or error.__context__) is not None:
        error = cause
    return getattr(error, "strerror", None) or str(error)

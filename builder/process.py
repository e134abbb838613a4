"""The one door to subprocesses: argument lists in, and no child left behind."""

from __future__ import annotations

import logging
import os
import re
import shlex
import shutil
import signal
import subprocess
import tempfile
import threading
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import IO, Any

from builder.errors import MissingError

Command = Sequence[str | Path]

_log = logging.getLogger(__name__)
_URL_CREDENTIALS = re.compile(r"(?<=://)[^/\s\"]+(?=@)|(?<=[\w/]\?)[\w.%-]+=[^\s\"'\\)]*")
_MASK = "***"
_GRACE_SECONDS = 10
_CLEAN_UP_SECONDS = 60
TIMED_OUT = 124
"""The status of a command that ran out of time, as with timeout(1)."""

# One shell reads a pipe that only we hold, and runs the last line when the pipe ends.
_WATCHER = 'while read -r line; do last=$line; done; eval "$(printf %b "$last")"'
_at_death: list[str] = []
_telling = threading.Lock()


@dataclass(frozen=True)
class Result:
    status: int
    raw_stdout: bytes
    stderr: str

    @property
    def stdout(self) -> str:
        return self.raw_stdout.decode(errors="replace")


def mask(text: str, hidden: Sequence[str] = ()) -> str:
    """`text` without the `hidden` strings and without the credentials or query of any URL."""
    for secret in sorted(filter(None, hidden), key=len, reverse=True):
        text = text.replace(secret, _MASK)
    return _URL_CREDENTIALS.sub(_MASK, text)


def quoted(command: Command, hidden: Sequence[str] = ()) -> str:
    """The command as one would type it in a shell, with credentials masked."""
    return shlex.join(mask(str(argument), hidden) for argument in command)


def run(
    command: Command,
    *,
    stdin: bytes | None = None,
    env: Mapping[str, str] | None = None,
    cwd: Path | None = None,
    timeout: float | None = None,
    hidden: Sequence[str] = (),
) -> Result:
    """Runs a command to its end, whatever its status. `env` adds to our own environment.

    `hidden` is masked in the echo and in standard error. Standard output is data, left as it is.
    """
    source = subprocess.DEVNULL if stdin is None else subprocess.PIPE
    with _child(command, env, hidden, cwd=cwd, stdin=source) as child:
        try:
            output, errors = child.communicate(stdin, timeout)
            status = child.returncode
        except subprocess.TimeoutExpired as expired:
            output = expired.stdout or b""
            errors = (expired.stderr or b"") + f"\ntimed out after {timeout:g} s\n".encode()
            status = TIMED_OUT
    return Result(status, output, mask(errors.decode(errors="replace"), hidden))


def stream(
    command: Command,
    on_line: Callable[[str], None],
    *,
    env: Mapping[str, str] | None = None,
    hidden: Sequence[str] = (),
    stop: signal.Signals = signal.SIGTERM,
) -> int:
    """Hands over each line of output and of errors as it comes, masked. Returns the status."""
    read_end, write_end = os.pipe()
    # The child holds the reading end too, or after our death SIGPIPE would cut its tidying short.
    pipes = {"stdout": write_end, "stderr": write_end, "pass_fds": [read_end]}
    with (
        open(read_end, "rb") as output,
        open(write_end, "wb") as childs_end,
        _child(command, env, hidden, stop, **pipes) as child,
    ):
        childs_end.close()
        for line in output:
            on_line(mask(line.decode(errors="replace").rstrip("\r\n"), hidden))
        return child.wait()


@contextmanager
def reading(command: Command, on_failure: Callable[[str], Exception]) -> Iterator[IO[bytes]]:
    """Yields a command's output as it comes. `on_failure` turns its errors into what is raised.

    A failing command cuts its output short, so its error also replaces the reader's EOFError.
    """
    with (
        tempfile.TemporaryFile() as errors,
        _child(command, stderr=errors) as child,
    ):
        assert child.stdout is not None
        cut = None
        try:
            yield child.stdout
        except EOFError as error:
            cut = error
        while child.stdout.read(1 << 20):
            pass
        if child.wait() or cut:
            errors.seek(0)
            raise on_failure(mask(errors.read().decode(errors="replace")) or str(cut or ""))


def if_killed(command: Command) -> AbstractContextManager[None]:
    """Runs `command` if this process dies inside the block, even by SIGKILL."""
    return _watched(shlex.join(map(str, command)))


@contextmanager
def cleaning_up(command: Command) -> Iterator[None]:
    """Runs `command` when the block ends, however it ends."""
    with if_killed(command):
        try:
            yield
        except KeyboardInterrupt:
            # Once more after our exit: the engine may still be making what is to be removed.
            _at_death.append(f"sleep 1; {shlex.join(map(str, command))}")
            raise
        finally:
            run(command, timeout=_CLEAN_UP_SECONDS)


@contextmanager
def scratch_folder(parent: Path | None = None, prefix: str = "builder-") -> Iterator[Path]:
    """A temporary folder that is removed even if this process is killed."""
    folder = Path(parent or tempfile.gettempdir(), prefix + uuid.uuid4().hex[:12]).absolute()
    with if_killed(["rm", "-rf", folder]):
        try:
            folder.mkdir(mode=0o700)
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def _watched(script: str) -> Iterator[None]:
    _at_death.append(script)
    try:
        _tell_watcher()
        yield
    finally:
        _at_death.remove(script)
        _tell_watcher()


def _tell_watcher() -> None:
    """The innermost block comes first, so a child has ended before its files go."""
    with _telling, suppress(BrokenPipeError):  # A signal to all processes ends the watcher too.
        script = "\n".join(reversed(_at_death))
        line = script.replace("\\", "\\\\").replace("\n", "\\n") + "\n"
        pipe = _watcher().stdin
        assert pipe is not None
        pipe.write(os.fsencode(line))


@cache
def _watcher() -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        ["/bin/sh", "-c", _WATCHER],
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )


@contextmanager
def _child(
    command: Command,
    env: Mapping[str, str] | None = None,
    hidden: Sequence[str] = (),
    stop: signal.Signals = signal.SIGTERM,
    **options: Any,
) -> Iterator[subprocess.Popen[bytes]]:
    _log.debug("+ %s", quoted(command, hidden))
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    options = pipes | options
    try:
        # A session of its own makes the child and its children one group, ended together.
        child = subprocess.Popen(
            command, env={**os.environ, **(env or {})}, start_new_session=True, **options
        )
    except OSError as error:
        raise MissingError(
            f"cannot run {command[0]}: {error.strerror}", "Install it, and check PATH."
        ) from error
    wait = f"for _ in $(seq {_GRACE_SECONDS}); do sleep 1; kill -0 -{child.pid} || break; done"
    with child, _watched(f"kill -{stop.value} -{child.pid}; {wait}; kill -9 -{child.pid}"):
        try:
            yield child
        finally:
            if child.returncode is None:
                _end(child, stop)


def _end(child: subprocess.Popen[bytes], stop: signal.Signals) -> None:
    try:
        with suppress(ProcessLookupError, subprocess.TimeoutExpired):
            os.killpg(child.pid, stop)
            child.communicate(timeout=_GRACE_SECONDS)
    finally:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(child.pid, signal.SIGKILL)
        child.wait()

"""A container that runs in the background, such as a server."""

from __future__ import annotations

import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from builder import process
from builder.engine import failures
from builder.engine.protocol import Engine
from builder.errors import BuilderError, MissingError

_LOG_LINES = 2000
_POLL_SECONDS = 2


@dataclass(frozen=True)
class Service:
    engine: Engine
    name: str

    def describe(self, template: str) -> str | None:
        """Return a Go template's value for the container, or None if it is gone."""
        result = self.engine.call("container", "inspect", "--format", template, "--", self.name)
        return None if result.status else result.stdout.strip()

    def is_running(self) -> bool:
        return self.describe("{{.State.Running}}") == "true"

    def ending(self) -> str:
        """Say in words how the container ended."""
        if self.describe("{{.State.OOMKilled}}") == "true":
            return "was killed for lack of memory"
        status = self.describe("{{.State.ExitCode}}")
        return f"exited with status {status}" if status else "is gone"

    def log(self) -> str:
        return "\n".join(self._read_log(f"--tail={_LOG_LINES}"))

    def read_log_until(self, is_last: Callable[[str], bool], timeout: float) -> list[str]:
        """Return the log up to a line that `is_last`, or all of it once the container ends.

        After `timeout` seconds it returns what there is.
        """
        deadline = time.monotonic() + timeout
        while True:
            is_over = time.monotonic() > deadline or not self.is_running()
            lines = self._read_log()
            for number, line in enumerate(lines, 1):
                if is_last(line):
                    return lines[:number]
            if is_over:
                return lines
            time.sleep(_POLL_SECONDS)

    def execute(self, command: Sequence[str], stdin: bytes = b"") -> process.Result:
        return self.engine.call("exec", "--interactive", self.name, *command, stdin=stdin)

    def fetch(self, path: str, destination: Path) -> None:
        """Copy a file out through `exec`, since `cp` does not see into a tmpfs."""
        command = [*self.engine.command, "exec", self.name, "cat", "--", path]
        with (
            process.reading(command, lambda said: self._failure(f"reading {path}", said)) as stream,
            destination.open("wb") as file,
        ):
            shutil.copyfileobj(stream, file)

    def put(self, path: str, content: bytes) -> None:
        """Write a file through `exec`, as the container's user."""
        result = self.execute(["dd", "bs=1M", f"of={path}"], content)
        if result.status:
            raise self._failure(f"writing {path}", result.stderr)

    def keep_as(self, name: str) -> Service:
        """Rename the container, so that it outlives the block that started it."""
        result = self.engine.call("rename", self.name, name)
        if result.status:
            raise self._failure(f"naming the container {name}", result.stderr)
        return Service(self.engine, name)

    def remove(self) -> None:
        self.engine.call("rm", "--force", "--volumes", self.name)

    def _read_log(self, *flags: str) -> list[str]:
        lines: list[str] = []
        process.stream([*self.engine.command, "logs", *flags, self.name], lines.append)
        return lines

    def _failure(self, doing: str, said: str) -> BuilderError:
        if failures.is_disk_full(said):
            return failures.disk_full(self.engine.name, doing)
        return MissingError(
            f"{self.engine.name} failed while {doing}: {failures.last_line(said)}",
            "Fix that, and try again. `builder detect` checks whether containers can use the card.",
        )


@contextmanager
def started(
    engine: Engine, flags: Sequence[str], image: str, arguments: Sequence[str]
) -> Iterator[Service]:
    """Runs the image's own entry point. The container is removed however the block ends."""
    start = ["--detach", *engine.container_flags(), *flags, "--", image, *arguments]
    with engine.container("run", *start) as (name, result):
        service = Service(engine, name)
        if result.status:
            raise service._failure("starting the server", result.stderr)
        yield service

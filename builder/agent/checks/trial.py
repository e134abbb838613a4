"""Imports modules and loads libraries where a crash or a hang harms nothing else.

One process imports torch, which takes seconds, and forks once for each job.
"""

from __future__ import annotations

import json
import os
import pkgutil
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from builder.agent.checks.plan import CheckPlan
from builder.agent.protocol import Json

MAX_WORKERS = 4


class Job(NamedTuple):
    kind: str
    """`module`, `prebuilt` (a module that may compile nothing), `library` or `script`."""
    subject: str
    """A module's name, a path, or the source of a script that defines `main`."""
    arguments: tuple[Any, ...] = ()
    after: str | None = None
    """A module that is slow to import. If another job imports it, this one forks from there."""


@dataclass(frozen=True)
class Trial:
    errors: Sequence[str] = ()
    """The error and then its causes; empty if all went well."""
    mapped: Sequence[str] = ()
    """The files in the process's memory afterwards."""
    hosts: Sequence[str] = ()
    """The machines that it tried to reach."""
    compiles: Sequence[Json] = ()
    """The extensions that it began to compile, and was stopped at: `name` and `gpu`."""
    answer: Any = None
    """What a script's `main` returned."""


def script_source(name: str) -> str:
    source = pkgutil.get_data("builder.agent.checks", f"scripts/{name}.py")
    assert source
    return source.decode()


class Trials:
    """Starts the jobs on entry. Looking one up waits for them all."""

    def __init__(
        self,
        plan: CheckPlan,
        jobs: Sequence[Job],
        *,
        env: Mapping[str, str] = os.environ,
        real_driver: bool = False,
    ) -> None:
        self.has_stub_driver = plan.accelerator == "cuda" and not real_driver
        self._plan, self._jobs, self._env = plan, list(dict.fromkeys(jobs)), dict(env)
        self._process: subprocess.Popen[bytes] | None = None
        self._status: int | None = None
        self._lock = threading.Lock()

    def __enter__(self) -> Trials:
        self._scratch = tempfile.TemporaryDirectory()
        self._folder = Path(self._scratch.name)
        if self._jobs and self.has_stub_driver:
            from builder.agent.checks import stub_driver

            stub_driver.install(self._folder, self._plan)
            folders = (str(self._folder), self._env.get("LD_LIBRARY_PATH"))
            self._env["LD_LIBRARY_PATH"] = ":".join(filter(None, folders))
        if self._jobs:
            self._start("torch")
        return self

    def __exit__(self, *_: object) -> None:
        self._stop()
        with suppress(OSError):
            self._scratch.cleanup()

    @property
    def torch(self) -> Trial:
        """The import of torch. If it failed, only the modules were tried, each by itself."""
        return self._read("torch", self._wait()) if self._jobs else Trial()

    def __getitem__(self, job: Job) -> Trial:
        return self._read(str(self._jobs.index(job)), self._wait())

    def _start(self, run: str) -> None:
        workers = max(2, min(len(os.sched_getaffinity(0)), MAX_WORKERS))
        order = {"jobs": self._jobs, "timeout": self._plan.timeout, "workers": workers, "run": run}
        (self._folder / "order.json").write_text(json.dumps(order))
        with (self._folder / f"{run}.log").open("wb") as log:
            self._process = subprocess.Popen(
                [sys.executable, "-B", "-c", script_source("trial_process"), str(self._folder)],
                env=self._env,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=log,
                start_new_session=True,
            )

    def _stop(self) -> None:
        if self._process:
            with suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()

    def _wait(self) -> int:
        with self._lock:
            if self._status is None:
                self._status = self._ending()
                if self._read("torch", self._status).errors:
                    self._stop()
                    self._start("modules")
                    self._ending()
            return self._status

    def _ending(self) -> int:
        assert self._process
        try:
            return self._process.wait(self._plan.timeout * (len(self._jobs) + 2))
        except subprocess.TimeoutExpired:
            return -signal.SIGALRM

    def _read(self, name: str, status: int) -> Trial:
        try:
            outcome = json.loads((self._folder / f"{name}.json").read_bytes())
        except (OSError, ValueError):
            outcome = {"status": status}
        if "status" not in outcome:
            return Trial(**outcome)
        status = outcome["status"]
        if status == -signal.SIGALRM:
            return Trial([f"the process hung: no answer in {self._plan.timeout} s"])
        ending = signal.strsignal(-status) if status < 0 else f"exit status {status}"
        return Trial([f"the process ended: {ending}", *_last_words(self._folder / f"{name}.log")])


def _last_words(log: Path) -> list[str]:
    if not log.exists():
        return []
    with log.open("rb") as stream:
        stream.seek(max(0, log.stat().st_size - 2000))
        return stream.read().decode(errors="replace").strip().splitlines()[-1:]

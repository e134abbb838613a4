"""Imports torch, then runs each job in a fork of its own: `python3 -c THIS FOLDER`."""

from __future__ import annotations

import sys

if sys.path[0] == "":
    del sys.path[0]  # Files in the working folder are no part of the environment.

import importlib
import importlib.util
import json
import os
import signal
import socket
import time
from contextlib import suppress
from importlib.machinery import PathFinder
from typing import Any, NamedTuple

MAX_CAUSES = 10
MAX_ERROR_LENGTH = 10_000
POLL_SECONDS = 0.01
COMPILER_MODULE = "torch.utils.cpp_extension"
GPU_SUFFIXES = (".cu", ".cuh", ".hip")
LOCAL_HOSTS = ("", "localhost", "0.0.0.0", "::", "::1", socket.gethostname())

hosts: list[str] = []
compiles: list[dict[str, Any]] = []


class TrialTask(NamedTuple):
    """A `Job`, and the path that its log and its outcome are named after."""

    path: str
    kind: str
    subject: str
    arguments: list[Any]
    after: str | None

    def is_done(self) -> bool:
        return os.path.exists(f"{self.path}.json")


class CompileStopped(BaseException):
    """Ends an import that would compile for minutes. `except Exception` does not hide it."""


class CompileStopper:
    """An import finder that disarms torch's compiler driver, if anything imports it."""

    def find_spec(self, name: str, path: Any = None, *_: object) -> Any:
        if name != COMPILER_MODULE:
            return None
        spec: Any = PathFinder.find_spec(name, path)
        if spec is not None:
            execute = spec.loader.exec_module

            def execute_and_disarm(module: Any) -> None:
                execute(module)
                module._jit_compile = stop_compile

            spec.loader.exec_module = execute_and_disarm
        return spec


def stop_compile(name: str, sources: Any, *_: object, **__: object) -> None:
    is_gpu = any(str(source).endswith(GPU_SUFFIXES) for source in sources)
    compiles.append({"name": str(name), "gpu": is_gpu})
    raise CompileStopped(name)


def note_network(event: str, arguments: tuple[Any, ...]) -> None:
    if event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0]
    # Connecting a UDP socket sends nothing: it is how programs learn their own address.
    elif event == "socket.connect" and arguments[0].type == socket.SOCK_STREAM:
        host = arguments[1][0] if isinstance(arguments[1], tuple) else None
    else:
        return
    name = os.fsdecode(host) if isinstance(host, (str, bytes)) else ""
    if name not in LOCAL_HOSTS and not name.startswith("127.") and name not in hosts:
        hosts.append(name)


def load_library(path: str) -> None:
    load = importlib.import_module("ctypes").CDLL
    try:
        load(path, os.RTLD_NOW)
        return
    except OSError as error:
        folders = [folder for folder in sys.path if path.startswith(folder + os.sep)]
        if not folders or "cannot open shared object file" not in str(error):
            raise
    # Its package may load the missing one first, as xgrammar 0.2 does with libtvm_ffi.so.
    with suppress(BaseException):
        importlib.import_module(os.path.relpath(path, max(folders, key=len)).split(os.sep)[0])
    load(path, os.RTLD_NOW)


def attempt(kind: str, subject: str, arguments: list[Any]) -> dict[str, Any]:
    outcome: dict[str, Any] = {"hosts": hosts, "compiles": compiles}
    try:
        if kind == "library":
            load_library(subject)
        elif kind == "script":
            names: dict[str, Any] = {"__name__": "script"}
            exec(compile(subject, "script.py", "exec", dont_inherit=True), names)
            outcome["answer"] = names["main"](*arguments)
        else:
            if kind == "prebuilt":
                os.environ["BUILDER_JIT"] = "deny"
            importlib.import_module(subject)
    except BaseException as error:
        return {**outcome, "errors": causes(error)}
    with open("/proc/self/maps", errors="surrogateescape") as maps:
        mapped = {line[line.find("/") : -1] for line in maps if "/" in line}
    return {**outcome, "mapped": sorted(mapped)}


def causes(error: BaseException | None) -> list[str]:
    """The error, then what led to it."""
    chain: list[str] = []
    while error is not None and len(chain) < MAX_CAUSES:
        chain.append(f"{type(error).__name__}: {error}"[:MAX_ERROR_LENGTH])
        error = error.__cause__ or error.__context__
    return chain


def record(path: str, outcome: dict[str, Any]) -> None:
    with open(f"{path}.json", "w") as file:
        json.dump(outcome, file, default=str)


def start(task: TrialTask, followers: list[TrialTask], timeout: int) -> int:
    """Fork for a job. If it succeeds, its followers fork from it and find its modules loaded."""
    child = os.fork()
    if child == 0:
        try:
            os.dup2(os.open(f"{task.path}.log", os.O_WRONLY | os.O_CREAT), 2)
            outcome = attempt(task.kind, task.subject, task.arguments)
            record(task.path, outcome)
            if "errors" not in outcome:
                hosts.clear()
                compiles.clear()
                run_tasks(followers, 1, timeout)
        finally:
            os._exit(0)
    return child


def run_tasks(tasks: list[TrialTask], workers: int, timeout: int) -> None:
    modules = {task.subject for task in tasks if task.kind == "module"}
    waiting = [task for task in tasks if task.after not in modules]
    running: dict[int, tuple[TrialTask, list[TrialTask], float]] = {}
    while waiting or running:
        while waiting and len(running) < workers:
            task = waiting.pop(0)
            followers = [t for t in tasks if task.kind == "module" and t.after == task.subject]
            running[start(task, followers, timeout)] = (task, followers, time.monotonic())
        time.sleep(POLL_SECONDS)
        for child, (task, followers, started) in list(running.items()):
            ended, status = os.waitpid(child, os.WNOHANG)
            status = os.waitstatus_to_exitcode(status)
            # A job that is done watches its followers' time itself.
            limit = timeout * (len(followers) + 2) if task.is_done() else timeout
            if not ended and time.monotonic() > started + limit:
                os.kill(child, signal.SIGKILL)
                ended, _ = os.waitpid(child, 0)
                status = -signal.SIGALRM
            if ended:
                if not task.is_done():
                    record(task.path, {"status": status})
                waiting += [follower for follower in followers if not follower.is_done()]
                del running[child]


def run_jobs(folder: str, jobs: list[Any], workers: int, timeout: int, only: str = "") -> None:
    tasks = [TrialTask(os.path.join(folder, str(number)), *job) for number, job in enumerate(jobs)]
    run_tasks([task for task in tasks if only in ("", task.kind)], workers, timeout)


def main() -> None:
    folder = sys.argv.pop()  # Some modules parse the command line as they are imported.
    with open(os.path.join(folder, "order.json")) as file:
        order = json.load(file)
    sys.addaudithook(note_network)
    # Behind the JIT guard's finder, so that prebuilt extensions still load.
    sys.meta_path.insert(sys.meta_path.index(PathFinder), CompileStopper())
    if order.pop("run") == "modules":  # Torch has failed, and must not hide what else does.
        run_jobs(folder, **order, only="module")
        os._exit(0)
    signal.alarm(order["timeout"])
    torch = attempt("module", "torch", []) if importlib.util.find_spec("torch") else {}
    signal.alarm(0)
    record(os.path.join(folder, "torch"), torch)
    if "errors" not in torch:
        run_jobs(folder, **order)
    os._exit(0)


if __name__ == "__main__":
    main()

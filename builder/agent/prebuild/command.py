"""The agent's `prebuild` command. The store changes only once every module has been built."""

from __future__ import annotations

import fcntl
import json
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from builder.agent import facts
from builder.agent.prebuild import inspection, selection, store
from builder.agent.prebuild.architectures import accepted, refused
from builder.agent.prebuild.environment import compile_environment
from builder.agent.protocol import AgentError, Json

# The agent is on the worker's path only until the worker is imported; the current folder never is.
_START_WORKER = (
    "import sys; sys.path[:] = [sys.argv.pop(1), *filter(None, sys.path)]; "
    "from builder.agent.prebuild.worker import main; del sys.path[0]; main()"
)
_AGENT_ROOT = Path(__file__).absolute().parents[3]


def run(request: Json, state: Path) -> Json:
    modules = list(dict.fromkeys(request["modules"]))
    compiler = request["compiler"]
    architectures = request["architectures"] if compiler else []
    toolchain = Path(request["toolchain"]).absolute() if request.get("toolchain") else None
    cache = Path(request["cache"]).absolute() / "extensions" if request.get("cache") else None
    environment = compile_environment(compiler, architectures, toolchain)
    omitted: dict[str, str] = {}
    if only_with := request.get("only_with"):
        omitted = selection.left_out(modules, only_with, facts.versions())
        modules = [module for module in modules if module not in omitted]
    if modules and compiler and request.get("omit_refused"):
        refusals = refused(compiler, architectures, environment)
        architectures = accepted(architectures, refusals)
        environment = compile_environment(compiler, architectures, toolchain)
        omitted.update(refusals)
    for name, reason in omitted.items():
        print(f"prebuild: leaving out {name}: {reason}", file=sys.stderr)
    output = state.absolute() / "prebuilt"

    with _work_folder(output) as work:
        job = {"architectures": architectures, "cache": cache and str(cache), "work": str(work)}
        results: dict[str, tuple[Path, Json]] = {}
        reused = []
        for module in modules:
            try:
                for built in _run_worker({**job, "module": module}, work, environment):
                    binary = Path(built["file"])
                    inspection.require_independence(binary, [work, toolchain or work])
                    entry = {field: built[field] for field in ("name", "key", "kind")}
                    found = []
                    if built["gpu"]:
                        found = inspection.require_architectures(binary, architectures)
                    entry.update(module=module, architectures=found)
                    results.setdefault(built["key"], (binary, entry))
                    if built["cached"]:
                        reused.append(built["name"])
                    elif cache:
                        store.put(cache / built["cache_key"], binary, entry)
            except AgentError as error:
                error.where = module
                raise
        for key, (binary, entry) in results.items():
            store.put(output / key, binary, entry)
        for entry in store.entries(state):
            if entry["module"] in modules and entry["key"] not in results:
                shutil.rmtree(output / entry["key"])
    return {"prebuilt": store.entries(state), "reused": reused, "omitted": omitted}


@contextmanager
def _work_folder(output: Path) -> Iterator[Path]:
    """Yields an empty directory with the same path in each build, after any other prebuild."""
    try:
        output.mkdir(parents=True, exist_ok=True)
        output.chmod(0o755)
        lock = os.open(output, os.O_RDONLY)
    except OSError as error:
        message = f"{output} cannot be written: {error.strerror}."
        raise AgentError(
            "cache-not-writable", message, "Choose another state directory."
        ) from error
    work = output / ".work"
    try:
        fcntl.flock(lock, fcntl.LOCK_EX)
        shutil.rmtree(work, ignore_errors=True)
        work.mkdir()
        try:
            yield work
        finally:
            shutil.rmtree(work, ignore_errors=True)
    finally:
        os.close(lock)


def _run_worker(job: Json, work: Path, environment: dict[str, str]) -> list[Json]:
    report_file = work / f"{job['module']}-report.json"
    job_text = json.dumps({**job, "report": str(report_file)})
    command = [sys.executable, "-c", _START_WORKER, str(_AGENT_ROOT), job_text]
    status = subprocess.run(command, env=environment, stdin=subprocess.DEVNULL).returncode
    if not report_file.exists():
        ending = f"was ended by signal {-status}" if status < 0 else f"exited with status {status}"
        raise AgentError(
            "prebuild-failed",
            f"Python {ending} while it imported {job['module']}.",
            "Read the log above. Signal 9 usually means that the build ran out of memory.",
        )
    report = json.loads(report_file.read_text())
    if "failure" in report:
        raise AgentError(*report["failure"])
    built: list[Json] = report["built"]
    return built

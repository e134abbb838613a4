"""Has an engine build a context, with the user's package sources. The image gets no tag."""

from __future__ import annotations

import json
import os
import re
import time
from collections.abc import Callable
from pathlib import Path

from builder import process
from builder.context.build_variables import VARIABLES
from builder.context.folder import Files, source_files, write_files
from builder.context.sources import Sources
from builder.engine.protocol import Build, Cache, Engine, Image
from builder.errors import StepFailedError
from builder.locations import cache_dir
from builder.progress import Progress
from builder.recipe.schema import Recipe

_LOGS_KEPT = 50
# What a user is told of an instruction, by a piece of it.
_STEPS = {
    "run-steps.sh": "Running the recipe's steps",
    'install-system.sh", "--download"': "Downloading system packages",
    "--use-compress-program": "Packing the compilers",
    "install-system.sh": "Installing system packages",
    "install_toolchain.py": "Installing compilers",
    "install_packages.py": "Installing Python packages",
    "build-component.sh": "Compiling a component",
    'build_wheel.py", "requirements"': "Installing a source package's build requirements",
    'agent.pyz", "toolchain"': "Setting up the compilers",
    "build_wheel.py": "Building a source package",
    "install_wheels.py": "Installing source packages",
    "write_bytecode.py": "Writing bytecode",
    'agent.pyz", "patch"': "Applying patches",
    'agent.pyz", "prebuild"': "Prebuilding extensions",
    'agent.pyz", "finish"': "Writing the receipt",
    "exporting cache": "Writing the registry cache",
    "exporting to ": "Exporting the image",
}


def build_files(
    engine: Engine,
    files: Files,
    recipe: Recipe,
    sources: Sources | None,
    progress: Progress,
    *,
    name: str,
    cache: Cache | None = None,
    no_cache: bool = False,
    on_line: Callable[[str], None] | None = None,
) -> Image:
    """With no `sources`, the build gets no network. `name` goes into the log's."""
    settings = source_files(sources, with_credentials=True) if sources else {}
    private = [f"sources/{setting}" for setting in settings]
    private += [file for file in files if file.startswith(f"{VARIABLES}/")]
    mounted = private if engine.has_mounts else []
    files = files | {f"sources/{setting}": content for setting, content in settings.items()}
    log = new_log(name)

    def on_step(instruction: str) -> None:
        if text := _described(instruction):
            layer = re.search(r'install_packages.py", "([\w-]+)"', instruction)
            progress.step(f"{text}: {layer[1]}" if layer else text)

    # Beside the cache, so that its large files are linked and not copied.
    with process.scratch_folder(cache_dir("contexts")) as scratch:
        context = scratch / "context"
        context.mkdir()
        write_files({name: files[name] for name in files if name not in mounted}, context)
        write_files({name: files[name] for name in mounted}, scratch)
        secrets = {_secret_id(name): scratch / name for name in mounted}
        build = Build(
            context,
            log,
            recipe.platform,
            secrets=secrets,
            hidden=sources.credentials() if sources else (),
            no_cache=no_cache,
            offline=sources is None or sources.offline,
            cache=cache or Cache(),
            on_line=on_line,
        )
        progress.step(f"Building with {engine.builder or engine.name}; the log is {log}")
        try:
            return engine.build(build, on_step)
        except StepFailedError as error:
            failure = _explained(error, log)
            failure.log, failure.accelerator = log, recipe.accelerator.kind
            raise failure from error


def _secret_id(name: str) -> str:
    return name.removeprefix("sources/").replace("/", "-")


def _described(instruction: str) -> str | None:
    if instruction.startswith(("COPY ", "ENV ", "LABEL ")):
        return None
    return next((text for piece, text in _STEPS.items() if piece in instruction), None)


def _explained(error: StepFailedError, log: Path) -> StepFailedError:
    """Names the step in words, and gives the agent's own cause and remedy where it left one."""
    step = _described(error.message)
    failed = f"{step} failed" if step else error.message
    lines = error.log_tail.splitlines()
    for index, line in enumerate(lines):
        if line.startswith('{"error": '):
            try:
                said = json.loads(line)["error"]
            except ValueError:
                continue
            return StepFailedError(
                f"{failed}: {said['message']}",
                f"{said['fix']} The whole log is {log}.",
                where=said["where"],
                fault=said["id"],
                log_tail="\n".join(lines[:index]),
            )
    return StepFailedError(failed, error.remedy, log_tail=error.log_tail)


def new_log(slug: str) -> Path:
    folder = cache_dir("logs")
    for old in sorted(folder.glob("*.log"))[:-_LOGS_KEPT]:
        old.unlink(missing_ok=True)
    return folder / f"{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}-{slug}.log"

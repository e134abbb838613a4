"""Sorts the files of the kernels directory by what the site records say about them."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

from . import compile_log, seal
from .command import matches
from .sites import SITES

KERNELS = "/tmp/kernels"
"""The same path while sealing and serving, since Triton's and vLLM's caches hold absolute ones."""
OTHER_STARTS = "other-starts"
"""The directory for the server caches of starts that differ from the seal."""
_TRANSIENT = (f"{OTHER_STARTS}/*", ".seed*", "lock", "*/lock", "*.lock", "*.tmp")
# Servers put these among their traces, but the files in them are keyed by their content.
_KEYED_BY_CONTENT = ("*/inductor_cache/*", "*/triton_cache/*")
_NEVER_KEEP = [pattern for site in SITES for pattern in site.never_keep]
_MEASURED = [pattern for site in SITES for pattern in site.measured]
_HOST_CODE = [pattern for site in SITES for pattern in site.host_code]
_TRACES = [pattern for site in SITES for pattern in site.traces]


def seal_environment(server: Mapping[str, Any]) -> dict[str, str]:
    """Returns the variables that send the caches of every site and of a server to KERNELS."""
    paths = {
        name: f"{KERNELS}/{path}" for name, path in {**directories(), **server["caches"]}.items()
    }
    settings = {name: value for site in SITES for name, value in site.settings.items()}
    return {seal.VARIABLE: KERNELS, **paths, **settings, **server["seal_variables"]}


def directories() -> dict[str, str]:
    """Returns each site's cache variables, with their paths below the kernels directory."""
    return {name: path for site in SITES for name, path in site.caches.items()}


def create_directories() -> None:
    """Creates the sites' cache directories. torch keeps no NVRTC kernel unless its own exists."""
    for path in directories().values():
        os.makedirs(os.path.join(os.environ[seal.VARIABLE], path), exist_ok=True)


def log_unhooked_compiles(state: str, logged: Collection[str]) -> None:
    """Logs each new file of a compiler that has no hook, unless `logged` has its name already."""
    kernels = seal.kernels_folder()
    if kernels is None:
        return
    for site in SITES:
        for pattern in site.unhooked:
            for file in Path(kernels).glob(pattern):
                name = f"the kernel in {file.relative_to(kernels)}"
                if file.is_file() and name not in logged and not seal.holds(state, str(file)):
                    compile_log.record("kernel", name=name)


def files_to_keep(kernels: Path, *, simulated: bool) -> Iterator[Path]:
    """Yields the files below `kernels` that belong in a seal."""
    for file in kernels.rglob("*"):
        name = file.relative_to(kernels).as_posix()
        if not file.is_file() or matches(name, _TRANSIENT):
            continue
        if not file.resolve().is_relative_to(kernels.resolve()):
            continue  # A link to a file that the image has already.
        if simulated and matches(name, _MEASURED):
            continue
        if is_host_code(name) or not matches(name, _NEVER_KEEP):
            yield file


def is_host_code(name: str) -> bool:
    """Tells whether a file runs only on a CPU with all the features of the sealing host's."""
    return matches(name, _HOST_CODE)


def is_trace(name: str) -> bool:
    """Tells whether a file is safe only in a start that matches the seal."""
    return matches(name, _TRACES) and not matches(name, _KEYED_BY_CONTENT)

"""Sorts the files of the kernels directory by what the site records say about them."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from . import seal
from .command import matches
from .sites import SITES

_TRANSIENT = (".seed*", "lock", "*/lock", "*.lock", "*.tmp")
# Servers put these among their traces, but the files in them are keyed by their content.
_KEYED_BY_CONTENT = ("*/inductor_cache/*", "*/triton_cache/*")
_NEVER_KEEP = [pattern for site in SITES for pattern in site.never_keep]
_MEASURED = [pattern for site in SITES for pattern in site.measured]
_HOST_CODE = [pattern for site in SITES for pattern in site.host_code]
_TRACES = [pattern for site in SITES for pattern in site.traces]


def environment(kernels: str) -> dict[str, str]:
    """Returns the variables that send every site's cache to the directory `kernels`."""
    variables = {seal.VARIABLE: kernels}
    for site in SITES:
        variables.update({name: f"{kernels}/{path}" for name, path in site.caches.items()})
        variables.update(site.settings)
    return variables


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

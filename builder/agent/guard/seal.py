"""Where a seal and its kernels are. Every hook imports this, so it stays small.

`builder.seal.record` describes the fields of RECORD.
"""

from __future__ import annotations

import os

SCHEMA = 1
RECORD = "seal/seal.json"
SERVER = "seal/server.json"
STORED_KERNELS = "seal/kernels"
"""All three are below the state folder."""
VARIABLE = "BUILDER_KERNELS"
CACHED_MODULES = "BUILDER_CACHED_MODULES"
"""In a warm-up, this variable names a folder with what earlier seals compiled."""
START_VARIABLE = "BUILDER_SEALED_START"
"""A sealed server sets this for its child processes, to one of the next two."""
MATCHES = "matches"
DIFFERS = "differs"


def kernels_folder() -> str | None:
    """Returns the writable directory of all caches, or None outside a seal or sealed image."""
    return os.environ.get(VARIABLE) or None


def is_sealed(state: str) -> bool:
    return os.path.exists(os.path.join(state, RECORD))


def is_warm_up() -> bool:
    """Tells whether this start is one in which a seal collects kernels."""
    return CACHED_MODULES in os.environ


def holds(state: str, cached_file: str) -> bool:
    """Tells whether this file in the writable directory came from the seal."""
    folder = kernels_folder()
    if not folder or not cached_file.startswith(folder + os.sep):
        return False
    return os.path.exists(os.path.join(state, STORED_KERNELS, cached_file[len(folder) + 1 :]))

"""Spares the gate's server the Triton compiles that it did for the last build of a recipe.

Triton keys a kernel by its source, its options and the compiler's own build. Graphs are traced
again and C modules are compiled again, so the image's compilers are still tried.
"""

from __future__ import annotations

import json
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass

from builder import process
from builder.errors import BuilderError
from builder.serve.device import Device
from builder.serve.kernel_cache import KernelCache, find_kernel_cache
from builder.serve.servable import Servable
from builder.serve.trial import TrialServer

_ARCHIVE = "/tmp/builder-earlier-kernels.tar"


@dataclass
class EarlierKernels:
    """What the gate's server compiled when it last passed."""

    cache: KernelCache
    names: tuple[str, ...] = ()
    """Of all that it compiled then. Empty until that has been restored."""

    @classmethod
    def find(cls, servable: Servable, device: Device) -> EarlierKernels:
        return cls(find_kernel_cache("gate-kernels", servable, servable.image.env, repr(device)))

    def restore(self, server: TrialServer) -> None:
        """Copy the kernels into the container of a server that is just starting."""
        record = self.cache.read_record()
        if record is None:
            return
        with suppress(OSError, BuilderError):  # Without them the server compiles, or shows why not.
            server.service.put(_ARCHIVE, self.cache.file.read_bytes())
            server.ask("restore", archive=_ARCHIVE)
            self.names = tuple(json.loads(record))

    def list_compiles(self, server: TrialServer) -> list[str]:
        """Return what the server compiles where it gets no kernels, as in a deployment."""
        return list((Counter(self.names) | Counter(server.kernels)).elements())

    def store(self, server: TrialServer) -> None:
        """Keep the kernels of a server that has answered, unless the kept ones were enough."""
        if Counter(server.kernels) < Counter(self.names):
            return
        with suppress(OSError, BuilderError), process.scratch_folder() as scratch:
            if server.ask("pack", archive=_ARCHIVE)["entries"]:
                server.service.fetch(_ARCHIVE, scratch / "kernels.tar")
                self.cache.write(json.dumps(self.list_compiles(server)), scratch / "kernels.tar")

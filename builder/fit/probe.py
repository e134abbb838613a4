"""Starts a server on simulated cards, and ends it as soon as its log has the memory figures."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace

from builder.engine.protocol import Engine
from builder.profiles.card import Card
from builder.profiles.server_memory import MemoryLog
from builder.progress import Progress
from builder.serve.device import Conditions, SimulatedDevice
from builder.serve.failure import server_failed
from builder.serve.memory_log import MemoryFigures, read_memory
from builder.serve.servable import Servable
from builder.serve.simulation_mount import SKIP_TRITON
from builder.serve.trial import start_isolated


@dataclass(frozen=True)
class Probe:
    """Measures one server with one model and one set of arguments, on any card."""

    engine: Engine
    servable: Servable
    memory: MemoryLog
    compiles: bool
    """Whether the server compiles and captures its CUDA graphs, as it does in service."""
    timeout: int
    progress: Progress

    def measure(self, card: Card) -> MemoryFigures:
        """Return the server's figures on `card`. A failure other than lack of memory is raised."""
        servable = self._attach(card)
        last_lines = [self.memory.ready, *self.memory.out_of_memory]
        if not self.compiles:
            last_lines.append(self.memory.complete)
        patterns = [re.compile(pattern) for pattern in last_lines]

        def is_last(line: str) -> bool:
            return any(pattern.search(line) for pattern in patterns)

        with start_isolated(self.engine, servable, servable.image.id) as service:
            lines = service.read_log_until(is_last, self.timeout)
            if lines and is_last(lines[-1]):
                return read_memory("\n".join(lines), servable.server)
            what = f"{service.ending()} as it started"
            if service.is_running():
                what = f"logged no memory figures in {self.timeout} s (see `--timeout`)"
            raise server_failed(service, what, servable.accelerator, servable.server)

    def _attach(self, card: Card) -> Servable:
        device = SimulatedDevice(card)
        servable = device.attach(self.engine, self.servable, Conditions(), self.progress)
        env = {**servable.access.env, **self.memory.variables}
        command = servable.command
        if not self.compiles:
            command = command.with_simulation(self.memory.without_compiling)
            env[SKIP_TRITON] = "1"
        return replace(servable, access=replace(servable.access, env=env), command=command)

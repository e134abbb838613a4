"""How one server is started for its users: the value behind `run` and its printed forms."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from builder.agent.guard.command import ServerCommand
from builder.agent.sealing.endpoint import Endpoint, loopback_for
from builder.profiles.server import UNKNOWN_SERVER, Server
from builder.serve.access import Access

DEFAULT_PORT = 8000
"""Where clients reach the server, unless the user chooses another port."""
OWN_LABEL = "accel-builder.run"


@dataclass(frozen=True)
class Launch:
    """A container that serves, and the address at which its clients reach it."""

    name: str
    image: str
    command: ServerCommand
    access: Access
    env: Mapping[str, str | None] = field(default_factory=dict)
    """None takes the value from the environment, which keeps a secret off the command line."""
    address: str = "127.0.0.1"
    port: int = DEFAULT_PORT
    host_network: bool = False
    has_python: bool = True
    server: Server = UNKNOWN_SERVER

    @property
    def arguments(self) -> list[str]:
        """What follows the image. On the host's network nothing maps the port, so it is named."""
        if not self.host_network:
            return list(self.command.words)
        listen = [self.server.host_flag, self.address, self.server.port_flag, str(self.port)]
        return [*self.command.words, *listen]

    @property
    def endpoint(self) -> Endpoint:
        """Where this host reaches the server."""
        return self._own_endpoint._replace(host=loopback_for(self.address), port=self.port)

    @property
    def inner_endpoint(self) -> Endpoint:
        """Where the server's own container reaches it."""
        return self.endpoint if self.host_network else self._own_endpoint

    @property
    def published(self) -> str:
        """The value of the engine's `--publish`."""
        return f"{_bracket(self.address)}:{self.port}:{self.inner_endpoint.port}"

    @property
    def url(self) -> str:
        endpoint = self.endpoint
        scheme = "https" if endpoint.uses_tls else "http"
        return f"{scheme}://{_bracket(endpoint.host)}:{endpoint.port}"

    def flags(self, engine: str, network: str = "default") -> list[str]:
        """Return the flags of the engine's `run` command."""
        if self.host_network:
            flags = ["--network=host"]
        else:
            flags = [f"--network={network}"] if network != "default" else []
            flags.append(f"--publish={self.published}")
        for name, value in self.env.items():
            flags.append(f"--env={name}" if value is None else f"--env={name}={value}")
        return [*flags, *self.access.flags(engine)]

    @property
    def _own_endpoint(self) -> Endpoint:
        return Endpoint.of_command(self.command, self.server.model_dump())


def _bracket(address: str) -> str:
    """Write an IPv6 address as a URL does."""
    return f"[{address}]" if ":" in address else address

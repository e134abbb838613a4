"""Where a server listens, as its command line says, and how to connect to it."""

from __future__ import annotations

import os
import socket
from collections.abc import Iterator
from contextlib import suppress
from http.client import HTTPConnection
from pathlib import Path
from typing import NamedTuple

from builder.agent.guard.command import CommandSyntax, ServerCommand, read_local_config
from builder.agent.protocol import Json


class Endpoint(NamedTuple):
    """The address of a server on this machine."""

    host: str
    port: int
    unix_socket: str | None = None
    uses_tls: bool = False
    key: str | None = None
    """The key that clients must send, if the command line sets one."""

    @classmethod
    def of_command(cls, command: ServerCommand, profile: Json) -> Endpoint:
        """Return where `command` makes the server of `profile` listen."""
        host = command.value(profile["host_flag"]) or "0.0.0.0"
        port = command.value(profile["port_flag"]) or ""
        # A script that starts no known program is taken to use the usual port of all images.
        default_port = profile["default_port"] if command.program else 8000
        return cls(
            host=loopback_for(host),
            port=int(port) if port.isdecimal() else default_port,
            unix_socket=command.value(profile["socket_flag"]),
            uses_tls=command.value(profile["certificate_flag"]) is not None,
            key=command.value(profile["key_flag"]),
        )

    def connect(self, timeout: float) -> HTTPConnection:
        """Open a connection. urllib and requests would send it through the user's proxy."""
        if self.unix_socket:
            stream = socket.socket(socket.AF_UNIX)
            stream.settimeout(timeout)
            try:
                stream.connect(self.unix_socket)
            except OSError:
                stream.close()
                raise
        else:
            stream = socket.create_connection((self.host, self.port), timeout)
        if self.uses_tls:
            import ssl

            # The certificate is for the public name of the server that we have just started.
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
            stream = context.wrap_socket(stream)
        connection = HTTPConnection(self.host, self.port, timeout=timeout)
        connection.sock = stream
        return connection


def loopback_for(address: str) -> str:
    """Return the address at which this machine reaches a server that listens on `address`."""
    return {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(address, address)


def find_running_endpoint(profile: Json) -> Endpoint | None:
    """Return the endpoint of the server that runs in this container, whatever script started it."""
    syntax = CommandSyntax.from_profile(profile)
    for words in command_lines():
        if syntax.find_program(words):
            command = ServerCommand(syntax, words, read_config=read_local_config)
            return Endpoint.of_command(command, profile)
    return None


def command_lines() -> Iterator[list[str]]:
    """Yield the command line of each process, newest first, so a server precedes its wrapper."""
    for process in sorted(int(name) for name in os.listdir("/proc") if name.isdigit())[::-1]:
        with suppress(OSError):  # It has ended since.
            yield os.fsdecode(Path(f"/proc/{process}/cmdline").read_bytes()).split("\0")[:-1]

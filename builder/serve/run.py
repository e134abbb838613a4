"""`builder run`: starts an image's server and waits until it is healthy."""

from __future__ import annotations

import ipaddress
import os
import re
import socket
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field, replace
from http.client import HTTPException
from pathlib import Path
from urllib.parse import urlsplit

from builder.engine.protocol import Engine
from builder.engine.service import Service, started
from builder.errors import CheckFailedError, InputError, MissingError
from builder.faults.report import Finding, Outcome
from builder.locations import SearchPath
from builder.model.skeleton import expand_skeleton
from builder.profiles.card import Card
from builder.progress import Progress
from builder.recipe.targets import Target
from builder.serve.access import Volume
from builder.serve.device import Conditions, devices_for
from builder.serve.failure import server_failed
from builder.serve.image_source import ImageSource
from builder.serve.launch import DEFAULT_PORT, OWN_LABEL, Launch
from builder.serve.seal_mismatch import mismatches_in_log
from builder.serve.servable import Servable, prepare
from builder.serve.unsealed import find_seal_requirement

START_SECONDS = 1800
_POLL_SECONDS = 0.25
_POLLS_BETWEEN_ENGINE_CALLS = 4
# The guard logs a mismatch in the server's first seconds.
_POLLS_THAT_READ_THE_LOG = (4, 20)
_THIS_HOST = (None, "localhost", "127.0.0.1", "::1")


@dataclass(frozen=True)
class RunOptions:
    """What the user asks of `builder run`."""

    model: Path | None = None
    arguments: tuple[str, ...] = ()
    address: str = "127.0.0.1"
    port: int = DEFAULT_PORT
    """0 is any free one."""
    name: str | None = None
    env: Mapping[str, str | None] = field(default_factory=dict)
    gpus: str = "all"
    volumes: tuple[Volume, ...] = ()
    target: Target | None = None
    start_seconds: int = START_SECONDS
    search: SearchPath = field(default_factory=SearchPath.default)
    card: Card | None = None
    """A simulated card to serve on."""


@dataclass(frozen=True)
class RunningServer:
    """A healthy server."""

    service: Service
    launch: Launch
    warnings: tuple[Finding, ...]

    @property
    def url(self) -> str:
        return self.launch.url


@dataclass(frozen=True, kw_only=True)
class RunResult(Outcome):
    """A server that was left running."""

    url: str
    container: str


def run(engine: Engine, image: str, options: RunOptions, progress: Progress) -> RunResult:
    """Start the server, and leave its container running if it becomes healthy."""
    with ExitStack() as stack:
        if options.card and options.model:  # The server reads the model only as it starts.
            options = replace(options, model=stack.enter_context(expand_skeleton(options.model)))
        server = stack.enter_context(serving(engine, image, options, progress))
        kept = server.service.keep_as(server.launch.name)
    return RunResult(other_findings=server.warnings, url=server.url, container=kept.name)


@contextmanager
def serving(
    engine: Engine, image: str, options: RunOptions, progress: Progress
) -> Iterator[RunningServer]:
    """Start the server, yield it once it is healthy, and remove its container afterwards."""
    require_local(engine.name)
    servable = prepare_run(engine, image, options)
    for warning in servable.warnings:
        progress.note(warning.message)
    (device,) = devices_for([options.card] if options.card else [])
    servable = device.require(engine, servable, progress)
    given = {name: value for name, value in options.env.items() if value is not None}
    servable = device.attach(engine, servable, Conditions(env=given), progress)
    options = replace(options, port=_find_free_port(options.address, options.port))
    launch = plan_launch(image, servable, options, shares_network=engine.network() == "host")
    _remove_stopped_container(Service(engine, launch.name))

    progress.step(f"Starting the server of {image}")
    flags = [f"--label={OWN_LABEL}=1", *launch.flags(engine.name, engine.network())]
    with started(engine, flags, servable.image.id, launch.arguments) as service:
        _wait_until_healthy(service, launch, servable, options.start_seconds, progress)
        warnings = [*servable.warnings, *mismatches_in_log(service.log(), image)]
        if device.is_simulated:
            message = f"it runs on {device.description}, so its answers and its speed mean nothing"
            fix = "Use it to see what your requests compile, with `--env BUILDER_JIT=deny`."
            warnings.append(Finding("simulated-answers", "warning", image, message, fix))
        yield RunningServer(service, launch, tuple(warnings))


def require_local(engine: str) -> None:
    """Refuse an engine on another machine, whose server would never answer on this one."""
    variable = "DOCKER_HOST" if engine == "docker" else "CONTAINER_HOST"
    address = urlsplit(os.environ.get(variable, ""))
    if address.scheme in ("ssh", "tcp") and address.hostname not in _THIS_HOST:
        raise InputError(
            f"the engine is on {address.hostname}, and a server is started on this machine only",
            "Run builder there, or use `--print` and run what it prints.",
            where=variable,
        )


def prepare_run(
    engine: Engine, image: str, options: RunOptions, *, printed_from: ImageSource | None = None
) -> Servable:
    """Check the user's options, the image and the model. A printed start needs no weights."""
    try:
        ipaddress.ip_address(options.address)
    except ValueError:
        message = f"{options.address!r} is not an IP address"
        raise InputError(message, "0.0.0.0 is every address.", where="--host") from None
    if options.name and not re.fullmatch(r"[a-z]([a-z0-9-]{0,61}[a-z0-9])", options.name):
        remedy = "Use 2 to 63 lower-case letters, digits and hyphens, such as `qwen-7b`."
        raise InputError(f"{options.name!r} cannot name a container", remedy, where="--name")
    servable = prepare(
        engine,
        image,
        options.model,
        options.arguments,
        target=options.target,
        gpus=options.gpus,
        volumes=options.volumes,
        needs_weights=printed_from is None,
        loads_weights=printed_from is None and options.card is None,
        source=printed_from,
        search=options.search,
    )
    server = servable.server
    if server.parse_command(options.arguments).written_flags([server.host_flag, server.port_flag]):
        remedy = "Give `--host` and `--port` to `builder run` itself, before the `--`."
        raise InputError("the server's arguments cannot move its port", remedy)
    if servable.endpoint.unix_socket:
        message = "the server listens on a Unix socket, which no port can lead to"
        raise InputError(message, "Leave the flag out.", where=server.socket_flag or "")
    requirement = find_seal_requirement(servable)
    if requirement:
        found = requirement.as_finding(image, str(options.model or "DIR"))
        raise CheckFailedError(found.message, found.fix, where=image, fault=found.id)
    return servable


def plan_launch(
    image: str, servable: Servable, options: RunOptions, *, shares_network: bool
) -> Launch:
    """Return the launch of `servable` at the user's address."""
    host_network = servable.recipe.run.host_network or shares_network
    own_port = servable.endpoint.port
    if host_network and not servable.command.takes_arguments and options.port != own_port:
        raise InputError(
            f"the server shares this host's network, and its shell script fixes port {own_port}",
            f'Give `--port {own_port}`, or pass `"$@"` on in the script.',
            where="--port",
        )
    target = re.sub(r"[^a-z0-9]+", "-", servable.target.lower())[:40].strip("-")
    return Launch(
        name=options.name or "-".join(filter(None, ["serve", target, str(options.port)])),
        image=image,
        command=servable.command,
        access=servable.access,
        env=options.env,
        address=options.address,
        port=options.port,
        host_network=host_network,
        has_python=servable.recipe.has_python,
        server=servable.server,
    )


def _find_free_port(address: str, port: int) -> int:
    """Return `port` if it is free, since another server would answer for ours. 0 picks any."""
    with socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET) as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind((address, port))
        except PermissionError:
            return port  # The engine may have rights that we lack.
        except OSError as error:
            raise MissingError(
                f"cannot listen on {address}, port {port}: {error.strerror}",
                "Stop what uses it, or choose another `--port` or `--host`.",
                fault="address-unavailable",
            ) from None
        return int(probe.getsockname()[1])


def _remove_stopped_container(service: Service) -> None:
    """Free the container's name, if a stopped container of an earlier `builder run` has it."""
    state = service.describe(f'{{{{.State.Running}}}} {{{{index .Config.Labels "{OWN_LABEL}"}}}}')
    if state == "false 1":
        service.remove()
    elif state is not None:
        remedy = f"Choose another `--name`, or `{service.engine.name} rm --force {service.name}`."
        raise InputError(f"a container named {service.name} exists", remedy)


def _wait_until_healthy(
    service: Service, launch: Launch, servable: Servable, seconds: int, progress: Progress
) -> None:
    """Poll the server, and show a seal's mismatches before the long start that they cause."""
    start, polls = time.monotonic(), 0
    shown: set[Finding] = set()
    while not _is_healthy(launch):
        if polls % _POLLS_BETWEEN_ENGINE_CALLS == 0 and not service.is_running():
            what = f"{service.ending()} as it started"
            raise server_failed(service, what, servable.accelerator, servable.server)
        if time.monotonic() - start > seconds:
            what = f"was not healthy after {seconds} s (see `--timeout`)"
            raise server_failed(service, what, servable.accelerator, servable.server)
        if polls in _POLLS_THAT_READ_THE_LOG:
            for finding in set(mismatches_in_log(service.log(), launch.image)) - shown:
                shown.add(finding)
                progress.note(finding.message)
        polls += 1
        time.sleep(_POLL_SECONDS)


def _is_healthy(launch: Launch) -> bool:
    with suppress(OSError, HTTPException), closing(launch.endpoint.connect(5)) as connection:
        connection.request("GET", launch.server.health_path)
        return connection.getresponse().status == 200
    return False

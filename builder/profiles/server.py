"""A serving program: how it starts, which flags matter, and where it keeps what it compiles."""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence

from pydantic import Field

from builder.agent.guard.command import CommandSyntax, ConfigReader, ServerCommand
from builder.formats.document import Section
from builder.formats.values import ImagePath, Line, Name, Pattern, RelativePath, Variable
from builder.locations import SearchPath
from builder.profiles.loading import Profile


class StartMethod(Section):
    """One way to start the server."""

    launcher: tuple[Line, ...] = ()
    """What comes before the program, such as `python3 -m`."""
    program: tuple[Line, ...] = Field(min_length=1)
    model_flag: Line | None = None
    """Unset, the model is the first argument."""


class KvBlocks(Section):
    """The size of the KV cache, which follows from the card's free memory unless it is fixed."""

    flag: Line
    """Fixes the number of blocks."""
    also_fixed_by: tuple[Line, ...] = ()
    share_flag: Line
    """Sets the share of the card's memory that the server takes."""
    default_share: float
    path: ImagePath | None = None
    pattern: Pattern
    """Finds the number on the page at `path`, or in the log."""
    only_some_models: bool = False
    """The server reports the number only for a model that has such a cache."""
    spare: int = 0
    """How many blocks the server allocates beyond that number. Its kernels count those too."""


class FirstRequests(Section):
    """The requests by which a sealed server tunes its kernels before it listens."""

    path: ImagePath
    body: dict[Line, int | float | bool | Line] = Field(default_factory=dict)
    prompt_tokens: tuple[int, ...]
    """There is one request for each, with that many token ids as its `prompt`."""


class Server(Profile):
    folder = "servers"

    title: Line
    package: Name | None = None
    """The Python distribution that shows that an image has this server."""
    imports: tuple[Line, ...] = ()
    """The modules that `verify` imports in an image with no recipe."""
    libraries: tuple[Line, ...] = ()
    """Patterns of the libraries that it loads on any card, for the same."""
    imports_if_installed: tuple[Line, ...] = ()
    """Patterns of the distributions that it imports whenever it finds them."""
    unstated_requirements: dict[Line, tuple[Line, ...]] = Field(default_factory=dict)
    """By range of its releases, the limits that its metadata leaves out."""
    always_compiles: dict[Name, tuple[Name, ...]] = Field(default_factory=dict)
    """By accelerator, the JIT sites that it uses for every model."""
    starts: tuple[StartMethod, ...] = Field(min_length=1)
    """The first is used for an image that starts no server by itself."""
    aliases: dict[Line, Line] = Field(default_factory=dict)
    """Other spellings of flags. Whatever names the model is an alias of `--model`."""
    other_flags: tuple[Line, ...] = ()
    """Further flags that builder reads, so that it recognises their abbreviations."""
    host_flag: Line = "--host"
    port_flag: Line = "--port"
    default_port: int = 8000
    """Where it listens unless `port_flag` is given."""
    socket_flag: Line | None = None
    """Makes it listen on a Unix socket, and on no port."""
    certificate_flag: Line | None = None
    """Makes it serve HTTPS."""
    health_path: ImagePath = "/health"
    card_flags: tuple[tuple[Line, ...], ...] = ()
    """The number of cards is a product. Each factor is the first of its flags that is given."""
    node_flag: Line | None = None
    """The number of machines that share those cards."""
    config_flag: Line | None = None
    """Names a file with more arguments."""
    model_flags: tuple[Line, ...] = ()
    """Patterns of the flags that fit one model alone, and so not the gate's tiny one."""
    template_flag: Line = "--chat-template"
    path_flags: tuple[Line, ...] = ()
    """Patterns of the flags that name files or directories, which are mounted from the host."""
    template_switches: tuple[Line, ...] = ()
    """What makes it use Jinja templates at all."""
    gguf_only: bool = False
    caches: dict[Variable, RelativePath] = Field(default_factory=dict)
    """The variables that move its own caches, each with its folder in a seal."""
    seal_variables: dict[Variable, Line] = Field(default_factory=dict)
    """Variables that every seal stores, by which it chooses kernels that a seal can keep."""
    first_requests: FirstRequests | None = None
    loopback: dict[Variable, Line] = Field(default_factory=dict)
    """What it needs to start with no network. None may be in a cache's key."""
    without_weights: tuple[Line, ...] = ()
    """The arguments by which it makes weights up, as it must on a simulated card."""
    quick_start: dict[Variable, Line] = Field(default_factory=dict)
    """Variables that shorten its start. A seal on a simulated card stores them.

    The sealed image uses them on every host, so list only what cannot fail there.
    """
    measured_settings: tuple[Pattern, ...] = ()
    """Arguments and `NAME=VALUE`s by which a measurement of the card would be compiled in."""
    kv_blocks: KvBlocks | None = None
    step_tokens_flag: Line | None = None
    """Limits the tokens in one step."""
    key_variable: Variable | None = None
    """Holds the key that clients must send."""
    key_flag: Line | None = None
    """Gives that key on the command line."""
    secret_flags: tuple[Line, ...] = ()
    deployment_flags: tuple[Line, ...] = ()
    """Patterns. A seal stores neither these nor the secret ones."""
    front_end_flags: tuple[Line, ...] = ()
    """Patterns of further flags that no kernel depends on."""
    cache_key_variables: tuple[Line, ...] = ()
    """Patterns of the variables that are in the keys of its caches."""
    deployment_variables: tuple[Line, ...] = ()
    """Patterns of those among them that differ from site to site, and change no kernel."""

    def parse_command(
        self,
        entrypoint: Sequence[str],
        command: Sequence[str] = (),
        read_config: ConfigReader | None = None,
    ) -> ServerCommand:
        """Parse a container's command line as this server would."""
        syntax = CommandSyntax.from_profile(self.model_dump())
        return ServerCommand(syntax, entrypoint, command, read_config=read_config)

    def card_count(self, command: ServerCommand) -> int:
        """Return how many cards the command takes on one machine."""

        def number(*flags: str | None) -> int:
            value = command.value(*flags) or ""
            return max(1, int(value)) if value.isdecimal() else 1

        cards = math.prod(number(*factor) for factor in self.card_flags)
        return max(1, cards // number(self.node_flag))


UNKNOWN_SERVER = Server.model_construct(title="the server", starts=())
"""For a start that no profile knows: the usual flags, and nothing more."""


def server_of(
    search: SearchPath, named: str | None, words: Sequence[str], packages: Collection[str] = ()
) -> Server | None:
    """Return the server that a recipe names, that `words` start, or that is installed."""
    if named:
        return Server.named(named, search)
    servers = Server.every(search)
    started = (server for server in servers if server.parse_command(words).program)
    installed = (server for server in servers if server.package in packages)
    return next(started, None) or next(installed, None)

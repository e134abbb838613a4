"""A serving program: how it starts, which flags matter, and where it keeps what it compiles."""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence

from pydantic import Field

from builder.agent.guard.command import CommandSyntax, ConfigReader, ServerCommand
from builder.formats.document import Section
from builder.formats.values import Glob, ImagePath, Line, Name, Pattern, RelativePath, Variable
from builder.locations import SearchPath
from builder.profiles.loading import Profile
from builder.profiles.server_memory import MemoryLog


class StartMethod(Section):
    """One way to start the server."""

    launcher: tuple[Line, ...] = ()
    """The words that come before the program, such as `python3 -m`."""
    program: tuple[Line, ...] = Field(min_length=1)
    """The words that identify the server in a command, such as `vllm serve`."""
    model_flag: Line | None = None
    """The flag that names the model. Without it, the model is the first argument."""


class KvBlocks(Section):
    """The size of the KV cache, which follows from the card's free memory unless it is fixed."""

    flag: Line
    """The flag that fixes the number of blocks."""
    also_fixed_by: tuple[Line, ...] = ()
    """Other flags that fix the cache's size. If one is given, builder does not add `flag`."""
    share_flag: Line
    """The flag that sets the share of the card's memory that the server takes."""
    default_share: float
    """The share that the server takes without `share_flag`."""
    path: ImagePath | None = None
    """The HTTP path that reports the number of blocks. Without it, the log is searched."""
    pattern: Pattern
    """A regular expression whose group is the number of blocks."""
    only_some_models: bool = False
    """Whether the server reports the number only for models that have such a cache."""
    spare: int = 0
    """How many blocks the server allocates beyond that number. Its kernels count those too."""


class FirstRequests(Section):
    """The requests by which a sealed server tunes its kernels before it listens."""

    path: ImagePath
    """The HTTP path that they are posted to."""
    body: dict[Line, int | float | bool | Line] = Field(default_factory=dict)
    """The JSON fields that every request has besides its `prompt`."""
    prompt_tokens: tuple[int, ...]
    """The prompts' lengths in tokens. One request is sent for each."""


class Server(Profile):
    folder = "servers"

    title: Line
    """The name that messages use, such as `vLLM`."""
    package: Name | None = None
    """The Python distribution that shows that an image has this server."""
    imports: tuple[Line, ...] = ()
    """The modules that `verify` imports in an image with no recipe."""
    libraries: tuple[Line, ...] = ()
    """Globs of the native libraries that `verify` loads in an image with no recipe."""
    imports_if_installed: tuple[Line, ...] = ()
    """Globs of the distributions that the server imports whenever they are installed."""
    unstated_requirements: dict[Line, tuple[Line, ...]] = Field(default_factory=dict)
    """Requirements that the server's metadata omits, by range of the server's releases."""
    always_compiles: dict[Name, tuple[Name, ...]] = Field(default_factory=dict)
    """The JIT sites that the server uses for every model, by kind of accelerator."""
    starts: tuple[StartMethod, ...] = Field(min_length=1)
    """The ways to start the server. The first is used for an image that does not start one."""
    aliases: dict[Line, Line] = Field(default_factory=dict)
    """Other spellings of flags. A flag that names the model must be an alias of `--model`."""
    other_flags: tuple[Line, ...] = ()
    """Further flags that builder reads, so that it recognises their abbreviations."""
    host_flag: Line = "--host"
    """The flag that sets the address to listen on."""
    port_flag: Line = "--port"
    """The flag that sets the port to listen on."""
    default_port: int = 8000
    """The port that the server listens on without `port_flag`."""
    socket_flag: Line | None = None
    """The flag that makes the server listen on a Unix socket instead of a port."""
    certificate_flag: Line | None = None
    """The flag that makes the server use HTTPS."""
    health_path: ImagePath = "/health"
    """The HTTP path that answers once the server is ready."""
    card_flags: tuple[tuple[Line, ...], ...] = ()
    """Groups of flags whose values multiply to the number of cards.

    In each group, the first flag that is given counts.
    """
    node_flag: Line | None = None
    """The flag that sets the number of machines that share those cards."""
    config_flag: Line | None = None
    """The flag that names a file with more arguments."""
    model_flags: tuple[Line, ...] = ()
    """Globs of the flags that suit only one model. The gate drops them to serve its tiny model."""
    template_flag: Line = "--chat-template"
    """The flag that names a chat template."""
    path_flags: tuple[Line, ...] = ()
    """Globs of the flags that name files or directories, which are mounted from the host."""
    template_switches: tuple[Line, ...] = ()
    """The arguments that the server needs before it uses Jinja templates."""
    gguf_only: bool = False
    """Whether the server loads only GGUF files."""
    caches: dict[Variable, RelativePath] = Field(default_factory=dict)
    """The variables that move the server's own caches, each with its directory in a seal."""
    reusable_files: tuple[Glob, ...] = ()
    """Globs of cache files that the server checks before it uses them, for the next gate."""
    seal_variables: dict[Variable, Line] = Field(default_factory=dict)
    """Variables that every seal stores, which make the server choose kernels that can be kept."""
    first_requests: FirstRequests | None = None
    """Requests that a sealed server sends to itself, to tune its kernels before it listens."""
    loopback: dict[Variable, Line] = Field(default_factory=dict)
    """Variables that the server needs to start with no network. None may be in a cache's key."""
    without_weights: tuple[Line, ...] = ()
    """The arguments that make the server use dummy weights, as it must on a simulated card."""
    quick_start: dict[Variable, Line] = Field(default_factory=dict)
    """Variables that shorten its start. A seal on a simulated card stores them.

    The sealed image uses them on every host, so list only what cannot fail there.
    """
    measured_settings: tuple[Pattern, ...] = ()
    """Regular expressions for settings that would compile a measurement of the card into a seal.

    They match arguments and `NAME=VALUE` pairs. A seal on a simulated card refuses them.
    """
    kv_blocks: KvBlocks | None = None
    """How to read and fix the size of the KV cache, which otherwise depends on free memory."""
    memory: MemoryLog | None = None
    """How its log reports the card's memory, for `builder fit`."""
    step_tokens_flag: Line | None = None
    """The flag that limits the number of tokens in one step."""
    key_variable: Variable | None = None
    """The variable that holds the API key that clients must send."""
    key_flag: Line | None = None
    """The flag that gives that key on the command line."""
    secret_flags: tuple[Line, ...] = ()
    """The flags whose values are secrets. Neither a recipe nor a seal may store them."""
    deployment_flags: tuple[Line, ...] = ()
    """Globs of the flags that differ from site to site, which a seal does not store."""
    front_end_flags: tuple[Line, ...] = ()
    """Globs of further flags that no kernel depends on, so they may differ from the seal's."""
    cache_key_variables: tuple[Line, ...] = ()
    """Globs of the variables that are part of the keys of the server's caches."""
    deployment_variables: tuple[Line, ...] = ()
    """Globs of the variables among those that differ from site to site and change no kernel."""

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

"""The one reader of a server's command line, for the guard and for the host."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any, NamedTuple, Optional

from .shell import ALL_ARGUMENTS, find_inline_script, split_commands

MODEL = "--model"
"""The flag under which the model is found, also where it is given as the first argument."""
REDACTED = "***"

ConfigReader = Callable[[str], Optional[Mapping[str, object]]]
"""Takes the path of a config file in the container, and returns its settings if it can."""

_LONG_FLAG = re.compile(r"--[a-z][a-z0-9-]*")
_FLAG = re.compile(r"(--?[A-Za-z][^\s=.]*)(\.[^\s=]*)?(?:=(.*))?", re.DOTALL)


class CommandSyntax(NamedTuple):
    """What a server's profile says about its command line."""

    programs: tuple[tuple[str, ...], ...]
    aliases: Mapping[str, str]
    long_flags: frozenset[str]
    """Every flag that the profile names. Their abbreviations are recognised."""
    secret_flags: tuple[str, ...]
    config_flag: str | None

    @classmethod
    def from_profile(cls, profile: Mapping[str, Any]) -> CommandSyntax:
        """Read the syntax from a server's profile, given as JSON."""
        return cls(
            programs=tuple(tuple(start["program"]) for start in profile["starts"]),
            aliases=profile["aliases"],
            long_flags=frozenset({MODEL, *filter(_LONG_FLAG.fullmatch, _all_strings(profile))}),
            secret_flags=tuple(profile["secret_flags"]),
            config_flag=profile["config_flag"],
        )

    def canonical_flag(self, spelling: str) -> str:
        """Return the full name of a flag that may be an alias or abbreviation, or have `_`."""
        flag = spelling.replace("_", "-")
        if flag.startswith("--") and flag not in self.long_flags:
            # argparse takes any unambiguous prefix, and the server refuses an ambiguous one.
            longer = [known for known in self.long_flags if known.startswith(flag)]
            meanings = {self.aliases.get(known, known) for known in longer}
            if len(meanings) == 1:
                return meanings.pop()
        return self.aliases.get(flag, flag)

    def find_program(self, words: Sequence[str]) -> tuple[tuple[str, ...], int] | None:
        """Return the server's program among `words`, and the index at which its arguments begin."""
        for program in self.programs:
            for start, word in enumerate(words):
                end = start + len(program)
                if (os.path.basename(word), *words[start + 1 : end]) == program:
                    return program, end
        return None


class Argument(NamedTuple):
    """One flag with its values."""

    flag: str
    """The canonical name."""
    key: str
    """What follows the first dot of `--flag.some.key`, or nothing."""
    values: tuple[str, ...]
    words: tuple[str, ...]
    """The argument as it was written."""


class ServerCommand:
    """A container's command line, parsed as its server will parse it. It is never changed."""

    def __init__(
        self,
        syntax: CommandSyntax,
        entrypoint: Sequence[str] = (),
        command: Sequence[str] = (),
        *,
        simulation: Sequence[str] = (),
        read_config: ConfigReader | None = None,
    ) -> None:
        self.syntax = syntax
        self.entrypoint = tuple(entrypoint)
        self.command = tuple(command)
        """What follows the entry point: the image's arguments and the user's."""
        self.simulation = tuple(simulation)
        """Further arguments, which only a simulated card needs and no image stores."""
        self._read_config = read_config

        invocation = _find_invocation(syntax, [*self.entrypoint, *self.words])
        self.program = invocation.program
        """The server's program, or None if the command starts something else, such as a script."""
        self.takes_arguments = invocation.takes_arguments
        """False if an inline shell script would drop the words that are appended."""
        self.arguments = parse_arguments(syntax, invocation.arguments)
        self.config_arguments = self._parse_config_file()
        """None if the command names a config file that could not be read."""
        self.settings = _merge_settings([*(self.config_arguments or ()), *self.arguments])
        """The values of each flag that is in effect. Dotted keys are merged into one JSON value."""

    @classmethod
    def of_arguments(
        cls,
        syntax: CommandSyntax,
        arguments: Sequence[str],
        read_config: ConfigReader | None = None,
    ) -> ServerCommand:
        """Parse the server's arguments alone, with no program before them."""
        program = syntax.programs[0] if syntax.programs else ()
        return cls(syntax, program, arguments, read_config=read_config)

    @property
    def words(self) -> tuple[str, ...]:
        """Everything that a container is given after its entry point."""
        return (*self.command, *self.simulation)

    def value(self, *flags: str | None) -> str | None:
        """Return the value of the first of `flags` that has one."""
        for flag in flags:
            if flag and self.settings.get(flag):
                return self.settings[flag][0]
        return None

    def json_value(self, flag: str) -> dict[str, object]:
        """Return the JSON object that a flag sets, or an empty one."""
        parsed = _parse_json(self.value(flag) or "{}")
        return parsed if isinstance(parsed, dict) else {}

    def written_flags(self, patterns: Iterable[str]) -> list[str]:
        """Return the flags on the command line itself that match one of `patterns`."""
        patterns = tuple(patterns)
        flags = dict.fromkeys(argument.flag for argument in self.arguments)
        return [flag for flag in flags if matches(flag, patterns)]

    def redacted_arguments(self) -> list[str]:
        """Return the server's arguments as written, with the values of secret flags hidden."""
        words: list[str] = []
        for argument in self.arguments:
            if argument.flag not in self.syntax.secret_flags:
                words += argument.words
                continue
            spelling, equals, _ = argument.words[0].partition("=")
            words.append(spelling + equals + (REDACTED if equals else ""))
            words += [REDACTED] * len(argument.words[1:])
        return words

    def with_arguments(self, arguments: Sequence[str]) -> ServerCommand:
        """Return the command with more arguments, which a sealed image would store."""
        return self._copy((*self.command, *arguments), self.simulation)

    def with_simulation(self, arguments: Sequence[str]) -> ServerCommand:
        """Return the command with more arguments for a simulated card."""
        return self._copy(self.command, (*self.simulation, *arguments))

    def without(self, flags: Iterable[str]) -> ServerCommand:
        """Return the command without `flags` and their values. The entry point is not changed."""
        unwanted = set(flags)
        arguments = parse_arguments(self.syntax, self.command)
        kept = [argument for argument in arguments if argument.flag not in unwanted]
        return self._copy([word for argument in kept for word in argument.words], self.simulation)

    def _copy(self, command: Sequence[str], simulation: Sequence[str]) -> ServerCommand:
        return ServerCommand(
            self.syntax,
            self.entrypoint,
            command,
            simulation=simulation,
            read_config=self._read_config,
        )

    def _parse_config_file(self) -> tuple[Argument, ...] | None:
        paths = _merge_settings(self.arguments).get(self.syntax.config_flag or "")
        if not paths:
            return ()
        config = self._read_config(paths[0]) if self._read_config else None
        if config is None:
            return None
        return tuple(_config_arguments(self.syntax, config))


def matches(name: str, patterns: Iterable[str]) -> bool:
    """Return whether `name` matches one of the shell-style `patterns`."""
    return any(fnmatchcase(name, pattern) for pattern in patterns)


def read_local_config(path: str) -> Mapping[str, object] | None:
    """Read a config file in the server's own container, with the server's own YAML library."""
    try:
        import yaml

        with open(path, "rb") as file:
            config = yaml.safe_load(file)
    except Exception:  # The server reports a bad file itself, and the guard must not stop it.
        return None
    return config if isinstance(config, dict) else None


class _Invocation(NamedTuple):
    program: tuple[str, ...] | None
    arguments: Sequence[str]
    takes_arguments: bool


def _find_invocation(syntax: CommandSyntax, words: Sequence[str]) -> _Invocation:
    """Find the server among the words of a command line, or in its inline shell script."""
    found = syntax.find_program(words)
    if found:
        return _Invocation(found[0], words[found[1] :], takes_arguments=True)
    script = find_inline_script(words)
    if script is None:
        return _Invocation(None, _from_first_flag(words), takes_arguments=True)

    all_arguments: list[str] = []
    commands = split_commands(script.text)
    for command in commands:
        expanded: list[str] = []
        for word in command.words:
            expanded += script.arguments if word in ALL_ARGUMENTS else [word]
        found = syntax.find_program(expanded)
        if found:
            return _Invocation(found[0], expanded[found[1] :], _passes_arguments(command.words))
        all_arguments += _from_first_flag(expanded)
    passes_arguments = any(_passes_arguments(command.words) for command in commands)
    return _Invocation(None, all_arguments, passes_arguments)


def _passes_arguments(words: Sequence[str]) -> bool:
    return any(word in ALL_ARGUMENTS for word in words)


def _from_first_flag(words: Sequence[str]) -> Sequence[str]:
    """Drop the name of an unknown program, which would be taken for the model."""
    for index, word in enumerate(words):
        if _FLAG.fullmatch(word):
            return words[index:]
    return ()


def parse_arguments(syntax: CommandSyntax, words: Sequence[str]) -> tuple[Argument, ...]:
    """Group words into flags with their values. The words before the first flag name the model."""
    arguments: list[Argument] = []
    for word in words:
        flag = _FLAG.fullmatch(word)
        if flag:
            name, key, value = flag.groups()
            values = () if value is None else (value,)
            arguments.append(
                Argument(syntax.canonical_flag(name), (key or "")[1:], values, (word,))
            )
            continue
        last = arguments.pop() if arguments else Argument(MODEL, "", (), ())
        arguments.append(last._replace(values=(*last.values, word), words=(*last.words, word)))
    return tuple(arguments)


def _config_arguments(syntax: CommandSyntax, config: Mapping[str, object]) -> Iterator[Argument]:
    """Turn the settings of a config file into arguments, as vLLM and SGLang do."""
    for name, setting in config.items():
        values: tuple[str, ...] = ()
        if setting is False:
            name = f"no-{name}"
        elif isinstance(setting, list):
            values = tuple(map(str, setting))
        elif isinstance(setting, dict):
            values = (json.dumps(setting, default=str),)
        elif setting is not True:
            values = (str(setting),)
        flag, _, key = f"--{name}".partition(".")
        yield Argument(syntax.canonical_flag(flag), key, values, (f"--{name}", *values))


def _merge_settings(arguments: Iterable[Argument]) -> dict[str, tuple[str, ...]]:
    """Keep the last values of each flag. As in vLLM, its dotted keys replace its plain value."""
    settings: dict[str, tuple[str, ...]] = {}
    dotted: dict[str, dict[str, Any]] = {}
    for argument in arguments:
        if argument.key:
            _set_nested(dotted.setdefault(argument.flag, {}), argument)
        else:
            settings[argument.flag] = tuple(map(_normalise_json, argument.values))
    for flag, value in dotted.items():
        settings[flag] = (json.dumps(value, sort_keys=True),)
    return settings


def _set_nested(root: dict[str, Any], argument: Argument) -> None:
    """Store the value of `--flag.a.b VALUE`, or append that of `--flag.a.b+ ONE,TWO`."""
    *parents, name = argument.key.rstrip("+").split(".")
    for parent in parents:
        if not isinstance(root.get(parent), dict):
            root[parent] = {}
        root = root[parent]
    text = "".join(argument.values[:1])
    if not argument.key.endswith("+"):
        root[name] = _parse_json(text)
    elif isinstance(root.get(name), list):
        root[name] += text.split(",")
    else:
        root[name] = text.split(",")


def _normalise_json(text: str) -> str:
    """Give equal JSON objects the same text, so that they compare as equal."""
    parsed = _parse_json(text) if text.lstrip().startswith("{") else None
    return json.dumps(parsed, sort_keys=True) if isinstance(parsed, dict) else text


def _parse_json(text: str) -> object:
    """Return the JSON value, or the text itself if it is not JSON."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def _all_strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping):
        yield from _all_strings([*value, *value.values()])
    elif isinstance(value, (list, tuple)):
        for item in value:
            yield from _all_strings(item)

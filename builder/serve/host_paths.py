"""Mounts the files and directories of this host that the user names in a server's arguments."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from builder.agent.guard.command import Argument, matches, parse_arguments
from builder.errors import InputError
from builder.profiles.server import Server
from builder.serve.server_config import create_config_reader

# The keys of a JSON value that name a path, as in `--speculative-config` and `--lora-modules`.
_PATH_KEYS = ("model", "path", "lora_path")


@dataclass
class HostPaths:
    """Collects the mounts for one command. Each path is mounted where it is on this host."""

    server: Server
    mounted: Sequence[str]
    """The places in the container that are mounted already."""
    is_in_image: Callable[[str], bool]
    mounts: dict[str, str] = field(default_factory=dict)
    """The host's path, by the place in the container."""

    def mount_arguments(self, words: Sequence[str]) -> list[str]:
        """Mount what the user's arguments name, and return them with those paths made absolute.

        The image's own arguments never come here, so an image cannot ask for this host's files.
        """
        rewritten: list[str] = []
        for argument in parse_arguments(self.server.parse_command(()).syntax, words):
            rewritten += self._mount_argument(argument)
        self._mount_config_paths(rewritten)
        return rewritten

    def _takes_paths(self, argument: Argument) -> bool:
        if argument.key and argument.key not in _PATH_KEYS:
            return False
        return argument.flag == self.server.config_flag or matches(
            argument.flag, self.server.path_flags
        )

    def _mount_argument(self, argument: Argument) -> list[str]:
        if not self._takes_paths(argument):
            return list(argument.words)
        spelling = argument.words[0].partition("=")[0]
        values = [self._mount_value(value) for value in argument.values]
        return list(argument.words) if tuple(values) == argument.values else [spelling, *values]

    def _mount_value(self, value: str) -> str:
        """Mount the path in a value, which is `PATH`, `NAME=PATH` or a JSON object."""
        with suppress(ValueError, RecursionError):
            settings = json.loads(value)
            if isinstance(settings, dict):
                keys = [key for key in _PATH_KEYS if isinstance(settings.get(key), str)]
                mounted = {**settings, **{key: self._mount(settings[key]) for key in keys}}
                return value if mounted == settings else json.dumps(mounted)
        name, equals, path = value.partition("=")
        if equals and not os.path.exists(value):
            return f"{name}={self._mount(path)}"
        return self._mount(value)

    def _mount_config_paths(self, words: Sequence[str]) -> None:
        """Mount what a config file of this host names. The file itself cannot be rewritten."""
        mounts = [(source, place) for place, source in self.mounts.items()]
        command = self.server.parse_command(
            (), words, create_config_reader(lambda path: None, mounts)
        )
        for argument in filter(self._takes_paths, command.config_arguments or ()):
            for value in argument.values:
                if self._mount_value(value) != value:
                    raise InputError(
                        f"its `{argument.flag[2:]}` has a relative path or leads through a link, "
                        "which the container could not follow",
                        f"Write it as {self._mount_value(value)}.",
                        where=command.value(self.server.config_flag) or "",
                    )

    def _mount(self, path: str) -> str:
        """Mount `path` if this host has it and the container does not, and return its place."""
        host = os.path.expanduser(path)
        if not os.path.exists(host) or _is_below(path, self.mounted):
            return path
        if os.path.isabs(path) and os.path.isfile(host) and self.is_in_image(path):
            return path
        source = os.path.realpath(host)
        if not os.path.isdir(source):
            # A file keeps its own name, since a server may choose its reader by the ending.
            self.mounts[os.path.abspath(host)] = source
            return os.path.abspath(host)
        self.mounts[source] = source
        for target in _link_targets(Path(source)):
            self.mounts[target] = target
        return source


def _is_below(path: str, folders: Iterable[str]) -> bool:
    return any(PurePosixPath(path).is_relative_to(folder) for folder in folders)


def _link_targets(folder: Path) -> Iterator[str]:
    """Yield the files outside `folder` that its links lead to, as in a Hugging Face cache."""
    for entry in sorted(folder.iterdir()):
        target = entry.resolve()
        if entry.is_symlink() and target.is_file() and not target.is_relative_to(folder):
            yield str(target)

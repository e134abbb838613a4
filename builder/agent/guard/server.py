"""Recognises a server's command line, and tells two models or two sets of settings apart."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from . import seal
from .command import MODEL, CommandSyntax, ServerCommand, read_local_config
from .command import matches as matches

_WEIGHTS = (".safetensors", ".bin", ".pt", ".gguf")
_SAMPLE_BYTES = 1 << 16
_WORDS_BEFORE_PROGRAM = 3


def is_secret(variable: str) -> bool:
    return variable.endswith(("_KEY", "_TOKEN", "_SECRET", "_PASSWORD"))


class Server:
    """A profile from `recipes/servers/`, as a seal's layer holds it."""

    def __init__(self, profile: Mapping[str, Any]) -> None:
        self.profile = profile
        self.syntax = CommandSyntax.from_profile(profile)

    @classmethod
    def stored(cls, state: str | Path) -> Server:
        return cls(json.loads(Path(state, seal.SERVER).read_bytes()))

    def parse(self, arguments: list[str]) -> ServerCommand:
        """Parse the server's arguments, with the config file that they name."""
        return ServerCommand.of_arguments(self.syntax, arguments, read_local_config)

    def arguments_of(self, words: list[str]) -> list[str] | None:
        """Return the server's arguments, or None if this command line is not a server's."""
        found = self.syntax.find_program(words)
        if found is None:
            return None
        program, end = found
        return words[end:] if end - len(program) <= _WORDS_BEFORE_PROGRAM else None

    def without_secrets(self, arguments: list[str]) -> list[str]:
        return ServerCommand.of_arguments(self.syntax, arguments).redacted_arguments()

    def changed_options(self, sealed: list[str], given: list[str]) -> list[str]:
        kinds = ("secret_flags", "deployment_flags", "front_end_flags")
        harmless = [MODEL, *(flag for kind in kinds for flag in self.profile[kind])]

        def telling(arguments: list[str]) -> dict[str, str]:
            found = self.parse(arguments).settings.items()
            return {flag: " ".join(v) or "set" for flag, v in found if not matches(flag, harmless)}

        return _changes(telling(sealed), telling(given))

    def is_per_site(self, variable: str) -> bool:
        return is_secret(variable) or matches(variable, self.profile["deployment_variables"])

    def variables(self, environment: Mapping[str, str]) -> dict[str, str]:
        """Those that are in the keys of its caches."""
        return {
            name: value
            for name, value in sorted(environment.items())
            if matches(name, self.profile["cache_key_variables"]) and not self.is_per_site(name)
        }

    def changed_variables(self, sealed: Mapping[str, str], now: Mapping[str, str]) -> list[str]:
        return _changes(sealed, self.variables(now))

    def fingerprint(self, arguments: list[str]) -> dict[str, str]:
        """Digests of the model's configuration, and of each weight file's size and last 64 KB."""
        path = Path(self.parse(arguments).value(MODEL) or "/model")
        config, weights = hashlib.sha256(), hashlib.sha256()
        if (path / "config.json").is_file():
            settings = json.loads((path / "config.json").read_bytes())
            config.update(json.dumps(settings, sort_keys=True).encode())
        for file in sorted(path.iterdir()) if path.is_dir() else [path]:
            if file.suffix in _WEIGHTS and file.is_file():
                size = file.stat().st_size
                with file.open("rb") as stream:
                    stream.seek(max(0, size - _SAMPLE_BYTES))
                    weights.update(b"%d:%s" % (size, stream.read()))
        return {"config": config.hexdigest()[:16], "weights": weights.hexdigest()[:16]}


def _changes(before: Mapping[str, str], now: Mapping[str, str]) -> list[str]:
    return [
        f"{name} was {before.get(name, 'not set')} and is {now.get(name, 'not set')}"
        for name in sorted({*before, *now})
        if before.get(name) != now.get(name)
    ]

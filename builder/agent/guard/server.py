"""Recognises a server's command line, and picks out the settings that its kernels depend on."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from . import seal
from .command import MODEL, CommandSyntax, ServerCommand, matches, read_local_config
from .model_fingerprint import fingerprint_model
from .secrets import is_secret

_WORDS_BEFORE_PROGRAM = 3
_DEFAULT_MODEL = "/model"


class StoredProfile:
    """A profile from `recipes/servers/`, as a seal's layer holds it."""

    def __init__(self, profile: Mapping[str, Any]) -> None:
        self.profile = profile
        self.syntax = CommandSyntax.from_profile(profile)

    @classmethod
    def stored(cls, state: str | Path) -> StoredProfile:
        return cls(json.loads(Path(state, seal.SERVER).read_bytes()))

    def parse(self, arguments: Sequence[str]) -> ServerCommand:
        """Parses the server's arguments, with the config file that they name."""
        return ServerCommand.of_arguments(self.syntax, arguments, read_local_config)

    def arguments_of(self, words: list[str]) -> list[str] | None:
        """Returns the server's arguments, or None if this command line is not a server's."""
        found = self.syntax.find_program(words)
        if found is None:
            return None
        program, end = found
        return words[end:] if end - len(program) <= _WORDS_BEFORE_PROGRAM else None

    def config_file_settings(self, command: ServerCommand) -> dict[str, list[str]]:
        """Returns the settings of the command's config file, less those of one deployment.

        Where the YAML library is not on the path this early, the file's digest stands for them.
        """
        if command.config_arguments is None:
            file = Path(command.value(self.syntax.config_flag) or "")
            content = file.read_bytes() if os.access(file, os.R_OK) and file.is_file() else b""
            return {"the config file's digest": [hashlib.sha256(content).hexdigest()[:8]]}
        words = [word for argument in command.config_arguments or () for word in argument.words]
        settings = ServerCommand.of_arguments(self.syntax, words).settings
        private = [*self.profile["secret_flags"], *self.profile["deployment_flags"]]
        return {flag: [*values] for flag, values in settings.items() if not matches(flag, private)}

    def shaping_settings(
        self, settings: Mapping[str, Sequence[str]], *, has_pinned_blocks: bool
    ) -> dict[str, str]:
        """Returns the settings that may shape a graph or a kernel, each as one text."""
        kinds = ("secret_flags", "deployment_flags", "front_end_flags", "without_weights")
        harmless = [flag for kind in kinds for flag in self.profile.get(kind, ())]
        # The model is compared apart, and the config file by its settings.
        harmless += [MODEL, self.syntax.config_flag or MODEL]
        if self.profile.get("kv_blocks") and not has_pinned_blocks:
            harmless.append(self.profile["kv_blocks"]["share_flag"])
        return {
            flag: " ".join(values) or "set"
            for flag, values in settings.items()
            if not matches(flag, harmless)
        }

    def is_deployment_variable(self, name: str) -> bool:
        """Tells whether a variable differs between deployments and changes no kernel."""
        return is_secret(name) or matches(name, self.profile["deployment_variables"])

    def variables(self, environment: Mapping[str, str]) -> dict[str, str]:
        """Returns the variables that are in the keys of the server's caches."""
        return {
            name: value
            for name, value in sorted(environment.items())
            if matches(name, self.profile["cache_key_variables"])
            and not self.is_deployment_variable(name)
        }

    def fingerprint(self, arguments: list[str]) -> dict[str, str]:
        """Returns the digests of the model that `arguments` name."""
        return fingerprint_model(Path(model_path(self.parse(arguments).settings)))


def model_path(settings: Mapping[str, Sequence[str]]) -> str:
    """Returns the model's path as the server was given it."""
    return (settings.get(MODEL) or [_DEFAULT_MODEL])[0]

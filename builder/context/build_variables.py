"""Hands the `env` of a component or source package to its build, and to nothing that is stored.

The values travel in one script for each stage, which an engine mounts as a secret if it can.
"""

from __future__ import annotations

import hashlib
import json
import re
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from builder.context.source_packages import wheels_of
from builder.errors import InputError
from builder.recipe.private_values import LEFT_OUT, is_private
from builder.recipe.self_reference import split_with_separators
from builder.recipe.targets import Target

VARIABLES = "variables"
"""The folder of a build context that holds the scripts."""


@dataclass(frozen=True)
class BuildVariables:
    stage: str
    values: Mapping[str, str]
    withhold: bool
    """The private values are not written down, and must come from build arguments."""

    @property
    def checksum(self) -> str:
        """An engine's cache does not look into a secret, so the command that mounts it has this."""
        return hashlib.sha256(json.dumps(dict(self.values)).encode()).hexdigest()

    @property
    def private_names(self) -> list[str]:
        return [name for name, value in self.values.items() if is_private(name, value)]

    @property
    def arguments(self) -> list[str]:
        return [argument for name in self.values for argument in self._arguments_of(name)]

    def script(self) -> str:
        """Return a shell script that sets the variables and then runs its own arguments."""
        lines = [f"export {name}={''.join(self._words(name))}\n" for name in self.values]
        return "".join(lines) + 'exec "$@"\n'

    def _arguments_of(self, name: str) -> list[str]:
        """Name one build argument for each piece of text around the variable's own references."""
        value = self.values[name]
        if not (self.withhold and is_private(name, value)):
            return []
        first = f"{re.sub('[.-]', '_', self.stage).upper()}_{name}"
        pieces = sum(bool(text) for text, _, _ in split_with_separators(name, value))
        return [first, *(f"{first}_{number}" for number in range(2, pieces + 1))][:pieces]

    def _words(self, name: str) -> Iterator[str]:
        arguments = self._arguments_of(name)
        parts = split_with_separators(name, self.values[name])
        for number, (text, before, after) in enumerate(parts, 1):
            if text and arguments:
                yield f'"${{{arguments.pop(0)}?is not set. Pass it with --build-arg.}}"'
            else:
                yield shlex.quote(text)
            if number < len(parts):
                yield f'"${{{name}:+{before}${{{name}}}{after}}}"'


def variables_by_stage(target: Target, *, withhold: bool) -> dict[str, BuildVariables]:
    """Return the variables of each stage that has any."""
    require_values(target)
    return {stage: BuildVariables(stage, env, withhold) for stage, env, _ in _stages(target) if env}


def require_values(target: Target) -> None:
    """Refuse a fetched copy of a recipe until the values that it lacks have been filled in."""
    for _, values, where in _stages(target):
        missing = [name for name, value in values.items() if value == LEFT_OUT]
        if missing:
            raise InputError(
                f"`builder fetch` left out the value of {', '.join(missing)}",
                "Write it into this copy of the recipe, or fetch with `--with-credentials`.",
                where=where,
                fault="not-fetched",
            )


def _stages(target: Target) -> Iterator[tuple[str, Mapping[str, str], str]]:
    """Yield each stage's name, its variables, and their place in the recipe."""
    for wheel in wheels_of(target):
        yield wheel.stage, wheel.package.env, wheel.where
    for name, component in target.recipe.components.items():
        yield f"component-{name}", component.env, target.document.where(("components", name, "env"))

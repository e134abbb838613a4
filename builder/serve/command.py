"""Completes an image's command so that it serves /model, for `make --model`, `run` and `seal`."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Sequence

from builder.agent.guard.command import MODEL, ServerCommand
from builder.agent.guard.shell import SHELLS as SHELLS
from builder.context.model import MODEL_FOLDER
from builder.errors import InputError
from builder.profiles.server import Server

_NAMES_THE_MODEL = re.compile(rf"(?<![\w./-]){MODEL_FOLDER}(?![\w.-])")


def server_command(
    server: Server | None,
    entrypoint: Sequence[str],
    command: Sequence[str],
    arguments: Sequence[str] = (),
    *,
    is_deliberate: bool,
) -> list[str]:
    """Return what follows the entry point: the image's `command` and the user's `arguments`.

    The model that they name is replaced by the mounted one. A command that starts no known server
    is kept if it `is_deliberate`, as a recipe's own script is, and is replaced otherwise.
    """
    if not is_deliberate and is_idle(command):
        command = ()
    words = [*command, *arguments]
    if server and server.parse_command(()).syntax.find_program([*entrypoint, *words]):
        return _point_at_mount(server, entrypoint, words)
    if is_deliberate or any(map(_NAMES_THE_MODEL.search, (*entrypoint, *command))):
        return words
    if server is None:
        raise InputError(
            "the recipe does not say how the server starts",
            "Add `server: NAME`, or `entrypoint: [vllm, serve]` and `command: [/model]` as they "
            "are for your server.",
        )
    start = server.starts[0]
    words = [*_shell_prefix(entrypoint), *start.launcher, *start.program, *arguments]
    return _point_at_mount(server, (), words)


def is_idle(command: Sequence[str]) -> bool:
    """Return whether a command only waits for a person, as those of vendors' images do."""
    if not command:
        return True
    program, *flags = command
    if posixpath.basename(program) in ("sleep", "tail"):
        return True
    is_prompt = re.fullmatch("|".join([*SHELLS, r"python[\d.]*"]), posixpath.basename(program))
    return bool(is_prompt) and all(flag.startswith("-") for flag in flags)


def _shell_prefix(entrypoint: Sequence[str]) -> list[str]:
    """Return the words that make a shell entry point run a program, and not read it as a script."""
    program = next((word for word in reversed(entrypoint) if not word.startswith("-")), "")
    if posixpath.basename(program) not in SHELLS:
        return []
    if re.fullmatch(r"-\w*c", entrypoint[-1]):
        return ['exec "$@"', "sh"]
    return ["-c", 'exec "$@"', "sh"]


def _point_at_mount(server: Server, entrypoint: Sequence[str], command: list[str]) -> list[str]:
    """Return `command` with the mounted model added, or put in the place of the one it names."""
    parsed = server.parse_command(entrypoint, command)
    argument_words = sum(len(argument.words) for argument in parsed.arguments)
    first_argument = max(0, len(command) - argument_words)
    entrypoint_has_arguments = argument_words > len(command)

    model = parsed.value(MODEL)
    if model is None:
        added = _model_arguments(server, parsed, needs_flag=entrypoint_has_arguments)
        return [*command[:first_argument], *added, *command[first_argument:]]
    if _NAMES_THE_MODEL.match(model):
        return command
    for index, word in enumerate(command[first_argument:], first_argument):
        if model in (word, word.partition("=")[2]):
            replaced = word.removesuffix(model) + MODEL_FOLDER
            return [*command[:index], replaced, *command[index + 1 :]]
    raise InputError(
        f"the image's entry point serves {model}, and cannot be given another",
        "Move the model from `entrypoint` to `command: [/model]`.",
    )


def _model_arguments(server: Server, command: ServerCommand, *, needs_flag: bool) -> list[str]:
    """Return the arguments that name the mounted model.

    After another flag the model `needs_flag`, since a bare word would be read as that flag's value.
    """
    start = next(start for start in server.starts if start.program == command.program)
    if start.model_flag or needs_flag:
        return [start.model_flag or MODEL, MODEL_FOLDER]
    return [MODEL_FOLDER]

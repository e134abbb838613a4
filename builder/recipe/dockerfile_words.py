"""Points from a Dockerfile's instruction, typed as a recipe's key, to the key that does its job."""

from __future__ import annotations

from builder.errors import InputError
from builder.formats.document import Document

_ADVICE = {
    "add": "Use `files: {SOURCE: DESTINATION}`. It neither unpacks nor downloads; `steps` can.",
    "arg": "Put a Dockerfile's arguments in `base.args`, or a variable for `steps` in `env`.",
    "cmd": "Use `command: [ARGUMENT]`.",
    "copy": "Use `files: {SOURCE: DESTINATION}`.",
    "dockerfile": "Use `base: {dockerfile: PATH}`.",
    "expose": "Remove it. The image exposes port 8000, and `builder run --port` publishes it.",
    "from": "Use `base: {image: REFERENCE}`.",
    "healthcheck": "Remove it, or keep it in a `base.dockerfile`.",
    "label": "Use `labels: {NAME: VALUE}`.",
    "maintainer": "Use `labels: {maintainer: NAME}`.",
    "onbuild": "Use `steps: [COMMAND]` in a recipe that others extend.",
    "run": "Use `steps: [COMMAND]`. The key `run` holds the flags that a container needs.",
    "shell": "Remove it. `steps` run in bash, where the image has it.",
    "stopsignal": "Keep it in a `base.dockerfile`.",
    "volume": "Mount it when the container starts, or keep it in a `base.dockerfile`.",
}
_PLURALS = {"args": "arg", "build_args": "arg", "volumes": "volume", "ports": "expose"}


def refuse_dockerfile_words(document: Document) -> None:
    """Raise InputError for the first top-level key that is an instruction and no recipe key."""
    for key, value in document.data.items():
        is_run_section = key == "run" and not isinstance(value, str | list)
        advice = _ADVICE.get(_PLURALS.get(key.lower(), key.lower()))
        if advice and not is_run_section:
            message = f"`{key}` is a Dockerfile instruction, not a recipe key"
            raise InputError(message, advice, where=document.where((key,)))

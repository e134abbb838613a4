"""Refuses a recipe that would put a secret into its image, receipt and evidence.

This is not a validator of `Recipe`, because the recipe in an existing image must still open.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from builder.agent.guard.secrets import is_secret
from builder.errors import InputError
from builder.formats.document import Location
from builder.profiles.server import Server
from builder.recipe.targets import Target

_VARIABLE_REFERENCE = r"\$\w+|\$\{\w+(:?-|:?\?.*)?\}?|\$\(.*|`.*"
_NOT_A_SECRET = re.compile(
    rf"|\d|true|false|yes|no|on|off|none|empty|(?-i:/[a-z]+/)\S*|{_VARIABLE_REFERENCE}", re.I
)
_URL_PASSWORD = re.compile(
    r"://[^/:@\s]*:(?!\d+(?:[/\s,]|$))(?P<value>(?:(?!://)\S)+)@"  # a password, but not a port
    r"|https?://(?P<token>[^/:@\s]{16,})@"
)
_SIGNED_URL = re.compile(r"://\S*[?&](sig|[\w-]*signature)=[^$&\s]", re.I)
_ASSIGNMENT = re.compile(r"""(?<![\w.-])([A-Za-z_]\w*)=["']?([^\s"'&;]*)""")
_SECRET_FLAG = re.compile(r"--([\w-]+[-_])?(token|password|secret|(api|access|secret)[-_]?key)")
_KNOWN_TOKEN = re.compile(
    r"\b(hf_[A-Za-z]{30}|gh[opsu]_\w{30}|github_pat_\w{20}|glpat-[\w-]{15}|AKIA[A-Z0-9]{16})"
    r"|\bBearer [\w.~+/-]{8}|-----BEGIN [A-Z ]*PRIVATE KEY"
)

_AT_RUN_TIME = (
    "Remove it, and give it when the container starts: `builder run IMAGE --env NAME`, "
    "`docker run --env NAME`, or a Kubernetes Secret."
)
_AT_BUILD_TIME = (
    "Remove it. The build gets your proxies and package indexes with their credentials; "
    "download anything else first, and bring it in with `files`."
)


class _Secret(NamedTuple):
    location: Location
    description: str
    """Says what it is, and never holds the value."""
    remedy: str


def refuse_secrets(target: Target) -> None:
    """Raise InputError for the first secret in the parts of a recipe that an image stores."""
    for secret in (*_in_variables(target), *_in_command(target), *_in_steps(target)):
        raise InputError(
            f"`{secret.location[0]}` has {secret.description}, "
            "which anyone with the image or its evidence could read",
            secret.remedy,
            where=target.document.where(secret.location),
            fault="secret-in-recipe",
        )


def _in_variables(target: Target) -> Iterator[_Secret]:
    for name, value in target.recipe.env.items():
        description = _describe_setting(name, value)
        if description:
            yield _Secret(("env", name), description, _AT_RUN_TIME)
    for name, value in target.recipe.base.args.items():
        description = _describe_setting(name, value)
        if description:
            yield _Secret(("base", "args", name), description, _AT_BUILD_TIME)
    for name, value in target.recipe.labels.items():
        description = _describe_text(value)
        if description:
            yield _Secret(("labels", name), f"{description} in {name}", "Remove it.")


def _in_steps(target: Target) -> Iterator[_Secret]:
    for index, step in enumerate(target.recipe.steps):
        description = _describe_text(step)
        if description:
            yield _Secret(("steps", index), description, _AT_BUILD_TIME)


def _in_command(target: Target) -> Iterator[_Secret]:
    entrypoint, command = target.recipe.entrypoint or (), target.recipe.command or ()
    if not (entrypoint or command):
        return
    remedy = f"{_AT_RUN_TIME} A server's flag goes after `--` in `builder run`."
    for key, words in (("entrypoint", entrypoint), ("command", (*entrypoint, *command))):
        # The base's entry point is not known here, so the words may be any server's arguments.
        description = _describe_server_flags(target, words) or _describe_text(" ".join(words))
        if description:
            yield _Secret((key,), description, remedy)


def _describe_server_flags(target: Target, words: Sequence[str]) -> str | None:
    if not any("--" in word for word in words):
        return None  # Reading the profiles takes longer than all the rest.
    for server in Server.every(target.search):
        for argument in server.parse_command(words).arguments:
            if argument.flag in server.secret_flags and any(map(_may_be_secret, argument.values)):
                return f"a secret after {argument.flag}"
    return None


def _describe_setting(name: str, value: str) -> str | None:
    if is_secret(name) and _may_be_secret(value):
        return f"a secret in {name}"
    description = _describe_text(value)
    return f"{description} in {name}" if description else None


def _describe_text(text: str) -> str | None:
    """Say what kind of secret a command or value holds, if any."""
    for login in _URL_PASSWORD.finditer(text):
        if _may_be_secret(login["value"] or login["token"]):
            return "an address with credentials"
    if _SIGNED_URL.search(text):
        return "a signed address"
    for name, value in _ASSIGNMENT.findall(text):
        if is_secret(name) and _may_be_secret(value):
            return f"a secret after {name}="
    for flag, value in pairwise(re.findall(r"""[^\s="']+""", text)):
        is_value = not value.startswith(("-", "&", "|", ";"))
        if _SECRET_FLAG.fullmatch(flag) and is_secret(flag) and is_value and _may_be_secret(value):
            return f"a secret after {flag}"
    return "a token or private key" if _KNOWN_TOKEN.search(text) else None


def _may_be_secret(value: str) -> bool:
    """Switches, paths and references to a variable are not secrets, whatever they are called."""
    return not _NOT_A_SECRET.fullmatch(value)

"""Finds the credentials and the certificates that the engine itself would use for a registry."""

from __future__ import annotations

import base64
import json
import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from builder import process
from builder.engine.failures import last_line
from builder.errors import InputError, MissingError
from builder.files import read_text
from builder.oci.references import Repository

DOCKER_HUB = ("docker.io", "index.docker.io", "registry-1.docker.io")
IDENTITY_TOKEN = "<token>"
"""In place of a user: the secret is an OAuth refresh token."""
_DOCKER_HUB_KEY = "https://index.docker.io/v1/"
_MAX_BYTES = 4 << 20
_HELPER_SECONDS = 120


@dataclass(frozen=True)
class Credentials:
    user: str
    secret: str = field(repr=False)
    source: str
    """The file or the credential helper that it came from."""


@dataclass(frozen=True)
class Certificates:
    authorities: list[Path]
    client: tuple[Path, Path] | None
    """A certificate and its key."""


def find_login(repository: Repository, engine: str | None) -> Credentials | None:
    """Return the engine's stored credentials for a repository, if it has any."""
    for file in filter(os.path.isfile, _login_files(engine)):
        try:
            if login := _login_in(json.loads(read_text(file, limit=_MAX_BYTES)), repository, file):
                return login
        except (ValueError, TypeError, AttributeError, KeyError, RecursionError):
            remedy = f"Fix or delete this file, and log in to {repository.host} again."
            raise InputError(
                "the credentials in this file cannot be read", remedy, where=str(file)
            ) from None
    return None


def find_certificates(host: str) -> Certificates:
    """Return the CAs and the client certificate in the engines' `certs.d` for a host."""
    roots = ("/etc/docker", "/etc/containers", "~/.config/containers", "~/.config/docker")
    folders = [Path(root, "certs.d", host).expanduser() for root in (*roots, _docker_folder())]
    readable = [folder for folder in folders if os.access(folder, os.R_OK)]
    files = [file for folder in readable for file in sorted(folder.iterdir())]
    pairs = ((file, file.with_suffix(".key")) for file in files if file.suffix == ".cert")
    return Certificates(
        [file for file in files if file.suffix == ".crt" and os.access(file, os.R_OK)],
        next((pair for pair in pairs if os.access(pair[1], os.R_OK)), None),
    )


def _docker_folder() -> Path:
    return Path(os.environ.get("DOCKER_CONFIG") or Path.home() / ".docker")


def _login_files(engine: str | None) -> list[Path]:
    dockers = _docker_folder() / "config.json"
    if engine == "docker":
        return [dockers]
    if chosen := os.environ.get("REGISTRY_AUTH_FILE"):
        return [Path(chosen), dockers]
    runtime = os.environ.get("XDG_RUNTIME_DIR")
    session = Path(runtime, "containers") if runtime else Path(f"/run/containers/{os.getuid()}")
    settings = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "containers")
    return [session / "auth.json", settings / "auth.json", dockers]


def _login_in(config: dict[str, Any], repository: Repository, file: Path) -> Credentials | None:
    server = _DOCKER_HUB_KEY if repository.host in DOCKER_HUB else repository.host
    helpers = config.get("credHelpers") or {}
    helper = helpers.get(server) or helpers.get(repository.host) or config.get("credsStore")
    if helper and (login := _ask_helper(helper, server)):
        return login
    entries = {_scope_of(key): entry for key, entry in (config.get("auths") or {}).items()}
    # Podman keeps credentials for parts of a registry. The narrowest entry applies.
    scope = _scope_of(str(repository))
    while scope and not entries.get(scope):
        scope = scope.rpartition("/")[0]
    entry = entries.get(scope) or {}
    if entry.get("identitytoken"):
        return Credentials(IDENTITY_TOKEN, entry["identitytoken"], str(file))
    if entry.get("auth"):
        user, _, secret = base64.b64decode(entry["auth"]).decode().partition(":")
        return Credentials(user, secret, str(file))
    return None


def _scope_of(key: str) -> str:
    address = re.match(r"https?://([^/]*)", key)
    host, slash, path = (address[1] if address else key).partition("/")
    return (DOCKER_HUB[0] if host in DOCKER_HUB else host) + slash + path


def _ask_helper(helper: str, server: str) -> Credentials | None:
    program = f"docker-credential-{helper}"
    result = process.run([program, "get"], stdin=server.encode(), timeout=_HELPER_SECONDS)
    if result.status == 0:
        answer = json.loads(result.stdout)
        return (
            Credentials(answer["Username"], answer["Secret"], program) if answer["Secret"] else None
        )
    if "credentials not found" in result.stdout + result.stderr:
        return None
    raise MissingError(
        f"{program} failed: {last_line(result.stdout + result.stderr)}",
        f"Fix the credential helper, and log in to {server} again.",
        fault="registry-login",
    )

"""Names of registries, repositories and tags."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass

from builder.errors import InputError
from builder.formats.values import checked_tag, slug

IMMUTABLE_TAG = re.compile(r"(inputs|sealed|derived)-[0-9a-f]{16}")
_HOST = r"[A-Za-z0-9](?:[A-Za-z0-9.-]*[A-Za-z0-9])?(?::([0-9]{1,5}))?"
_PART = r"[a-z0-9]+(?:(?:[._]|__|-+)[a-z0-9]+)*"
_TAG = r"\w[\w.-]{0,127}"


@dataclass(frozen=True)
class Repository:
    host: str
    path: str
    """Empty for a whole registry."""

    def __str__(self) -> str:
        return f"{self.host}/{self.path}".rstrip("/")

    def below(self, name: str) -> Repository:
        return Repository(self.host, f"{self.path}/{name}".lstrip("/"))


@dataclass(frozen=True)
class Destination:
    repository: Repository
    tag: str

    def __str__(self) -> str:
        return f"{self.repository}:{self.tag}"


def parse_registry(text: str) -> Repository:
    """Parse `HOST[:PORT][/PATH]`, also as copied from a browser."""
    host, _, path = re.sub(r"^https?://", "", text.strip()).rstrip("/").partition("/")
    if not (_is_host(host) and (not path or is_repository_path(path))):
        raise InputError(
            f"{text.rpartition('@')[2]!r} is not a registry",
            "Write HOST[:PORT][/PATH] with no tag or credentials, "
            "such as `registry.example.com/team`.",
            where="--registry",
        )
    return Repository(host, path)


def parse_image(text: str) -> tuple[Repository, str]:
    """Parse `HOST/PATH[:TAG][@DIGEST]` into its repository, and its digest or else its tag."""
    name, at, digest = text.partition("@")
    repository, tag = split_tag(name)
    host, _, path = repository.partition("/")
    is_whole = _is_host(host) and is_repository_path(path)
    if not is_whole or (at and not re.fullmatch(r"sha256:[0-9a-f]{64}", digest)):
        raise InputError(
            "that is not the name of an image in a registry",
            "Write HOST/PATH:TAG or HOST/PATH@DIGEST, with no credentials.",
            where="IMAGE",
        )
    return Repository(host, path), digest or tag or "latest"


def destination_for(name: str, target: str, registry: str | None) -> Destination:
    """Return where the image called `name` goes: below `registry`, or where its name says."""
    repository, tag = split_tag(name)
    host, _, path = repository.partition("/")
    # Podman calls every local image localhost/NAME.
    if not registry and _is_host(host) and host != "localhost" and is_repository_path(path):
        place = Repository(host, path)
    elif registry := registry or os.environ.get("BUILDER_REGISTRY"):
        place = parse_registry(registry).below(slug(target))
    else:
        raise InputError(
            f"{name} names no registry to push to",
            "Pass `--registry HOST/PATH`, or use a whole name such as "
            "`registry.example.com/team/serve:1`. Docker Hub is `docker.io`.",
        )
    if tag and IMMUTABLE_TAG.fullmatch(tag):
        raise InputError(
            f"{tag} has the form of an immutable tag, so it cannot be the readable one",
            "Give another with `--tag`.",
        )
    return Destination(place, tag or "latest")


def renamed(name: str, tag_or_name: str) -> str:
    """Apply `--tag`, which is either a new tag for `name` or a whole new name."""
    if re.fullmatch(_TAG, tag_or_name, re.ASCII):
        return f"{split_tag(name)[0] or 'image'}:{tag_or_name}"
    return checked_tag(tag_or_name)


def split_tag(name: str) -> tuple[str, str | None]:
    """Split a name into its repository and tag. An image id has neither."""
    if re.fullmatch(r"(sha256:)?[0-9a-f]{12,64}", name):
        return "", None
    name = name.partition("@")[0]
    repository, _, tag = name.rpartition(":")
    return (repository, tag) if repository and re.fullmatch(_TAG, tag, re.ASCII) else (name, None)


def is_repository_path(path: str) -> bool:
    return len(path) <= 255 and all(re.fullmatch(_PART, part) for part in path.split("/"))


def inputs_tag_prefix(inputs: str) -> str:
    """Return the start of the immutable tag of every build of these inputs."""
    return f"inputs-{inputs[:8]}"


def _is_host(word: str) -> bool:
    found = re.fullmatch(_HOST, word)
    if not found or int(found[1] or 0) > 65535:
        return False
    return "." in word or ":" in word or word == "localhost"

"""Reads the file that a server's `--config` names, as its container would see it."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from pathlib import Path, PurePosixPath

import yaml

from builder.agent.guard.command import ConfigReader
from builder.errors import InputError
from builder.files import read_bytes
from builder.formats.document import MAX_BYTES


def create_config_reader(
    read_image_file: Callable[[str], bytes | None], mounts: Sequence[tuple[str, str]]
) -> ConfigReader:
    """Return a reader that looks for a file in the mounts, and then in the image."""

    @cache
    def read(path: str) -> Mapping[str, object] | None:
        mounted = _host_path(path, mounts)
        if mounted is None:
            content = read_image_file(path)
        elif mounted.is_file():
            content = read_bytes(mounted, limit=MAX_BYTES)
        else:
            content = None
        return None if content is None else _parse(content, str(mounted or path))

    return read


def _host_path(path: str, mounts: Sequence[tuple[str, str]]) -> Path | None:
    """Return the file on this host that a container sees at `path`, if that is mounted."""
    inside = PurePosixPath(path)
    for source, target in sorted(mounts, key=lambda mount: len(mount[1]), reverse=True):
        if inside.is_relative_to(target):
            return Path(source, inside.relative_to(target))
    return None


def _parse(content: bytes, where: str) -> Mapping[str, object]:
    """Parse it as the servers do, with PyYAML's own rules for numbers and booleans."""
    remedy = "Write one `flag: value` on each line, and save it as UTF-8."
    try:
        config = yaml.safe_load(content)
    except (yaml.YAMLError, RecursionError) as error:
        problem = getattr(error, "problem", None) or getattr(error, "reason", "it nests too deeply")
        raise InputError(f"the server cannot read it: {problem}", remedy, where=where) from None
    if not isinstance(config, dict):
        raise InputError("it holds no settings for the server", remedy, where=where)
    return config

"""A seal as a file, which can be added to any image or container that has the same dependencies.

It is a gzipped tar archive. The first member is MANIFEST, and the others lie below `kernels/`.
"""

from __future__ import annotations

import gzip
import io
import json
import re
import shutil
import tarfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path, PurePosixPath

from builder.agent.protocol import AgentError, Json
from builder.agent.sealing.dependencies import list_differences

SCHEMA = 1
MANIFEST = "seal.json"
MAX_MANIFEST_BYTES = 16 << 20
MAX_KERNEL_BYTES = 16 << 30
MAX_FILES = 500_000
_KERNELS = "kernels"
_MAKE_AGAIN = "Copy it again, or write it again with `seal --out FILE`."


@dataclass(frozen=True)
class SealManifest:
    """What a seal file says about itself."""

    record: Json
    """The record that a sealed image holds."""
    arguments: list[str]
    """What follows the image's own command."""
    env: dict[str, str]
    dependencies: dict[str, str]
    proof: str
    """Where the seal was proved, and by how many requests."""


def write_seal_file(path: Path, manifest: SealManifest, kernels: Path) -> None:
    """Write a manifest and the files below the directory `kernels`."""
    document = json.dumps({"schema": SCHEMA, **asdict(manifest)}, indent=2).encode()
    header = tarfile.TarInfo(MANIFEST)
    header.size = len(document)
    with tarfile.open(path, "w:gz", compresslevel=3, dereference=True) as archive:
        archive.addfile(header, io.BytesIO(document))
        for file in sorted(kernels.rglob("*")):
            if file.is_file():
                archive.add(file, f"{_KERNELS}/{file.relative_to(kernels)}", filter=_drop_owner)


def read_manifest(path: Path) -> SealManifest:
    """Read the manifest alone, which takes no time."""
    with _open(path) as archive:
        return _parse_manifest(archive, path)


def extract_kernels(path: Path, destination: Path) -> None:
    """Write the kernels into the new directory `destination`, and nothing outside it."""
    destination.mkdir(parents=True)
    size = 0
    with _open(path, verify=True) as archive:
        _parse_manifest(archive, path)
        for count, member in enumerate(iter(archive.next, None), 1):
            size += member.size
            if size > MAX_KERNEL_BYTES or count > MAX_FILES:
                limit = f"{MAX_KERNEL_BYTES >> 30} GiB or {MAX_FILES:,} files"
                raise _refuse(path, f"holds more than the limit of {limit}")
            name = PurePosixPath(member.name)
            is_inside = len(name.parts) > 1 and name.parts[0] == _KERNELS and ".." not in name.parts
            content = archive.extractfile(member) if is_inside and member.isfile() else None
            if content is None:
                raise _refuse(path, f"is not a seal: it holds {member.name!r}")
            file = destination.joinpath(*name.parts[1:])
            file.parent.mkdir(parents=True, exist_ok=True)
            with file.open("wb") as out:
                shutil.copyfileobj(content, out)
            file.chmod(0o755 if member.mode & 0o100 else 0o644)


def require_same_dependencies(path: Path, manifest: SealManifest, here: Mapping[str, str]) -> None:
    """Raise an error that names each dependency in which an environment differs from the seal's."""
    differences = list_differences(manifest.dependencies, here)
    if differences:
        message = f"the seal was made in another environment: {'; '.join(differences)}"
        remedy = "Seal this image itself, or build the one that the seal was made for."
        raise AgentError("seal-does-not-fit", message, remedy, str(path))


@contextmanager
def _open(path: Path, *, verify: bool = False) -> Iterator[tarfile.TarFile]:
    """Yield the archive, and turn damage into a clear error. `verify` once all of it is read."""
    try:
        with gzip.open(path) as stream, tarfile.open(fileobj=stream, mode="r|") as archive:
            yield archive
            if verify:
                stream.read(1 << 20)  # Only the end of the stream holds the checksum.
    except EOFError:
        raise _refuse(path, "is cut short") from None
    except (gzip.BadGzipFile, zlib.error, tarfile.TarError):
        raise _refuse(path, "is damaged, or is not a seal") from None
    except (FileNotFoundError, IsADirectoryError, FileExistsError, NotADirectoryError) as error:
        raise _refuse(path, f"cannot be read as a seal: {error.strerror}") from None


def _parse_manifest(archive: tarfile.TarFile, path: Path) -> SealManifest:
    member = archive.next()
    is_manifest = member and member.name == MANIFEST and member.size <= MAX_MANIFEST_BYTES
    content = archive.extractfile(member) if member and is_manifest and member.isfile() else None
    if content is None:
        raise _refuse(path, f"is not a seal: it does not begin with {MANIFEST}")
    try:
        document = json.loads(content.read())
        if document["schema"] > SCHEMA:
            message = f"has format {document['schema']}, and this builder reads format {SCHEMA}"
            raise AgentError("bad-input", message, "Upgrade builder.", str(path))
        manifest = SealManifest(
            record=dict(document["record"]),
            arguments=[str(word) for word in document["arguments"]],
            env={name: str(value) for name, value in document["env"].items()},
            dependencies=dict(document["dependencies"]),
            proof=str(document["proof"]),
        )
        has_plain_names = all(re.fullmatch(r"[A-Za-z_]\w*", n, re.ASCII) for n in manifest.env)
        if has_plain_names and re.fullmatch(r"[0-9a-f]+", manifest.record["id"]):
            return manifest
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        pass
    raise _refuse(path, f"has a damaged {MANIFEST}")


def _drop_owner(member: tarfile.TarInfo) -> tarfile.TarInfo:
    member.uid = member.gid = 0
    member.uname = member.gname = ""
    return member


def _refuse(path: Path, problem: str) -> AgentError:
    return AgentError("bad-input", problem, _MAKE_AGAIN, str(path))

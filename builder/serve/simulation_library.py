"""Compiles `images/simulated-card/` in a throwaway container, and keeps the result by content."""

from __future__ import annotations

import base64
import hashlib
import io
import tarfile
import uuid
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from builder import process
from builder.context.folder import source_files, write_files
from builder.context.plan import LABEL_PREFIX, STEPS
from builder.context.sources import user_sources
from builder.engine.bootstrap import debian_rootfs
from builder.engine.protocol import Build, Container, Engine
from builder.errors import BuilderError, StepFailedError
from builder.files import add_to_tar, files_below, write_atomically
from builder.locations import SHIPPED, cache_dir
from builder.progress import Progress

SOURCES = SHIPPED / "images" / "simulated-card"
DRIVER = "libcuda.so.1"
NCCL = "libnccl.so.2"
SMI = "nvidia-smi"
BOOKKEEPING = "bookkeeping"
_OTHER_NAMES = ("libcuda.so", "libnvidia-ml.so.1", "libnvidia-ml.so", NCCL)
# Built here, it needs glibc 2.34, which Ubuntu 22.04 and RHEL 9 have.
_SUITE = "bookworm"
_SCRIPT = """
tar -x -C /
sh /steps/step.sh sh /steps/install-system.sh gcc libc6-dev >&2
sh /source/build.sh /library >&2
base64 /library
"""
_SECONDS = 1800
_TAIL_LINES = 20


def library_folder(engine: Engine, platform: str, progress: Progress) -> Path:
    """Holds the library under each name by which the driver's parts are looked for.

    The Python package that does the card's bookkeeping lies beside it.
    """
    sources = {name: file.read_bytes() for name, file in files_below(SOURCES).items()}
    folder = cache_dir("simulated-card", _digest(sources, platform))
    if (folder / DRIVER).exists():
        return folder
    c_sources = {
        n: content for n, content in sources.items() if not n.startswith(BOOKKEEPING + "/")
    }
    library = cache_dir("simulated-card", _digest(c_sources, platform)) / DRIVER
    if not library.exists():
        progress.note("The simulated card is compiled first. Later starts reuse it.")
        write_atomically(library, _compiled(engine, platform, c_sources, progress))
    install(library.read_bytes(), folder)
    return folder


def _digest(sources: Mapping[str, bytes], platform: str) -> str:
    return hashlib.sha256(repr((sources, platform, _SUITE, _OTHER_NAMES)).encode()).hexdigest()[:16]


def install(library: bytes, folder: Path) -> None:
    for name in _OTHER_NAMES:
        with suppress(FileExistsError):
            (folder / name).symlink_to(DRIVER)
    for name, file in files_below(SOURCES / BOOKKEEPING).items():
        (folder / BOOKKEEPING / name).parent.mkdir(parents=True, exist_ok=True)
        write_atomically(folder / BOOKKEEPING / name, file.read_bytes(), mode=0o644)
    for directory in (folder, *filter(Path.is_dir, folder.rglob("*"))):
        directory.chmod(0o755)  # The server may run as any user.
    write_atomically(folder / SMI, (SOURCES / SMI).read_bytes(), mode=0o755)
    write_atomically(folder / DRIVER, library, mode=0o755)


def calls_listed_in(name: str) -> set[str]:
    """Return the calls in one of the library's lists, such as `harmless.txt`."""
    lines = (SOURCES / name).read_text(encoding="utf-8").splitlines()
    return {call for line in lines if not line.startswith("#") for call in line.split()}


def _compiled(
    engine: Engine, platform: str, sources: Mapping[str, bytes], progress: Progress
) -> bytes:
    indexes = user_sources()
    settings = source_files(indexes, with_credentials=True)
    files = {f"source/{name}": content for name, content in sources.items()}
    files |= {f"steps/{n}": (STEPS / n).read_bytes() for n in ("step.sh", "install-system.sh")}
    files |= {f"run/builder/{n}": c for n, c in settings.items() if isinstance(c, bytes)}
    base = _bare_debian(engine, platform, progress)
    try:
        command = ["/bin/sh", "-ec", _SCRIPT]
        result = engine.run(
            Container(base, command, _packed(files), network=True, timeout=_SECONDS)
        )
    finally:
        with suppress(BuilderError):
            engine.remove(base)
    if result.status:
        said = process.mask(result.stderr, indexes.credentials())
        raise StepFailedError(
            "the simulated card could not be compiled",
            "It needs Debian's gcc once. Set BUILDER_DEBIAN_MIRROR to a mirror that you can reach, "
            "or copy `simulated-card/` from the cache of a machine that has it.",
            log_tail="\n".join(said.splitlines()[-_TAIL_LINES:]),
        )
    return base64.b64decode(result.stdout)


def _bare_debian(engine: Engine, platform: str, progress: Progress) -> str:
    rootfs = debian_rootfs(_SUITE, platform, progress.note)
    dockerfile = b"FROM scratch\nADD rootfs.tar /\nENV PATH=/usr/sbin:/usr/bin:/sbin:/bin\n"
    with process.scratch_folder(cache_dir("contexts")) as context:
        write_files({"Dockerfile": dockerfile, "rootfs.tar": rootfs}, context)
        # The label makes the image ours alone, and so safe to remove.
        labels = {f"{LABEL_PREFIX}throwaway": uuid.uuid4().hex}
        log = cache_dir("logs") / "simulated-card.log"
        return engine.build(Build(context, log, platform, labels, offline=True), lambda _: None).id


def _packed(files: Mapping[str, bytes]) -> bytes:
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as packed:
        for name, content in files.items():
            add_to_tar(packed, name, content)
    return archive.getvalue()

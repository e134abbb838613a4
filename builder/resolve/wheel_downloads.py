"""Downloads, of each pinned release, the wheel that an image's installer would take."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Event
from urllib.parse import urldefrag

from packaging import tags
from packaging.utils import InvalidWheelFilename, parse_wheel_filename
from packaging.version import Version

from builder.context.sources import Sources
from builder.errors import InputError, MissingError
from builder.files import replacing
from builder.progress import Progress, amount
from builder.recipe.lock import PinnedPackage
from builder.recipe.schema import MACHINES
from builder.resolve.bases import BasePython
from builder.resolve.downloads import addresses_of, content, file_name, listed_sum, sum_of

_AT_ONCE = 6
_OLD_NAMES = {17: "manylinux2014", 12: "manylinux2010", 5: "manylinux1"}


def wheel_tags(python: BasePython, platform: str) -> list[tags.Tag]:
    """Those that the image can install, the best first."""
    major, minor = map(int, python.version.split("."))
    glibcs = range(int(python.glibc.partition(".")[2] or 17), 4, -1)
    systems = [name for n in glibcs for name in (f"manylinux_2_{n}", _OLD_NAMES.get(n)) if name]
    platforms = [f"{system}_{MACHINES[platform]}" for system in (*systems, "linux")]
    cpython = f"cp{major}{minor}"
    return [
        *tags.cpython_tags((major, minor), [cpython], platforms),
        *tags.compatible_tags((major, minor), cpython, platforms),
    ]


def download_wheels(
    pins: Mapping[str, PinnedPackage],
    fitting: list[tags.Tag],
    sources: Sources,
    folder: Path,
    progress: Progress,
    earlier: Path | None = None,
) -> list[Path]:
    """Download into `folder` each wheel that neither it nor `earlier` holds intact."""
    folder.mkdir(parents=True, exist_ok=True)
    ranks = {tag: rank for rank, tag in reversed(list(enumerate(fitting)))}
    places = filter(None, (folder, earlier))
    held = {file.absolute().as_uri(): file for place in places for file in place.glob("*.whl")}
    stopped = Event()

    def fetch(name: str) -> Path:
        pin = pins[name]
        for address in _fitting(iter(held), name, pin, ranks):
            if sum_of(held[address]) in pin.sha256:
                return held[address]
        offered = _fitting(addresses_of(sources, name), name, pin, ranks)
        pinned = [each for each in offered if listed_sum(each) in (None, *pin.sha256)]
        for address in pinned:
            if _download(address, file := folder / file_name(address), pin, sources, stopped):
                return file
        if offered:
            message = f"no wheel of {name} {pin.version} has a checksum that the lock pins"
            remedy = "Try again, or use another index. If it was rebuilt, run `builder lock`."
            raise InputError(message, remedy, fault="checksum-mismatch")
        message = f"no package index has a wheel of {name} {pin.version} for {fitting[0]}"
        raise MissingError(message, "Check pip's indexes (`pip config list`), or lock again.")

    wheels: list[Path] = []
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        try:
            for wheel in pool.map(fetch, pins):
                wheels.append(wheel)
                size = amount(sum(file.stat().st_size for file in wheels))
                progress.detail(f"downloaded {len(wheels)} of {len(pins)} wheels, {size}")
        finally:
            stopped.set()
            pool.shutdown(cancel_futures=True)
    return wheels


def _fitting(
    addresses: Iterator[str], name: str, pin: PinnedPackage, ranks: Mapping[tags.Tag, int]
) -> list[str]:
    """The best first. Of equals, the one from the earlier source."""
    found = []
    for address in addresses:
        try:
            project, version, build, its_tags = parse_wheel_filename(file_name(address))
        except InvalidWheelFilename:
            continue
        fits = [ranks[tag] for tag in its_tags if tag in ranks]
        if fits and (project, version) == (name, Version(pin.version)):
            found.append(((min(fits), -build[0] if build else 1), address))
    return [address for _, address in sorted(found, key=lambda each: each[0])]


def _download(
    address: str, file: Path, pin: PinnedPackage, sources: Sources, stopped: Event
) -> bool:
    with replacing(file) as partial, partial.open("wb") as stream:
        for chunk in content(urldefrag(address).url, sources):
            if stopped.is_set():
                raise InterruptedError
            stream.write(chunk)
    if sum_of(file) in pin.sha256:
        return True
    file.unlink()
    return False

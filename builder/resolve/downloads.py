"""Finds files in the user's package sources: wheels in local folders, and source archives."""

from __future__ import annotations

import os
import re
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from html import unescape
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote, urldefrag, urljoin, urlsplit

from packaging.requirements import Requirement
from packaging.utils import (
    InvalidWheelFilename,
    canonicalize_name,
    canonicalize_version,
    parse_wheel_filename,
)

from builder import memo, process
from builder.addresses import archive_address, private_parts, secrets_in, with_encoded_logins
from builder.context.sources import Sources, local_path, with_login_of
from builder.errors import InputError, MissingError
from builder.files import replacing, sha256_of
from builder.locations import cache_dir
from builder.progress import Progress, amount
from builder.recipe.schema import Source

if TYPE_CHECKING:
    import requests

_TIMEOUT_SECONDS = 120


def local_wheels(sources: Sources, wanted: dict[str, tuple[str, ...] | None]) -> list[Path]:
    """The local wheels of these projects: those with a given checksum, or all for None."""
    folders = filter(None, map(local_path, sources.find_links))
    indexes = filter(None, (index and local_path(index) for index in _indexes(sources)))
    pages = [
        page
        for index in indexes
        for project in wanted
        if os.path.exists(page := f"{index}/{project}")
    ]
    chosen: dict[str, Path] = {}
    for address in chain.from_iterable(map(_local_links, [*folders, *map(Path, pages)])):
        project = _wheel_project(address)
        file = local_path(urldefrag(address).url) if project in wanted else None
        if project and file and file.is_file():
            sums = wanted[project]
            if sums is None or (listed_sum(address) or sum_of(file)) in sums:
                chosen.setdefault(file.name, file)
    return list(chosen.values())


def with_local_requirements(sources: Sources, projects: Iterable[str]) -> set[str]:
    """These projects, and those that their local wheels require in turn."""
    found: set[str] = set()
    new = set(projects)
    while new:
        found |= new
        wheels = local_wheels(sources, dict.fromkeys(new))
        new = {name for wheel in wheels for name in _required_by(wheel)} - found
    return found


def _required_by(wheel: Path) -> Iterator[str]:
    # The installer names a damaged wheel, if it is the one that is needed.
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(wheel) as archive:
        for name in archive.namelist():
            if re.fullmatch(r"[^/]+\.dist-info/METADATA", name):
                pattern = rb"(?m)^Requires-Dist: *([\w.-]+)(?!.*\bextra *==)"
                for project in re.findall(pattern, archive.read(name)):
                    yield canonicalize_name(project.decode())


def fetch_archive(
    source: Source, sources: Sources, progress: Progress, *, is_locked: bool = False
) -> Path:
    archive = cache_dir("archives") / source.sha256
    if archive.exists():
        return archive
    name = source.pypi or archive_address(source.url or "")
    progress.step(f"Downloading {name}")
    address = source.url or _source_distribution(source.pypi or "", sources)
    with replacing(archive) as partial:
        if (found := _download(address, partial, sources, progress)) != source.sha256:
            pinned_by = "lock" if is_locked else "recipe"
            raise InputError(
                f"{name} has the checksum {found}, and the {pinned_by} pins {source.sha256}",
                "If you trust the new archive, run `builder lock --upgrade`."
                if is_locked
                else "If you changed the version, check the new archive and update `sha256`.",
                fault="checksum-mismatch",
            )
    return archive


def fetch_sdist(release: str, sources: Sources, progress: Progress) -> str:
    """The checksum of what the index has now, by which `fetch_archive` then finds it here."""
    address = _source_distribution(release, sources)
    listed = listed_sum(address) or ""
    if re.fullmatch(r"[0-9a-f]{64}", listed) and (cache_dir("archives") / listed).exists():
        return listed
    progress.step(f"Downloading {release}")
    with process.scratch_folder(cache_dir("contexts")) as folder:
        found = _download(address, folder / "archive", sources, progress)
        if listed not in ("", found):
            message = f"{release} has the checksum {found}, and its index lists {listed}"
            raise InputError(message, "Try again, or use another index.", fault="checksum-mismatch")
        (folder / "archive").replace(cache_dir("archives") / found)
    return found


def _download(address: str, file: Path, sources: Sources, progress: Progress) -> str:
    with file.open("wb") as stream:
        for chunk in content(urldefrag(address).url, sources):
            stream.write(chunk)
            progress.detail(f"downloaded {amount(stream.tell())}")
    return sha256_of(file)


def _source_distribution(release: str, sources: Sources) -> str:
    requirement = Requirement(release)
    project = canonicalize_name(requirement.name)
    wanted = canonicalize_version(str(requirement.specifier).removeprefix("=="))
    for address in addresses_of(sources, project):
        filename = file_name(address)
        name, _, version = filename.removesuffix(".tar.gz").rpartition("-")
        is_project = filename.endswith(".tar.gz") and canonicalize_name(name) == project
        if is_project and canonicalize_version(version) == wanted:
            return address
    raise MissingError(
        f"no package index has a source distribution of {release}",
        "Give it as `name==version`, or put the archive in a folder named by PIP_FIND_LINKS.",
    )


def file_name(address: str) -> str:
    return unquote(urlsplit(address).path).rpartition("/")[2]


def _wheel_project(address: str) -> str | None:
    try:
        return parse_wheel_filename(file_name(address))[0]
    except InvalidWheelFilename:
        return None


def sum_of(file: Path) -> str:
    """Wheels and bases come to gigabytes, so each file is read only once."""
    status = file.stat()
    key = (str(file), f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}")
    return memo.cached("sums", *key, learn=lambda: sha256_of(file))


def listed_sum(address: str) -> str | None:
    fragment = urldefrag(address).fragment
    return fragment.removeprefix("sha256=") if fragment.startswith("sha256=") else None


def _indexes(sources: Sources) -> list[str | None]:
    return [] if sources.no_index else [*sources.extra_indexes, sources.index]


def addresses_of(sources: Sources, project: str) -> Iterator[str]:
    for location in sources.find_links:
        yield from _links(location, sources)
    for index in _indexes(sources):
        yield from _links(f"{(index or _default_index()).rstrip('/')}/{project}/", sources)


def _default_index() -> str:
    from pypi_simple import PYPI_SIMPLE_ENDPOINT

    return PYPI_SIMPLE_ENDPOINT


def _links(page: str, sources: Sources) -> list[str]:
    if folder := local_path(page):
        return _local_links(folder)
    from pypi_simple import RepositoryPage

    html = b"".join(content(page, sources, may_be_absent=True)).decode(errors="replace")
    return [with_login_of([page], link.url) for link in RepositoryPage.from_html(html, page).links]


def _local_links(place: Path) -> list[str]:
    """Read in every build, so with no HTML library to import."""
    page = place / "index.html" if place.is_dir() else place
    if page.is_file():
        links = re.findall(r"""href=["']([^"']+)""", page.read_text("utf-8", "replace"))
        return [urljoin(page.as_uri(), unescape(link)) for link in links]
    return [file.as_uri() for file in sorted(place.iterdir())] if place.is_dir() else []


def content(address: str, sources: Sources, *, may_be_absent: bool = False) -> Iterator[bytes]:
    address = with_encoded_logins(address)
    try:
        if file := local_path(address):
            with file.open("rb") as stream:
                yield from iter(lambda: stream.read(1 << 20), b"")
            return
        with _get(address, sources) as response:
            if not (may_be_absent and response.status_code == 404):
                response.raise_for_status()
                yield from response.iter_content(1 << 20)
    except OSError as error:  # requests' errors are of this kind too
        hidden = [*sources.credentials(), *secrets_in(address)]
        hidden += private_parts(address.partition("?")[0].rstrip("/").rpartition("/")[0])
        raise MissingError(
            process.mask(f"cannot get {address}: {error}", hidden),
            "Check pip's index, credentials, proxy and CA settings (`pip config list`).",
            fault="index-unreachable",
        ) from error


def _get(address: str, sources: Sources) -> requests.Response:
    import requests

    parts = urlsplit(address)
    is_trusted = bool({parts.hostname, parts.netloc.rpartition("@")[2]} & {*sources.trusted_hosts})
    verify = False if is_trusted else str(sources.ca_bundle) if sources.ca_bundle else True
    proxies = {s: p for s in ("http", "https") if (p := sources.variables.get(f"{s}_proxy"))}
    if requests.utils.should_bypass_proxies(address, None):
        proxies = {}
    setting = sources.variables.get("UV_HTTP_TIMEOUT", "")  # pip's `timeout` ends up here too
    timeout = (setting.isdecimal() and int(setting)) or _TIMEOUT_SECONDS
    return requests.get(address, stream=True, timeout=timeout, verify=verify, proxies=proxies)

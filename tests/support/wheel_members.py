"""Reads single files of published wheels by HTTP range requests, and keeps them across runs."""

import io
import os
import re
import zipfile
from contextlib import contextmanager

from packaging.version import Version
from pypi_simple import PYPI_SIMPLE_ENDPOINT, PyPISimple

from tests.support.environments import _cached

_BLOCK_BYTES = 1 << 18
_SECONDS = 120


class _RemoteFile(io.RawIOBase):
    """A seekable file on an HTTP server."""

    def __init__(self, session, url):
        self.session, self.url, self.position = session, url, 0
        self.size = int(self._get(0, 1).headers["Content-Range"].rpartition("/")[2])

    def readable(self):
        return True

    def seekable(self):
        return True

    def seek(self, offset, whence=os.SEEK_SET):
        self.position = offset + (0, self.position, self.size)[whence]
        return self.position

    def readinto(self, buffer):
        count = min(len(buffer), self.size - self.position)
        if count > 0:
            buffer[:count] = self._get(self.position, count).content
            self.position += count
        return count

    def _get(self, start, count):
        headers = {"Range": f"bytes={start}-{start + count - 1}"}
        response = self.session.get(self.url, headers=headers, timeout=_SECONDS, stream=True)
        assert response.status_code == 206, f"{self.url} answered {response.status_code}"
        return response


@contextmanager
def remote_wheel(package, version):
    """Opens a release's x86-64 Linux wheel as a ZipFile, with no download."""
    with PyPISimple(os.environ.get("PIP_INDEX_URL") or PYPI_SIMPLE_ENDPOINT) as index:
        url = next(
            file.url
            for file in index.get_project_page(package).packages
            if file.package_type == "wheel"
            and Version(file.version) == Version(version)
            and re.search("linux.*x86_64|-any", file.filename)
        )
        file = io.BufferedReader(_RemoteFile(index.s, url), _BLOCK_BYTES)
        with zipfile.ZipFile(file) as archive:
            yield archive


def module_files(package, version, modules):
    """Returns the file of each of `modules` that the release has: its source, or its library."""
    with _cached("modules", package, version, sorted(modules)) as (directory, ready):
        if not ready:
            directory.mkdir()
            with remote_wheel(package, version) as archive:
                for module in modules:
                    path = re.escape(module.replace(".", "/"))
                    pattern = re.compile(rf"(.*packages/)?{path}(\.py|/__init__\.py|\..*\.so)")
                    for name in filter(pattern.fullmatch, archive.namelist()):
                        suffix = os.path.splitext(name)[1]
                        (directory / f"{module}{suffix}").write_bytes(archive.read(name))
    return {file.stem: file for file in directory.iterdir()}


def install_modules(environment, package, version, *modules):
    """Gives a test's environment these real modules of a release, and its version."""
    environment.declare(package, version)
    for module, file in module_files(package, version, modules).items():
        environment.write(module.replace(".", "/") + ".py", file.read_text())

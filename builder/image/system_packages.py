"""Reads the packages that dpkg has installed in an image."""

from __future__ import annotations

import re
from dataclasses import dataclass

from builder.engine.protocol import Engine, Image
from builder.image.files import read_image_file

_DPKG_STATUS = "/var/lib/dpkg/status"


@dataclass(frozen=True, order=True)
class DpkgPackage:
    name: str
    architecture: str
    version: str


def read_system_packages(engine: Engine, image: Image) -> list[DpkgPackage] | None:
    """Return the image's installed packages, or None if it has no dpkg database."""
    status = read_image_file(engine, image, _DPKG_STATUS)
    if status is None:
        return None
    return parse_dpkg_status(status.decode(errors="replace"))


def parse_dpkg_status(status: str) -> list[DpkgPackage]:
    """Return the installed packages of a dpkg database, sorted by name."""
    packages = []
    for paragraph in status.split("\n\n"):
        fields = dict(re.findall(r"^(\w+): (.*)", paragraph, re.MULTILINE))
        if "Package" in fields and fields.get("Status", "").endswith(" installed"):
            architecture, version = fields.get("Architecture", "all"), fields.get("Version", "")
            packages.append(DpkgPackage(fields["Package"], architecture, version))
    return sorted(packages)

"""A CycloneDX bill of materials, made from an image's receipt and its dpkg database."""

from __future__ import annotations

import re
import uuid
from collections.abc import Iterator, Sequence
from urllib.parse import quote

from packaging.utils import canonicalize_name

from builder import __version__
from builder.agent.protocol import Json
from builder.engine.protocol import Engine, Image
from builder.image.receipt import PatchRecord, Receipt
from builder.image.system_packages import DpkgPackage, read_system_packages

_IN_THE_IMAGE = ("applied", "already-applied")


def create_sbom(engine: Engine, image: Image, receipt: Receipt) -> Json:
    """Read an image's system packages, and return its bill of materials."""
    packages = read_system_packages(engine, image) or []
    release = engine.read_file(image.id, "/etc/os-release") if packages else None
    return format_sbom(image.id, receipt, packages, (release or b"").decode(errors="replace"))


def format_sbom(
    image_id: str, receipt: Receipt, packages: Sequence[DpkgPackage], os_release: str
) -> Json:
    """Return the CycloneDX document. The same image always gives the same one."""
    base = receipt.base
    ancestor = {"type": "container", "name": base.image or f"debian:{base.debian}"}
    if pin := base.digest or base.id:
        ancestor["version"] = pin
    components = [
        *_python_packages(receipt),
        *_system_packages(packages, os_release),
        *_compiled(receipt),
    ]
    tool = {"type": "application", "name": "accel-builder", "version": __version__}
    return {
        "bomFormat": "CycloneDX",
        "specVersion": "1.6",
        "serialNumber": uuid.uuid5(uuid.NAMESPACE_URL, image_id).urn,
        "version": 1,
        "metadata": {
            "tools": {"components": [tool]},
            "component": {
                "type": "container",
                "bom-ref": image_id,
                "name": receipt.target,
                "version": image_id,
                "pedigree": {"ancestors": [ancestor]},
            },
        },
        "components": list({component["bom-ref"]: component for component in components}.values()),
    }


def _library(kind: str, name: str, version: str, qualifiers: str = "") -> Json:
    purl = f"pkg:{kind}/{quote(name, safe='')}@{quote(version, safe=':')}{qualifiers}"
    return {"type": "library", "bom-ref": purl, "name": name, "version": version, "purl": purl}


def _python_packages(receipt: Receipt) -> Iterator[Json]:
    applied = [patch for patch in receipt.patches if patch.state in _IN_THE_IMAGE]
    for name, version in receipt.packages.items():
        component = _library("pypi", name, version or "0")
        if patches := [patch for patch in applied if canonicalize_name(patch.package) == name]:
            component["pedigree"] = {"patches": list(map(_patch, patches))}
        yield component


def _patch(patch: PatchRecord) -> Json:
    description = f"accel-builder patch with SHA-256 {patch.sha256}"
    description += f"; changes {', '.join(patch.files)}" if patch.files else ""
    issue = {"type": "enhancement", "name": patch.id, "description": description}
    if patch.cures:
        issue |= {"type": "defect", "id": patch.cures}
    return {"type": "unofficial", "resolves": [issue]}


def _system_packages(packages: Sequence[DpkgPackage], os_release: str) -> Iterator[Json]:
    release = dict(re.findall(r"""^(\w+)=["']?([\w.-]*)""", os_release, re.MULTILINE))
    system = release.get("ID") or "debian"
    distribution = "-".join(filter(None, (system, release.get("VERSION_ID"))))
    if release:
        described = {"name": system, "version": release.get("VERSION_ID", "")}
        yield {"type": "operating-system", "bom-ref": f"os:{distribution}", **described}
    for package in packages:
        qualifiers = f"?arch={package.architecture}&distro={distribution}"
        yield _library(f"deb/{system}", package.name, package.version, qualifiers)


def _compiled(receipt: Receipt) -> Iterator[Json]:
    for name, component in receipt.read_recipe().components.items():
        entry: Json = {"type": "application", "bom-ref": f"component:{name}", "name": name}
        if source := component.source:
            # A source's address may be a private mirror's, with credentials in it.
            origin = source.pypi or str(source.url).partition("?")[0].rpartition("/")[2]
            archive = {"type": "file", "name": origin, "hashes": _hashes(source.sha256)}
            entry["pedigree"] = {"ancestors": [archive]}
        yield entry
    for built in receipt.prebuilt:
        yield {
            "type": "file",
            "bom-ref": f"file:{built.file}",
            "name": built.file,
            "description": f"Prebuilt from {built.module} for "
            + (", ".join(built.architectures) or "the CPU"),
            "hashes": _hashes(built.sha256),
        }


def _hashes(sha256: str) -> list[Json]:
    return [{"alg": "SHA-256", "content": sha256}]

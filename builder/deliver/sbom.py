"""A CycloneDX bill of materials, made from an image's receipt and its dpkg database."""

from __future__ import annotations

import re
import uuid
from collections.abc import Iterator
from urllib.parse import quote

from packaging.utils import canonicalize_name

from builder import __version__
from builder.agent.protocol import Json
from builder.engine.protocol import Engine, Image
from builder.image.receipt import PatchRecord, Receipt

_IN_THE_IMAGE = ("applied", "already-applied")


def sbom_of(engine: Engine, image: Image, receipt: Receipt) -> Json:
    def text(path: str) -> str:
        return (engine.read_file(image.id, path) or b"").decode(errors="replace")

    status = text("/var/lib/dpkg/status")
    return bill(image.id, receipt, status, text("/etc/os-release") if status else "")


def bill(image_id: str, receipt: Receipt, dpkg_status: str, os_release: str) -> Json:
    """The same image gives the same document."""
    base = receipt.base
    ancestor = {"type": "container", "name": base.image or f"debian:{base.debian}"}
    if pin := base.digest or base.id:
        ancestor["version"] = pin
    components = [
        *_python_packages(receipt),
        *_system_packages(dpkg_status, os_release),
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


def _system_packages(dpkg_status: str, os_release: str) -> Iterator[Json]:
    release = dict(re.findall(r"""^(\w+)=["']?([\w.-]*)""", os_release, re.MULTILINE))
    system = release.get("ID") or "debian"
    distribution = "-".join(filter(None, (system, release.get("VERSION_ID"))))
    if release:
        described = {"name": system, "version": release.get("VERSION_ID", "")}
        yield {"type": "operating-system", "bom-ref": f"os:{distribution}", **described}
    for paragraph in dpkg_status.split("\n\n"):
        fields = dict(re.findall(r"^(\w+): (.*)", paragraph, re.MULTILINE))
        if fields.get("Status", "").endswith(" installed"):
            qualifiers = f"?arch={fields.get('Architecture', 'all')}&distro={distribution}"
            yield _library(f"deb/{system}", fields["Package"], fields["Version"], qualifiers)


def _compiled(receipt: Receipt) -> Iterator[Json]:
    for name, component in receipt.read_recipe().components.items():
        entry: Json = {"type": "application", "bom-ref": f"component:{name}", "name": name}
        if source := component.source:
            # A source's address may be a private mirror's, with a login in it.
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

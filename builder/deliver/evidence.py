"""What travels with a pushed image: one OCI artifact that refers to it.

Its files are the receipt, the verify report and the SBOM. Its annotation is the summary, which is
all that `pull` reads to choose.
"""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from pydantic import AwareDatetime, TypeAdapter

from builder.agent.facts import version_numbers
from builder.agent.protocol import Json
from builder.engine.protocol import Image
from builder.faults.report import Report
from builder.formats.stored import Stored
from builder.image.labels import label
from builder.image.receipt import Receipt
from builder.oci.references import Repository
from builder.oci.registry import OCI_MANIFEST, Manifest, Registry, annotation, descriptors

ARTIFACT_TYPE = "application/vnd.accel-builder.evidence.v1+json"
SUMMARY_ANNOTATION = "accel-builder.offer"
_TITLE = "org.opencontainers.image.title"
_MEDIA_TYPES = {
    "receipt.json": "application/vnd.accel-builder.receipt.v1+json",
    "verify.json": "application/vnd.accel-builder.report.v1+json",
    "sbom.cdx.json": "application/vnd.cyclonedx+json",
}


class Summary(Stored):
    """What an image is, and what it needs of a host."""

    what = "an image's description"
    remedy = "Push the image again."

    target: str
    inputs: str
    created: AwareDatetime
    size: int = 0
    vllm: str | None = None
    platform: str
    accelerator: str
    vendor: str | None = None
    architectures: tuple[str, ...] = ()
    driver: str | None = None
    cpu_features: tuple[str, ...] = ()
    stand_in: bool = False
    sealed: bool = False


@dataclass(frozen=True)
class Evidence:
    summary: Summary
    files: Mapping[str, bytes]


def gather(image: Image, receipt: Receipt, report: Report, sbom: Json) -> Evidence:
    """Collect the summary and the three files that are attached to a pushed image."""
    recipe = receipt.read_recipe()
    # The gate measures the oldest driver too, which a recipe that changes vLLM may not restate.
    drivers = [recipe.host.driver, report.fields.get("oldest_driver")]
    summary = Summary(
        target=receipt.target,
        inputs=label(image, "inputs"),
        created=creation_time(image),
        size=image.size,
        vllm=receipt.packages.get("vllm"),
        platform=image.platform,
        accelerator=recipe.accelerator.kind,
        vendor=recipe.accelerator.vendor,
        architectures=recipe.accelerator.architectures,
        driver=max(drivers, key=version_numbers),
        cpu_features=recipe.host.cpu_features,
        stand_in=bool(label(image, "stand-in")),
        sealed=bool(label(image, "sealed")),
    )
    documents = (receipt.as_json(), report.as_json(), sbom)
    return Evidence(summary, dict(zip(_MEDIA_TYPES, map(_encoded, documents), strict=True)))


def creation_time(image: Image) -> datetime:
    """Return when an image was built, to the second."""
    return TypeAdapter(datetime).validate_python(re.sub(r"\.\d+", "", image.created) or 0)


def attach(registry: Registry, repository: Repository, image: Manifest, evidence: Evidence) -> None:
    """Upload the evidence as an artifact that refers to `image`."""
    layers = [
        registry.put_blob(repository, _MEDIA_TYPES[name], content) | {"annotations": {_TITLE: name}}
        for name, content in evidence.files.items()
    ]
    # Alibaba Cloud's registry refuses OCI's empty config, so this has the form of an image's.
    rootfs = {"type": "layers", "diff_ids": [layer["digest"] for layer in layers]}
    config = _encoded({"architecture": "unknown", "os": "unknown", "rootfs": rootfs})
    artifact = Manifest.of(
        OCI_MANIFEST,
        artifactType=ARTIFACT_TYPE,
        config=registry.put_blob(repository, "application/vnd.oci.image.config.v1+json", config),
        layers=layers,
        subject=image.descriptor,
        annotations={SUMMARY_ANNOTATION: evidence.summary.model_dump_json()},
    )
    registry.attach(repository, artifact)


def attached(registry: Registry, repository: Repository, digest: str) -> Json | None:
    """Return the descriptor of an image's evidence, if it has any."""
    referrers = registry.referrers(repository, digest)
    return next((entry for entry in referrers if annotation(entry, SUMMARY_ANNOTATION)), None)


def files_of(registry: Registry, repository: Repository, descriptor: Json) -> dict[str, bytes]:
    """Download the files of the evidence with this descriptor."""
    artifact = registry.manifest(repository, descriptor["digest"])
    layers = descriptors(artifact.document, "layers") if artifact else []
    named = {annotation(layer, _TITLE): layer["digest"] for layer in layers}
    return {name: registry.blob(repository, named[name]) for name in _MEDIA_TYPES if name in named}


def _encoded(document: Any) -> bytes:
    return (json.dumps(document, indent=1) + "\n").encode()

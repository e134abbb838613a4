"""`builder push` and `make --push`: only a verified image goes out, with its evidence."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from builder.deliver import evidence
from builder.deliver.publisher import Publisher, Pushed
from builder.deliver.sbom import create_sbom
from builder.deliver.signing import Cosign
from builder.engine.protocol import Engine, Image
from builder.errors import CheckFailedError
from builder.faults.report import Report
from builder.image.labels import label
from builder.image.receipt import read_receipt
from builder.oci.references import Destination, destination_for
from builder.oci.retries import retrying
from builder.progress import Progress

Gate = Callable[[Image], Report]
"""Gives the verdict on an image."""


@dataclass(frozen=True)
class PushOptions:
    registry: str | None = None
    key: str | None = None
    allow_stand_in: bool = False
    insecure: bool = False


class Pusher:
    """Made before a build, so that a bad destination or key costs no time."""

    def __init__(
        self, engine: Engine, name: str, target: str, options: PushOptions, progress: Progress
    ) -> None:
        self.destination: Destination = destination_for(name, target, options.registry)
        self._engine, self._options, self._progress = engine, options, progress
        cosign = Cosign(options.key) if options.key else None
        if cosign:
            cosign.unlock()
        self._publisher = Publisher(
            engine, self.destination, insecure=options.insecure, cosign=cosign
        )

    def reuse(self, inputs: str) -> Report | None:
        """If the registry has an image of these inputs, points the readable tag at it."""
        self._progress.step(f"Looking for these inputs in {self.destination.repository}")
        found = retrying(lambda: self._publisher.find(inputs), self._progress.note)
        if found is None:
            return None
        self._refuse_stand_in(found.summary.stand_in)
        retrying(lambda: self._publisher.point_readable_tag(found.manifest), self._progress.note)
        fields = {"image": str(self.destination), "target": found.summary.target, "built": False}
        return Report(fields={**fields, "pushed": self._described(found)})

    def push(self, image: Image, gate: Gate) -> Report:
        engine, progress = self._engine, self._progress
        self._refuse_stand_in(bool(label(image, "stand-in")))
        # A wrong password or a taken tag shows here, ahead of the gate's long run.
        retrying(lambda: self._publisher.existing(image), progress.note)
        verdict = gate(image)
        if not verdict.ok:
            return verdict.with_fields(pushed=None)
        receipt = read_receipt(engine, image)
        if receipt is None:
            raise _not_ours(image.id)
        proof = evidence.gather(image, receipt, verdict, create_sbom(engine, image, receipt))
        pushed = retrying(
            lambda: self._publisher.publish(image, proof, progress.step), progress.note
        )
        return verdict.with_fields(pushed=self._described(pushed))

    def _refuse_stand_in(self, is_stand_in: bool) -> None:
        if is_stand_in and not self._options.allow_stand_in:
            raise CheckFailedError(
                "the image is built on a stand-in for the vendor's software, and cannot serve",
                "Build it on the real base. To push it for a test, pass `--allow-stand-in`.",
                fault="stand-in-image",
            )

    def _described(self, pushed: Pushed) -> dict[str, Any]:
        return {
            "tag": str(self.destination),
            "immutable_tag": f"{self.destination.repository}:{pushed.tag}",
            "digest": pushed.manifest.digest,
            "uploaded": pushed.uploaded,
            "signed": self._options.key is not None,
        }


def push(
    engine: Engine,
    name: str,
    new_name: str | None,
    options: PushOptions,
    gate: Gate,
    progress: Progress,
) -> Report:
    image = engine.existing(name)
    if not label(image, "inputs"):
        raise _not_ours(name)
    pusher = Pusher(engine, new_name or name, label(image, "target"), options, progress)
    report = pusher.push(image, gate)
    return report.with_fields(image=name, id=image.id, target=label(image, "target"))


def _not_ours(name: str) -> CheckFailedError:
    return CheckFailedError(
        "it has no receipt, so `builder make` did not build and verify it",
        "Use it as a recipe's base and push the result, or push it with the engine itself.",
        where=name,
        fault="not-verified",
    )

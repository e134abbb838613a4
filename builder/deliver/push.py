"""`builder push` and `make --push`: only a verified image goes out, with its evidence."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import asdict, dataclass

from builder.deliver import evidence
from builder.deliver.publisher import Publication, Publisher
from builder.deliver.sbom import create_sbom
from builder.deliver.signing import Cosign
from builder.engine.protocol import Engine, Image
from builder.errors import CheckFailedError
from builder.faults.report import Report
from builder.image.labels import label
from builder.image.receipt import read_receipt
from builder.oci.references import Destination, destination_for, split_tag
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


@dataclass(frozen=True)
class PushResult:
    tag: str
    """The image's whole name under the readable tag."""
    immutable_tag: str
    digest: str
    uploaded: bool
    """False if the registry had the image already."""
    signed: bool

    @property
    def pinned(self) -> str:
        """The image's name by digest."""
        return f"{split_tag(self.tag)[0]}@{self.digest}"


class Pusher:
    """Pushes to one destination. Make it before a build, so a bad name or key costs no time."""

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

    def reuse(self, inputs: str, *, local: Image | None = None) -> PushResult | None:
        """Point the readable tag at the registry's newest image of these inputs, if it has one.

        That image is not reused if `local`, a build of the same inputs, has newer packages.
        """
        publisher, note = self._publisher, self._progress.note
        self._progress.step(f"Looking for these inputs in {self.destination.repository}")
        found = retrying(lambda: publisher.find(inputs), note)
        if found is None:
            return None
        if local and retrying(lambda: publisher.is_superseded(found, local), note):
            return None
        self._refuse_stand_in(found.summary.stand_in)
        retrying(lambda: publisher.point_readable_tag(found.manifest), note)
        return self._result_of(found)

    def prepare(self, image: Image, *, is_rebuild: bool = False) -> str:
        """Check that the image may be pushed, and return the immutable tag that it will get."""
        self._refuse_stand_in(bool(label(image, "stand-in")))
        return retrying(
            lambda: self._publisher.choose_tag(image, is_rebuild=is_rebuild), self._progress.note
        )

    def push(self, image: Image, immutable_tag: str, verdict: Report) -> PushResult:
        """Upload an image that passed the gate, with the gate's verdict among its evidence."""
        engine, progress = self._engine, self._progress
        receipt = read_receipt(engine, image)
        if receipt is None:
            raise _not_ours(image.id)
        proof = evidence.gather(image, receipt, verdict, create_sbom(engine, image, receipt))
        published = retrying(
            lambda: self._publisher.publish(image, immutable_tag, proof, progress.step),
            progress.note,
        )
        return self._result_of(published)

    def _refuse_stand_in(self, is_stand_in: bool) -> None:
        if is_stand_in and not self._options.allow_stand_in:
            raise CheckFailedError(
                "the image is built on a stand-in for the vendor's software, and cannot serve",
                "Build it on the real base. To push it for a test, pass `--allow-stand-in`.",
                fault="stand-in-image",
            )

    def _result_of(self, published: Publication) -> PushResult:
        return PushResult(
            tag=str(self.destination),
            immutable_tag=f"{self.destination.repository}:{published.tag}",
            digest=published.manifest.digest,
            uploaded=published.uploaded,
            signed=self._options.key is not None,
        )


def push(
    engine: Engine,
    name: str,
    new_name: str | None,
    options: PushOptions,
    gate: Gate,
    progress: Progress,
) -> tuple[Report, PushResult | None]:
    """Verify a local image, and push it if it passes. Returns the report and what was pushed."""
    image = engine.existing(name)
    if not label(image, "inputs"):
        raise _not_ours(name)
    pusher = Pusher(engine, new_name or name, label(image, "target"), options, progress)
    # A wrong password or a taken tag shows here, ahead of the gate's long run.
    immutable_tag = pusher.prepare(image)
    verdict = gate(image)
    pushed = pusher.push(image, immutable_tag, verdict) if verdict.ok else None
    fields = {"image": name, "id": image.id, "target": label(image, "target")}
    return verdict.with_fields(pushed=pushed and asdict(pushed), **fields), pushed


def _not_ours(name: str) -> CheckFailedError:
    return CheckFailedError(
        "the image has no receipt, so `builder make` did not build and verify it",
        "Use it as a recipe's base and push the result, or push it with the engine itself.",
        where=name,
        fault="not-verified",
    )

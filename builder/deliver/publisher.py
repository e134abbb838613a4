"""Puts an image in a registry. The immutable tag is written last, so it marks a finished push."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from builder.deliver import evidence
from builder.deliver.evidence import SUMMARY_ANNOTATION, Evidence, Summary
from builder.deliver.signing import Cosign
from builder.engine.protocol import Engine, Image
from builder.errors import CheckFailedError, MissingError
from builder.image.identity import immutable_tag, rebuild_tag
from builder.image.labels import label
from builder.oci.references import IMMUTABLE_TAG, Destination, inputs_tag_prefix
from builder.oci.registry import Manifest, Registry, annotation


@dataclass(frozen=True)
class Publication:
    """An image in the registry."""

    tag: str
    """The immutable one."""
    manifest: Manifest
    summary: Summary
    uploaded: bool


class Publisher:
    """Reads and writes one destination. Each method may be repeated after a failure."""

    def __init__(
        self, engine: Engine, destination: Destination, *, insecure: bool, cosign: Cosign | None
    ) -> None:
        self._engine, self._destination, self._cosign = engine, destination, cosign
        self._repository = destination.repository
        self._registry = Registry(self._repository, engine, insecure=insecure, writes=True)

    def find(self, inputs: str) -> Publication | None:
        """Return the newest finished push of these inputs, signed by our key if we have one."""
        builds = []
        for tag, manifest in self._builds_of(inputs).items():
            attached = evidence.attached(self._registry, self._repository, manifest.digest)
            if attached:
                where = f"{self._repository}:{tag}"
                summary = Summary.parse(annotation(attached, SUMMARY_ANNOTATION), where)
                builds.append(Publication(tag, manifest, summary, uploaded=False))
        # SOURCE_DATE_EPOCH gives every build the same time. The readable tag then stays.
        current = self._registry.manifest(self._repository, self._destination.tag)
        builds.sort(key=lambda b: (b.summary.created, b.manifest == current), reverse=True)
        for build in builds:
            # An image that only the registry vouches for is never signed.
            if build.summary.inputs == inputs and not self._lacks_signature(build.manifest):
                return build
        return None

    def is_superseded(self, published: Publication, image: Image) -> bool:
        """Return whether `image` is a later build, with packages that no pushed build has."""
        if evidence.creation_time(image) <= published.summary.created:
            return False
        tag = immutable_tag(self._engine, image)
        return self._registry.manifest(self._repository, tag) is None

    def point_readable_tag(self, manifest: Manifest) -> None:
        current = self._registry.manifest(self._repository, self._destination.tag)
        if current != manifest:
            self._registry.put_manifest(self._repository, self._destination.tag, manifest)

    def choose_tag(self, image: Image, *, is_rebuild: bool = False) -> str:
        """Return the image's immutable tag. Only a rebuild gets another if it is taken."""
        tag = immutable_tag(self._engine, image)
        if tag.startswith("inputs-"):
            builds = self._builds_of(label(image, "inputs"))
            for earlier_tag, manifest in builds.items():
                if _describes(manifest, image):
                    return earlier_tag
            if is_rebuild and tag in builds:
                tag = rebuild_tag(image)
        self._manifest_under(tag, image)
        return tag

    def publish(
        self, image: Image, tag: str, proof: Evidence, on_step: Callable[[str], None]
    ) -> Publication:
        """Write whatever is missing of the image, its evidence, its signature and its two tags."""
        registry, repository = self._registry, self._repository
        existing = self._manifest_under(tag, image)
        manifest = existing or self._upload(image, on_step)
        if not evidence.attached(registry, repository, manifest.digest):
            on_step("Attaching the receipt, the verify report and the SBOM")
            evidence.attach(registry, repository, manifest, proof)
        if self._cosign and self._lacks_signature(manifest):
            on_step("Signing")
            self._cosign.sign(f"{repository}@{manifest.digest}", registry.connection)
        # Another job may have finished the same push during our upload.
        existing = existing or self._manifest_under(tag, image)
        if existing is None:
            registry.put_manifest(repository, tag, manifest)
        self.point_readable_tag(existing or manifest)
        return Publication(tag, existing or manifest, proof.summary, uploaded=existing is None)

    def _builds_of(self, inputs: str) -> dict[str, Manifest]:
        """Return the manifest under each immutable tag that a build of these inputs could have."""
        builds = {}
        for tag in self._registry.tags(self._repository):
            if IMMUTABLE_TAG.fullmatch(tag) and tag.startswith(inputs_tag_prefix(inputs)):
                manifest = self._registry.manifest(self._repository, tag)
                if manifest:
                    builds[tag] = manifest
        return builds

    def _manifest_under(self, tag: str, image: Image) -> Manifest | None:
        """Return the manifest under an immutable tag. Refuses if it is another image's."""
        manifest = self._registry.manifest(self._repository, tag)
        if manifest and not _describes(manifest, image):
            raise CheckFailedError(
                "this tag names another build with the same inputs and package versions, "
                "and an immutable tag is never moved",
                "Use that image, as `builder make --push` does. To publish a fresh build, "
                "run `builder make --no-cache --push`.",
                where=f"{self._repository}:{tag}",
                fault="immutable-tag-taken",
            )
        return manifest

    def _upload(self, image: Image, on_step: Callable[[str], None]) -> Manifest:
        on_step(f"Pushing {self._destination} ({image.size / 1e9:.2f} GB before compression)")
        insecure = self._registry.connection.is_insecure
        try:
            digest = self._engine.push(image, str(self._destination), insecure=insecure)
        except MissingError as error:
            if "500 Internal Server Error" in error.message:
                error.remedy += " A registry whose disk is full answers like this."
            raise
        manifest = self._registry.manifest(self._repository, digest)
        if manifest is None:
            raise MissingError(
                f"{self._engine.name} pushed {digest}, but {self._repository} does not have it",
                "With a remote engine, use a name that leads to one registry from both machines.",
                fault="push-failed",
            )
        return manifest

    def _lacks_signature(self, manifest: Manifest) -> bool:
        reference, connection = f"{self._repository}@{manifest.digest}", self._registry.connection
        return self._cosign is not None and not self._cosign.has_signed(reference, connection)


def _describes(manifest: Manifest, image: Image) -> bool:
    config = manifest.document.get("config")
    # With containerd's image store, Docker takes the manifest's digest as the id.
    return image.id in (manifest.digest, isinstance(config, dict) and config.get("digest"))

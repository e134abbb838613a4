"""Lists the images that `builder push` put in a registry, from tags and manifests alone."""

from __future__ import annotations

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from builder.deliver import evidence
from builder.deliver.choice import Candidate, Reason
from builder.deliver.evidence import SUMMARY_ANNOTATION, Summary
from builder.errors import InputError, MissingError
from builder.formats.values import slug
from builder.oci.references import IMMUTABLE_TAG, Repository
from builder.oci.registry import Registry, annotation

_AT_ONCE = 8


def candidates(registry: Registry, place: Repository, targets: Sequence[str]) -> list[Candidate]:
    """List the images in `place` and below it.

    If the registry does not list its repositories, `targets` are looked for by name.
    """
    prefix = f"{place.path}/".lstrip("/")
    listed = [path for path in registry.repositories() if path.startswith(prefix)]
    repositories = {Repository(place.host, path) for path in listed}
    repositories = repositories or {place.below(slug(target)) for target in targets}
    repositories |= {place} if place.path else set()
    refusals = []

    def immutable_tags(repository: Repository) -> list[tuple[Repository, str]]:
        try:
            tags = registry.tags(repository)
        except MissingError as refusal:
            # Many registries deny access to a repository rather than say that there is none.
            if refusal.fault not in ("registry-login", "registry-refused"):
                raise
            refusals.append(refusal)
            return []
        return [(repository, tag) for tag in filter(IMMUTABLE_TAG.fullmatch, tags)]

    pool = ThreadPoolExecutor(_AT_ONCE)
    try:
        names = [name for tags in pool.map(immutable_tags, repositories) for name in tags]
        found = list(filter(None, pool.map(lambda name: _candidate(registry, *name), names)))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    if refusals and not found:
        raise min(refusals, key=lambda refusal: (refusal.fault, refusal.message))
    return found


def named(registry: Registry, repository: Repository, name: str) -> Candidate:
    """Return the image with this tag or digest."""
    if found := _candidate(registry, repository, name):
        return found
    remedy = "Check the name. `builder pull --registry HOST/PATH --dry-run` lists what is there."
    raise MissingError(
        f"the repository has no {name}", remedy, where=str(repository), fault="pull-failed"
    )


def _candidate(registry: Registry, repository: Repository, tag: str) -> Candidate | None:
    manifest = registry.manifest(repository, tag)
    if manifest is None:
        return None
    problem = "it was copied here without its receipt and verify report"
    if descriptor := evidence.attached(registry, repository, manifest.digest):
        try:
            summary = Summary.parse(annotation(descriptor, SUMMARY_ANNOTATION), tag)
            return Candidate(repository, tag, manifest.digest, summary, descriptor)
        except InputError as error:
            problem = f"{error.message}. {error.remedy}"
    return Candidate(repository, tag, manifest.digest, None, {}, (Reason("unreadable", problem),))

"""`make --cache-from` and `--cache-to`: build steps that machines share through a registry."""

from __future__ import annotations

import json
from contextlib import suppress
from dataclasses import dataclass, replace

from builder.engine.protocol import STAGE_TAG_PREFIX, Cache, Engine
from builder.errors import BuilderError, InputError, MissingError
from builder.oci.references import Repository, parse_registry
from builder.progress import Progress
from builder.recipe.targets import Target


@dataclass(frozen=True)
class CacheOptions:
    """Where the registry cache is. Each target has a repository below these places."""

    sources: tuple[Repository, ...] = ()
    destination: Repository | None = None
    insecure: bool = False


def cache_place(text: str, flag: str) -> Repository:
    try:
        return parse_registry(text)
    except InputError as error:
        raise InputError(error.message, error.remedy, where=flag) from None


def require_cache_support(engine: Engine, options: CacheOptions) -> None:
    if (options.sources or options.destination) and not engine.has_mounts:
        raise MissingError(
            "Docker's classic builder cannot use a registry cache: its stages hold credentials",
            "Install the buildx plugin and unset DOCKER_BUILDKIT, or drop the cache flags.",
        )


def cache_for(engine: Engine, target: Target, options: CacheOptions, progress: Progress) -> Cache:
    """Return the cache settings for a target's build, and note the state of each source."""
    sources = [source.below(target.slug) for source in options.sources]
    for source in sources:
        progress.note(_describe_source(engine, source, options.insecure))
    cache = Cache(tuple(map(str, sources)), insecure=options.insecure)
    if options.destination is None:
        return cache
    destination = options.destination.below(target.slug)
    written = _read_written_stages(engine, destination, options.insecure)
    return replace(cache, destination=str(destination), written=written)


def _read_written_stages(engine: Engine, place: Repository, insecure: bool) -> dict[str, list[str]]:
    """Return the layers of the cached stages. What cannot be read is written again."""
    from builder.oci.registry import Registry

    layers = {}
    with suppress(BuilderError):
        registry = Registry(place, engine, insecure=insecure)
        for tag in registry.tags(place):
            if tag.startswith(STAGE_TAG_PREFIX) and (manifest := registry.manifest(place, tag)):
                with suppress(KeyError, TypeError, ValueError):
                    config = registry.blob(place, manifest.document["config"]["digest"])
                    layers[tag] = list(json.loads(config)["rootfs"]["diff_ids"])
    return layers


def _describe_source(engine: Engine, source: Repository, insecure: bool) -> str:
    """Describe a cache source. The engines skip an unreadable one, and only log that."""
    from builder.oci.registry import Registry

    try:
        is_filled = Registry(source, engine, insecure=insecure).tags(source)
    except MissingError as error:  # A remote builder may reach what this machine does not.
        return f"The build may get no cache from {source}: {error.message}"
    return f"Using the cache in {source}." if is_filled else f"{source} holds no cache yet."

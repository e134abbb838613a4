"""What a serving stack can do: read from an image, or looked up by the versions of a target."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace

from builder.model.vllm.releases import PACKAGES, PackageRelease, published, versions_in_name
from builder.profiles.server import UNKNOWN_SERVER, Server, server_of
from builder.recipe.lock import Lock
from builder.recipe.schema import Accelerator
from builder.recipe.source_package import Sdist
from builder.recipe.targets import Target


@dataclass(frozen=True)
class Stack:
    name: str
    vllm: PackageRelease | None = None
    transformers: PackageRelease | None = None
    server: Server | None = None
    """Unset if neither a recipe nor a start command tells."""
    accelerator: Accelerator | None = None
    plugins: tuple[str, ...] = ()
    """vLLM's plugins, which may add models and quantisation methods."""

    @property
    def packages(self) -> dict[str, PackageRelease]:
        both = {"vLLM": self.vllm, "transformers": self.transformers}
        return {title: package for title, package in both.items() if package}

    @property
    def has_python(self) -> bool:
        """Whether Python packages decide what it can serve."""
        return self.server is None or self.server.package is not None

    @property
    def summary(self) -> str:
        if self.server and not self.has_python:
            return f"{self.name} ({self.server.title})"
        known = ", ".join(f"{title} {each.version}" for title, each in self.packages.items())
        return f"{self.name} ({known})" if known else self.name


def template_arguments(stack: Stack | None, template: str | None) -> list[str]:
    """`template` is the file's path as the server sees it; None for the model's own."""
    server = stack.server if stack and stack.server else UNKNOWN_SERVER
    return [*server.template_switches, *([server.template_flag, template] if template else [])]


def added_version(target: Target, lock: Lock | None, package: str) -> str | None:
    """The version that the build itself installs, from a wheel or from source."""
    # Source packages are installed last.
    for origin in (entry.origin for entry in target.recipe.source_packages):
        if isinstance(origin, Sdist) and origin.name == package:
            return origin.version
    if lock and package in lock.packages:
        return lock.packages[package].version
    sources = (c.source.pypi or "" for c in target.recipe.components.values() if c.source)
    pattern = rf"{package}(?:\[.*\])?\s*==\s*([\w.+]+)"
    pins = (re.fullmatch(pattern, each, re.I) for each in (*target.recipe.packages, *sources))
    return next((pin[1] for pin in pins if pin), None)


def target_stack(target: Target, lock: Lock | None) -> Stack:
    """Needs no engine. Of a base image, only its lock or its name can tell the versions."""
    recipe = target.recipe
    words = (*(recipe.entrypoint or ()), *(recipe.command or ()))
    server = server_of(target.search, recipe.server, words)
    stack = Stack(target.name, server=server, accelerator=recipe.accelerator)
    if not stack.has_python:
        return stack
    from_base = versions_in_name(recipe.base.image or "") | (lock.from_base if lock else {})
    versions = {name: added_version(target, lock, name) or from_base.get(name) for name in PACKAGES}
    vllm, transformers = (published(name, v) if v else None for name, v in versions.items())
    return replace(stack, vllm=vllm, transformers=transformers)

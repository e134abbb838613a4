"""A source package with kernels was not built for the CPU alone, for want of a card."""

from __future__ import annotations

from collections.abc import Collection, Iterator

from builder.agent.checks.plan import CheckPlan, Fault


def without_their_kernels(plan: CheckPlan, with_gpu_code: Collection[str]) -> Iterator[Fault]:
    """A warning only, as the sources may be examples, or be compiled at run time."""
    for package in (plan.receipt or {}).get("source_packages", ()):
        libraries = set(package["libraries"])
        is_exempt = not libraries <= plan.libraries.keys()
        if package.get("has_gpu_sources") and not is_exempt and libraries.isdisjoint(with_gpu_code):
            message = "its source has .cu or .hip files, and its wheel holds no GPU code"
            fix = "If its setup.py looks for a card, turn that off with its `env` or `patches`."
            yield Fault("gpu-arch-missing", package["name"], message, fix, "warning", ours=True)

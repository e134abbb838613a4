"""Which of a registry's images a host should get. Each other one carries its reason."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from packaging.version import InvalidVersion, Version

from builder.agent.facts import version_numbers
from builder.binary.gpu_code import GpuCode
from builder.deliver.evidence import Summary
from builder.host.facts import HostFacts
from builder.oci.references import Repository


@dataclass(frozen=True)
class Reason:
    """Why an image was passed over."""

    kind: str
    message: str


@dataclass(frozen=True)
class Candidate:
    """An image in the registry."""

    repository: Repository
    tag: str
    """The digest again, if it was asked for by that."""
    digest: str
    summary: Summary | None
    """None if it cannot be read; `reasons` then says why."""
    evidence: dict[str, Any] = field(default_factory=dict)
    reasons: tuple[Reason, ...] = ()

    @property
    def name(self) -> str:
        return self.pinned if self.tag == self.digest else f"{self.repository}:{self.tag}"

    @property
    def pinned(self) -> str:
        return f"{self.repository}@{self.digest}"


@dataclass(frozen=True)
class Filters:
    target: str | None = None
    allow_stand_in: bool = False
    name: str | None = None
    """The one tag or digest to consider. It may be a sealed or a derived image."""


@dataclass(frozen=True)
class ImageChoice:
    chosen: Candidate | None
    passed_over: list[Candidate]


def choose(candidates: Iterable[Candidate], host: HostFacts, filters: Filters) -> ImageChoice:
    """Choose the newest image that fits the host, and give each other one its reasons."""
    chosen, passed_over = None, []
    for candidate in sorted(candidates, key=_newness, reverse=True):
        summary = candidate.summary
        reasons = tuple(_objections(summary, host, filters)) if summary else candidate.reasons
        if not reasons and not filters.name and candidate.tag.startswith("derived-"):
            message = "it was changed after `builder make`, so pull it by name"
            reasons = (Reason("derived", message),)
        if not reasons and chosen is None:
            chosen = candidate
        else:
            reasons = reasons or (Reason("older", "it would run, but the chosen one is newer"),)
            passed_over.append(replace(candidate, reasons=reasons))
    return ImageChoice(chosen, passed_over)


def _newness(candidate: Candidate) -> tuple[Any, ...]:
    """Return a sort key by which a rebuild of an old vLLM is not the newest."""
    if (summary := candidate.summary) is None:
        return ()
    try:
        vllm = Version(Version(summary.vllm or "0").public)
    except InvalidVersion:
        vllm = Version("0")
    return vllm, version_numbers(summary.driver)[:1], summary.created, candidate.name


def _objections(summary: Summary, host: HostFacts, filters: Filters) -> Iterator[Reason]:
    if filters.target and summary.target != filters.target:
        yield Reason("target", f"it is {summary.target}, not {filters.target}")
        return
    if summary.platform != host.platform:
        yield Reason("platform", f"it is for {summary.platform}, and the host is {host.platform}")
    elif missing := sorted(set(summary.cpu_features) - set(host.cpu_features)):
        yield Reason("cpu", f"it needs a CPU with {', '.join(missing)}")
    if summary.accelerator == "cpu":
        # Serving on the CPU is no fallback for a card that cannot be used.
        if host.accelerator != "cpu" and not filters.target:
            yield Reason(
                "accelerator", "it would leave the host's accelerator unused; see --target"
            )
    elif summary.accelerator != host.accelerator:
        has = "no accelerator" if host.accelerator == "cpu" else host.accelerator
        yield Reason("accelerator", f"it is for {summary.accelerator}, and the host has {has}")
    elif summary.vendor and host.vendor and summary.vendor != host.vendor:
        # Hygon and AMD share HIP and the name gfx906, but no driver.
        yield Reason("accelerator", f"it is for {summary.vendor}, and the host has {host.vendor}")
    else:
        yield from _objections_of_card(summary, host)
    if summary.stand_in and not filters.allow_stand_in:
        yield Reason("stand-in", "it was built on a stand-in for the vendor's software")
    if summary.sealed and not filters.name:
        yield Reason("sealed", "it was sealed for one model, so pull it by name")


def _objections_of_card(summary: Summary, host: HostFacts) -> Iterator[Reason]:
    code = GpuCode(frozenset(summary.architectures), ptx=frozenset())
    if summary.architectures and not any(map(code.runs_on, host.architectures)):
        built_for = ", ".join(summary.architectures)
        has = ", ".join(host.architectures) or "an unknown architecture"
        yield Reason("architecture", f"it is built for {built_for}, and the host has {has}")
    if version_numbers(host.driver) < version_numbers(summary.driver):
        has = host.driver or "none loaded"
        yield Reason("driver", f"it needs driver {summary.driver} or later, and the host has {has}")

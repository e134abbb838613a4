"""The result of a seal, and the checks that it reports."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from builder.agent.sealing.events import subjects
from builder.agent.traffic.proving import Proof
from builder.faults.report import Check, Finding, Outcome, Report
from builder.progress import some_of
from builder.seal.earlier import EarlierSeal
from builder.seal.record import SealRecord
from builder.serve.servable import Servable
from builder.serve.simulation_library import calls_listed_in
from builder.serve.trial import TrialServer

_REPORTED = {"model", "arguments", "variables", "device", "kernels"}


@dataclass(frozen=True, kw_only=True)
class SealResult(Outcome):
    """What `builder seal` made."""

    image: str | None
    """The new tag, or None if the proof failed."""
    id: str | None
    record: SealRecord
    proofs: int
    """The most proofs that one device needed."""
    layer_bytes: int
    file: Path | None = None
    """Where the seal was also written."""

    def as_json(self) -> dict[str, object]:
        """Return the fields that the command's JSON has besides the checks and findings."""
        return {
            "image": self.image,
            "id": self.id,
            "parent": self.record.parent,
            **self.record.model_dump(mode="json", include=_REPORTED),
            "proofs": self.proofs,
            "layer_bytes": self.layer_bytes,
            "file": self.file and str(self.file),
        }

    def as_report(self) -> Report:
        """Return the result in the form in which the command prints it."""
        return Report(self.checks, self.other_findings, self.as_json())


def summarise_warm_ups(
    warm_ups: Sequence[TrialServer],
    proofs: Sequence[Proof[TrialServer]],
    earlier: EarlierSeal | None,
    evidence: str,
) -> Check:
    """Return the `warm-up` check, which also says what the seal could not reach."""
    servers = [*warm_ups, *(proof.server for proof in proofs)]
    answered = sum(server.answered for server in warm_ups)
    compiles = sum(len(server.kernels) for server in warm_ups)
    findings = (*_report_refusals(servers), *_report_simulation_limits(servers))
    reason = f"{answered} requests, {compiles} compiles"
    if earlier:
        reason += f" and {len(earlier.record.kernels)} from an earlier seal"
    return Check("warm-up", reason + evidence, findings)


def summarise_proofs(proofs: Sequence[Proof[TrialServer]], evidence: str) -> Check:
    """Return the `proof` check, which fails if the last proof on any device compiled a kernel."""
    rounds = max(proof.number for proof in proofs)
    misses = tuple(
        Finding(
            "seal-incomplete",
            "error",
            name,
            f"{some_of(kernels)} still compiled after {rounds - 1} rounds",
            "It depends on each request or each start. Choose server arguments that avoid it, "
            "such as `--enforce-eager` or another attention back end, or serve unsealed.",
        )
        for proof in proofs
        for name, kernels in proof.server.compiled.items()
    )
    answered = sum(proof.server.answered for proof in proofs)
    compiles = sum(len(proof.server.kernels) for proof in proofs)
    reason = f"{answered} other requests, {compiles} compiles, in round {rounds}{evidence}"
    return Check("proof", reason + _describe_kv_caches([p.server for p in proofs]), misses)


def report_pinned_blocks(arguments: Sequence[str]) -> Finding:
    """Return the finding that tells the user of a fixed number of KV blocks."""
    flag, blocks = arguments
    return Finding(
        "kv-blocks-pinned",
        "info",
        flag,
        f"a kernel holds the number of KV blocks, so the sealed command fixes it at {blocks}, "
        "a little below what the card holds",
        f"For another number, seal with `-- {flag} N`.",
    )


def report_unstored_paths(servable: Servable) -> Iterator[Finding]:
    """Yield a warning for each path of this host that the sealed command names."""
    for _, place in servable.access.argument_mounts:
        message = "the sealed command names this path of the host, which is not in the image"
        fix = (
            f"Serve with `--volume {place}:{place}:ro`, or put it in the image with the recipe's "
            "`files` and seal again."
        )
        yield Finding("bad-input", "warning", place, message, fix)


def _describe_kv_caches(servers: Sequence[TrialServer]) -> str:
    """Return the KV tokens on each device, and the share of a simulated card that gave them."""
    tokens = [f"{server.kv_tokens:,}" for server in servers if server.kv_tokens]
    if not tokens:
        return ""
    text = f"; {' and '.join(tokens)} KV tokens"
    servable = servers[0].servable
    blocks = servable.server.kv_blocks
    if blocks and blocks.share_flag in servable.command.simulation:
        text += f" at {blocks.share_flag} {servable.command.value(blocks.share_flag)}"
    return text


def _report_refusals(servers: Sequence[TrialServer]) -> Iterator[Finding]:
    """Yield one warning for each reason that the server gave for refusing requests."""
    names_by_reason: dict[str, list[str]] = {}
    for server in servers:
        for name, reason in server.refused.items():
            names_by_reason.setdefault(reason, []).append(name)
    fix = "If you serve such requests, seal with server arguments that allow them."
    for reason, names in names_by_reason.items():
        message = f"the server said: {reason}"
        yield Finding("warm-up-refused", "warning", some_of(names), message, fix)


def _report_simulation_limits(servers: Sequence[TrialServer]) -> Iterator[Finding]:
    """Yield a finding for each way in which a real card may compile other kernels."""
    events = [event for server in servers for event in server.events]
    calls, harmless = set(subjects(events, "unmodelled")), calls_listed_in("harmless.txt")
    if calls - harmless:
        yield Finding(
            "not-simulated",
            "error",
            some_of(sorted(calls - harmless)),
            "the simulated card does not model this, and the server went on without it, so it may "
            "have compiled other graphs than it would on a real card",
            "Choose server arguments that avoid the call, or seal on the real card.",
        )
    if calls & harmless:
        yield Finding(
            "not-simulated",
            "warning",
            some_of(sorted(calls & harmless)),
            "the simulated card does not model this, which changes nothing that is compiled",
            "Nothing needs to be done.",
        )
    libraries = subjects(events, "ptx")
    if libraries:
        yield Finding(
            "driver-compiles-ptx",
            "warning",
            some_of(libraries),
            "a kernel that ran has only PTX for this card, which a real driver compiles at start",
            "Seal on the real card, which keeps the driver's cache.",
        )

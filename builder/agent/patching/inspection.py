"""Checks the recorded patches, and looks for faults that known ones fix. Writes nothing."""

from __future__ import annotations

from pathlib import Path

from builder.agent.patching import records
from builder.agent.patching.packages import Package, installed_packages
from builder.agent.patching.probes import ProbeVerdict, run_probe
from builder.agent.patching.stage import Stage
from builder.agent.patching.tree import Tree
from builder.agent.protocol import Json


def recheck(state: Path) -> list[Json]:
    """`probe_passed` is None for a patch that is out of range, has drifted or runs no probe."""
    ledger = records.Ledger.load(state)
    installed = installed_packages(set(ledger.packages))
    stage = Stage(records.backups_folder(state))
    findings = []
    for name, history in ledger.packages.items():
        tree = Tree(installed[name], history, stage) if name in installed else None
        for record in history.patches:
            changed = tree.changed_files(record) if tree else record["files"]
            findings.append(_rechecked(record, changed))
    return sorted(findings, key=lambda finding: str(finding["id"]))


def probed(specs: list[Json], state: Path) -> list[Json]:
    """The patches whose probe gives an answer, as `needed`. Applied ones are left to `recheck`."""
    described = records.Ledger.load(state).described()
    applied = {name for name, patch in described.items() if patch["state"] == records.APPLIED}
    installed = installed_packages({spec["package"] for spec in specs})
    found = []
    for spec in specs:
        package = installed.get(spec["package"])
        if package and spec["id"] not in applied and _is_for(spec, package):
            result = run_probe(spec["probe"])
            if result.verdict in (ProbeVerdict.FINDS_FAULT, ProbeVerdict.PASSES):
                facts = {key: spec[key] for key in ("id", "package", "cures", "why")}
                facts["needed"] = result.verdict is ProbeVerdict.FINDS_FAULT
                found.append({**facts, "version": package.version, "detail": result.reason})
    return found


def _is_for(spec: Json, package: Package) -> bool:
    return package.is_in(spec["versions"]) and not spec["parameters"]


def _rechecked(record: Json, changed: list[str]) -> Json:
    details = []
    if changed:
        details.append(f"changed since it was patched: {', '.join(changed)}")
    passed = None
    is_probed = record["spec"]["probe"] is not None
    if is_probed and record["state"] in (records.APPLIED, records.NOT_NEEDED):
        result = run_probe(record["spec"]["probe"])
        if result.verdict is not ProbeVerdict.SKIPPED:
            passed = result.verdict is ProbeVerdict.PASSES
        if not passed:
            details.append(str(result))
    return {
        "id": record["spec"]["id"],
        "state": record["state"],
        "intact": not changed,
        "probe_passed": passed,
        "detail": "; ".join(details) or record["detail"],
    }

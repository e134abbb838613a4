"""What each command does. Each returns the fields of its JSON document."""

from __future__ import annotations

import re
import shutil
import sys
from pathlib import Path

from builder.agent.guard import installation
from builder.agent.in_place.environment import accelerator_of_torch
from builder.agent.in_place.payload import Payload, unknown
from builder.agent.patching import command as patching
from builder.agent.patching import records
from builder.agent.patching.packages import installed_packages
from builder.agent.patching.specs import bound
from builder.agent.prebuild import command as prebuilding
from builder.agent.prebuild import store
from builder.agent.protocol import AgentError, Json


def list_patches(payload: Payload, target: Json | None, ids: list[str]) -> Json:
    keys = ("id", "kind", "package", "versions", "optional", "cures", "why")
    chosen = ids or (target["patches"] if target else payload.patches)
    return {"patches": [{key: payload.spec(name)[key] for key in keys} for name in chosen]}


def apply(
    payload: Payload, target: Json | None, ids: list[str], state: Path, *, dry_run: bool
) -> Json:
    if not (ids or target):
        remedy = "Name the patches, or give `--target`. `patch list` shows them all."
        raise AgentError("bad-input", "no patch was chosen", remedy)
    specs = _chosen(payload, target, ids)
    for spec in specs:
        if spec["parameters"] and installed_packages({spec["package"]}):
            message = (
                "it depends on the accelerator, which cannot be told from this environment's torch"
            )
            raise AgentError("bad-input", message, "Give `--target`.", f"patch {spec['id']}")
    _require_a_package(specs)
    return _run("apply", specs, state, dry_run=dry_run)


def status(payload: Payload, target: Json | None, ids: list[str], state: Path) -> Json:
    """With nothing chosen: the recorded patches, then the others for the packages that are here."""
    if ids or target:
        specs = _chosen(payload, target, ids)
        _require_a_package(specs)
        return _run("status", specs, state)
    recorded = records.Ledger.load(state).specs()
    others = _chosen(
        payload, None, sorted(payload.patches.keys() - {spec["id"] for spec in recorded})
    )
    here = installed_packages({spec["package"] for spec in others})
    # Nobody asked for the others, so one that does not fit is not an error.
    offered = [{**s, "optional": True} for s in others if s["package"] in here]
    return _run("status", recorded + [spec for spec in offered if not spec["parameters"]], state)


def revert(
    payload: Payload, target: Json | None, ids: list[str], state: Path, *, dry_run: bool
) -> Json:
    recorded = [spec["id"] for spec in records.Ledger.load(state).specs()]
    known = [*recorded, *payload.patches, *payload.other_ids]
    for name in ids:
        if name not in known:
            raise unknown("patch", name, known)
    chosen = list(dict.fromkeys(ids or (target["patches"] if target else recorded)))
    return patching.run({"action": "revert", "ids": chosen, "dry_run": dry_run}, state)


def prebuild(
    payload: Payload,
    target: Json | None,
    state: Path,
    *,
    architectures: list[str],
    toolchain: str | None,
    dry_run: bool,
) -> Json:
    if target is None or not target["prebuild"]["modules"]:
        remedy = "Give a `--target` whose recipe has `prebuild.modules`."
        raise AgentError("bad-input", "there is nothing to prebuild", remedy)
    request = {**target["prebuild"], "toolchain": toolchain}
    if architectures:
        request.update(architectures=_architectures(architectures), omit_refused=False)
    _require_patches(payload, target, state)
    plan = {key: request[key] for key in ("modules", "architectures")}
    if dry_run:
        return plan
    answer = prebuilding.run(request, state)
    omitted = answer.get("omitted", {})
    if not omitted.keys() >= set(request["modules"]):
        installation.install(state)
    left_out = [
        _finding("prebuild-left-out", "warning", name, reason, "")
        for name, reason in omitted.items()
    ]
    return {**plan, "prebuilt": answer["prebuilt"], "findings": left_out}


def remove_prebuilt(state: Path, *, dry_run: bool) -> Json:
    try:
        removed = [entry["file"] for entry in store.entries(state)]
    except AgentError:  # What this version cannot read must still be removable.
        removed = [str(state / "prebuilt")]
    if not dry_run:
        installation.uninstall()
        if (state / "prebuilt").exists():
            shutil.rmtree(state / "prebuilt")
        if state.is_dir() and not any(state.iterdir()):
            state.rmdir()
    return {"removed": removed}


def _chosen(payload: Payload, target: Json | None, ids: list[str]) -> list[Json]:
    accelerator = target["prebuild"]["accelerator"] if target else accelerator_of_torch()
    specs = map(payload.spec, dict.fromkeys(ids or (target["patches"] if target else ())))
    return [bound(spec, accelerator) if accelerator else spec for spec in specs]


def _require_a_package(specs: list[Json]) -> None:
    packages = {spec["package"] for spec in specs}
    if packages and not installed_packages(packages):
        raise AgentError(
            "missing-python-package",
            f"this Python has no {' and no '.join(sorted(packages))}",
            "Use the Python that the server runs on.",
            sys.executable,
        )


def _require_patches(payload: Payload, target: Json, state: Path) -> None:
    specs = [spec for spec in _chosen(payload, target, []) if spec["before_prebuild"]]
    results = _run("status", specs, state)["patches"]
    pending = [
        result["id"]
        for spec, result in zip(specs, results)
        if result["state"] in (records.APPLIES, records.DRIFTED) and not spec["optional"]
    ]
    if pending:
        raise AgentError(
            "patch-missing",
            f"the prebuild needs patches that are not applied: {', '.join(pending)}",
            "Run `patch apply` with the same target first.",
        )


def _architectures(flags: list[str]) -> list[str]:
    return list(dict.fromkeys(name for flag in flags for name in re.split(r"\s*[,;]\s*", flag)))


def _run(action: str, specs: list[Json], state: Path, *, dry_run: bool = False) -> Json:
    request = {"action": action, "patches": specs, "dry_run": dry_run, "allow_absent": True}
    answer = patching.run(request, state)
    answer["findings"] = [
        _finding(
            "patch-drifted",
            "warning" if spec["optional"] else "error",
            f"patch {spec['id']}",
            f"does not fit {spec['package']} {result['version']}: {result['detail']}",
            "Adapt the patch (a copy in ./patches replaces the shipped one), or leave it out.",
        )
        for spec, result in zip(specs, answer["patches"])
        if result["state"] == records.DRIFTED
    ]
    if action == "apply":
        answer["findings"] += filter(None, map(records.left_out, answer["patches"]))
    return answer


def _finding(fault: str, severity: str, where: str, message: str, fix: str) -> Json:
    return {"id": fault, "severity": severity, "where": where, "message": message, "fix": fix}

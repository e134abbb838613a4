"""Decides each patch's state, and stages it or takes it out.

A package's files are always its originals with the recorded patches applied in order. To take out
or replace one patch, the originals are restored and the others applied again. Probes run on the
staged files, so nothing reaches the disk before every patch has proved itself.
"""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from pathlib import PurePosixPath

from builder.agent.patching import records
from builder.agent.patching.changes import Files, are_made, changed_files
from builder.agent.patching.diff_text import file_diff
from builder.agent.patching.drift import DriftError
from builder.agent.patching.edits import check_syntax
from builder.agent.patching.import_check import check_imports
from builder.agent.patching.ownership import Ownership
from builder.agent.patching.packages import installed_packages
from builder.agent.patching.probes import ProbeVerdict, Staged, run_probe
from builder.agent.patching.records import Ledger, PackageHistory
from builder.agent.patching.stage import Stage
from builder.agent.patching.tree import Tree
from builder.agent.protocol import AgentError, Json


class _NoCureError(DriftError):
    """The edits fit, and the probe still does not pass."""


class Patcher:
    def __init__(
        self, stage: Stage, ledger: Ledger, specs: list[Json], *, strict: bool, allow_absent: bool
    ) -> None:
        """Unless `strict`, a patch that has drifted is reported like an optional one."""
        self.ledger = ledger
        self.strict = strict
        self.allow_absent = allow_absent
        self.recorded = {p["sha256"] for p in ledger.described().values() if p["files"]}
        names = {*ledger.packages, *(spec["package"] for spec in specs)}
        installed = installed_packages(names)
        self.trees: dict[str, Tree] = {}
        for name in sorted(names):
            if package := installed.get(name):
                history = ledger.packages.setdefault(name, PackageHistory(package.version))
                self.trees[name] = Tree(package, history, stage)
                self.trees[name].forget_if_reinstalled()
            elif name not in ledger.packages or ledger.packages[name].version is not None:
                ledger.packages[name] = PackageHistory(None)

    def apply(self, specs: list[Json]) -> list[Json]:
        wanted = {spec["id"]: spec for spec in specs}
        in_place = {
            record["spec"]["id"]
            for tree in self.trees.values()
            for record in tree.history.patches
            if record["state"] == records.APPLIED
            and record["spec"]["sha256"] == wanted.get(record["spec"]["id"], {}).get("sha256")
            and not tree.changed_files(record)
        }
        redone = self._replace(
            {name: spec for name, spec in wanted.items() if name not in in_place}
        )
        for name, spec in wanted.items():
            if name not in in_place | redone:
                self._add(spec)
        results = self.ledger.described()
        for name in in_place:
            if results[name]["state"] == records.APPLIED:
                results[name]["state"] = records.ALREADY_APPLIED
        return [results[name] for name in wanted]

    def revert(self, ids: list[str]) -> list[Json]:
        before = self.ledger.described()
        self._replace(dict.fromkeys(ids))
        unknown = dict.fromkeys(("sha256", "package", "version", "cures", "state"))
        results = [{"id": n, **before.get(n, unknown), "detail": "", "files": {}} for n in ids]
        for result in results:
            was_applied = result["state"] == records.APPLIED
            result["state"] = records.REVERTED if was_applied else records.NOT_APPLIED
        return results

    def diff(self) -> str:
        """What is staged in the packages' sources."""
        return (
            "".join(
                file_diff(name, on_disk.file(name), tree.file(name))
                for tree in self.trees.values()
                for on_disk in [Tree(tree.package, tree.history, Stage(tree.stage.backups))]
                for name in sorted(tree.touched)
            )
            .encode(errors="replace")
            .decode()
        )

    def _replace(self, successors: Mapping[str, Json | None]) -> set[str]:
        """Takes these patches out. Returns those whose successor has taken their place."""
        redone = set()
        for name, history in self.ledger.packages.items():
            old = history.patches
            history.patches = [record for record in old if record["spec"]["id"] not in successors]
            if any(r["state"] == records.APPLIED and r["spec"]["id"] in successors for r in old):
                self.trees[name].restore()
                for record in old:
                    spec = successors.get(record["spec"]["id"], record["spec"])
                    if spec and spec["package"] == name:
                        self._add(spec)
                        redone.add(spec["id"])
        return redone

    def _add(self, spec: Json) -> None:
        history = self.ledger.packages[spec["package"]]
        record = {"spec": spec, "detail": "", "files": []}
        try:
            record.update(self._try(spec))
        except DriftError as drift:
            if self.strict and not spec["optional"]:
                raise _refusal(spec, history.version, drift) from None
            record.update(state=records.DRIFTED, detail=str(drift))
        history.patches.append(record)

    def _try(self, spec: Json) -> Json:
        tree = self.trees.get(spec["package"])
        if tree is None:
            if self.allow_absent:
                return {"state": records.OUT_OF_RANGE, "detail": "the package is not installed"}
            raise DriftError("the package is not installed")
        if not tree.package.is_in(spec["versions"]):
            return {"state": records.OUT_OF_RANGE, "detail": f"it is for {spec['versions']}"}
        if spec["parameters"]:
            raise DriftError(f"it needs a target's {spec['parameters'][0]}: give --target")
        edits = [edit for edit in spec["edits"] if tree.package.is_in(edit["versions"])]
        if reason := self._why_unneeded(spec, edits, tree):
            return {"state": records.NOT_NEEDED, "detail": reason}
        tree.refuse_foreign_edits()
        files = self._edited_files(spec, edits, tree)
        detail = self._prove(spec, tree, files)
        for name, file in files.items():
            tree.write(name, file)
        return {"state": records.APPLIED, "detail": detail, "files": list(files)}

    def _why_unneeded(self, spec: Json, edits: list[Json], tree: Tree) -> str | None:
        if spec["probe"] is None:
            return records.EDITS_MADE if edits and are_made(edits, tree.file) else None
        before = run_probe(spec["probe"], self._staged_sources())
        if before.verdict is ProbeVerdict.CANNOT_RUN:
            raise DriftError(str(before))
        if before.verdict is not ProbeVerdict.PASSES:
            return None
        with suppress(DriftError):
            if any(new != tree.file(n) for n, new in self._edited_files(spec, edits, tree).items()):
                return records.FITS_UNNEEDED
        return "the probe passes without it"

    def _prove(self, spec: Json, tree: Tree, files: Files) -> str:
        """Tries the edited files. Returns what a report must say about the evidence."""
        before = self._staged_sources()
        trial = {(tree.package.root_of(n), n): f.content if f else None for n, f in files.items()}
        if spec["probe"] is None:
            return "unprobed: " + check_imports(files, tree.file, before, {**before, **trial})
        after = run_probe(spec["probe"], {**before, **trial})
        if after.verdict not in (ProbeVerdict.PASSES, ProbeVerdict.SKIPPED):
            raise _NoCureError(f"after its edits, {after}")
        return str(after) if after.verdict is ProbeVerdict.SKIPPED else ""

    def _staged_sources(self) -> Staged:
        return {
            (tree.package.root_of(name), name): tree.read(name)
            for tree in self.trees.values()
            for name in tree.touched
        }

    def _edited_files(self, spec: Json, edits: list[Json], tree: Tree) -> Files:
        if not edits:
            raise DriftError("none of its edits is for this version")
        names = dict.fromkeys(e[key] for e in edits for key in ("source", "file") if key in e)
        ownership = Ownership(tree.package, tree.history.files)
        for name in names:
            for other in self.trees.values():
                if other is not tree and name in other.history.files:
                    raise DriftError(f"{name} is patched as part of {other.package.name}")
            # One in place is applied again when another is reverted, and must not block that.
            if spec["sha256"] not in self.recorded:
                ownership.require(name)
        files = changed_files(edits, tree.file)
        for name, file in files.items():
            if file:
                _require_room(name, tree, files)
                check_syntax(file.content, name)
        return files


def _require_room(name: str, tree: Tree, files: Files) -> None:
    if tree.package.path_of(name).is_dir():
        raise DriftError(f"{name} is a folder, and a patch cannot put a file in its place")
    for parent in map(str, PurePosixPath(name).parents):
        if files.get(parent) or tree.file(parent) or tree.package.path_of(parent).is_file():
            raise DriftError(f"{parent} is a file, and a patch cannot put a folder in its place")


def _refusal(spec: Json, version: str | None, drift: DriftError) -> AgentError:
    return AgentError(
        "patch-probe-failed" if isinstance(drift, _NoCureError) else "patch-drifted",
        f"does not fit {spec['package']}{f' {version}' if version else ''}: {drift}",
        "Adapt the patch (a copy in ./patches replaces the shipped one), or leave it out with "
        "the patches that build on it. No file was changed.",
        f"patch {spec['id']}",
    )

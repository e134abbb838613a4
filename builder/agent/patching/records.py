"""The ledger: which patches were asked for, what became of each, and the files' originals.

It holds no absolute path, so it stays true when the environment is moved or copied.
"""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

from builder.agent.patching.stage import damaged, read_if_present
from builder.agent.protocol import AgentError, Json

SCHEMA = 2

APPLIES = "applies"
APPLIED = "applied"
ALREADY_APPLIED = "already-applied"
NOT_NEEDED = "not-needed"
OUT_OF_RANGE = "out-of-range"
DRIFTED = "drifted"
REVERTS = "reverts"
REVERTED = "reverted"
NOT_APPLIED = "not-applied"

FITS_UNNEEDED = "the probe passes without it, though its edits fit"
EDITS_MADE = "its edits are there already"


def state_folder(state: Path) -> Path:
    return state.absolute() / "patches"


def backups_folder(state: Path) -> Path:
    return state_folder(state) / "backups"


def ledger_path(state: Path) -> Path:
    return state_folder(state) / "ledger.json"


def refuse_newer(document: Json, fault: str, where: str) -> None:
    if document["schema"] > SCHEMA:
        message = f"has schema {document['schema']}, and this builder reads up to {SCHEMA}"
        raise AgentError(fault, message, "Upgrade builder.", where)


def read_versioned(path: Path) -> Json | None:
    content = read_if_present(path)
    if content is None:
        return None
    try:
        document: Json = json.loads(content)
        refuse_newer(document, "patch-state-too-new", str(path))
    except (ValueError, KeyError, TypeError):
        raise damaged(path) from None
    return document


def versioned(document: Json) -> bytes:
    return json.dumps({"schema": SCHEMA, **document}, indent=1, sort_keys=True).encode() + b"\n"


@dataclass
class PackageHistory:
    """What was done to one package."""

    version: str | None
    patches: list[Json] = field(default_factory=list)
    """In the order applied: spec, state, detail, and the names of its files."""
    files: dict[str, Json] = field(default_factory=dict)
    """By name: sha256 now, snapshots of the original and of its bytecode, and RECORD's row.

    A deleted file has `record_at`, its row's place. One whose mode was changed has `executable`.
    """
    folders: dict[str, Json | None] = field(default_factory=dict)
    """Those that patches made (None), or may have emptied (their permissions)."""

    def describe(self, record: Json) -> Json:
        return {
            **{key: record["spec"][key] for key in ("id", "sha256", "package", "cures")},
            **{key: record[key] for key in ("state", "detail")},
            **({} if record["spec"]["probe"] is not None else {"unprobed": True}),
            "version": self.version,
            "files": {name: self.files[name]["sha256"] for name in record["files"]},
        }


@dataclass
class Ledger:
    packages: dict[str, PackageHistory] = field(default_factory=dict)

    @classmethod
    def load(cls, state: Path) -> Ledger:
        document = read_versioned(ledger_path(state)) or {"packages": {}}
        try:
            ledger = cls(
                {name: PackageHistory(**history) for name, history in document["packages"].items()}
            )
            ledger.described(), ledger.backups_in_use()  # Between them, they read each field.
        except (KeyError, TypeError, AttributeError):
            raise damaged(ledger_path(state)) from None
        return ledger

    def as_bytes(self) -> bytes | None:
        kept = {name: asdict(history) for name, history in self.packages.items() if history.patches}
        return versioned({"packages": kept}) if kept else None

    def specs(self) -> list[Json]:
        return [record["spec"] for history in self.packages.values() for record in history.patches]

    def described(self) -> dict[str, Json]:
        return {
            record["spec"]["id"]: history.describe(record)
            for history in self.packages.values()
            for record in history.patches
        }

    def backups_in_use(self) -> set[str]:
        return {
            snapshot["sha256"]
            for history in self.packages.values()
            for file in history.files.values()
            for snapshot in (file["original"], *file["bytecode"].values())
            if snapshot
        }


def left_out(patch: Json) -> Json | None:
    """A warning if the patch's probe may be too weak: what it would edit is still there."""
    if patch["detail"] != FITS_UNNEEDED:
        return None
    return {
        "id": "patch-left-out",
        "severity": "warning",
        "where": patch["id"],
        "message": f"its edits fit, but the probe of {patch['id']} passes without them",
        "fix": "If the fault is there, make the probe (probe.py in the patch's folder, by default) "
        "call fault() on it. If not, narrow the patch's `versions`.",
    }


def summary(state: Path) -> list[Json]:
    """The receipt's list of patches."""
    return [patch for _, patch in sorted(Ledger.load(state).described().items())]

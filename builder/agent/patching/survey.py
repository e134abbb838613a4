"""The agent's `package` command: what making a patch must know of a package. Writes nothing."""

from __future__ import annotations

import base64
import os
import platform
import sys
from contextlib import suppress
from pathlib import Path

from builder.agent.facts import distributions, package_folder
from builder.agent.in_place.environment import default_state
from builder.agent.patching import command, record_file, records
from builder.agent.patching.changes import FileContent, changed_files
from builder.agent.patching.drift import DriftError
from builder.agent.patching.loose_modules import find_loose_modules
from builder.agent.patching.ownership import listed_files, other_owners
from builder.agent.patching.packages import Package, installed_packages
from builder.agent.patching.stage import Stage, read_if_present
from builder.agent.protocol import AgentError, Json

MAX_FILE_BYTES = 16 << 20


def run(request: Json, state: Path) -> Json:
    """The state is the environment's own, unless the request names one."""
    state = Path(request.get("state") or default_state())
    if request["action"] == "try":
        return command.run({"action": "status", "patches": request["patches"]}, state)
    if request["action"] == "edited":
        return {"packages": _edited_packages()}
    package = _installed(request["package"])
    if request["action"] == "read":
        return {"files": {name: _packed(package.path_of(name)) for name in request["files"]}}
    facts = {
        "version": package.version,
        "python": ".".join(platform.python_version_tuple()[:2]),
        "machine": platform.machine(),
    }
    if request["action"] == "layout":
        tops = {name.partition("/")[0]: owner for name, owner in other_owners(package).items()}
        return {**facts, "files": _files(package), "other_tops": tops}
    return {**facts, **_hand_edits(package, state)}


def _installed(name: str) -> Package:
    if package := installed_packages({name}).get(name):
        return package
    remedy = "Check the name with `pip list`, and use the Python that the server runs on."
    raise AgentError("missing-python-package", f"has no package {name}", remedy, sys.executable)


def _packed(path: Path) -> Json | None:
    """`content` is None for a file that is too large to be a source."""
    if not path.is_file():
        return None
    status = path.stat()
    is_small = status.st_size <= MAX_FILE_BYTES
    return {
        "content": base64.b64encode(path.read_bytes()).decode() if is_small else None,
        "executable": bool(status.st_mode & 0o100),
        "is_link": path.is_symlink(),
    }


def _files(package: Package) -> list[str]:
    """An editable package's RECORD lists none of its sources, and Debian's have no RECORD."""
    listed = [name for name in listed_files(package) if "__editable__" not in name]
    if any(not name.endswith(".pth") for name in listed):
        return listed
    named = distributions()[package.name].read_text("top_level.txt")
    folders = map(package_folder, (named or package.name.replace("-", "_")).split())
    return [name for folder in folders if folder for name in _below(folder.parent, folder.name)]


def _below(root: Path, top: str) -> list[str]:
    found = []
    for parent, folders, names in os.walk(root / top):
        folders[:] = (name for name in folders if name != "__pycache__")
        links = [name for name in folders if os.path.islink(f"{parent}/{name}")]
        found += [os.path.relpath(f"{parent}/{name}", root) for name in names + links]
    return sorted(found)


def _differs(package: Package, name: str, row: str) -> bool:
    content = read_if_present(package.site / name)
    return content is None or not record_file.matches(row, content)


def _edited_packages() -> list[str]:
    """By Python files alone: hashing every library of an image takes minutes."""
    return [
        name
        for name, package in sorted(installed_packages(set(distributions())).items())
        if any(
            file.endswith(".py") and _differs(package, file, row)
            for file, row in listed_files(package).items()
        )
    ]


def _hand_edits(package: Package, state: Path) -> Json:
    listed = listed_files(package)
    if not listed or listed.keys().isdisjoint(_files(package)):
        raise AgentError(
            "bad-input",
            f"{package.name} has no RECORD that lists its files, so edits cannot be found",
            "For an editable checkout, give the output of `git diff` to `builder patch import`.",
        )
    tops = {name.partition("/")[0] for name in listed if "/" in name}
    added = {name for top in tops for name in _below(package.site, top)} - listed.keys()
    changed = {name: row for name, row in listed.items() if _differs(package, name, row)}
    patched = _as_patched(package, state)
    return {
        "changed": changed,
        "executable": _executable_scripts(package, listed),
        "added": sorted(added and added - other_owners(package).keys()),
        "loose": find_loose_modules(package.site),
        "patched": {
            name: base64.b64encode(file.content).decode()
            for name, file in patched.items()
            if file and name in changed
        },
    }


def _executable_scripts(package: Package, listed: dict[str, str]) -> dict[str, str]:
    """Return the RECORD rows of the executable text files, whose mode may have been edited."""
    scripts = {}
    for name, row in listed.items():
        path = package.site / name
        if path.is_file() and path.stat().st_mode & 0o100:
            with path.open("rb") as stream:
                if b"\0" not in stream.read(8192):
                    scripts[name] = row
    # `chmod -R`, or a file system with no modes, is not an edit of this package.
    return {} if all(name in scripts for name in listed if name.endswith(".py")) else scripts


def _as_patched(package: Package, state: Path) -> dict[str, FileContent | None]:
    """The files as our own patches left them, which no wheel holds."""
    history = records.Ledger.load(state).packages.get(package.name)
    if history is None:
        return {}
    stage = Stage(records.backups_folder(state))

    def original(name: str) -> FileContent | None:
        if name not in history.files:
            return FileContent(read_if_present(package.path_of(name)) or b"")
        snapshot = history.files[name]["original"]
        return FileContent(stage.content_of(snapshot)) if snapshot else None

    applied = [record["spec"] for record in history.patches if record["state"] == records.APPLIED]
    edits = [edit for spec in applied for edit in spec["edits"] if package.is_in(edit["versions"])]
    with suppress(DriftError):  # The host then looks for the originals elsewhere.
        return changed_files(edits, original)
    return {}

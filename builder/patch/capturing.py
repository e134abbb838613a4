"""`patch capture`: edits made by hand to an installed package become a patch."""

from __future__ import annotations

import base64
import re
import zipfile
from collections.abc import Container, Iterator
from contextlib import suppress
from pathlib import Path

from packaging.version import InvalidVersion, Version

from builder.agent.patching import record_file
from builder.agent.patching.changes import FileContent
from builder.agent.patching.diff_text import file_diff
from builder.agent.patching.drift import DriftError
from builder.agent.patching.edits import check_syntax
from builder.agent.protocol import Json
from builder.errors import CheckFailedError, InputError, MissingError
from builder.faults.report import Report
from builder.patch.environments import Choice, Environment, chosen_environment
from builder.patch.mapping import LeftOut, is_excluded
from builder.patch.new_patch import NewPatch, package_name
from builder.patch.releases import unpacked_release
from builder.progress import Progress

_LEFTOVER = re.compile(r"(\.(orig|rej|bak|old|save|sw[a-p]|pyc)|[~#])$")
_OTHER_PACKAGE = "a top-level package of its own"
_EXCLUDE = "Leave it out with `--exclude PATTERN`."


def capture(
    package: str | None, new: NewPatch, choice: Choice, wheel: Path | None, progress: Progress
) -> Report:
    package = package and package_name(package)
    with chosen_environment(choice, package or "", progress) as environment:
        progress.step(f"Looking for edits in {environment.name}")
        package = package or _edited_package(environment)
        found = environment.ask("edits", package=package)
        modules, left_out = _select_loose_modules(found["loose"], package, environment, new)
        added = {*found["added"], *modules}
        names = []
        for name in sorted({*found["changed"], *added}):
            if is_excluded(name, new.exclude):
                left_out.append(LeftOut(name, 0, "excluded"))
            elif name in added and _LEFTOVER.search(name):
                left_out.append(LeftOut(name, 0, "an editor's copy"))
            else:
                names.append(name)
        rows = {name: row for name, row in found["changed"].items() if name in names}
        scripts = {
            name: row
            for name, row in found["executable"].items()
            if name not in names and not is_excluded(name, new.exclude)
        }
        originals = _originals(package, rows, scripts, found, environment, wheel, progress)
        for name in scripts:
            if name not in originals:
                left_out.append(LeftOut(name, 0, "no original shows whether it was executable"))
            elif not originals[name].executable:
                names.append(name)
        if not names:
            message = (
                f"{package} {found['version']} has no edit: its files are as RECORD lists them"
            )
            raise CheckFailedError(message, "Check `--package`.", where=environment.name)
        edited = {
            name: _source(name, file, is_new=name in added)
            for name, file in environment.read(package, names).items()
        }
        _refuse_missing_imports(edited, left_out)

    diffs = []
    for name in names:
        before, after = originals.get(name), edited.get(name)
        if before and b"\0" in before.content:
            raise InputError(f"{name} is a binary file, and a patch holds only text", _EXCLUDE)
        if before and not (after and after.executable):
            # Some installers drop a wheel's modes, so a missing bit does not show an edit.
            before = FileContent(before.content)
        diffs.append(file_diff(name, before, after))
    why = f"Edits made by hand to {package} {found['version']}."
    with new.written(package, found["version"], why, ["".join(diffs)]) as patch:
        return new.report(patch, "unprobed: the changed files compile", left_out)


def _select_loose_modules(
    names: list[str], package: str, environment: Environment, new: NewPatch
) -> tuple[list[str], list[LeftOut]]:
    """Split the unowned top-level modules into those to capture and those to leave out."""
    files = [name for name in names if not name.endswith("/")]
    in_image: Container[str] = ()
    if files and environment.origin:
        with suppress(MissingError):  # The package itself was installed in the container.
            in_image = environment.origin.read(package, files)
    captured, left_out = [], []
    for name in names:
        if is_excluded(name, new.exclude):
            left_out.append(LeftOut(name, 0, "excluded"))
        elif name.endswith("/"):
            left_out.append(LeftOut(name, 0, _OTHER_PACKAGE))
        elif name in in_image:
            left_out.append(LeftOut(name, 0, "the container's image has it"))
        else:
            captured.append(name)
    return captured, left_out


def _refuse_missing_imports(edited: dict[str, FileContent], left_out: list[LeftOut]) -> None:
    """Refuse edits that import a new top-level package, which the patch would lack."""
    for entry in left_out:
        if entry.reason != _OTHER_PACKAGE:
            continue
        top = entry.file.removesuffix("/")
        statement = re.compile(rf"(?m)^\s*(from |import (.*, *)?){top}\b".encode())
        for name, file in edited.items():
            if statement.search(file.content):
                raise InputError(
                    f"{name} imports {top}, a top-level package that a patch cannot add",
                    "Move it into the patched package. Or install it through the recipe's "
                    f"`source_packages`, and give `--exclude {top}`.",
                )


def _edited_package(environment: Environment) -> str:
    packages: list[str] = environment.ask("edited")["packages"]
    if len(packages) != 1:
        message = f"has edited Python files in {', '.join(packages) or 'no package'}"
        remedy = "Name the package with `--package`; its new and other files are then seen too."
        raise InputError(message, remedy, where=environment.name)
    return packages[0]


def _source(name: str, file: Json, *, is_new: bool) -> FileContent:
    content = file["content"]
    if content is None or b"\0" in content:
        remedy = f"{_EXCLUDE} To change a library, see the recipe's `source_packages`."
        raise InputError(f"{name} is binary or too large, and a patch holds only text", remedy)
    if file["is_link"] and is_new:
        remedy = f"Put a copy in its place. Or: {_EXCLUDE}"
        raise InputError(f"{name} is a symbolic link, which a patch cannot hold", remedy)
    try:
        check_syntax(content, name)
    except DriftError as error:
        raise InputError(str(error), "Correct it, and capture again.") from None
    return FileContent(content, file["executable"])


def _originals(
    package: str,
    required: dict[str, str],
    optional: dict[str, str],
    found: Json,
    environment: Environment,
    wheel: Path | None,
    progress: Progress,
) -> dict[str, FileContent]:
    """Find the originals of these RECORD rows. Only its checksum makes a file the original."""
    rows = required | optional
    originals: dict[str, FileContent] = {}
    if not rows:
        return originals
    reasons: list[str] = []

    def candidates() -> Iterator[dict[str, FileContent]]:
        yield {
            name: FileContent(base64.b64decode(text), name in found["executable"])
            for name, text in found["patched"].items()
        }
        if wheel:
            yield _in_wheel(wheel, rows)
        if environment.origin:
            try:
                yield {
                    name: FileContent(file["content"], file["executable"])
                    for name, file in environment.origin.read(package, rows).items()
                    if file["content"] is not None
                }
            except MissingError:
                reasons.append(f"{package} was installed in the container")
        for version in _published_as(found["version"]):
            wanted = {"python": found["python"], "machine": found["machine"]}
            try:
                with unpacked_release(package, version, progress, **wanted) as site:
                    contents = _in_directory(site, rows)
                yield contents
            except (InputError, MissingError) as error:
                reasons.append(error.message)

    for contents in candidates():
        for name, file in contents.items():
            if name in rows and record_file.matches(rows[name], file.content):
                originals.setdefault(name, file)
        if len(originals) == len(rows):
            break
    lacking = ", ".join(sorted(required.keys() - originals.keys())[:10])
    if not lacking:
        return originals
    raise MissingError(
        "; ".join([f"no original of {lacking} matches RECORD's checksum", *reasons]),
        f"Give the wheel that {package} {found['version']} was installed from with `--wheel FILE`.",
        fault="patch-no-original",
    )


def _published_as(version: str) -> list[str]:
    """A vendor's build mostly has the Python files of the public release."""
    try:
        return list(dict.fromkeys((version, Version(version).public)))
    except InvalidVersion:
        return []


def _in_directory(site: Path, rows: dict[str, str]) -> dict[str, FileContent]:
    paths = {name: site / name for name in rows if (site / name).is_file()}
    return {
        name: FileContent(path.read_bytes(), bool(path.stat().st_mode & 0o100))
        for name, path in paths.items()
    }


def _in_wheel(wheel: Path, rows: dict[str, str]) -> dict[str, FileContent]:
    try:
        with zipfile.ZipFile(wheel) as archive:
            members = {re.sub(r"^[^/]+\.data/p\w+lib/", "", n): n for n in archive.namelist()}
            entries = {name: archive.getinfo(members[name]) for name in rows if name in members}
            return {
                name: FileContent(archive.read(entry), bool(entry.external_attr >> 16 & 0o100))
                for name, entry in entries.items()
            }
    except zipfile.BadZipFile as error:
        remedy = "Give the package's .whl file."
        raise InputError(f"is not a wheel: {error}", remedy, where=str(wheel)) from None

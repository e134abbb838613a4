"""`patch import`: a diff of a repository becomes a patch for the installed package."""

from __future__ import annotations

import hashlib
import textwrap
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from builder.agent.patching import records
from builder.agent.patching.changes import FileContent, Files, changed_files
from builder.agent.patching.diff_text import section
from builder.agent.patching.drift import DriftError
from builder.agent.protocol import Json
from builder.errors import CheckFailedError, InputError
from builder.faults.report import Report
from builder.patch.environments import Choice, chosen_environment
from builder.patch.fitting import Commits, FittedDiff, NearFit, fit_diff, repair_line_ends
from builder.patch.mapping import Mapper
from builder.patch.new_patch import NewPatch, package_name
from builder.progress import Progress
from builder.recipe.patch_diff import commit_edits, read_diff
from builder.recipe.patch_mail import subjects
from builder.recipe.patch_parser import FileChange, parse_commits


class _MisfitError(CheckFailedError):
    fault = "patch-drifted"


def import_diffs(
    paths: Sequence[Path],
    package: str,
    new: NewPatch,
    choice: Choice,
    progress: Progress,
    *,
    accept_near_fit: bool = False,
) -> Report:
    """Write a patch from diffs, if they fit the package in the chosen environment."""
    package = package_name(package)
    texts = [
        (file, repair_line_ends(read_diff(file))) for path in paths for file in _diff_files(path)
    ]
    commits = [
        commit
        for file, text in texts
        if not file.name.endswith("0000-cover-letter.patch")
        for commit in parse_commits(text, file)
    ]
    titles = [subject for _, text in texts for subject in subjects(text)]
    why = "; ".join(titles) or f"Imported from {', '.join(file.name for file, _ in texts)}."

    with chosen_environment(choice, package, progress) as environment:
        progress.step(f"Trying it on {environment.name}")
        layout = environment.ask("layout", package=package)
        mapper = Mapper(package, layout, new.exclude)
        commits = mapper.mapped(commits)
        release = f"{package} {layout['version']}"
        if not commits:
            names = ", ".join(entry.file for entry in mapper.left_out[:10])
            message = f"the diff changes no file of {release}, only {names}"
            raise InputError(message, "Check `--package`.", where=str(paths[0]))
        sources = {change.old for commit in commits for change in commit if change.old}
        found = environment.read(package, sources)
        files: Files = {name: FileContent(file["content"] or b"") for name, file in found.items()}
        earlier = choice.target.patches if choice.target else ()
        specs = [patch.as_json() for patch in earlier if patch.package == package]

        def write_if_it_fits(commits: Commits) -> Report:
            require_unaltered(commits, files)
            diffs = [commit_text(commit) for commit in commits]
            with new.written(package, layout["version"], why, diffs) as patch:
                *_, result = environment.try_patches([*specs, patch.as_json()])
                _require_applicable(result, release, paths[0])
            return new.report(patch, result["detail"], mapper.left_out)

        fitted = fit_diff(commits, files) or FittedDiff(commits, [])
        if fitted.near_fits:
            # It may fit exactly after the target's own patches, or have been applied already.
            with suppress(_MisfitError):
                return write_if_it_fits(commits).with_fields(near_fits=[])
            if not accept_near_fit:
                raise _near_fit_error(fitted.near_fits, release, paths[0])
        near_fits = [asdict(each) for each in fitted.near_fits]
        return write_if_it_fits(fitted.commits).with_fields(near_fits=near_fits)


def _require_applicable(result: Json, release: str, source: Path) -> None:
    if result["state"] == records.NOT_NEEDED:
        message = f"{release} has these changes already"
        remedy = "If they were made by hand, import on a fresh install, or use `capture`."
        raise CheckFailedError(message, remedy, where=str(source))
    if result["state"] == records.DRIFTED:
        raise _MisfitError(
            f"does not fit {release}: {result['detail']}",
            "Correct the diff, or import it on the release that it was made for. Nothing was "
            "written.",
            where=str(source),
        )


def _near_fit_error(near_fits: Sequence[NearFit], release: str, source: Path) -> _MisfitError:
    lines = [f"nearly fits {release}, but its context differs from the installed files"]
    for each in near_fits:
        lines.append(f"  it would change {each.file} at line {each.line}:")
        lines.append(textwrap.indent(each.preview.replace("\r\n", "\n"), "    ").rstrip("\n"))
    remedy = (
        "If that is the right place, repeat the command with `--accept-near-fit`. The patch then "
        "holds the diff shown here, which fits exactly. Nothing was written."
    )
    return _MisfitError("\n".join(lines), remedy, where=str(source))


def _diff_files(path: Path) -> list[Path]:
    """A folder is what `git format-patch -o` filled."""
    if not path.is_dir():
        return [path]
    if files := sorted(file for file in path.iterdir() if file.suffix in (".patch", ".diff")):
        return files
    raise InputError("holds no .patch or .diff file", "Name the diff itself.", where=str(path))


def commit_text(commit: Sequence[FileChange]) -> str:
    return "".join(
        section(c.old, c.new, c.old_mode, c.new_mode, c.text, is_copy=c.is_copy) for c in commit
    )


def require_unaltered(commits: Commits, files: Files) -> None:
    """Spaces or line ends lost from added lines would fit unseen, but for git's checksums."""
    for commit, edits in [(commit, commit_edits(commit)) for commit in commits]:
        try:
            after = {**files, **changed_files(edits, files.get)}
        except DriftError:
            return  # The trial explains it.
        for change in (change for change in commit if change.blobs and change.new):
            starts_alike = not change.old or _is_blob(files.get(change.old), change.blobs[0])
            if starts_alike and not _is_blob(after.get(change.name), change.blobs[-1]):
                raise InputError(
                    f"{change.name} would not become the file that git recorded: the diff was "
                    "edited, or lost trailing spaces or line ends when it was saved",
                    "Save it again as git writes it. If you edited it on purpose, delete this "
                    "file's `index` line.",
                    where=change.where,
                )
        files = after


def _is_blob(file: FileContent | None, checksum: str) -> bool:
    blob = b"blob %d\0%s" % (len(file.content), file.content) if file else b""
    sums = (hashlib.new(name, blob, usedforsecurity=False) for name in ("sha1", "sha256"))
    return any(found.hexdigest().startswith(checksum) for found in sums)

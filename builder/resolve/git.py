"""Fetches one commit of a git repository, with its submodules, into an archive in the cache."""

from __future__ import annotations

import hashlib
import os
import tarfile
from collections.abc import Callable
from pathlib import Path

from builder import process
from builder.addresses import secrets_in, with_encoded_logins
from builder.context.ignore_rules import GIT
from builder.errors import InputError, MissingError
from builder.files import replacing
from builder.locations import cache_dir
from builder.progress import Progress
from builder.recipe.source_package import Git

_SAME_FILES = [
    "-c",
    "core.autocrlf=false",
    "-c",
    "core.eol=lf",
    "-c",
    f"core.hooksPath={os.devnull}",
]

_Runner = Callable[..., process.Result]


def archive_of(commit: str) -> Path:
    return cache_dir("archives") / hashlib.sha256(f"git {commit}".encode()).hexdigest()


def fetch_commit(origin: Git, revision: str, progress: Progress, *, where: str) -> str:
    """The whole name of the commit at `revision`, whose files `archive_of` then holds."""
    if archive_of(revision).exists():
        return revision
    progress.step(f"Fetching {origin}")
    url = with_encoded_logins(origin.url)
    with process.scratch_folder() as folder:

        def attempt(*arguments: str) -> process.Result:
            command = [*GIT, *_SAME_FILES, *arguments]
            return process.run(command, cwd=folder, hidden=secrets_in(url))

        def git(*arguments: str) -> process.Result:
            if (result := attempt(*arguments)).status:
                said = " ".join(result.stderr.split())[:500]
                remedy = "Check the address, and that `git clone` works on it with no prompt."
                message = f"cannot fetch {origin}: {said}"
                raise MissingError(message, remedy, where=where, fault="index-unreachable")
            return result

        git("init", "--quiet")
        git("remote", "add", "origin", url)
        commit = _find(revision, attempt, git)
        if commit is None:
            remedy = "Give a commit, tag or branch that was pushed, and run `builder lock`."
            raise InputError(f"{origin}: the repository has no {revision}", remedy, where=where)
        git("checkout", "--quiet", "--detach", commit)
        git("submodule", "--quiet", "update", "--init", "--recursive")
        with replacing(archive_of(commit)) as partial, tarfile.open(partial, "w") as archive:
            archive.add(folder, "source", filter=_without_history)
    return commit


def _find(revision: str, attempt: _Runner, git: _Runner) -> str | None:
    names = ["FETCH_HEAD"]
    if attempt("fetch", "--quiet", "--depth=1", "origin", revision).status:
        # Only the whole history knows a short name, and old servers give no single commit.
        git("fetch", "--quiet", "--tags", "origin")
        names = [revision, f"origin/{revision}"]
    found = (attempt("rev-parse", "--verify", "--quiet", f"{name}^{{commit}}") for name in names)
    return next((result.stdout.strip() for result in found if not result.status), None)


def _without_history(member: tarfile.TarInfo) -> tarfile.TarInfo | None:
    return None if member.name.endswith("/.git") else member

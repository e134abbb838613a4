"""Lays out a build context: the Dockerfile and every file that it copies."""

from __future__ import annotations

import json
import os
import shutil
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from builder.context.build_variables import VARIABLES
from builder.context.copies import copy_files
from builder.context.dockerfile import dockerfile, from_template
from builder.context.plan import STEPS, Plan
from builder.context.prebuild_request import prebuild_request
from builder.context.sources import Sources
from builder.context.toolchain import CONDA_PREFIX, toolchain_request
from builder.context.user_folder import Directory, Entry, Link, Program, UserFile
from builder.context.zipapp import agent_zipapp, step_libraries
from builder.errors import InputError
from builder.files import files_below, sha256_of
from builder.locations import SearchPath
from builder.recipe.patches import Patch
from builder.recipe.schema import Recipe

# An entry is written; a path is a large file that never changes, and is linked where possible.
Files = dict[str, Entry | Path]
_MOUNTED_BY_ENGINES = ("hostname", "hosts", "resolv.conf")


def context_files(plan: Plan, *, mounts: bool) -> Files:
    """All but the large files and source packages, which resolve/host_files.py gathers."""
    files = _with_steps(dockerfile(plan, mounts=mounts))
    for component in plan.recipe.components:
        for name, entry in plan.component_files(component).items():
            files[f"components/{component}/files/{name}"] = entry
    for stage, variables in plan.variables.items():
        mode = 0o600 if variables.private_names and not variables.withhold else 0o644
        files[f"{VARIABLES}/{stage}"] = UserFile.of(variables.script().encode(), mode)
    files |= copy_files(plan.copies)
    files |= {f"sdk/{name}": content for name, content in plan.sdk_files.items()}
    for layer in plan.layers:
        files |= {f"layers/{layer.name}/{name}": text for name, text in layer.files.items()}
    if plan.layers and mounts:
        files |= {f"layers/etc/{name}": b"" for name in _MOUNTED_BY_ENGINES}
    if plan.wheels:
        files |= {"wheels/local/.keep": b"", "wheels/libraries.zip": step_libraries()}
    if plan.model:
        files |= plan.model.files
    if plan.lock:
        files["lock.json"] = plan.lock.text().encode()
    if plan.recipe.has_python:
        files["agent.pyz"] = agent_zipapp()
        requests = _requests(plan, mounts=mounts)
        files |= {f"requests/{name}.json": _json(request) for name, request in requests.items()}
    else:
        files["receipt.json"] = _json({**plan.receipt, "patches": []})
    return files


def fetch_files(plan: Plan, *, mounts: bool) -> Files:
    """The context that downloads the plan's Debian packages and toolchain into /fetched."""
    return _with_steps(dockerfile(plan, mounts=mounts, template="fetch.j2"))


def toolchain_files(
    recipe: Recipe, search: SearchPath, image: str, user: str, *, mounts: bool
) -> Files:
    """The context that adds the recipe's compilers to `image`, whose user is `user`."""
    text = from_template("with_toolchain.j2", recipe, mounts=mounts, image=image, user=user)
    request = _json(toolchain_request(recipe, search))
    return _with_steps(text) | {"agent.pyz": agent_zipapp(), "requests/toolchain.json": request}


def _with_steps(text: str) -> Files:
    steps = {f"steps/{name}": file.read_bytes() for name, file in files_below(STEPS).items()}
    return {"Dockerfile": text.encode(), "local/.keep": b"", **steps}


def source_files(
    sources: Sources, *, with_credentials: bool, required: Collection[str] = ()
) -> Files:
    """What a build step finds in /run/builder while it downloads."""
    return {
        "env": sources.shell_script(with_credentials=with_credentials, required=required).encode(),
        "ca.pem": sources.ca_bundle.read_bytes() if sources.ca_bundle else b"",
    }


def write_files(files: Mapping[str, Entry | Path], folder: Path) -> None:
    """Write files below `folder`. A user's keep their modes; any user can read the others."""
    folders = {parent: 0o755 for name in files for parent in Path(name).parents[:-1]}
    folders |= {
        Path(name): each.mode for name, each in files.items() if isinstance(each, Directory)
    }
    for inner, mode in sorted(folders.items()):
        (folder / inner).mkdir(exist_ok=True)
        (folder / inner).chmod(mode | 0o700)
    for name, entry in files.items():
        path = folder / name
        if isinstance(entry, Link):
            path.symlink_to(entry.target)
        elif isinstance(entry, UserFile):
            _copy_user_file(entry, path)
        elif isinstance(entry, Path):
            _link_or_copy(entry, path)
        elif isinstance(entry, Program):
            path.write_bytes(entry.content)
            path.chmod(0o755)
        elif isinstance(entry, bytes):
            path.write_bytes(entry)
            path.chmod(0o644)


def _copy_user_file(file: UserFile, path: Path) -> None:
    path.touch(0o600)
    if isinstance(file.source, bytes):
        path.write_bytes(file.source)
    else:
        shutil.copyfile(file.source, path)
        # The image's tag was derived from the content that was read before.
        if sha256_of(path) != file.sha256:
            remedy = "Run the command again."
            raise InputError("changed while builder was reading it", remedy, where=str(file.source))
    path.chmod(file.mode)


def _link_or_copy(source: Path, path: Path) -> None:
    # A link shares its mode with the original, so a private file is copied.
    mode = source.stat().st_mode & 0o777
    if mode & 0o044 == 0o044:
        with suppress(OSError):
            os.link(source.resolve(), path)
            return
    shutil.copyfile(source, path)
    path.chmod(mode | 0o644)


def _requests(plan: Plan, *, mounts: bool) -> dict[str, Any]:
    recipe = plan.recipe

    def apply(patches: Sequence[Patch]) -> dict[str, Any]:
        return {"action": "apply", "patches": [patch.as_json() for patch in patches]}

    return {
        "wheels": {
            "stages": [(wheel.stage, str(wheel.package.origin)) for wheel in plan.wheels],
            "protected": recipe.protected_packages,
        },
        "early-patches": apply(plan.early_patches),
        "patches": apply(plan.target.patches),
        "prebuild": {
            **prebuild_request(plan.target),
            "toolchain": CONDA_PREFIX if recipe.prebuild.toolchain else None,
            "cache": "/var/cache/builder/prebuild" if mounts else None,
        },
        "toolchain": toolchain_request(recipe, plan.target.search),
        "finish": {"receipt": plan.receipt},
    }


def _json(value: Any) -> bytes:
    return (json.dumps(value, indent=1) + "\n").encode()

"""Builds a team's own Dockerfile, whose image is then the recipe's base."""

from __future__ import annotations

import hashlib
import json
import shutil
from pathlib import Path

from builder import process
from builder.context.run_mounts import add_run_flags
from builder.context.sources import Sources, user_sources
from builder.context.user_folder import read_docker_context, tree_digest
from builder.engine.protocol import Build, Engine
from builder.errors import InputError, StepFailedError
from builder.files import read_text
from builder.progress import Progress
from builder.recipe.targets import Target
from builder.resolve.building import new_log

_REPOSITORY = "localhost/builder-dockerfile"
_MAX_BYTES = 1 << 20
# Each program reads its file here first, so the Dockerfile's own settings still win.
_PIP, _UV, _CA = "/etc/xdg/pip/pip.conf", "/etc/xdg/uv/uv.toml", "/etc/xdg/pip/ca.pem"
_APT = "/etc/apt/apt.conf.d/00builder"


def refuse_dockerfile(target: Target, what: str) -> None:
    """Raise InputError if the base is a Dockerfile, which `what` cannot build."""
    if target.recipe.base.dockerfile:
        raise InputError(
            f"{what} does not support `base.dockerfile`",
            "Build that Dockerfile yourself, and name its image with `--base`.",
            where=target.document.where(("base", "dockerfile")),
        )


def dockerfile_inputs(target: Target) -> str:
    """Return the checksum of all that decides what the Dockerfile builds."""
    base, (dockerfile, context) = target.recipe.base, _require_paths(target)
    tree = read_docker_context(context, dockerfile)
    # Any commit or fetch changes the repository's own files.
    tree = {name: entry for name, entry in tree.items() if ".git" not in name.split("/")}
    text = read_text(dockerfile, limit=_MAX_BYTES)
    inputs = [text, tree_digest(tree, with_modes=True), base.args, base.target]
    described = json.dumps([*inputs, target.recipe.platform], sort_keys=True)
    return hashlib.sha256(described.encode()).hexdigest()


def build_dockerfile(
    engine: Engine, target: Target, inputs: str, progress: Progress, *, no_cache: bool
) -> str:
    """Return the image's tag, which is made of `inputs`. An image with that tag is reused."""
    tag = f"{_REPOSITORY}:{inputs[:16]}"
    if engine.builder:
        refuse_dockerfile(target, "`--builder`")
    if engine.inspect(tag) and not no_cache:
        return tag

    base, (dockerfile, context) = target.recipe.base, _require_paths(target)
    sources = user_sources(target.recipe).remote()
    log = new_log(f"{target.slug}-base")
    progress.step(f"Building {dockerfile}; the log is {log}")
    with process.scratch_folder() as scratch:
        settings = _settings_files(sources)
        if not engine.has_mounts:
            if sources.index or sources.extra_indexes or sources.find_links:
                progress.note(
                    f"{dockerfile.name} gets your proxies, but not your package indexes: the "
                    "classic builder would store them in the image. BuildKit and Podman do not."
                )
            settings = {}
        secrets = _write_secrets(settings, scratch)
        build = Build(
            context,
            log,
            target.recipe.platform,
            dockerfile=_write_dockerfile(dockerfile, settings, scratch),
            target=base.target,
            args=base.args,
            proxies=_proxies(sources),
            secrets=secrets,
            hidden=sources.credentials(),
            no_cache=no_cache,
        )
        try:
            image = engine.build(build, lambda instruction: None)
        except StepFailedError as error:
            error.where, error.log = str(dockerfile), log
            raise
    engine.tag(image.id, tag)
    return tag


def _require_paths(target: Target) -> tuple[Path, Path]:
    assert target.dockerfile_paths
    dockerfile, context = target.dockerfile_paths
    for key, path, exists in (
        ("dockerfile", dockerfile, dockerfile.is_file()),
        ("context", context, context.is_dir()),
    ):
        if not exists:
            raise InputError(
                f"there is no {key} {path}",
                "Give its path, relative to this recipe.",
                where=target.document.where(("base", key)),
            )
    return dockerfile, context


def _proxies(sources: Sources) -> dict[str, str]:
    """Engines pass these arguments to every RUN, and keep them out of the image's history."""
    variables = sources.environment()
    return {name: value for name, value in variables.items() if name.lower().endswith("_proxy")}


def _settings_files(sources: Sources) -> dict[str, bytes]:
    """Return the user's mirrors as configuration files, by their paths in a build step."""
    lists = {
        ("extra-index-url", "extra-index-url"): sources.extra_indexes,
        ("find-links", "find-links"): sources.find_links,
        ("trusted-host", "allow-insecure-host"): sources.trusted_hosts,
    }
    pip, uv, files = [], [], {}
    if sources.index:
        pip.append(f"index-url = {sources.index}")
        uv.append(f"index-url = {json.dumps(sources.index)}")
    for (pip_name, uv_name), values in lists.items():
        if values:
            pip.append(f"{pip_name} = {' '.join(values)}")
            uv.append(f"{uv_name} = {json.dumps(values)}")
    if sources.ca_bundle:
        pip.append(f"cert = {_CA}")
        files[_CA] = sources.ca_bundle.read_bytes()
    if pip:
        files[_PIP] = "\n".join(["[global]", *pip, ""]).encode()
    if uv:
        files[_UV] = "\n".join([*uv, ""]).encode()
    if sources.variables.get("BUILDER_APT_OPTIONS"):
        files[_APT] = f"{sources.variables['BUILDER_APT_OPTIONS']}\n".encode()
    return files


def _write_secrets(settings: dict[str, bytes], scratch: Path) -> dict[str, Path]:
    secrets = {}
    for path, content in settings.items():
        secrets[_secret_id(path)] = scratch / _secret_id(path)
        secrets[_secret_id(path)].write_bytes(content)
    return secrets


def _write_dockerfile(dockerfile: Path, settings: dict[str, bytes], scratch: Path) -> Path:
    """Write a copy in which each RUN mounts the settings, so that no layer or history has them."""
    text = read_text(dockerfile, limit=_MAX_BYTES)
    mounts = [
        f"--mount=type=secret,id={_secret_id(path)},target={path},mode=0444" for path in settings
    ]
    copy = scratch / "Dockerfile"
    copy.write_text(add_run_flags(text, " ".join(mounts)) if mounts else text, "utf-8")
    own_rules = dockerfile.with_name(f"{dockerfile.name}.dockerignore")
    if own_rules.is_file():
        shutil.copyfile(own_rules, scratch / "Dockerfile.dockerignore")
    return copy


def _secret_id(path: str) -> str:
    return f"builder-{Path(path).name}"

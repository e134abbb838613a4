"""`builder render`: a Dockerfile and its context, for any builder to take."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path

from builder import process
from builder.context.folder import Files, context_files, source_files, write_files
from builder.context.outputs import RENDER_RECORD
from builder.context.plan import Plan
from builder.context.sources import INDEX_ARGUMENTS, SDK_MIRROR, Sources, user_sources
from builder.errors import InputError, raise_if_disk_full
from builder.files import read_text
from builder.make.project_copy import protect_recipes
from builder.progress import Progress
from builder.recipe.lock import current_lock
from builder.recipe.targets import Target
from builder.resolve.base_dockerfile import refuse_dockerfile
from builder.resolve.bases import pinned_reference
from builder.resolve.host_files import HOST_PLATFORM, host_files, with_rootfs_label
from builder.resolve.output_folder import OutputFolder, names_below, read_record, write_record

# The folders of a context that hold copies of the user's inputs. A leftover there would be built.
_COPIES = ("components", "files", "model", "sdk", "wheels")


@dataclass(frozen=True)
class RenderResult:
    inputs: str
    build_arguments: list[str]
    """What the build takes in place of the values that were left out."""


def render(
    target: Target,
    folder: Path,
    progress: Progress,
    *,
    base: str | None = None,
    sdk: Path | None = None,
    with_credentials: bool = False,
) -> RenderResult:
    """Write a build context. With no engine, what depends on the base is left to the build."""
    output = _open_folder(folder)
    lock = current_lock(target)
    if base:
        target, lock = target.overridden("--base", {"base": {"image": base}}), None
    refuse_dockerfile(target, "`render`")
    if lock is None and target.recipe.packages:
        progress.note("No lock pins the packages, so the build takes the newest that fit.")
    reference = target.recipe.base.image
    if lock and reference:
        reference = pinned_reference(lock.base)
    plan = Plan(target, lock, reference, build_platform=HOST_PLATFORM)
    sources = user_sources(target.recipe)
    if sdk or target.recipe.build_sdk:
        plan, sources = _with_sdk(plan, sources, sdk, progress)
    if target.recipe.model:
        from builder.make.model_baking import prepare_model, with_model

        plan = with_model(plan, prepare_model(target, progress), progress)

    plan = with_rootfs_label(plan, progress)
    if not with_credentials:
        plan = replace(plan, withholds=True, source_arguments=tuple(sources.build_arguments()))
    files = context_files(plan, mounts=False) | host_files(plan, sources, progress)
    files = protect_recipes(files, target, with_credentials=with_credentials)
    settings = source_files(sources, with_credentials=with_credentials, required=_required(plan))
    files |= {f"sources/{name}": content for name, content in settings.items()}
    arguments = _build_arguments(plan, sources)
    if with_credentials:
        progress.note(
            f"{folder} holds your addresses, credentials and build variables. Keep it private."
        )
    elif arguments:
        progress.note(
            "Your addresses and build variables are left out, as they may hold secrets. Pass them "
            f"with `--build-arg`: {', '.join(arguments)}. Or render with `--with-credentials`."
        )
    try:
        _write(output, files, progress, 0o600 if with_credentials else 0o644)
    except OSError as error:
        raise_if_disk_full(error)
        message, remedy = f"cannot be written: {error.strerror}", "Choose another `--out`."
        raise InputError(message, remedy, where=str(folder)) from error
    return RenderResult(plan.digest, arguments)


def _required(plan: Plan) -> list[str]:
    """Name the build arguments without which the build would fail late, or take other files."""
    recipe = plan.recipe
    is_unlocked = plan.wheels or (plan.lock is None and recipe.packages)
    files = recipe.requirement_files
    names_index = recipe.index or recipe.extra_indexes or files.index or files.extra_indexes
    if is_unlocked or names_index or files.find_links:
        return [SDK_MIRROR, *INDEX_ARGUMENTS]
    return [SDK_MIRROR]


def _build_arguments(plan: Plan, sources: Sources) -> list[str]:
    fetches_sdk = SDK_MIRROR in sources.variables
    arguments = list(plan.source_arguments) if plan.downloads or fetches_sdk else []
    return arguments + [name for each in plan.variables.values() for name in each.arguments]


def _with_sdk(
    plan: Plan, sources: Sources, given: Path | None, progress: Progress
) -> tuple[Plan, Sources]:
    """Put the SDK in the folder, or else have the build fetch the package that the lock pins."""
    # Imported late: it would add a quarter to the time of a render that needs no SDK.
    from builder.resolve.build_sdk import locked_sdk, with_repository, with_sdk

    wanted, pin = plan.recipe.build_sdk, locked_sdk(plan.target)
    if given or not (wanted and wanted.repository) or (pin and not pin.sha256):
        return with_sdk(plan, given, progress), sources
    progress.note(f"The build fetches {wanted.package}. `--sdk` puts it in the folder now.")
    if pin:
        pinned = plan.target.overridden("the lock", {"build_sdk": {"sha256": pin.sha256}})
        plan = replace(plan, target=pinned)
    return plan, with_repository(sources, plan.target, wanted.repository)


def _open_folder(folder: Path) -> OutputFolder:
    record = folder / RENDER_RECORD
    if not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
        return OutputFolder(folder, "render", record, {}, lambda name: False)
    if not record.is_file():
        remedy = "Choose a new or empty folder."
        raise InputError("holds files that `render` did not write", remedy, where=str(folder))
    written = read_record(record)
    if written is not None:
        return OutputFolder(folder, "render", record, written, lambda name: False)
    # Version 0.1.0 recorded only top-level names, so any file below them may have been edited.
    tops = read_text(record, limit=1 << 20).splitlines()
    return OutputFolder(folder, "render", record, {}, lambda name: name.split("/")[0] in tops)


def _write(output: OutputFolder, files: Files, progress: Progress, env_mode: int) -> None:
    output.path.mkdir(parents=True, exist_ok=True)
    if not output.record.exists():
        write_record(output.record, {})
    old_copies = [
        f"{top}/{name}"
        for top in filter(output.may_set_aside, _COPIES)
        for name in names_below(output.path / top)
    ]
    with process.scratch_folder(output.path) as staged:
        write_files(files, staged)
        (staged / "sources/env").chmod(env_mode)
        written = output.update(staged, progress, unwanted=old_copies, last="Dockerfile")
    write_record(output.record, {name: [value] for name, value in written.items()})

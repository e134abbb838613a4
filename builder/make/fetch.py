"""`builder fetch`: gathers in one folder all that a build needs from the network."""

from __future__ import annotations

import shutil
import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from builder import __version__, process
from builder.context.folder import Files, fetch_files, write_files
from builder.context.outputs import FETCH_RECORD
from builder.context.plan import Plan
from builder.context.sources import Sources, user_sources
from builder.deliver.bundle import bundle
from builder.engine.detect import find_engine
from builder.engine.protocol import Engine
from builder.errors import BuilderError, InputError
from builder.files import files_below, write_atomically
from builder.make.offline import asked_for, note_limits
from builder.make.planning import plan_build, with_base
from builder.make.project_copy import project_files
from builder.progress import Progress, some_of
from builder.recipe.lock import current_lock
from builder.recipe.targets import Target
from builder.resolve.base_dockerfile import refuse_dockerfile
from builder.resolve.bases import BaseImage, base_python
from builder.resolve.build_sdk import with_sdk
from builder.resolve.building import build_files
from builder.resolve.downloads import fetch_archive
from builder.resolve.fetched import (
    BASE,
    LISTING,
    LOCK,
    PROJECT,
    Fetched,
    FetchedBase,
    Listing,
)
from builder.resolve.host_files import installer_files, rootfs_files
from builder.resolve.output_folder import (
    OutputFolder,
    checksum,
    is_unchanged,
    merge,
    read_record,
    write_record,
)
from builder.resolve.own_wheels import write_own_wheels
from builder.resolve.source_packages import build_pins, source_archives
from builder.resolve.wheel_downloads import download_wheels, wheel_tags
from builder.serve import simulation
from builder.serve.simulation_library import DRIVER, library_folder

# Downloads wait here until all are done, so that a fetch that is stopped spoils no earlier one.
_STAGED = ".fetching-files"
_WHEELS = "wheels"


@dataclass(frozen=True)
class FetchResult:
    target: str
    folder: str
    files: int
    bytes: int
    python: str
    """The version that the fetched builder needs."""


def fetch(
    target: Target,
    out: Path,
    progress: Progress,
    *,
    engine_name: str | None = None,
    other_base: str | None = None,
    sdk: Path | None = None,
    locked: bool = False,
    with_credentials: bool = False,
) -> FetchResult:
    refuse_dockerfile(with_base(target, other_base), "`fetch`")
    folder, earlier = _open_folder(out)
    note_limits(target, progress)
    engine, sources = find_engine(engine_name), user_sources(target.recipe)
    plan, base = plan_build(engine, target, progress, other_base=other_base, locked=locked)
    # Each build decides again what its base lets the recipe leave out.
    plan = replace(plan, target=with_base(target, other_base), labels={})
    plan = with_sdk(plan, sdk, progress, locked=locked)
    assert plan.lock
    project, recipe_folders = project_files(plan, with_credentials=with_credentials)
    private = [name for each in plan.variables.values() for name in each.private_names]
    if private and not with_credentials:
        progress.note(
            f"The values of {some_of(private)} are left out, as they may be secrets. Write them "
            f"into the recipe in {out / PROJECT} at the site, or pass `--with-credentials`."
        )

    staged = _start_staging(folder)
    in_place = _download_wheels(engine, plan, base, sources, out, progress)
    _copy(_cached_files(engine, plan, sources, progress), staged)
    _download_in_base(engine, plan, sources, staged, progress)
    if base and _holds_base(out, earlier, base):
        in_place.append(BASE)
    elif base:
        # By its id, so that loading it moves none of the site's tags.
        bundle(engine, base.image.id, staged / BASE, progress, without=None, compress=False)
    progress.step("Packing builder itself")
    write_own_wheels(staged / "builder", with_credentials=with_credentials)
    files: Files = {LOCK: plan.lock.text().encode()}
    files |= {f"{PROJECT}/{name}": entry for name, entry in project.items()}
    files |= {f"sdk/{name}": content for name, content in plan.sdk_files.items()}
    write_files(files, staged)

    progress.step("Listing the checksums")
    written = dict(sorted(folder.update(staged, progress, in_place=in_place).items()))
    listing = Listing(
        builder=__version__,
        target=target.name,
        recipe_folders=recipe_folders,
        base=FetchedBase(id=base.image.id, override=other_base) if base else None,
        serves=tuple(asked_for(plan, current_lock(target))),
        sdk_labels=dict(plan.labels),
        files={name: checksum(out / name) for name in written if (out / name).is_file()},
        links={name: link for name, link in written.items() if (out / name).is_symlink()},
    )
    write_atomically(out / LISTING, listing.model_dump_json(indent=1) + "\n")
    shutil.rmtree(staged)
    folder.record.unlink()
    return FetchResult(
        target=target.name,
        folder=str(out),
        files=len(listing.files),
        bytes=sum((out / name).stat().st_size for name in listing.files),
        python="{}.{}".format(*sys.version_info),
    )


def _open_folder(out: Path) -> tuple[OutputFolder, Listing | None]:
    """Read what earlier fetches wrote, finished or not, and refuse to undo the user's edits."""
    record = out / FETCH_RECORD
    earlier = Fetched.open(out).listing if (out / LISTING).is_file() else None
    is_ours = earlier is not None or record.is_file()
    if not is_ours and out.exists() and (out.is_file() or any(out.iterdir())):
        remedy = "Choose a new or empty folder."
        raise InputError("holds files that `fetch` did not write", remedy, where=str(out))
    unfinished = read_record(record) if record.is_file() else {}
    written = merge(earlier.written if earlier else {}, unfinished or {})

    def may_set_aside(name: str) -> bool:
        # Outside the copies a change is damage, which a fetch repairs. And where version 0.1.0
        # was stopped, nothing tells its files from the user's.
        return unfinished is None or not name.startswith(f"{PROJECT}/")

    copies = (name for name in written if not may_set_aside(name) and (out / name).is_file())
    edits = [name for name in copies if not is_unchanged(out / name, written[name])]
    if edits:
        remedy = f"Move {out / PROJECT} away, or choose another `--out`."
        message = f"a fetch would undo the edits of {some_of(sorted(edits))}"
        raise InputError(message, remedy, where=str(out))
    return OutputFolder(out, "fetch", record, written, may_set_aside), earlier


def _start_staging(folder: OutputFolder) -> Path:
    """Mark the folder as unfinished. Of an earlier attempt's downloads, the wheels stay."""
    folder.path.mkdir(parents=True, exist_ok=True)
    if not folder.record.exists():
        write_record(folder.record, {})
    staged = folder.path / _STAGED
    staged.mkdir(exist_ok=True)
    for path in staged.iterdir():
        if path.is_file():
            path.unlink()
        elif path.name != _WHEELS:
            shutil.rmtree(path)
    return staged


def _download_wheels(
    engine: Engine,
    plan: Plan,
    base: BaseImage | None,
    sources: Sources,
    out: Path,
    progress: Progress,
) -> list[str]:
    """Stage the wheels that `out` lacks, and return the names of those that it has."""
    assert plan.lock
    staged, current = out / _STAGED / _WHEELS, out / _WHEELS
    wheels: set[Path] = set()
    if plan.lock.packages or plan.wheels:
        python = base_python(engine, plan.target, base)
        tags = wheel_tags(python, plan.recipe.platform)
        for pins in (plan.lock.packages, *build_pins(plan, python, sources, progress)):
            progress.step("Downloading wheels")
            wheels.update(download_wheels(pins, tags, sources, staged, progress, current))
    for unused in set(staged.glob("*")) - wheels:
        unused.unlink()
    return [f"{_WHEELS}/{wheel.name}" for wheel in wheels if wheel.parent == current]


def _cached_files(
    engine: Engine, plan: Plan, sources: Sources, progress: Progress
) -> dict[str, Path]:
    """Gather what any build keeps in the cache, by its name in the fetched folder."""
    recipe = plan.recipe
    pinned = (component.source for component in recipe.components.values() if component.source)
    archives = [fetch_archive(source, sources, progress) for source in pinned]
    archives += source_archives(plan, sources, progress)
    files = rootfs_files(plan, progress) | {f"archives/{file.name}": file for file in archives}
    if recipe.accelerator.kind == simulation.ACCELERATOR and recipe.platform == engine.platform:
        card = library_folder(engine, recipe.platform, progress)
        files[f"simulated-card/{card.name}/{DRIVER}"] = card / DRIVER
    return files


def _download_in_base(
    engine: Engine, plan: Plan, sources: Sources, out: Path, progress: Progress
) -> None:
    """Download Debian's packages and the toolchain in a build, since they depend on the base."""
    if not (plan.debian_packages or plan.installs_toolchain):
        return
    files = fetch_files(plan, mounts=engine.has_mounts) | rootfs_files(plan, progress)
    if plan.installs_toolchain:
        files |= installer_files("local", {"py-rattler": None}, plan.recipe, sources)
    name = f"{plan.target.slug}-fetch"
    image = build_files(engine, files, plan.recipe, sources, progress, name=name)
    try:
        with process.scratch_folder() as scratch:
            engine.copy_out(image.id, "/fetched", scratch)
            _copy(files_below(scratch), out)
    finally:
        with suppress(BuilderError):
            engine.remove(image.id)


def _holds_base(out: Path, earlier: Listing | None, base: BaseImage) -> bool:
    if not (earlier and earlier.base and earlier.base.id == base.image.id):
        return False
    return is_unchanged(out / BASE, earlier.written.get(BASE, ()))


def _copy(files: Mapping[str, Path], folder: Path) -> None:
    for name, source in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, folder / name)

"""`builder model bpu`: check an encoder, write its calibration and configuration, compile it."""

from __future__ import annotations

import shlex
import shutil
from dataclasses import dataclass
from pathlib import Path

from builder import process
from builder.engine.detect import find_engine
from builder.engine.mounts import bind_mount
from builder.engine.protocol import Container, Engine
from builder.errors import InputError, MissingError, StepFailedError, raise_if_disk_full
from builder.faults.report import Check, Report
from builder.files import write_atomically
from builder.model.bpu.calibration import choose_pictures, preprocessor, write_tensors
from builder.model.bpu.config import (
    CALIBRATION,
    CONFIG,
    HEADING,
    OUTPUT,
    compile_config,
    compiled_name,
)
from builder.model.bpu.graph import read_encoder
from builder.progress import Progress
from builder.recipe.targets import Target

_COMPILE = ("hb_compile", "-c", CONFIG)
_LOG = "compile.log"
_PARTIAL = ".partial-"


@dataclass(frozen=True)
class BpuOptions:
    images: Path
    out: Path | None = None
    size: str | None = None
    count: int = 100
    precision: str = "int16"
    optimize: str = "O2"
    toolchain: str | None = None
    print_only: bool = False
    engine: str | None = None


def prepare_encoder(path: Path, target: Target, options: BpuOptions, progress: Progress) -> Report:
    march, toolchain = _board(target, options.toolchain)
    encoder = read_encoder(path.resolve())
    size = encoder.picture_size(options.size)
    pictures, notes = choose_pictures(options.images, options.count)
    folder = (options.out or Path(f"{path.stem}-{march}")).resolve()
    name = compiled_name(size)
    config = compile_config(encoder, name, folder, march, options.precision, options.optimize)
    try:
        _require_ours(folder)
        program = preprocessor(target, progress)
        progress.step(f"Writing {len(pictures)} calibration tensors")
        folder.mkdir(parents=True, exist_ok=True)
        with process.scratch_folder(folder, _PARTIAL) as new:
            (new / CALIBRATION).mkdir()
            write_tensors(program, pictures, size, encoder.input_shape, new / CALIBRATION)
            (new / CONFIG).write_text(config, "utf-8")
            _keep_if_different(folder / CONFIG, config, progress)
            (new / CONFIG).replace(folder / CONFIG)
            if (folder / CALIBRATION).exists():
                shutil.move(folder / CALIBRATION, new / "earlier")
            shutil.move(new / CALIBRATION, folder)
    except OSError as error:
        raise_if_disk_full(error)
        message = f"cannot be written: {error.strerror}"
        raise InputError(message, "Choose another `--out`.", where=str(folder)) from error

    flags = _container_flags(encoder.path, folder)
    engine, reason = _engine_with(toolchain, options)
    hbm = None
    if engine:
        progress.step(f"Compiling for {march}; the log is {folder / _LOG}")
        hbm = _compile(engine, toolchain, flags, folder, name)
    shapes = f"{list(encoder.input_shape)} to {encoder.output_shape}, for pictures of {size}"
    checks = (
        Check("graph", shapes, encoder.warnings),
        Check("calibration", f"{len(pictures)} tensors in {folder / CALIBRATION}", tuple(notes)),
        Check("compile", str(hbm or reason), skipped=hbm is None),
    )
    client = engine.name if engine else options.engine or "docker"
    fields = {
        "target": target.name,
        "march": march,
        "size": size,
        "config": str(folder / CONFIG),
        "calibration": str(folder / CALIBRATION),
        "pictures": [str(picture) for picture in pictures],
        "command": shlex.join([client, "run", "--rm", *flags, toolchain, *_COMPILE]),
        "hbm": str(hbm) if hbm else None,
    }
    return Report(checks, fields=fields)


def _board(target: Target, toolchain: str | None) -> tuple[str, str]:
    accelerator = target.recipe.accelerator
    if accelerator.kind != "bpu" or len(accelerator.architectures) != 1:
        message = f"{target.name} is not for one kind of BPU"
        raise InputError(message, "Give a board's target, such as rdk-s100.", where="--target")
    if toolchain and target.recipe.build_sdk:
        target = target.overridden("--toolchain", {"build_sdk": {"compiler_image": toolchain}})
    if not (target.recipe.build_sdk and target.recipe.build_sdk.compiler_image):
        message = f"{target.name} names no toolchain"
        raise InputError(message, "Give `build_sdk.compiler_image` in it.", where="--target")
    return accelerator.architectures[0], target.recipe.build_sdk.compiler_image


def _require_ours(folder: Path) -> None:
    if not folder.exists() or all(path.name.startswith(_PARTIAL) for path in folder.iterdir()):
        return
    config = folder / CONFIG
    if not (config.is_file() and config.read_bytes().startswith(HEADING.encode())):
        message = "holds files that `model bpu` did not write"
        raise InputError(message, "Choose a new or empty `--out`.", where=str(folder))


def _keep_if_different(file: Path, config: str, progress: Progress) -> None:
    """People tune a configuration by hand."""
    if file.exists() and (earlier := file.read_bytes()) != config.encode():
        write_atomically(copy := file.with_suffix(".earlier.yaml"), earlier)
        progress.note(f"The earlier configuration differs, and is kept as {copy}.")


def _container_flags(encoder: Path, folder: Path) -> list[str]:
    """Both folders keep their places below /host, so the configuration's relative paths hold."""
    # The compiler recurses as deep as the graph is long.
    flags = ["--ulimit", "stack=-1:-1", "--shm-size", "8g", "--workdir", f"/host{folder}"]
    for path in dict.fromkeys([encoder.parent, folder]):
        flags += ["--mount", bind_mount(path, f"/host{path}", read_only=path != folder)]
    return flags


def _engine_with(toolchain: str, options: BpuOptions) -> tuple[Engine | None, str]:
    """The engine if it has the image, or else why not. Pulling it would need credentials."""
    if options.print_only:
        return None, "--print"
    try:
        engine = find_engine(options.engine)
    except MissingError as error:
        return None, error.message
    if engine.inspect(toolchain) is None:
        return None, f"{engine.name} does not have the vendor's image {toolchain}"
    return engine, ""


def _compile(engine: Engine, toolchain: str, flags: list[str], folder: Path, name: str) -> Path:
    hbm, log = folder / OUTPUT / f"{name}.hbm", folder / _LOG
    earlier = hbm.stat().st_mtime_ns if hbm.exists() else None
    command = ["sh", "-c", f'exec "$@" >{_LOG} 2>&1', "sh", *_COMPILE]
    outcome = engine.run(Container(toolchain, command, flags=flags))
    if outcome.status == 0 and hbm.is_file() and hbm.stat().st_mtime_ns != earlier:
        return hbm
    said = log.read_bytes()[-4000:].decode(errors="replace") if log.is_file() else outcome.stderr
    ending = f"exited with {outcome.status}" if outcome.status else f"wrote no {hbm}"
    raise StepFailedError(
        f"hb_compile {ending}",
        f"The whole log is {log}.",
        fault="bpu-compile-failed",
        log_tail="\n".join(said.splitlines()[-25:]),
    )

"""Writes an image's seal to a file, and adds such a file to another image with no device."""

from __future__ import annotations

import tarfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from pydantic import ValidationError

from builder import process
from builder.agent.guard import seal as seal_format
from builder.agent.protocol import AgentError
from builder.agent.sealing import seal_file
from builder.engine.protocol import Engine
from builder.errors import CheckFailedError, InputError
from builder.faults.report import Check
from builder.files import replacing
from builder.image.agent import call_agent
from builder.locations import IMAGE_STATE, cache_dir
from builder.profiles.accelerator import list_toolkits
from builder.progress import Progress
from builder.seal.layer import LayerBuilder
from builder.seal.record import SealRecord
from builder.seal.report import SealResult, report_unstored_paths
from builder.seal.request import (
    SealOptions,
    choose_reference,
    choose_tag,
    read_unsealed_image,
    refuse_unstorable_settings,
)
from builder.serve.image_source import ImageSource
from builder.serve.seal_mismatch import predict_mismatches
from builder.serve.servable import Servable, prepare

_STORED_KERNELS = f"{IMAGE_STATE}/{seal_format.STORED_KERNELS}"


def read_seal_manifest(path: Path) -> tuple[seal_file.SealManifest, SealRecord]:
    """Read what a seal file says about itself, or raise an error if it is not one."""
    with _as_builder_errors():
        manifest = seal_file.read_manifest(path)
    try:
        return manifest, SealRecord.model_validate(manifest.record)
    except ValidationError:
        remedy = "Write it again with `seal --out FILE`."
        raise InputError("has a damaged record", remedy, where=str(path)) from None


def export_seal(
    engine: Engine, servable: Servable, options: SealOptions, result: SealResult, out: Path
) -> None:
    """Write the seal of a newly sealed image to the file `out`."""
    assert result.id is not None
    record = result.record
    devices = record.device.cards or (record.device.cpu,)
    proof = next(check.reason for check in result.checks if check.name == "proof")
    manifest = seal_file.SealManifest(
        record=record.model_dump(mode="json"),
        arguments=[*options.arguments, *record.pinned],
        env=dict(options.env),
        dependencies=_read_dependencies(engine, servable),
        proof=proof if record.device.simulated else f"{proof}, on {', '.join(devices)}",
    )
    with process.scratch_folder(cache_dir("contexts")) as folder, replacing(out) as partial:
        engine.copy_out(result.id, f"{IMAGE_STATE}/{Path(seal_format.RECORD).parent}", folder)
        seal_file.write_seal_file(partial, manifest, folder / Path(_STORED_KERNELS).name)


def add_seal(
    engine: Engine, name: str, file: Path, options: SealOptions, progress: Progress
) -> SealResult:
    """Add a seal file to the image `name` as a layer, if the image has the same dependencies."""
    manifest, record = read_seal_manifest(file)
    source = read_unsealed_image(engine, name, options)
    servable = _prepare(engine, name, manifest.arguments, options, source)
    refuse_unstorable_settings(manifest.arguments, manifest.env, servable.server)
    reference = choose_reference(name, servable, options)
    tag = choose_tag(engine, servable, options.tag, reference, record.model.name)
    with _as_builder_errors():
        seal_file.require_same_dependencies(file, manifest, _read_dependencies(engine, servable))

    progress.step(f"Adding the seal of {record.model.name} as a layer")
    record = record.model_copy(update={"parent": servable.image.id})
    with process.scratch_folder(cache_dir("contexts")) as folder:
        kernels = _repack_kernels(file, folder)
        layers = LayerBuilder.for_image(engine, servable, reference, manifest.env, folder)
        with closing(layers):
            image = layers.build(servable.command.command, record, [kernels])
            # The image's own command or variables may have changed since the seal was made.
            sealed = _prepare(engine, image.id, [], options)
            mismatches = predict_mismatches(engine, sealed, tag, (), {}, compares_model=False)
            engine.tag(image.id, tag)
            layer_bytes = layers.archive.stat().st_size

    same = f"the image has the seal's {len(manifest.dependencies)} dependencies"
    not_proved = f"not proved again; the seal was proved with {manifest.proof}"
    return SealResult(
        checks=(Check("dependencies", same), Check("proof", not_proved, skipped=True)),
        other_findings=(*servable.warnings, *mismatches, *report_unstored_paths(servable)),
        image=tag,
        id=image.id,
        record=record,
        proofs=0,
        layer_bytes=layer_bytes,
    )


def _prepare(
    engine: Engine,
    name: str,
    arguments: list[str],
    options: SealOptions,
    source: ImageSource | None = None,
) -> Servable:
    """Prepare the image's start with no model, which a seal file does not need."""
    return prepare(
        engine,
        name,
        None,
        arguments,
        target=options.target,
        needs_weights=False,
        search=options.search,
        source=source,
    )


def _read_dependencies(engine: Engine, servable: Servable) -> dict[str, str]:
    """Ask the agent what kernels depend on in the unsealed image."""
    request = {
        "action": "dependencies",
        "package": servable.server.package,
        "toolkits": list_toolkits(servable.search),
    }
    return dict(call_agent(engine, servable.image.id, "seal", request)["dependencies"])


def _repack_kernels(file: Path, folder: Path) -> Path:
    """Return an archive of the file's kernels, under the names that they have in an image."""
    extracted, archive = folder / "kernels", folder / "kernels.tar"
    with _as_builder_errors():
        seal_file.extract_kernels(file, extracted)
    with tarfile.open(archive, "w") as packed:
        for kernel in sorted(filter(Path.is_file, extracted.rglob("*"))):
            packed.add(kernel, f"{_STORED_KERNELS}/{kernel.relative_to(extracted)}".lstrip("/"))
    return archive


@contextmanager
def _as_builder_errors() -> Iterator[None]:
    """Raise the errors of the agent's reader as the command's own."""
    try:
        yield
    except AgentError as error:
        kind = InputError if error.fault == InputError.fault else CheckFailedError
        raise kind(error.message, error.remedy, where=error.where, fault=error.fault) from None

"""The order of a seal: check, warm up, add the layer, prove it, and only then tag."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import replace

from builder import process
from builder.engine.protocol import Engine
from builder.files import require_writable
from builder.image.agent import ARBITRARY_USER
from builder.locations import cache_dir
from builder.model.skeleton import expand_skeleton
from builder.progress import Progress
from builder.seal import simulated
from builder.seal.earlier import SealCache
from builder.seal.layer import LayerBuilder
from builder.seal.model_facts import read_model_facts
from builder.seal.portable import add_seal, export_seal
from builder.seal.report import (
    SealResult,
    report_pinned_blocks,
    report_unstored_paths,
    summarise_proofs,
    summarise_warm_ups,
)
from builder.seal.request import (
    SealOptions,
    choose_reference,
    choose_tag,
    read_unsealed_image,
    refuse_unstorable_settings,
)
from builder.seal.rounds import Sealer
from builder.serve.device import Device, SimulatedDevice
from builder.serve.servable import prepare
from builder.serve.user_requests import read_user_requests


def seal(engine: Engine, name: str, options: SealOptions, progress: Progress) -> SealResult:
    """Add every kernel that the image `name` compiles as a layer, and tag it if it is proved."""
    if options.from_file:
        return add_seal(engine, name, options.from_file, options, progress)
    if options.out:
        require_writable(options.out, "Give `--out` a file's name in a directory that exists.")
    if options.model is None or options.loads_weights:
        return _seal_for_model(engine, name, options, progress)
    with expand_skeleton(options.model) as model:
        return _seal_for_model(engine, name, replace(options, model=model), progress)


def _seal_for_model(
    engine: Engine, name: str, options: SealOptions, progress: Progress
) -> SealResult:
    """Check the request, warm up, prove and tag, for a model that the server can read as it is."""
    user_batches = read_user_requests(options.requests) if options.requests else []
    servable = prepare(
        engine,
        name,
        options.model,
        options.arguments,
        target=options.target,
        gpus=options.gpus,
        loads_weights=options.loads_weights,
        search=options.search,
        source=read_unsealed_image(engine, name, options),
    )
    refuse_unstorable_settings(options.arguments, options.env, servable.server)
    reference = choose_reference(name, servable, options)
    model = read_model_facts(engine, servable.image, options.model)
    tag = choose_tag(engine, servable, options.tag, reference, model.name)
    for device in options.devices:
        servable = device.require(engine, servable, progress)
    env = options.env
    if not options.loads_weights:
        simulated.require_simulated_seal(servable, env)
        simulated.require_weight_headers(servable, options.model)
        quick = servable.server.quick_start
        env = {**{n: v for n, v in quick.items() if n not in servable.image.env}, **env}
    if model.reader != ARBITRARY_USER:
        progress.note(f"Not everyone may read the model, so the proof runs as {model.reader}.")
    cache = SealCache.for_request(servable, reference, model, env, options.devices)
    earlier = None if options.no_cache else cache.find()

    with process.scratch_folder(cache_dir("contexts")) as folder:
        layers = LayerBuilder.for_image(engine, servable, reference, env, folder)
        with closing(layers):
            sealer = Sealer(
                servable, model, user_batches, options.timeout, layers, folder, progress, earlier
            )
            warm_ups = [sealer.warm_up(device) for device in options.devices]
            proofs = [sealer.prove(device) for device in options.devices]
            evidence = _describe_simulation(options.devices)
            checks = (
                summarise_warm_ups(warm_ups, proofs, earlier, evidence),
                summarise_proofs(proofs, evidence),
            )
            is_proved = all(check.status != "failed" for check in checks)
            image = layers.images[-1]
            record, layer_bytes = sealer.record, layers.archive.stat().st_size
            if is_proved:
                engine.tag(image.id, tag)
                with suppress(OSError):  # A full cache directory must not cost the seal.
                    cache.store(record, sealer.kernels)

    pinned = [report_pinned_blocks(record.pinned)] if record.pinned else []
    result = SealResult(
        checks=checks,
        other_findings=(*servable.warnings, *pinned, *report_unstored_paths(servable)),
        image=tag if is_proved else None,
        id=image.id if is_proved else None,
        record=record,
        proofs=max(proof.number for proof in proofs),
        layer_bytes=layer_bytes,
    )
    if is_proved and options.out:
        export_seal(engine, servable, options, result, options.out)
        return replace(result, file=options.out)
    return result


def _describe_simulation(devices: Sequence[Device]) -> str:
    """Return the words that end each check's reason if the cards were simulated."""
    titles = [device.card.title for device in devices if isinstance(device, SimulatedDevice)]
    return f", on a simulated {' and '.join(titles)}" if titles else ""

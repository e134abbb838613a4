"""The order of a seal: check, warm up, add the layer, prove it, and only then tag."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path

from builder import process
from builder.agent.guard.secrets import is_secret
from builder.engine.protocol import Engine
from builder.errors import InputError
from builder.formats.values import checked_tag
from builder.image.agent import ARBITRARY_USER, call_agent
from builder.locations import SearchPath, cache_dir
from builder.model.skeleton import expand_skeleton
from builder.oci.references import split_tag
from builder.profiles.server import Server
from builder.progress import Progress
from builder.recipe.targets import Target
from builder.seal import simulated
from builder.seal.layer import LayerBuilder, cache_env
from builder.seal.model_facts import read_model_facts
from builder.seal.report import (
    SealResult,
    report_pinned_blocks,
    summarise_proofs,
    summarise_warm_ups,
)
from builder.seal.rounds import Sealer
from builder.serve.device import Device, HostDevice, SimulatedDevice
from builder.serve.servable import Servable, prepare
from builder.serve.user_requests import read_user_requests


@dataclass(frozen=True)
class SealOptions:
    """What the user asks of a seal."""

    model: Path | None
    arguments: tuple[str, ...] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    tag: str | None = None
    requests: Path | None = None
    gpus: str = "all"
    target: Target | None = None
    timeout: int = 3600
    search: SearchPath = field(default_factory=SearchPath.default)
    devices: Sequence[Device] = (HostDevice(),)

    @property
    def loads_weights(self) -> bool:
        """Whether the server reads the model's weights, which it does on no simulated card."""
        return not any(device.is_simulated for device in self.devices)


def seal(engine: Engine, name: str, options: SealOptions, progress: Progress) -> SealResult:
    """Add every kernel that the image `name` compiles as a layer, and tag it if it is proved."""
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
    )
    _refuse_unstorable_settings(options, servable.server)
    reference = _choose_reference(name, servable)
    model = read_model_facts(engine, servable.image, options.model)
    tag = _choose_tag(engine, servable, options.tag or _default_tag(reference, model.name))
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

    site = call_agent(engine, servable.image.id, "seal", {"action": "locate"})["site"]
    with process.scratch_folder(cache_dir("contexts")) as folder:
        layers = LayerBuilder(
            engine, servable.image, reference, site, servable.server, env, folder / "context"
        )
        with closing(layers):
            sealer = Sealer(
                servable, model, user_batches, options.timeout, layers, folder, progress
            )
            warm_ups = [sealer.warm_up(device) for device in options.devices]
            proofs = [sealer.prove(device) for device in options.devices]
            evidence = _describe_simulation(options.devices)
            checks = (
                summarise_warm_ups(warm_ups, proofs, evidence),
                summarise_proofs(proofs, evidence),
            )
            is_proved = all(check.status != "failed" for check in checks)
            image = layers.images[-1]
            if is_proved:
                engine.tag(image.id, tag)
            record, layer_bytes = sealer.record, layers.archive.stat().st_size

    pinned = [report_pinned_blocks(record.pinned)] if record.pinned else []
    return SealResult(
        checks=checks,
        other_findings=(*servable.warnings, *pinned),
        image=tag if is_proved else None,
        id=image.id if is_proved else None,
        record=record,
        proofs=max(proof.number for proof in proofs),
        layer_bytes=layer_bytes,
    )


def _refuse_unstorable_settings(options: SealOptions, server: Server) -> None:
    """Raise an error for an argument or a variable that must not be stored in an image."""
    given = server.parse_command(options.arguments)
    flags = given.written_flags((*server.secret_flags, *server.deployment_flags))
    for name in (*flags, *filter(is_secret, options.env)):
        raise InputError(
            f"{name} would be stored in the image, and belongs to one deployment",
            "Leave it out, and give it to `builder run`. No kernel depends on it.",
        )
    for name, value in options.env.items():
        if name in cache_env(server):
            raise InputError(f"the seal sets {name} itself", "Leave it out.", where="--env")
        if not value.isprintable():
            message = f"{name} holds a line break or another character that an image cannot store"
            raise InputError(message, "Write it as one line of UTF-8.", where="--env")


def _choose_reference(name: str, servable: Servable) -> str:
    """Return the name to build the layer on, or raise an error if the image cannot be sealed."""
    image = servable.image
    if not servable.recipe.has_python:
        raise InputError(f"{name} has no Python, and compiles nothing", "Run it as it is.")
    if servable.is_sealed:
        raise InputError(f"{name} is sealed already", "Seal the image that it was made from.")
    names = [*image.tags, *image.repo_digests]
    if not names:
        raise InputError(f"{name} has no tag", "Seal an image that `builder make` has tagged.")
    return next((known for known in names if known in (name, f"{name}:latest")), names[0])


def _choose_tag(engine: Engine, servable: Servable, wanted: str) -> str:
    """Return the checked tag of the sealed image, which must not be taken from the unsealed one."""
    tag = checked_tag(wanted)
    current = engine.inspect(tag)
    if current and current.id == servable.image.id:
        remedy = "Choose another: the unsealed image is needed to seal for another model."
        raise InputError(f"{tag} names the image that is being sealed", remedy, where="--tag")
    return tag


def _default_tag(reference: str, model: str) -> str:
    """Return `REPOSITORY:sealed-MODEL`, with a digest for a model whose name has no ASCII."""
    repository = split_tag(reference)[0]
    plain = re.sub(r"[^a-z0-9_.]+", "-", model.lower()).strip("-")[:100]
    return f"{repository}:sealed-{plain or hashlib.sha256(ascii(model).encode()).hexdigest()[:8]}"


def _describe_simulation(devices: Sequence[Device]) -> str:
    """Return the words that end each check's reason if the cards were simulated."""
    titles = [device.card.title for device in devices if isinstance(device, SimulatedDevice)]
    return f", on a simulated {' and '.join(titles)}" if titles else ""

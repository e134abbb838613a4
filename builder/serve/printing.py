"""`builder run --print`: a command or a file that starts the server, perhaps on another host."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

from builder.context.model import MODEL_FOLDER
from builder.engine.protocol import Engine
from builder.errors import InputError
from builder.faults.report import Finding, Outcome
from builder.model.serving import holds_weights
from builder.serve import formats, kubernetes
from builder.serve.access import Access
from builder.serve.image_source import read_anywhere
from builder.serve.run import RunOptions, plan_launch, prepare_run
from builder.serve.seal_mismatch import predict_mismatches
from builder.serve.servable import Servable


@dataclass(frozen=True)
class PrintOptions:
    """What is printed, and what a cluster offers."""

    form: str
    """`command`, `compose` or `k8s`."""
    claim: kubernetes.Claim | None = None
    privileged: bool = False
    insecure: bool = False
    """The image's registry may use plain HTTP or any certificate."""


@dataclass(frozen=True, kw_only=True)
class PrintedLaunch(Outcome):
    """A command or a file that would start the server."""

    text: str


def print_launch(
    engine: Engine, image: str, options: RunOptions, printing: PrintOptions
) -> PrintedLaunch:
    """Return the start in the wanted form. Neither the image nor the model need be on this host."""
    _check_options(options, printing)
    lenient = options.target is not None
    source = read_anywhere(engine, image, lenient=lenient, insecure=printing.insecure)
    model = options.model if options.model and options.model.exists() else None
    servable = prepare_run(engine, image, replace(options, model=model), printed_from=source)

    warnings = [*servable.warnings, *_report_model(servable, image, options, printing)]
    if source.is_local:
        has_model = bool(model) or holds_weights(servable.image.labels)
        warnings += predict_mismatches(
            engine, servable, image, options.arguments, options.env, compares_model=has_model
        )
    elif servable.is_sealed:
        message = "it is only in its registry, so this start was not compared with its seal"
        warnings.append(Finding("seal-mismatch", "info", image, message, "Pull it to compare."))

    servable = replace(servable, access=_place_model(servable.access, options, printing))
    # Compose and Kubernetes make networks of their own.
    shares_network = printing.form == "command" and engine.network() == "host"
    launch = plan_launch(image, servable, options, shares_network=shares_network)
    if printing.form == "command":
        launch = replace(launch, access=launch.access.on_engine(engine))
        flags = [*engine.container_flags(), *launch.flags(engine.name, engine.network())]
        text = formats.as_command(launch, [engine.name, *engine.command[1:]], flags)
    elif printing.form == "compose":
        text = formats.as_compose(launch, options.start_seconds)
    else:
        resource = kubernetes.find_resource(servable.recipe, servable.search)
        cluster = kubernetes.Cluster(resource, printing.privileged, printing.claim)
        text = kubernetes.as_kubernetes(launch, cluster, options.start_seconds)
        warnings += kubernetes.report_limits(launch, cluster)
    warnings += _report_host(launch.access, printing)
    return PrintedLaunch(other_findings=tuple(warnings), text=text)


def _check_options(options: RunOptions, printing: PrintOptions) -> None:
    if not options.port:
        raise InputError("a printed start needs a fixed port", "Choose one.", where="--port")
    if options.card:
        message = "a printed start is for a real card"
        raise InputError(message, "Leave out `--simulate` or `--print`.", where="--simulate")
    if options.model and not (options.model.exists() or options.model.is_absolute()):
        remedy = "Correct it, or give the absolute path that it has on the serving host."
        raise InputError("does not exist", remedy, where=str(options.model))


def _place_model(access: Access, options: RunOptions, printing: PrintOptions) -> Access:
    """Return the access with the model where the serving host has it."""
    if printing.claim:  # Only the driver's directories, which keep their path, stay.
        kept = [(host, place) for host, place in access.mounts if host == place != MODEL_FOLDER]
        return replace(access, mounts=tuple(kept))
    if options.model and not options.model.exists():
        return replace(access, mounts=(*access.mounts, (str(options.model), MODEL_FOLDER)))
    return access


def _report_model(
    servable: Servable, image: str, options: RunOptions, printing: PrintOptions
) -> Iterator[Finding]:
    if options.model and not options.model.exists():
        message = "it is not on this machine, so it was not checked"
        fix = "Run `builder model check` where it is."
        yield Finding("bad-input", "warning", str(options.model), message, fix)
    if not (options.model or printing.claim or holds_weights(servable.image.labels)):
        message = "it holds no weights, and none are mounted"
        yield Finding("bad-input", "warning", image, message, "Add `--model DIR` or `--pvc CLAIM`.")


def _report_host(access: Access, printing: PrintOptions) -> Iterator[Finding]:
    """Yield a warning if this host lacks what the printed start takes from the serving host."""
    lacking = [*access.missing, *(f"the group {name}" for name in access.unknown_groups)]
    if printing.form == "k8s" and not printing.privileged:  # The device plugin brings those.
        lacking = [name for name in lacking if name not in access.devices]
    if lacking:
        message = f"this host lacks {', '.join(lacking)}; paths and group numbers are this host's"
        fix = "Print it on the card's host, or correct them (`getent group NAME` there)."
        yield Finding("device-not-accessible", "warning", "", message, fix)

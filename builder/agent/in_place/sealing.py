"""`python3 AGENT.pyz seal`: makes a seal file inside a container, or installs one there."""

from __future__ import annotations

import json
import os
import shlex
import shutil
import sys
import tempfile
import uuid
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from builder.agent import facts
from builder.agent.guard import caches, compile_log, device, installation, seal
from builder.agent.guard.command import MODEL, CommandSyntax, ServerCommand
from builder.agent.guard.model_fingerprint import fingerprint_model
from builder.agent.in_place.local_server import LocalServer, start_local_server
from builder.agent.in_place.payload import Payload
from builder.agent.protocol import AgentError, Json
from builder.agent.sealing import seal_file
from builder.agent.sealing.dependencies import describe_dependencies
from builder.agent.traffic.batches import Batch
from builder.agent.traffic.pictures import describes_video, describes_vision
from builder.agent.traffic.proving import prove
from builder.agent.traffic.workload import Workload

MODEL_PLACE = Path("/model")
"""vLLM's cache key holds the model's path, so a seal is made at the path that images use."""
ENVIRONMENT_FILE = "seal/environment.sh"


def make_seal(
    payload: Payload,
    target: Json | None,
    state: Path,
    *,
    model: Path,
    out: Path,
    arguments: list[str],
    timeout: int,
) -> Json:
    """Warm the server up, prove it, and write the seal to `out`. Nothing stays installed."""
    profile = _choose_server(payload, target)
    words = [*_server_words(profile, target), *arguments]
    _check_request(profile, state, model, out, arguments)
    with ExitStack() as stack:
        stack.enter_context(_link_model(model))
        stack.enter_context(_temporary_seal(state, profile))
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        env = {
            **(target["env"] if target else {}),
            **os.environ,
            **caches.seal_environment(profile),
            **profile["loopback"],
            "BUILDER_JIT": "allow",
            compile_log.VARIABLE: str(scratch / "compiles.jsonl"),
        }
        # The agent's client finds the compile log and the kernels by these.
        os.environ.update({name: env[name] for name in (compile_log.VARIABLE, seal.VARIABLE)})
        log = out.with_name(f"{out.name}.log")
        sealer = _Sealer(words, profile, env, state, log, timeout, _is_on_cpu(target))
        sealer.warm_up(payload.builder, model.resolve().name, scratch)
        proof = prove(sealer.start_proof, sealer.send, sealer.keep, refused=sealer.refused)
        for name, kernels in proof.server.compiled.items():
            message = f"{', '.join(kernels[:5])} still compiled after {proof.number - 1} rounds"
            remedy = "Choose server arguments that avoid it, or serve unsealed."
            raise AgentError("seal-incomplete", message, remedy, name)

        where = ", ".join(device.cards()) or "a card whose name the container did not show"
        if sealer.is_on_cpu:
            where = device.cpu_name()
        summary = f"{proof.server.answered} other requests, 0 compiles, on {where}"
        dependencies = describe_dependencies(state, profile["package"], payload.toolkits)
        manifest = seal_file.SealManifest(sealer.record, arguments, {}, dependencies, summary)
        draft = out.with_name(f".{out.name}.partial")
        stack.callback(draft.unlink, missing_ok=True)
        seal_file.write_seal_file(draft, manifest, state / seal.STORED_KERNELS)
        draft.replace(out)
        log.unlink()
    return {"file": str(out), "kernels": sealer.record["kernels"], "proof": summary}


def install_seal(payload: Payload, target: Json | None, state: Path, file: Path) -> Json:
    """Install a seal file into this environment, if that has the same dependencies."""
    profile, manifest = _choose_server(payload, target), seal_file.read_manifest(file)
    here = describe_dependencies(state, profile["package"], payload.toolkits)
    seal_file.require_same_dependencies(file, manifest, here)
    _refuse_sealed(state)
    with _temporary_seal(state, profile) as keep:
        seal_file.extract_kernels(file, state / seal.STORED_KERNELS)
        env = {
            **(target["env"] if target else {}),
            **manifest.env,
            **caches.seal_environment(profile),
        }
        exports = "".join(f"export {name}={shlex.quote(value)}\n" for name, value in env.items())
        (state / ENVIRONMENT_FILE).write_text(exports, encoding="utf-8")
        (state / seal.RECORD).write_text(json.dumps(manifest.record, indent=2))
        keep.pop_all()
    command = [*_server_words(profile, target), *manifest.arguments]
    return {
        "environment": str(state / ENVIRONMENT_FILE),
        "command": command,
        "proof": manifest.proof,
    }


@dataclass
class _Sealer:
    """Starts the server for the warm-up and the proofs, and keeps its kernels in `state`."""

    words: Sequence[str]
    profile: Json
    env: dict[str, str]
    state: Path
    log: Path
    timeout: int
    is_on_cpu: bool
    record: Json = field(default_factory=dict)
    refused: set[str] = field(default_factory=set)

    def warm_up(self, builder: str, model_name: str, scratch: Path) -> None:
        _say("Warming up, which compiles every kernel")
        with self._start({seal.CACHED_MODULES: str(scratch)}) as (server, workload):
            start = server.require_watched()
            self.send(server, workload.warm_up_batches())
            cards, features = device.cards(), device.cpu_features()
            self.record = {
                "schema": seal.SCHEMA,
                "builder": builder,
                "parent": "",
                "model": {"name": model_name, **fingerprint_model(MODEL_PLACE)},
                # The last four words are the address that this start was given.
                "arguments": start.arguments[:-4],
                "options": start.options,
                "variables": start.variables,
                "device": {
                    "cards": cards,
                    "cpu": device.cpu_name(),
                    "cpu_features": features if self.is_on_cpu else [],
                    "host_cpu_features": features,
                },
                "tunes_on_request": server.tunes_on_request,
                "kernels": [],
            }
            self.refused.update(server.refused)
            self.keep(server)

    @contextmanager
    def start_proof(self, number: int) -> Iterator[tuple[LocalServer, Workload]]:
        _say(f"Proof {number}: other requests, with the sealed kernels alone")
        with self._start({}) as (server, workload):
            server.require_sealed_graphs()
            yield server, workload

    def send(self, server: LocalServer, batches: list[Batch]) -> None:
        server.send(batches, _say)
        server.require_watched()

    def keep(self, server: LocalServer) -> None:
        """Make the server's caches the seal that the next start finds."""
        kernels, stored = Path(caches.KERNELS), self.state / seal.STORED_KERNELS
        for file in caches.files_to_keep(kernels, simulated=False):
            copy = stored / file.relative_to(kernels)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(file, copy)
        self.record["kernels"] += server.kernels
        self.record["id"] = uuid.uuid4().hex[:16]
        (self.state / seal.RECORD).write_text(json.dumps(self.record))

    @contextmanager
    def _start(self, env: dict[str, str]) -> Iterator[tuple[LocalServer, Workload]]:
        """Start the server with empty caches, as in a new container."""
        with ExitStack() as stack:
            stack.callback(shutil.rmtree, caches.KERNELS, ignore_errors=True)
            server = stack.enter_context(
                start_local_server(
                    self.words,
                    self.profile,
                    {**self.env, **env},
                    self.state,
                    self.log,
                    self.timeout,
                )
            )
            config = json.loads((MODEL_PLACE / "config.json").read_bytes())
            workload = Workload.of_server(
                server,
                server.command.settings,
                self.profile["step_tokens_flag"],
                takes_pictures=describes_vision(config),
                takes_videos=describes_video(config),
                is_simulated=False,
                is_on_cpu=self.is_on_cpu,
            )
            yield server, workload


def _choose_server(payload: Payload, target: Json | None) -> Json:
    """Return the profile of the target's server, or else of the one that is installed."""
    if target and target["server"]:
        return payload.servers[target["server"]]
    packages = facts.versions()
    for profile in payload.servers.values():
        has_program = shutil.which(profile["starts"][0]["program"][0])
        if profile["package"] and (profile["package"] in packages or has_program):
            return profile
    remedy = "Use the Python that the server runs on."
    raise AgentError("missing-python-package", "this Python has no known server", remedy)


def _is_on_cpu(target: Json | None) -> bool:
    """Return whether the server computes on the CPU. A pod may not see its card below /sys."""
    if target:
        return bool(target["accelerator"] == "cpu")
    return not device.cards()


def _server_words(profile: Json, target: Json | None) -> list[str]:
    """Return the target's own command if it serves /model, and else the server's usual one."""
    command = ServerCommand(
        CommandSyntax.from_profile(profile), target["command"] if target else ()
    )
    if command.program and command.takes_arguments and command.value(MODEL) == str(MODEL_PLACE):
        return list(command.entrypoint)
    start = profile["starts"][0]
    flag = [start["model_flag"]] if start["model_flag"] else []
    return [*start["launcher"], *start["program"], *flag, str(MODEL_PLACE)]


def _check_request(
    profile: Json, state: Path, model: Path, out: Path, arguments: list[str]
) -> None:
    """Raise an error for what would fail only after the warm-up, or would be stored wrongly."""
    _refuse_sealed(state)
    if device.SIMULATED_CARD in os.environ:
        message = "this container's card is simulated, and its timings would be stored"
        raise AgentError("bad-input", message, "Use `builder seal --simulate CARD --out FILE`.")
    if not (model / "config.json").is_file():
        raise AgentError("bad-input", "has no config.json", "Name a model's directory.", str(model))
    if out.is_dir() or not os.access(out.absolute().parent, os.W_OK):
        raise AgentError("bad-input", "cannot be written", "Name another file.", str(out))
    if os.path.lexists(caches.KERNELS):
        remedy = "Stop the server that uses it, and remove it."
        raise AgentError(
            "bad-input", "a seal needs this directory for itself", remedy, caches.KERNELS
        )
    given = ServerCommand.of_arguments(CommandSyntax.from_profile(profile), arguments)
    for flag in given.written_flags([*profile["secret_flags"], *profile["deployment_flags"]]):
        message = f"{flag} would be stored in the seal, and belongs to one deployment"
        raise AgentError("bad-input", message, "Leave it out. No kernel depends on it.")


def _refuse_sealed(state: Path) -> None:
    if (state / seal.RECORD).parent.exists():
        remedy = f"Use a container of the unsealed image, or remove {(state / seal.RECORD).parent}."
        raise AgentError("bad-input", "this environment is sealed already", remedy)


@contextmanager
def _link_model(model: Path) -> Iterator[None]:
    """Make /model lead to the model while the block runs."""
    if MODEL_PLACE.resolve() == model.resolve():
        yield
        return
    if os.path.lexists(MODEL_PLACE):
        message = "a seal is made with the model at this path, and something else is there"
        raise AgentError(
            "bad-input", message, "Move that away, or mount the model there.", "/model"
        )
    MODEL_PLACE.symlink_to(model.resolve())
    try:
        yield
    finally:
        MODEL_PLACE.unlink()


@contextmanager
def _temporary_seal(state: Path, profile: Json) -> Iterator[ExitStack]:
    """Install the guard and the server's profile. Both go again, unless the stack is emptied."""
    with ExitStack() as undo:
        if not (installation.site_folder() / f"{installation.PACKAGE}.pth").exists():
            undo.callback(installation.uninstall)
        installation.install(state)
        (state / seal.SERVER).parent.mkdir(parents=True)
        undo.callback(shutil.rmtree, (state / seal.SERVER).parent)
        (state / seal.SERVER).write_text(json.dumps(profile))
        yield undo


def _say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)

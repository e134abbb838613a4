"""The server starts of one seal: a warm-up on each device, and then the proofs."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from pathlib import Path

from builder import __version__
from builder.errors import CheckFailedError, InputError, StepFailedError
from builder.files import sha256_of
from builder.profiles.accelerator import CPU
from builder.progress import Progress, some_of
from builder.seal import compilers, simulated
from builder.seal.hooks import find_missing_hooks
from builder.seal.layer import LayerBuilder
from builder.seal.model_facts import ModelFacts
from builder.seal.record import ModelFingerprint, SealedDevice, SealedModel, SealRecord
from builder.seal.workload import Workload
from builder.serve.compile_events import Event, subjects
from builder.serve.device import Conditions, Device
from builder.serve.servable import Servable
from builder.serve.trial import AgentAnswer, Batch, TrialServer, start_trial

MAX_ADDITIONS = 3
"""How often the kernels that a proof compiled are added to the seal, before the seal fails."""
MEMORY_MARGIN = 0.05
"""The share of a simulated card that the warm-up leaves free, for what a real driver allocates."""
# Each proof has another number of KV blocks than the warm-up, as a real card would.
_MARGIN_PER_PROOF = 0.005


class _NeedsToolchainError(Exception):
    """The server went on without a kernel that it could not compile."""


class _Environment(AgentAnswer):
    """What the agent sees from inside the server's container."""

    model: ModelFingerprint
    cards: tuple[str, ...]
    cpu: str
    cpu_features: tuple[str, ...]


@dataclass(frozen=True)
class Proof:
    """The last proof on one device."""

    server: TrialServer
    number: int
    """It counts from 1. Each earlier proof compiled something, which was added to the seal."""


@dataclass
class Sealer:
    """Warms an image up and proves it, and collects its kernels and its record on the way."""

    servable: Servable
    model: ModelFacts
    user_batches: Sequence[Batch]
    timeout: int
    layers: LayerBuilder
    folder: Path
    progress: Progress
    _record: SealRecord | None = None
    _refused: set[str] = field(default_factory=set)

    @property
    def record(self) -> SealRecord:
        """The seal's record as it stands. There is one from the first warm-up on."""
        assert self._record is not None
        return self._record.with_id(sha256_of(self._kernels))

    @property
    def _kernels(self) -> Path:
        return self.folder / "kernels.tar"

    @property
    def _bytecode(self) -> Path:
        return self.folder / "bytecode.tar"

    def warm_up(self, device: Device) -> TrialServer:
        """Start the server on `device` and compile every kernel, reusing those of earlier devices.

        Most servers need no toolchain, and so no network. It is fetched only once one is missed.
        """
        try:
            return self._run_warm_up(device, self.layers)
        except _NeedsToolchainError:
            pass
        except StepFailedError as error:
            lacks_compiler = error.fault in compilers.LACKS_A_COMPILER
            if not (lacks_compiler and compilers.has_toolchain(self.servable)):
                raise
        self.progress.note("A kernel needs the recipe's compilers. The image will not keep them.")
        with compilers.add_toolchain(self.layers, self.servable, self.progress) as toolchain:
            return self._run_warm_up(device, toolchain.layers, toolchain.env)

    def prove(self, device: Device) -> Proof:
        """Send new requests to the sealed image until it compiles nothing or the rounds run out."""
        repeated = self.user_batches
        for number in range(1, MAX_ADDITIONS + 2):
            self.progress.step(
                f"Proof {number} on {device.description}: "
                "other requests, as an unknown user on a read-only root"
            )
            with self._start_proof(device, number) as server:
                _require_sealed_graphs(server)
                workload = Workload.of_server(server, self.model, is_simulated=device.is_simulated)
                batches = [*workload.proof_batches(number), *repeated]
                server.send([b for b in batches if b.name not in self._refused], self.progress)
                _require_trustworthy_run(server)
                if not server.compiled or number > MAX_ADDITIONS:
                    break
                self.progress.note(
                    f"{some_of(server.compiled)} compiled {some_of(server.kernels)}, "
                    "which is added to the seal"
                )
                self._keep_kernels(server)
            repeated = [batch for batch in batches if batch.where or batch.name in server.compiled]
        return Proof(server, number)

    def _run_warm_up(
        self, device: Device, layers: LayerBuilder, toolchain_env: dict[str, str] | None = None
    ) -> TrialServer:
        """Make one attempt at a warm-up, in an image from `layers`."""
        self.progress.step(f"Warming up on {device.description}, which compiles every kernel")
        with self._start_warm_up(device, layers, toolchain_env or {}) as server:
            start = self._require_start_event(server)
            _require_trustworthy_run(server)
            events_at_start = len(server.events)
            workload = Workload.of_server(server, self.model, is_simulated=device.is_simulated)
            server.send([*workload.warm_up_batches(), *self.user_batches], self.progress)
            _require_trustworthy_run(server)
            could_add_toolchain = toolchain_env is None and compilers.has_toolchain(self.servable)
            if could_add_toolchain and subjects(server.events, "lacks"):
                raise _NeedsToolchainError

            environment = server.ask(_Environment, "describe", arguments=start.arguments)
            if self._record is None:
                self._record = self._create_record(server, start, environment, device)
                server.save_bytecode(self._bytecode)
            self._add_cards(environment.cards)
            if any(event.kind == "autotune" for event in server.events[events_at_start:]):
                self._update_record(tunes_on_request=True)
            if device.is_simulated:
                self._pin_arguments(simulated.find_pinned_arguments(self.servable, server))
            self._keep_kernels(server)
        compilers.cache_modules(self.servable, self._kernels)
        self._refused.update(server.refused)
        return server

    def _start_warm_up(
        self, device: Device, layers: LayerBuilder, toolchain_env: dict[str, str]
    ) -> AbstractContextManager[TrialServer]:
        """Start the server as root, with the compiled modules that earlier seals have left."""
        conditions = Conditions(layers.env, MEMORY_MARGIN)
        servable = device.attach(layers.engine, self.servable, conditions, self.progress)
        access = compilers.mount_cached_modules(servable)
        servable = replace(servable, access=replace(access, env={**toolchain_env, **access.env}))
        return start_trial(layers.engine, servable, self._build_image(layers), self.timeout)

    def _start_proof(self, device: Device, number: int) -> AbstractContextManager[TrialServer]:
        """Start the sealed image as a cluster would, in other conditions than the warm-up's."""
        engine = self.layers.engine
        conditions = Conditions(self.layers.env, _MARGIN_PER_PROOF * number, timing_seed=number)
        servable = device.attach(engine, self.servable, conditions, self.progress)
        image = self._build_image(self.layers)
        return start_trial(engine, servable, image, self.timeout, user=self.model.reader)

    def _build_image(self, layers: LayerBuilder) -> str:
        """Build the image with all that has been collected so far, and return its id."""
        command = self.servable.command.command
        if self._record is None:
            return layers.build(command, None, []).id
        return layers.build(command, self.record, [self._bytecode, self._kernels]).id

    def _require_start_event(self, server: TrialServer) -> Event:
        """Return the guard's record of the start. Without one, no compile would be counted."""
        if server.start_event is None:
            raise InputError(
                f"the JIT guard did not see {self.servable.server.title} start in this image",
                "Seal an image whose entry point runs a server of `recipes/servers/` on the "
                "`python3` of its PATH. The recipe's `server` can name it.",
            )
        return server.start_event

    def _create_record(
        self, server: TrialServer, start: Event, environment: _Environment, device: Device
    ) -> SealRecord:
        """Return the record of the first warm-up, with nothing in it that the simulation added."""
        fingerprint = environment.model
        if device.is_simulated:
            fingerprint = fingerprint.model_copy(update={"weights": None})
        on_cpu = self.servable.accelerator == CPU
        command = server.servable.command
        return SealRecord(
            builder=__version__,
            parent=self.servable.image.id,
            model=SealedModel(name=self.model.name, **fingerprint.model_dump()),
            arguments=_remove_run(start.arguments, command.simulation),
            options=start.options,
            variables=start.variables,
            device=SealedDevice(
                cards=(),
                simulated=device.is_simulated,
                cpu=environment.cpu,
                cpu_features=environment.cpu_features if on_cpu else (),
                host_cpu_features=environment.cpu_features,
            ),
        )

    def _add_cards(self, cards: Sequence[str]) -> None:
        """Record the cards of a warm-up, unless the server computes on the CPU."""
        if self._record and self.servable.accelerator != CPU:
            device = self._record.device
            self._update_record(device=device.model_copy(update={"cards": (*device.cards, *cards)}))

    def _pin_arguments(self, arguments: tuple[str, ...]) -> None:
        """Add a flag and its value to the sealed image's command, and to its record."""
        if not (arguments and self._record):
            return
        command = self.servable.command.with_arguments(arguments)
        self.servable = replace(self.servable, command=command)
        self._update_record(arguments=(*self._record.arguments, *arguments), pinned=arguments)

    def _keep_kernels(self, server: TrialServer) -> None:
        """Save the server's caches for the next image, and record what it compiled."""
        assert self._record is not None
        server.save_kernels(self._kernels)
        self._update_record(kernels=(*self._record.kernels, *server.kernels))

    def _update_record(self, **changes: object) -> None:
        """Replace fields of the record."""
        assert self._record is not None
        self._record = self._record.model_copy(update=changes)


def _require_trustworthy_run(server: TrialServer) -> None:
    """Raise an error if the server could compile unseen, or has acted on made-up timings."""
    simulated.refuse_tuning(server)
    missing = find_missing_hooks(event.model_dump() for event in server.events)
    if missing:
        hooks = ", ".join(finding.where for finding in missing)
        raise CheckFailedError(missing[0].message, missing[0].fix, where=hooks, fault=missing[0].id)


def _require_sealed_graphs(proof: TrialServer) -> None:
    """Raise an error if a proof's start did not match the seal, as no later start would either."""
    differences = subjects(proof.events, "graphs-left-out")
    if differences:
        raise CheckFailedError(
            f"a second start of the image does not match its seal, made for {differences[0]}",
            "Make the image's start script give the server the same settings at each start.",
            fault="seal-mismatch",
        )


def _remove_run(words: tuple[str, ...], run: tuple[str, ...]) -> tuple[str, ...]:
    """Return `words` without the last occurrence of `run`. A start script may put more after it."""
    for start in reversed(range(len(words))):
        if words[start : start + len(run)] == run:
            return words[:start] + words[start + len(run) :]
    return words

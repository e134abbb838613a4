"""The server starts of one seal: a warm-up on each device, and then the proofs."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from pydantic import BaseModel

from builder import __version__
from builder.agent.guard.inductor import GRAPH
from builder.agent.sealing.events import Event, subjects
from builder.agent.traffic.batches import Batch
from builder.agent.traffic.proving import Proof, prove
from builder.agent.traffic.workload import Workload
from builder.errors import StepFailedError
from builder.files import sha256_of
from builder.profiles.accelerator import CPU
from builder.progress import Progress, some_of
from builder.seal import compilers, simulated
from builder.seal.earlier import EarlierSeal
from builder.seal.layer import LayerBuilder
from builder.seal.model_facts import ModelFacts
from builder.seal.record import ModelFingerprint, SealedDevice, SealedModel, SealRecord
from builder.seal.workload import read_workload
from builder.serve.device import Conditions, Device
from builder.serve.servable import Servable
from builder.serve.simulation_mount import DRIVER_DIRECTORY
from builder.serve.trial import TrialServer, start_trial

MEMORY_MARGIN = 0.025
"""The share of a simulated card that the warm-up leaves free, since its overheads are borrowed."""
# Each proof has another number of KV blocks than the warm-up, as a real card would.
_MARGIN_PER_PROOF = 0.005


class _NeedsToolchainError(Exception):
    """The server went on without a kernel that it could not compile."""


class _Environment(BaseModel):
    """What the agent sees from inside the server's container."""

    model: ModelFingerprint
    cards: tuple[str, ...]
    cpu: str
    cpu_features: tuple[str, ...]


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
    earlier: EarlierSeal | None
    _record: SealRecord | None = None
    _refused: set[str] = field(default_factory=set)

    @property
    def record(self) -> SealRecord:
        """The seal's record as it stands. There is one from the first warm-up on."""
        assert self._record is not None
        return self._record.with_id(sha256_of(self.kernels))

    @property
    def kernels(self) -> Path:
        """The archive of the caches that were saved last."""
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

    def prove(self, device: Device) -> Proof[TrialServer]:
        """Prove the sealed image on `device`, and add to the seal whatever a proof compiles."""
        return prove(
            partial(self._start_proof, device),
            self._send,
            self._add_late_kernels,
            refused=self._refused,
            user_batches=self.user_batches,
        )

    def _run_warm_up(
        self, device: Device, layers: LayerBuilder, toolchain_env: dict[str, str] | None = None
    ) -> TrialServer:
        """Make one attempt at a warm-up, in an image from `layers`."""
        self.progress.step(f"Warming up on {device.description}, which compiles every kernel")
        with self._start_warm_up(device, layers, toolchain_env or {}) as server:
            start = server.require_watched()
            simulated.refuse_tuning(server)
            environment = _Environment.model_validate(
                server.ask("describe", arguments=start.arguments)
            )
            record = self._create_record(server, start, environment, device)
            workload = read_workload(server, self.model, is_simulated=device.is_simulated)
            self._send_warm_up(server, workload, record)
            could_add_toolchain = toolchain_env is None and compilers.has_toolchain(self.servable)
            if could_add_toolchain and subjects(server.events, "lacks"):
                raise _NeedsToolchainError

            if self._record is None:
                self._record = record
                server.save_bytecode(self._bytecode)
            else:
                self._add_cards(record.device.cards)
            if server.tunes_on_request:
                self._update_record(tunes_on_request=True)
            if device.is_simulated:
                self._pin_arguments(simulated.find_pinned_arguments(self.servable, server))
            self._keep_kernels(server)
        compilers.cache_modules(self.servable, self.kernels)
        self._refused.update(server.refused)
        return server

    def _send_warm_up(self, server: TrialServer, workload: Workload, record: SealRecord) -> None:
        """Send the warm-up's requests, without the sweep if an earlier seal has done that."""
        if self.earlier and workload.has_sized_kernels:
            kinds = replace(workload, has_sized_kernels=False).warm_up_batches()
            self._send(server, [*kinds, *self.user_batches])
            if self.earlier.covers(record, server.kernels):
                self.progress.note("An earlier seal has every kernel, so the sweep is left out.")
                return
        self._send(server, [*workload.warm_up_batches(), *self.user_batches])

    def _start_warm_up(
        self, device: Device, layers: LayerBuilder, toolchain_env: dict[str, str]
    ) -> AbstractContextManager[TrialServer]:
        """Start the server as root, with the compiled modules that earlier seals have left."""
        conditions = Conditions(layers.env, MEMORY_MARGIN)
        servable = device.attach(layers.engine, self.servable, conditions, self.progress)
        access = compilers.mount_cached_modules(servable)
        servable = replace(servable, access=replace(access, env={**toolchain_env, **access.env}))
        return start_trial(layers.engine, servable, self._build_image(layers), self.timeout)

    @contextmanager
    def _start_proof(self, device: Device, number: int) -> Iterator[tuple[TrialServer, Workload]]:
        """Start the sealed image as a cluster would, in other conditions than the warm-up's."""
        self.progress.step(
            f"Proof {number} on {device.description}: "
            "other requests, as an unknown user on a read-only root"
        )
        engine = self.layers.engine
        conditions = Conditions(
            self.layers.env,
            _MARGIN_PER_PROOF * number,
            timing_seed=number,
            driver_directory=f"{DRIVER_DIRECTORY}-{number}",
        )
        servable = device.attach(engine, self.servable, conditions, self.progress)
        image = self._build_image(self.layers)
        with start_trial(engine, servable, image, self.timeout, user=self.model.reader) as server:
            server.require_sealed_graphs()
            yield server, read_workload(server, self.model, is_simulated=device.is_simulated)

    def _send(self, server: TrialServer, batches: list[Batch]) -> None:
        """Send requests, and check that no compile went unseen and no made-up timing was used."""
        server.send(batches, self.progress.detail)
        server.require_watched()
        simulated.refuse_tuning(server)

    def _add_late_kernels(self, proof: TrialServer) -> None:
        """Add the kernels that a proof compiled to the seal, and say so."""
        names, kernels = some_of(proof.compiled), some_of(proof.kernels)
        self.progress.note(f"{names} compiled {kernels}, which is added to the seal")
        self._keep_kernels(proof)

    def _build_image(self, layers: LayerBuilder) -> str:
        """Build the image with all that has been collected so far, and return its id."""
        command = self.servable.command.command
        if self._record:
            return layers.build(command, self.record, [self._bytecode, self.kernels]).id
        if self.earlier:
            return layers.build(command, self.earlier.record, [self.earlier.archive]).id
        return layers.build(command, None, []).id

    def _create_record(
        self, server: TrialServer, start: Event, environment: _Environment, device: Device
    ) -> SealRecord:
        """Return the record of a warm-up's start, with nothing in it that the simulation added."""
        fingerprint = environment.model
        if device.is_simulated:
            fingerprint = fingerprint.model_copy(update={"weights": None})
        on_cpu = self.servable.accelerator == CPU
        command = server.servable.command
        return SealRecord(
            builder=__version__,
            parent=self.servable.image.id,
            model=SealedModel(name=self.model.name, **fingerprint.model_dump()),
            arguments=_remove_run(tuple(start.arguments), command.simulation),
            options=start.options,
            variables=start.variables,
            device=SealedDevice(
                cards=() if on_cpu else environment.cards,
                simulated=device.is_simulated,
                cpu=environment.cpu,
                cpu_features=environment.cpu_features if on_cpu else (),
                host_cpu_features=environment.cpu_features,
            ),
            tunes_on_request=bool(self.earlier and self.earlier.record.tunes_on_request),
            kernels=self.earlier.record.kernels if self.earlier else (),
        )

    def _add_cards(self, cards: Sequence[str]) -> None:
        """Record the cards of a further warm-up."""
        assert self._record is not None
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
        server.save_kernels(self.kernels)
        known = self._record.kernels
        # A graph's name holds its key, so the same name is the same graph, traced again.
        new = [name for name in server.kernels if not (name.startswith(GRAPH) and name in known)]
        self._update_record(kernels=(*known, *new))

    def _update_record(self, **changes: object) -> None:
        """Replace fields of the record."""
        assert self._record is not None
        self._record = self._record.model_copy(update=changes)


def _remove_run(words: tuple[str, ...], run: tuple[str, ...]) -> tuple[str, ...]:
    """Return `words` without the last occurrence of `run`. A start script may put more after it."""
    for start in reversed(range(len(words))):
        if words[start : start + len(run)] == run:
            return words[:start] + words[start + len(run) :]
    return words

"""Chooses the requests of a warm-up and of each proof, from what the running server offers."""

from __future__ import annotations

from dataclasses import dataclass

from builder.profiles.accelerator import CPU
from builder.seal import sweep, traffic
from builder.seal.model_facts import ModelFacts
from builder.serve.trial import Batch, TrialServer

_DEFAULT_CONTEXT = 2048


@dataclass(frozen=True)
class Workload:
    """The kinds and sizes of requests that one server takes."""

    features: traffic.Features
    step_tokens: int
    """The most tokens in one step of the model."""
    has_sized_kernels: bool
    """GPU kernels are compiled for classes of sizes. Those of a CPU take any size."""

    @classmethod
    def of_server(cls, server: TrialServer, model: ModelFacts, *, is_simulated: bool) -> Workload:
        """Read the workload from a healthy server and the arguments that reached it."""
        profile, command = server.servable.server, server.servable.command
        settings = command.settings
        if server.start_event:  # A start script may have added some.
            settings = {**settings, **profile.parse_command(server.start_event.arguments).settings}
        features = traffic.Features(
            context=server.models[0].max_model_len or _DEFAULT_CONTEXT,
            takes_pictures=model.has_vision,
            parses_tool_calls="--tool-call-parser" in settings,
            is_simulated=is_simulated,
        )
        step_tokens = sweep.parse_step_tokens(settings.get(profile.step_tokens_flag or "", ()))
        return cls(features, step_tokens, has_sized_kernels=server.servable.accelerator != CPU)

    def warm_up_batches(self) -> list[Batch]:
        """Return requests of every kind, in sizes that reach every variant of each kernel."""
        batches = traffic.warm_up_batches(self.features)
        if not self.has_sized_kernels:
            return batches
        if self.features.takes_pictures:
            batches += sweep.sweep_pictures()
        return batches + sweep.sweep_sizes(self.features.context, self.step_tokens)

    def proof_batches(self, number: int) -> list[Batch]:
        """Return requests that neither the warm-up nor a proof of another `number` has sent."""
        batches = traffic.proof_batches(self.features, number)
        if not self.has_sized_kernels:
            return batches
        if self.features.takes_pictures:
            batches += sweep.random_pictures(number)
        return batches + sweep.random_sizes(number, self.features.context, self.step_tokens)

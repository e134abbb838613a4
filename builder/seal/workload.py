"""Chooses the requests of a warm-up and of each proof, from what the running server offers."""

from __future__ import annotations

import itertools
from dataclasses import dataclass

from builder.profiles.accelerator import CPU
from builder.seal import sweep, task_traffic, traffic
from builder.seal.model_facts import ModelFacts
from builder.serve.tasks import Offer, find_offer
from builder.serve.trial import Batch, TrialServer

_DEFAULT_CONTEXT = 2048


@dataclass(frozen=True)
class Workload:
    """The kinds and sizes of requests that one server takes."""

    offer: Offer
    features: traffic.Features
    adapters: tuple[str, ...]
    """The names of its LoRA adapters."""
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
        return cls(
            offer=find_offer(server),
            features=features,
            adapters=tuple(served.id for served in server.models if served.parent),
            step_tokens=step_tokens,
            has_sized_kernels=server.servable.accelerator != CPU,
        )

    def warm_up_batches(self) -> list[Batch]:
        """Return requests of every kind, in sizes that reach every variant of each kernel."""
        context = self.features.context
        batches = [task.create_first_batch() for task in self.offer.tasks]
        for task in self.offer.tasks[:1]:  # A model's tasks differ only after its last layer.
            batches += task_traffic.sweep_task(task, context, self.step_tokens)
        if self.offer.generates_text:
            batches += traffic.warm_up_batches(self.features)
        if self.offer.generates_text and self.has_sized_kernels:
            if self.features.takes_pictures:
                batches += sweep.sweep_pictures()
            batches += sweep.sweep_sizes(context, self.step_tokens)
        return batches + self._repeat_for_adapters(batches)

    def proof_batches(self, number: int) -> list[Batch]:
        """Return requests that neither the warm-up nor a proof of another `number` has sent."""
        context = self.features.context
        batches = []
        for task in self.offer.tasks:
            batches += task_traffic.random_task_sizes(task, number, context, self.step_tokens)
        if self.offer.generates_text:
            batches += traffic.proof_batches(self.features, number)
        if self.offer.generates_text and self.has_sized_kernels:
            if self.features.takes_pictures:
                batches += sweep.random_pictures(number)
            batches += sweep.random_sizes(number, context, self.step_tokens)
        return batches + self._repeat_for_adapters(batches)

    def _repeat_for_adapters(self, batches: list[Batch]) -> list[Batch]:
        """Return the batches again, with their requests spread over the server's LoRA adapters."""
        if not self.adapters:
            return []
        names, repeated = itertools.cycle(self.adapters), []
        for batch in batches:
            requests = [r._replace(body={**r.body, "model": next(names)}) for r in batch.requests]
            repeated.append(Batch(f"{batch.name}, with LoRA", tuple(requests)))
        return repeated

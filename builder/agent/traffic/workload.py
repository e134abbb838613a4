"""Chooses the requests of a warm-up and of each proof, from what the running server offers."""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from builder.agent.traffic import kinds, sweep, task_sweep
from builder.agent.traffic.batches import Batch, HealthyServer
from builder.agent.traffic.tasks import Offer, find_offer

_DEFAULT_CONTEXT = 2048


@dataclass(frozen=True)
class Workload:
    """The kinds and sizes of requests that one server takes."""

    offer: Offer
    features: kinds.Features
    adapters: tuple[str, ...]
    """The names of its LoRA adapters."""
    step_tokens: int
    """The most tokens in one step of the model."""
    has_sized_kernels: bool
    """GPU kernels are compiled for classes of sizes. Those of a CPU take any size."""

    @classmethod
    def of_server(
        cls,
        server: HealthyServer,
        settings: Mapping[str, Sequence[str]],
        step_tokens_flag: str | None,
        *,
        takes_pictures: bool,
        takes_videos: bool,
        is_simulated: bool,
        is_on_cpu: bool,
    ) -> Workload:
        """Read the workload from a healthy server, and the `settings` of its command line."""
        features = kinds.Features(
            context=server.models[0].max_model_len or _DEFAULT_CONTEXT,
            most_logprobs=sweep.parse_most_logprobs(settings.get("--max-logprobs", ())),
            takes_pictures=takes_pictures,
            takes_videos=takes_videos,
            parses_tool_calls="--tool-call-parser" in settings,
            drafts_tokens=any(flag.startswith("--speculative-") for flag in settings),
            is_simulated=is_simulated,
        )
        return cls(
            offer=find_offer(server),
            features=features,
            adapters=tuple(served.id for served in server.models if served.parent),
            step_tokens=sweep.parse_step_tokens(settings.get(step_tokens_flag or "", ())),
            has_sized_kernels=not is_on_cpu,
        )

    def warm_up_batches(self) -> list[Batch]:
        """Return requests of every kind, in sizes that reach every variant of each kernel."""
        context = self.features.context
        batches = [task.create_first_batch() for task in self.offer.tasks]
        for task in self.offer.tasks[:1]:  # A model's tasks differ only after its last layer.
            batches += task_sweep.sweep_task(task, context, self.step_tokens)
        if self.offer.generates_text:
            batches += kinds.warm_up_batches(self.features)
        if self.offer.generates_text and self.has_sized_kernels:
            if self.features.takes_pictures:
                batches += sweep.sweep_pictures()
            if self.features.takes_videos:
                batches += sweep.sweep_videos()
            if self.features.drafts_tokens:
                batches += sweep.sweep_drafts(0, context)
            batches += sweep.sweep_logprobs(self.features.most_logprobs)
            batches += sweep.sweep_sizes(context, self.step_tokens)
        return batches + self._repeat_for_adapters(batches)

    def proof_batches(self, number: int) -> list[Batch]:
        """Return requests that neither the warm-up nor a proof of another `number` has sent."""
        context = self.features.context
        batches = []
        for task in self.offer.tasks:
            batches += task_sweep.random_task_sizes(task, number, context, self.step_tokens)
        if self.offer.generates_text:
            batches += kinds.proof_batches(self.features, number)
        if self.offer.generates_text and self.has_sized_kernels:
            if self.features.takes_pictures:
                batches += sweep.random_pictures(number)
            if self.features.takes_videos:
                batches += sweep.random_videos(number)
            if self.features.drafts_tokens:
                batches += sweep.sweep_drafts(number, context)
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

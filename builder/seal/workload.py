"""Reads the workload of a server that runs in a trial container."""

from __future__ import annotations

from builder.agent.traffic.workload import Workload
from builder.profiles.accelerator import CPU
from builder.seal.model_facts import ModelFacts
from builder.serve.trial import TrialServer


def read_workload(server: TrialServer, model: ModelFacts, *, is_simulated: bool) -> Workload:
    """Return the kinds and sizes of requests that a healthy server takes."""
    profile, settings = server.servable.server, server.servable.command.settings
    if server.start_event:  # A start script may have added arguments.
        settings = {**settings, **profile.parse_command(server.start_event.arguments).settings}
    return Workload.of_server(
        server,
        settings,
        profile.step_tokens_flag,
        takes_pictures=model.config.has_vision,
        takes_videos=model.config.has_video,
        is_simulated=is_simulated,
        is_on_cpu=server.servable.accelerator == CPU,
    )

"""The agent's `seal` command. The request's `action` says which step this is."""

from __future__ import annotations

from pathlib import Path

from builder.agent.guard import device, installation
from builder.agent.guard.server import StoredProfile
from builder.agent.protocol import Json
from builder.agent.sealing import gathering
from builder.agent.sealing.client import Client
from builder.agent.sealing.comparing import compare_with_seal


def run(request: Json, state: Path) -> Json:
    action = request["action"]
    if action == "locate":
        return {"site": str(installation.site_folder().resolve())}
    if action == "wait":
        return Client(request, state).wait_until_healthy()
    if action == "send":
        return Client(request, state).send(
            request["batches"], request["events_seen"], request["stall_seconds"]
        )
    if action == "routes":
        return {"routes": Client(request, state).find_routes(request["paths"])}
    if action == "page":
        return {"text": Client(request, state).read_page(request["path"])}
    if action == "compare":
        return compare_with_seal(state, request["arguments"], request["added"])
    if action == "describe":
        return {
            "model": StoredProfile.stored(state).fingerprint(request["arguments"]),
            "cards": device.cards(),
            "cpu": device.cpu_name(),
            "cpu_features": device.cpu_features(),
        }
    return gathering.gather(Path(request["archive"]), state, bytecode=request["bytecode"])

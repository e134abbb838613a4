"""The agent's `seal` command. The request's `action` says which step this is."""

from __future__ import annotations

from pathlib import Path

from builder.agent.guard import device, installation
from builder.agent.guard.server import StoredProfile
from builder.agent.protocol import Json
from builder.agent.sealing import gathering, reuse
from builder.agent.sealing.client import Client
from builder.agent.sealing.comparing import compare_with_seal
from builder.agent.sealing.dependencies import describe_dependencies


def run(request: Json, state: Path, client: Client | None = None) -> Json:
    """Do one action. Those that talk to the server use `client`, or the one that is described."""
    action = request["action"]
    if action == "locate":
        return {"site": str(installation.site_folder().resolve())}
    if action == "dependencies":
        found = describe_dependencies(state, request["package"], request["toolkits"])
        return {"dependencies": found}
    if action == "compare":
        return compare_with_seal(state, request["arguments"], request["added"])
    if action == "describe":
        return {
            "model": StoredProfile.stored(state).fingerprint(request["arguments"]),
            "cards": device.cards(),
            "cpu": device.cpu_name(),
            "cpu_features": device.cpu_features(),
        }
    if action == "gather":
        return gathering.gather(Path(request["archive"]), state, bytecode=request["bytecode"])
    if action == "pack":
        return reuse.pack(Path(request["archive"]), request["server"]["reusable_files"])
    if action == "restore":
        return reuse.restore(Path(request["archive"]), request["server"]["reusable_files"])
    return _talk_to_server(action, request, client or Client(request, state))


def _talk_to_server(action: str, request: Json, client: Client) -> Json:
    if action == "wait":
        return client.wait_until_healthy()
    if action == "send":
        return client.send(request["batches"], request["events_seen"], request["stall_seconds"])
    if action == "post":
        return {"answers": client.post_each(request["requests"])}
    if action == "routes":
        return {"routes": client.find_routes(request["paths"])}
    return {"text": client.read_page(request["path"])}

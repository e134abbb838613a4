"""Packs the agent with patches and targets into one file that a person can run."""

from __future__ import annotations

import io
import json
import zipfile
from collections.abc import Sequence
from dataclasses import asdict

from builder import __version__
from builder.agent.in_place import payload
from builder.context.plan import STEPS
from builder.context.prebuild_request import prebuild_request
from builder.context.zipapp import agent_zipapp
from builder.locations import SearchPath
from builder.profiles.accelerator import list_toolkits
from builder.profiles.server import Server
from builder.recipe.patches import Patch
from builder.recipe.targets import Target

# Any Python can parse this, so an old one gives a message and not a SyntaxError.
_MAIN = """import sys

if sys.version_info < (3, 9):
    sys.stderr.write("This needs Python 3.9 or later, and got %s.\\n" % sys.version.split()[0])
    sys.exit(3)

from builder.agent.in_place.console import main

main()
"""


def portable_agent(
    patches: Sequence[Patch],
    targets: Sequence[Target],
    *,
    default: Target | None,
    other_ids: Sequence[str] = (),
) -> bytes:
    """Return the agent's reproducible file, with `patches` not yet bound to an accelerator."""
    search = targets[0].search if targets else SearchPath.default()
    contents = payload.Payload(
        builder=__version__,
        patches={patch.id: patch.as_json() for patch in patches},
        other_ids=list(other_ids),
        targets={
            target.name: {
                "accelerator": target.recipe.accelerator.kind,
                "patches": target.recipe.patches,
                "prebuild": prebuild_request(target),
                "sdk_script": target.recipe.sdk and target.recipe.sdk.script_list,
                "server": target.recipe.server,
                "command": [*(target.recipe.entrypoint or ()), *(target.recipe.command or ())],
                # A variable that extends itself needs the image's own value.
                "env": {n: v for n, v in target.recipe.env.items() if f"${{{n}}}" not in v},
            }
            for target in targets
        },
        default_target=default.name if default else None,
        sdk_wrapper=(STEPS / "in-sdk.sh").read_text(),
        servers={server.name: server.model_dump() for server in Server.every(search)},
        toolkits=list_toolkits(search),
    )
    with zipfile.ZipFile(io.BytesIO(agent_zipapp())) as agent:
        members = {name: agent.read(name) for name in agent.namelist()}
    members["__main__.py"] = _MAIN.encode()
    members[f"builder/agent/in_place/{payload.FILE}"] = json.dumps(asdict(contents)).encode()

    packed = io.BytesIO()
    packed.write(b"#!/usr/bin/env python3\n")
    with zipfile.ZipFile(packed, "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return packed.getvalue()

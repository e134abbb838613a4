"""The patches and targets that travel inside the one-file agent."""

from __future__ import annotations

import difflib
import json
import pkgutil
from collections.abc import Iterable
from dataclasses import dataclass

from builder.agent.protocol import AgentError, Json

FILE = "payload.json"


@dataclass(frozen=True)
class Payload:
    builder: str
    patches: dict[str, Json]
    """By id, not yet bound to an accelerator."""
    other_ids: list[str]
    """Patches that exist, but that this run has no need to carry."""
    targets: dict[str, Json]
    """By name: `accelerator`, `patches`, `prebuild`, `sdk_script`, `server`, `command`, `env`."""
    default_target: str | None
    sdk_wrapper: str
    """A bash script that sources its first argument and runs the rest."""
    servers: dict[str, Json]
    """The profiles, by name."""
    toolkits: list[str]

    @classmethod
    def load(cls) -> Payload:
        return cls(**json.loads(pkgutil.get_data("builder.agent.in_place", FILE) or b""))

    def target(self, name: str | None) -> Json | None:
        name = name or self.default_target
        if name is not None and name not in self.targets:
            raise unknown("target", name, self.targets)
        return None if name is None else self.targets[name]

    def spec(self, patch_id: str) -> Json:
        if patch_id not in self.patches:
            raise unknown("patch", patch_id, self.patches)
        return self.patches[patch_id]


def unknown(kind: str, name: str, choices: Iterable[str]) -> AgentError:
    known = sorted(set(choices))
    close = difflib.get_close_matches(name.lower(), known, n=1)
    remedy = f"Perhaps you meant `{close[0]}`." if close else f"Choose from: {', '.join(known)}."
    return AgentError("bad-input", f"there is no {kind} `{name}`", remedy)

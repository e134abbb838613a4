"""What a release of vLLM, or of transformers beside it, has: read from an image, or looked up."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from packaging.version import InvalidVersion, Version

PACKAGES = ("vllm", "transformers")
RELEASES = Path(__file__).with_name("releases.json")
Facts = Mapping[str, frozenset[str]]


@dataclass(frozen=True)
class PackageRelease:
    """A release of vLLM or transformers. The topics are those of agent/vllm_stack.py."""

    version: str
    sure: Facts = field(default_factory=dict)
    """The names that it has."""
    possible: Facts = field(default_factory=dict)
    """All the names that it may have. A topic that is left out is open."""
    is_exact: bool = False
    """Read from an image. A vendor's build of a version may differ from the published one."""

    def has(self, topic: str, name: str) -> bool | None:
        if name in self.sure.get(topic, ()):
            return True
        return False if topic in self.possible and name not in self.possible[topic] else None

    def is_before(self, version: str) -> bool:
        own = _release(self.version)
        return own is not None and own < Version(version)

    def is_since(self, version: str) -> bool:
        own = _release(self.version)
        return own is not None and own >= Version(version)


def _release(version: str) -> Version | None:
    """Without `+das.opt1` or `rc1`. None for a build that does not know its own version."""
    try:
        release = Version(Version(version.partition("+")[0]).base_version)
    except InvalidVersion:
        return None
    return release if release >= Version("0.2") else None


def published(package: str, version: str) -> PackageRelease:
    """A release that we have not read has what both of its neighbours have."""
    release, known = _release(version), _known_releases(package)
    if release is None:
        return PackageRelease(version)
    older = next((facts for v, facts in reversed(known) if v <= release), None)
    newer = next((facts for v, facts in known if v >= release), None)
    if older is None or newer is None:
        return PackageRelease(version, older or {}, newer or {})
    shared = older.keys() & newer.keys()
    sure = {topic: older[topic] & newer[topic] for topic in shared}
    return PackageRelease(version, sure, {topic: older[topic] | newer[topic] for topic in shared})


@cache
def _known_releases(package: str) -> list[tuple[Version, Facts]]:
    releases: list[tuple[Version, Facts]] = []
    for version, changes in json.loads(RELEASES.read_bytes())[package].items():
        earlier, facts = releases[-1][1] if releases else {}, {}
        for topic, lines in changes.items():
            words = set(" ".join(lines).split())
            dropped = {word[1:] for word in words if word[0] == "-"}
            added = {word for word in words if word[0] != "-"}
            facts[topic] = (earlier.get(topic, frozenset()) | added) - dropped
        releases.append((Version(version), facts))
    return releases


def installed(answer: Mapping[str, Any], package: str) -> PackageRelease | None:
    """From the agent's answer."""
    if package not in answer:
        return None
    facts = {topic: frozenset(names) for topic, names in answer[package]["facts"].items()}
    return PackageRelease(answer[package]["version"], facts, facts, is_exact=True)


def versions_in_name(image: str) -> dict[str, str]:
    named = re.search(r"vllm(?:-openai)?:?v?(\d+\.\d+\.\d+)", image)
    return {"vllm": named[1]} if named else {}

"""The one catalogue of faults, read from topics/*.yaml. The classes name their keys."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import yaml

from builder.faults.cases import AdviceCase
from builder.faults.phrases import Phrases, parse_phrases
from builder.faults.report import Finding, Severity

TOPICS = Path(__file__).with_name("topics")

_PHRASE_KEYS = (
    *("text", "also", "near", "unless", "unless_near"),
    *("cleared_by", "confirmed_by", "doubted_by"),
)


@dataclass(frozen=True, eq=False)
class Sign:
    """Words in a log that point to a fault."""

    fault: str
    text: Phrases
    """The phrases that show it. Here and below, any one of a list counts."""
    also: Phrases = ()
    unless: Phrases = ()
    """These must, or must not, be on the same line."""
    near: Phrases = ()
    unless_near: Phrases = ()
    """The same, within 20 lines before or 8 after."""
    cleared_by: Phrases = ()
    confirmed_by: Phrases = ()
    """A later phrase cancels the sign, or makes a warning count in full."""
    certain: bool = False
    doubted_by: Phrases = ()
    """It shows the cause, if it ranks first at its highest weight with no doubt on the line."""
    weight: int = 80
    """The rank. A warning loses 25."""
    weight_on: Mapping[str, int] = field(default_factory=dict)
    """The weight by kind of card. With `--target`, 0 rules the sign out."""
    passing: bool = False
    """It is dropped once the server is up, or beside a failure of another kind."""
    generic: bool = False
    """The same, and it yields to a stronger sign on its line and never counts in a warning."""


@dataclass(frozen=True)
class LoadSign:
    """What shows a fault in the error of an import or load that `verify` tried."""

    rank: int
    """Of several that fit, the lowest wins."""
    pattern: str
    accelerator: str | None = None


@dataclass(frozen=True)
class FaultEntry:
    id: str
    topic: str
    meaning: str
    fix: str
    check: str = ""
    signs: tuple[Sign, ...] = ()
    not_in_logs: str = ""
    """Why it has no signs. A topic's own `not_in_logs` stands for all its faults."""
    proved_by: Sequence[str] = ()
    ruled_out_by: Sequence[str] = ()
    """Conditions of `verify/causes/conditions.py`, of which any one decides."""
    cases: tuple[AdviceCase, ...] = ()
    """The first that fits the log's line replaces the texts."""
    on_load: LoadSign | None = None
    arithmetic: str = ""
    """The name of a calculation on the log's numbers, whose result joins the explanation."""


def read_data(path: Path) -> Any:
    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    return yaml.load(path.read_text(encoding="utf-8"), Loader=loader)


@cache
def catalogue(folder: Path = TOPICS) -> Mapping[str, FaultEntry]:
    entries: dict[str, FaultEntry] = {}
    for path in sorted(folder.glob("*.yaml")):
        topic = read_data(path)
        for name, body in topic["faults"].items():
            if name in entries:
                raise ValueError(f"{path}: `{name}` is under {entries[name].topic} already")
            shared = {"topic": topic["title"], "not_in_logs": topic.get("not_in_logs", "")}
            entries[name] = _entry(name, {**shared, **body})
    return entries


def finding(fault: str, where: str, message: str, severity: Severity = "error") -> Finding:
    """A finding with the catalogue's own fix."""
    return Finding(fault, severity, where, message, catalogue()[fault].fix)


def _entry(name: str, body: Mapping[str, Any]) -> FaultEntry:
    parsed = {
        "signs": tuple(_sign(name, sign) for sign in body.get("signs", ())),
        "cases": tuple(AdviceCase(**case) for case in body.get("cases", ())),
        "on_load": LoadSign(**body["on_load"]) if "on_load" in body else None,
    }
    return FaultEntry(name, **{**body, **parsed})


def _sign(fault: str, body: Mapping[str, Any]) -> Sign:
    phrases = {key: parse_phrases(body[key]) for key in _PHRASE_KEYS if key in body}
    return Sign(fault, **{**body, **phrases})

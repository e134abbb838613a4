"""The manual's list of faults, made from the catalogue."""

from __future__ import annotations

from builder.faults.catalogue import FaultEntry, catalogue

_INTRODUCTION = """\
# Faults

Every finding of every command has one of these ids. [`builder diagnose`](diagnose.md) knows
those marked "yes" from a log. A finding's own `fix` is often more exact than the one given here.
"""


def reference() -> str:
    topics: dict[str, list[FaultEntry]] = {}
    for entry in catalogue().values():
        topics.setdefault(entry.topic, []).append(entry)
    # What users meet in a server's log comes first.
    ordered = sorted(topics, key=lambda title: -sum(bool(e.signs) for e in topics[title]))
    return "\n".join([_INTRODUCTION, *(_section(title, topics[title]) for title in ordered)])


def _section(title: str, entries: list[FaultEntry]) -> str:
    rows = [
        f"| `{entry.id}` | {_cell(entry.meaning)} | {_cell(entry.fix)} | "
        f"{'yes' if entry.signs else 'no'} |"
        for entry in entries
    ]
    head = [f"## {title}", "", "| id | meaning | fix | from a log |", "|---|---|---|---|"]
    return "\n".join([*head, *rows, ""])


def _cell(text: str) -> str:
    return " ".join(text.split()).replace("|", "\\|")

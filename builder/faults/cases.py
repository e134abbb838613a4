"""Narrows a fault's general words to the names and versions that one log gives."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from string import Template

# A name goes into commands that users paste, so it holds nothing that a shell would act on.
_PLAIN = re.compile(r"[\w./+:@=-]*")


@dataclass(frozen=True)
class Advice:
    meaning: str = ""
    fix: str = ""
    check: str = ""
    """The command that tells whether a possible cause is the real one."""
    names: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class AdviceCase:
    when: str
    """A regular expression. Its named groups fill the `$name`s of the texts."""
    meaning: str = ""
    fix: str = ""
    check: str = ""
    near: bool = False
    """It is looked for in the lines around the error too."""
    each: bool = False
    """Every match gives a value, and not just the first."""

    def names_in(self, text: str) -> dict[str, str] | None:
        found = (match.groupdict("") for match in re.finditer(self.when, text))
        matches = [names for names in found if all(map(_PLAIN.fullmatch, names.values()))]
        if not matches:
            return None
        used = matches if self.each else matches[:1]
        return {name: ", ".join(dict.fromkeys(m[name] for m in used)) for name in matches[0]}


def narrowed(general: Advice, cases: Sequence[AdviceCase], evidence: str, context: str) -> Advice:
    """By the first case that fits. What that leaves unsaid stays general."""
    for case in cases:
        names = case.names_in(f"{evidence}\n{context}" if case.near else evidence)
        if names is not None:
            return Advice(
                Template(case.meaning).substitute(names) or general.meaning,
                Template(case.fix).substitute(names) or general.fix,
                Template(case.check).substitute(names) or general.check,
                names,
            )
    return general

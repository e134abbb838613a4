"""What the patch.yaml of a template fix can say, and how one is loaded."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, model_validator

from builder.errors import InputError
from builder.files import read_text
from builder.formats.document import MAX_BYTES, Section, read_document, suggest
from builder.formats.stored import refuse_newer
from builder.formats.values import Name, RelativePath
from builder.locations import SearchPath
from builder.model.chat.conversations import CONVERSATIONS, Message, tool_round
from builder.recipe.patches import patch_folders

_ROLES = ("system", "developer", "user", "assistant", "call", "call-as-text")


def _turn(turn: dict[str, str]) -> dict[str, str]:
    if len(turn) != 1 or next(iter(turn)) not in _ROLES:
        raise ValueError(f"a turn is one `ROLE: text`\nChoose ROLE from: {', '.join(_ROLES)}.")
    try:
        json.loads(turn.get("call", "{}"))
    except (ValueError, RecursionError):
        raise ValueError("a call's arguments are not JSON\nWrite '{\"name\": 1}'.") from None
    return turn


def _conversation_name(name: str) -> str:
    if name not in CONVERSATIONS:
        raise ValueError(f"there is no conversation `{name}`\n{suggest(name, CONVERSATIONS)}")
    return name


Turns = tuple[Annotated[dict[str, str], AfterValidator(_turn)], ...]


def messages_of(turns: Turns) -> list[Message]:
    messages: list[Message] = []
    for role, text in (item for turn in turns for item in turn.items()):
        if role.startswith("call"):
            messages += tool_round(json.loads(text) if role == "call" else text)
        else:
            messages.append({"role": role, "content": text})
    return messages


class Substitution(Section):
    regex: str
    """A Python regular expression."""
    replacement: str = Field("", alias="with")
    """What takes the place of a match."""

    @model_validator(mode="after")
    def _compiles(self) -> Substitution:
        try:
            re.sub(self.regex, self.replacement, "")
        except (re.error, IndexError) as error:
            raise ValueError(f"{error}\nCorrect `regex` or `with`.") from None
        return self


class Example(Section):
    given: Turns
    """A conversation that a faulty template refuses or garbles."""
    like: tuple[Turns, ...] = Field(min_length=1)
    """Once fixed, it must render as one of these did before."""
    shows: tuple[str, ...] = Field(min_length=1)
    """Text that a correct prompt holds."""
    never: tuple[str, ...] = ()
    """Text that only a garbled prompt holds."""


class TemplateProbe(Section):
    """How the fault shows: give one of `examples` and `prompt`."""

    examples: tuple[Example, ...] = ()
    prompt: Substitution | None = None
    """The fault is a match in any prompt; the fix must change every prompt in just this way."""
    may_change: tuple[Annotated[str, AfterValidator(_conversation_name)], ...] = ()
    """The built-in conversations that have the fault. All others must render as before."""

    @model_validator(mode="after")
    def _one_kind(self) -> TemplateProbe:
        if bool(self.examples) == bool(self.prompt):
            raise ValueError("needs one kind of probe\nGive either `examples:` or `prompt:`.")
        return self


class Attempt(Section):
    """One way to fix the fault: give one of the two."""

    prepend: RelativePath | None = None
    """A Jinja file in the patch's folder, which is put before the template."""
    edit: Substitution | None = None
    """A change to the template's source. Each match is tried by itself, the last first."""

    @model_validator(mode="after")
    def _one_kind(self) -> Attempt:
        if bool(self.prepend) == bool(self.edit):
            raise ValueError("needs one kind of change\nGive either `prepend:` or `edit:`.")
        return self


class FixFile(Section):
    format: Literal["1"] = Field("1", alias="schema")
    kind: Literal["template"]
    why: str
    """The fault, as `model check` reports it."""
    cures: Name
    """The id under which `model check` reports the fault."""
    severity: Literal["error", "warning", "info"] = "warning"
    probe: TemplateProbe
    attempts: tuple[Attempt, ...] = Field(min_length=1)
    """Tried in order. The first that passes the proof is kept."""


@dataclass(frozen=True)
class Fix:
    id: str
    description: FixFile
    preludes: dict[str, str]


def load_fixes(search: SearchPath, names: list[str] | None = None) -> list[Fix]:
    """The named fixes, or all. The `template-` that starts a name may be left out."""
    folders = patch_folders(search, kind="template")
    chosen = []
    for name in sorted(folders) if names is None else names:
        found = next((each for each in (name, f"template-{name}") if each in folders), None)
        if found is None:
            raise InputError(f"there is no template fix `{name}`", suggest(name, folders))
        chosen.append(found)
    return [_load(name, folders[name]) for name in dict.fromkeys(chosen)]


def _load(name: str, folder: Path) -> Fix:
    document = read_document(folder / "patch.yaml")
    refuse_newer(document.data.get("schema"), document.where(("schema",)))
    description = document.validate(FixFile)
    files = [attempt.prepend for attempt in description.attempts if attempt.prepend]
    return Fix(name, description, {f: read_text(folder / f, limit=MAX_BYTES) for f in files})

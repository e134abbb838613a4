"""Works out and proves a change to every copy of a model's template. Nothing is written here."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from builder.errors import CheckFailedError
from builder.faults.report import Finding
from builder.model.chat import fixes, proof, thinking
from builder.model.chat.conversations import Inputs, cases
from builder.model.chat.copies import Copy, Templates
from builder.model.chat.fix_schema import Fix
from builder.model.chat.proof import DeclinedError
from builder.model.chat.rendering import TemplateError, interface
from builder.model.chat.thinking import Switch


@dataclass(frozen=True)
class Wanted:
    thinking: bool | None = None
    fixes: Sequence[Fix] = ()
    """Each must apply or be needless."""
    optional_fixes: Sequence[Fix] = ()
    """One that is declined is only a warning."""


@dataclass
class Revision:
    """What became of one template's text."""

    text: str
    switch: Switch | None = None
    applied: list[str] = field(default_factory=list)
    declined: dict[str, str] = field(default_factory=dict)
    prompts: int = 0
    """How many renderings the proofs compared."""


@dataclass(frozen=True)
class Change:
    templates: Templates
    revisions: Mapping[Copy, Revision]
    findings: tuple[Finding, ...]

    @property
    def changed(self) -> dict[Copy, str]:
        return {copy: new.text for copy, new in self.revisions.items() if new.text != copy.text}

    @property
    def switch(self) -> Switch | None:
        return self.revisions[self.templates.in_use[0]].switch

    @property
    def applied(self) -> list[str]:
        return list(dict.fromkeys(id_ for new in self.revisions.values() for id_ in new.applied))

    @property
    def prompts(self) -> int:
        """Copies with one text were proved once."""
        return sum({copy.text: new.prompts for copy, new in self.revisions.items()}.values())

    def single_template(self) -> str:
        """One template for `--chat-template`, which then serves every request."""
        first, *others = (self.revisions[copy].text for copy in self.templates.in_use)
        if others in ([], [first]):
            return first
        try:
            return _joined(first, others[0], self.templates.tokens)
        except (DeclinedError, TemplateError) as error:
            names = " and ".join(copy.where for copy in self.templates.in_use)
            raise CheckFailedError(
                f"{names} differ, and no single template can replace both: {error}",
                "Use `builder model template --in-place`, or give it the file that you want.",
                fault="chat-templates-differ",
            ) from None


def plan_change(templates: Templates, wanted: Wanted) -> Change:
    """Raises CheckFailedError if a copy that vLLM uses cannot be changed as wanted."""
    for name, damage in templates.damage.items():
        raise _at(str(templates.folder.files[name]), damage)
    if not templates.in_use:
        raise CheckFailedError(
            "has no chat template",
            "Copy chat_template.jinja from the model's publisher into the model's folder.",
            where=str(templates.folder.location.gguf or templates.folder.location.folder),
            fault="chat-template-missing",
        )
    by_text: dict[str, Revision] = {}
    revisions, findings = {}, []
    for copy in dict.fromkeys([*templates.in_use, *templates.copies]):
        try:
            if copy.text not in by_text:
                by_text[copy.text] = new = _changed(copy.text, templates.inputs(copy), wanted)
                findings += [
                    Finding("template-fix-declined", "warning", copy.where, f"{id_}: {why}", "")
                    for id_, why in new.declined.items()
                ]
            revisions[copy] = by_text[copy.text]
        except CheckFailedError as error:
            where = place(copy, error)
            if copy in templates.in_use:
                raise _at(where, error) from None
            message = f"this copy, which vLLM does not use, stays as it is: {error.message}"
            findings.append(Finding(error.fault, "warning", where, message, ""))
    return Change(templates, revisions, tuple(findings))


def _at(where: str, error: CheckFailedError) -> CheckFailedError:
    return CheckFailedError(error.message, error.remedy, where=where, fault=error.fault)


def place(copy: Copy, error: Exception) -> str:
    line = error.line if isinstance(error, TemplateError) else None
    if line and copy.file.lower().endswith((".json", ".gguf")):
        return f"{copy.where}, line {line} of the template"
    return f"{copy.where}:{line}" if line else copy.where


def _changed(text: str, inputs: Inputs, wanted: Wanted) -> Revision:
    new = Revision(text)
    switches = thinking.find_switches(text, inputs)
    for fix in (*wanted.fixes, *wanted.optional_fixes):
        try:
            if fix in wanted.fixes or fixes.has_fault(fix, new.text, inputs, switches):
                new.text, prompts = fixes.apply(fix, new.text, inputs, switches)
                new.prompts += prompts
                new.applied += [fix.id] if prompts else []
        except DeclinedError as error:
            if fix in wanted.fixes:
                raise CheckFailedError(
                    f"{fix.id} is declined: {error}",
                    "Leave this fix out, and have the client send what the template takes.",
                    fault="template-fix-declined",
                ) from None
            new.declined[fix.id] = str(error)
    if new.applied:
        switches = thinking.find_switches(new.text, inputs)
    new.switch = next(iter(switches), None)
    if wanted.thinking is not None:
        new.text, prompts = _with_thinking(new.text, switches, wanted.thinking, inputs)
        new.prompts += prompts
    return new


def _with_thinking(
    text: str, switches: list[Switch], state: bool, inputs: Inputs
) -> tuple[str, int]:
    if not switches:
        raise CheckFailedError(
            f"the template has no thinking switch: {thinking.why_no_switch(text, inputs)}",
            "Serve the model as it is, or choose its instruct or thinking variant.",
            fault="no-thinking-switch",
        )
    try:
        return thinking.with_default(text, switches, state, inputs)
    except DeclinedError as error:
        raise CheckFailedError(
            f"a new default for `{switches[0].variable}` fails its proof: {error}",
            f"Send `{switches[0].variable}` in each request's `chat_template_kwargs` instead.",
            fault="template-fix-declined",
        ) from None


def _joined(without_tools: str, with_tools: str, inputs: Inputs) -> str:
    """Chooses between the two as vLLM does."""
    if interface(without_tools).takes_parts != interface(with_tools).takes_parts:
        raise DeclinedError("one takes a message's content as text, the other as parts")
    # Jinja drops one line end at the end of a file, and trim_blocks one after a tag.
    first, second = (t.removesuffix("\n").removesuffix("\r") for t in (without_tools, with_tools))
    joined = f"{{% if tools is not defined or tools is none %}}\n{first}{{% else %}}\n{second}"
    joined += "{% endif %}\n"
    is_same = True
    for text, has_tools in ((without_tools, False), (with_tools, True)):
        some = [case for case in cases(inputs) if bool(case.context["tools"]) == has_tools]
        before = proof.render_cases(text, some, {})
        proof.require_equal(some, before, proof.render_cases(joined, some, {}))
        is_same &= before == proof.render_cases(with_tools, some, {})
    return with_tools if is_same else joined

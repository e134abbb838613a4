"""What every change to a template shares: how text is put in front, and what is compared."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any

from builder.model.chat.conversations import QUESTION, Inputs, RenderCase, context, in_parts
from builder.model.chat.rendering import Rendering, TemplateError, interface, render

BOM = "\ufeff"


class DeclinedError(Exception):
    """A change is not made; the text says why."""


def with_prelude(template: str, label: str, prelude: str) -> str:
    """`prelude` goes first, between comments. trim_blocks drops the line ends after them."""
    block = f"{{# builder: {label} #}}\n{prelude.strip()}\n{{# builder: end #}}\n"
    if "\r\n" in template:
        block = block.replace("\n", "\r\n")
    return BOM * template.startswith(BOM) + block + template.removeprefix(BOM)


def without_prelude(template: str, label: str) -> str:
    start = re.search(rf"\{{# builder: {re.escape(label)} #\}}", template)
    end = start and re.compile(r"\{# builder: end #\}\r?\n").search(template, start.end())
    return template[: start.start()] + template[end.end() :] if start and end else template


def plain_question(template: str, inputs: Inputs) -> dict[str, Any]:
    """The simplest context that the template can show. Raises TemplateError if there is none."""
    messages = [{"role": "user", "content": QUESTION}]
    with_rule = [{"role": "system", "content": "Be exact."}, *messages]
    contexts = [context(c, inputs) for m in (messages, with_rule) for c in (m, in_parts(m))]
    renderings = render(template, contexts)
    for each, rendering in zip(contexts, renderings, strict=True):
        if QUESTION in (rendering.text or ""):
            return each
    if error := renderings[0].error:
        raise TemplateError(f"fails on a single question: {error}")
    raise TemplateError(f"leaves the question out; the prompt is {renderings[0].text!r:.80}")


def render_cases(
    template: str, cases: Sequence[RenderCase], values: Mapping[str, Any]
) -> list[Rendering]:
    return render(template, [{**case.context, **values} for case in cases])


def require_equal(
    cases: Sequence[RenderCase], expected: Sequence[Rendering], actual: Sequence[Rendering]
) -> int:
    """Returns how many prompts were compared. A refusal must stay a refusal."""
    for case, old, new in zip(cases, expected, actual, strict=True):
        if old.text != new.text:
            start = max(0, shared_length(old.text or "", new.text or "") - 20)
            was, now = (
                f"the error {each.error!r}" if each.text is None else repr(each.text[start:][:80])
                for each in (old, new)
            )
            raise DeclinedError(f"the conversation `{case.name}` would give {now}, not {was}")
    return sum(rendering.text is not None for rendering in expected)


def shared_length(first: Sequence[object], second: Sequence[object]) -> int:
    pairs = enumerate(zip(first, second, strict=False))
    return next((n for n, (a, b) in pairs if a != b), min(len(first), len(second)))


def require_same_interface(old: str, new: str) -> None:
    before, after = interface(old), interface(new)
    if lost := sorted(before.variables - after.variables):
        raise DeclinedError(f"vLLM would no longer pass `{lost[0]}` to the template")
    if before.takes_parts != after.takes_parts:
        raise DeclinedError("vLLM would hand the messages to the template in another form")

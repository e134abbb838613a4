"""Selects and proves a template fix by rendering."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from builder.model.chat import proof
from builder.model.chat.conversations import Inputs, RenderCase, cases, context, in_parts
from builder.model.chat.fix_schema import Example, Fix, messages_of
from builder.model.chat.proof import DeclinedError
from builder.model.chat.rendering import Rendering, TemplateError, render
from builder.model.chat.thinking import Switch

_MAX_MATCHES = 40
# A template that takes only text prints a list of parts as Python does. No server hands it one.
_PRINTED_PARTS = "{'type': 'text'"


@dataclass(frozen=True)
class PromptExpectation:
    """What the fixed template must give for one conversation."""

    case: RenderCase
    before: Rendering
    accepted: Sequence[Rendering]

    @property
    def is_faulty(self) -> bool:
        return self.before not in self.accepted


def expectations(
    fix: Fix, template: str, inputs: Inputs, switches: Sequence[Switch]
) -> list[PromptExpectation]:
    """Raises DeclinedError if the template has no way to show what the probe asks for."""
    probe = fix.description.probe
    settings = [{}, *(s.setting(state) for s in switches[:1] for state in (True, False))]
    others = [
        replace(case, context={**case.context, **setting})
        for case in cases(inputs)
        if case.name not in probe.may_change
        for setting in settings
    ]
    expected = []
    for case, before in zip(others, proof.render_cases(template, others, {}), strict=True):
        after = before
        if probe.prompt and before.text:
            after = Rendering(re.sub(probe.prompt.regex, probe.prompt.replacement, before.text))
        expected.append(PromptExpectation(case, before, [after]))
    return [*_from_examples(probe.examples, template, inputs), *expected]


def has_fault(fix: Fix, template: str, inputs: Inputs, switches: Sequence[Switch]) -> bool:
    examples = fix.description.probe.examples
    try:
        if examples:
            return any(each.is_faulty for each in _from_examples(examples, template, inputs))
    except DeclinedError:
        return False
    return any(each.is_faulty for each in expectations(fix, template, inputs, switches))


def apply(fix: Fix, template: str, inputs: Inputs, switches: Sequence[Switch]) -> tuple[str, int]:
    """The fixed template and the number of prompts that prove it. Raises DeclinedError."""
    expected = expectations(fix, template, inputs, switches)
    if not any(each.is_faulty for each in expected):
        return template, 0
    reasons = []
    for candidate in _candidates(fix, template):
        try:
            # Most wrong candidates fail on the first faulty conversation, which is quick to see.
            _prove(candidate, [next(each for each in expected if each.is_faulty)])
            count = _prove(candidate, expected)
            proof.require_same_interface(template, candidate)
        except (DeclinedError, TemplateError) as error:
            reasons.append(str(error))
        else:
            return candidate, count
    raise DeclinedError(reasons[0] if reasons else "its edit matches nothing in the template")


def _from_examples(
    examples: Sequence[Example], template: str, inputs: Inputs
) -> list[PromptExpectation]:
    expected = []
    for example in examples:
        conversations = [messages_of(turns) for turns in (example.given, *example.like)]
        name = ", ".join(role for turn in example.given for role in turn)
        for shape in (list, in_parts):
            contexts = [context(shape(messages), inputs) for messages in conversations]
            before, *alike = render(template, contexts)
            sound = [each for each in alike if _is_sound(each, example)]
            if accepted := [before] if _is_sound(before, example) else sound:
                expected.append(PromptExpectation(RenderCase(name, contexts[0]), before, accepted))
    if examples and not expected:
        raise DeclinedError("the template cannot show such a message in any form")
    return expected


def _is_sound(rendering: Rendering, example: Example) -> bool:
    text = rendering.text or ""
    garbled = (*example.never, _PRINTED_PARTS)
    return all(s in text for s in example.shows) and not any(s in text for s in garbled)


def _candidates(fix: Fix, template: str) -> Iterator[str]:
    for attempt in fix.description.attempts:
        if attempt.prepend:
            yield proof.with_prelude(template, fix.id, fix.preludes[attempt.prepend])
        elif edit := attempt.edit:
            for found in reversed(deque(re.finditer(edit.regex, template), _MAX_MATCHES)):
                middle = found.expand(edit.replacement)
                yield template[: found.start()] + middle + template[found.end() :]


def _prove(candidate: str, expected: Sequence[PromptExpectation]) -> int:
    tried = [each.case for each in expected]
    actual = proof.render_cases(candidate, tried, {})
    nearest = [
        rendering if rendering in each.accepted else each.accepted[0]
        for each, rendering in zip(expected, actual, strict=True)
    ]
    return proof.require_equal(tried, nearest, actual)

"""The conversations over which a change to a template is proved."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

Message = Mapping[str, Any]
Inputs = Mapping[str, Any]
"""What a template gets in every conversation, such as `bos_token`."""

QUESTION = "Which river flows through Wuhan?"
# Stand-ins for a template that comes without its tokenizer.
TOKENS = {"bos_token": "<s>", "eos_token": "</s>"}
TOOLS = [
    {
        "type": "function",
        "function": {
            "name": "forecast",
            "description": "Tomorrow's weather in a <city> & its surroundings.",
            "parameters": {
                "type": "object",
                "properties": {
                    "city": {"type": "string", "description": "Such as 武汉."},
                    "days": {"type": "integer", "description": "How many days."},
                },
                "required": ["city"],
            },
        },
    }
]
DOCUMENTS = [{"title": "Wuhan", "text": "The Han joins the Yangtze here."}]


@dataclass(frozen=True)
class RenderCase:
    name: str
    context: Mapping[str, Any]


def _said(role: str, content: Any, **more: Any) -> Message:
    return {"role": role, "content": content, **more}


def tool_round(*arguments: Any) -> list[Message]:
    """The assistant calls the tool once for each of `arguments`, and gets the results."""
    ids = [f"call0000{number}" for number in range(len(arguments))]
    calls = [
        {"id": id_, "type": "function", "function": {"name": "forecast", "arguments": given}}
        for id_, given in zip(ids, arguments, strict=True)
    ]
    results = [_said("tool", "Rain, 9 °C", tool_call_id=id_, name="forecast") for id_ in ids]
    return [_said("assistant", "", tool_calls=calls), *results]


_RULE = _said("system", "Answer in one line.")
_ASK = _said("user", QUESTION)
_REPLY = _said("assistant", "The Yangtze.")
_AGAIN = _said("user", '  再说一遍，"长江" {{ 1 }}\n')
# Templates read it under any of these names.
_THOUGHT = dict.fromkeys(("reasoning_content", "reasoning", "thinking"), "Hubei.")
_IMAGE = {"type": "image"}
_LOOK = {"type": "text", "text": "What is this?"}

CONVERSATIONS: dict[str, Sequence[Message]] = {
    "question": [_ASK],
    "system": [_RULE, _ASK],
    "answered": [_ASK, _REPLY],
    "turns": [_RULE, _ASK, _REPLY, _AGAIN, _REPLY, _ASK],
    "thought-in-text": [_ASK, _said("assistant", "<think>\nHubei.\n</think>\n\nYangtze."), _AGAIN],
    "thought-in-field": [_ASK, {**_REPLY, **_THOUGHT}, _AGAIN],
    "image": [_said("user", [_IMAGE, _LOOK])],
    "images": [_RULE, _said("user", [_LOOK, _IMAGE, _IMAGE]), _REPLY, _said("user", [_IMAGE])],
    "video": [_said("user", [{"type": "video"}, _LOOK])],
    "tools": [_RULE, _ASK],
    "tool-call": [_ASK, *tool_round({"city": "武汉", "days": 2})],
    "tool-calls": [_ASK, *tool_round({"city": "Wuhan"}, {}), _REPLY, _AGAIN],
    "tool-call-as-text": [_ASK, *tool_round('{"city": "Wuhan"}')],
    "developer": [_said("developer", "Be brief."), _ASK],
    "late-system": [_RULE, _ASK, _REPLY, _said("system", "Be brief."), _AGAIN],
}


def in_parts(messages: Sequence[Message]) -> list[Message]:
    """The conversation as a server hands it to a template for pictures."""
    return [
        {**message, "content": [{"type": "text", "text": message["content"]}]}
        if isinstance(message.get("content"), str)
        else message
        for message in messages
    ]


def context(messages: Sequence[Message], inputs: Inputs, **variables: Any) -> dict[str, Any]:
    calls_tools = any("tool_calls" in message for message in messages)
    return {
        **TOKENS,
        "messages": messages,
        "tools": TOOLS if calls_tools else None,
        "add_generation_prompt": True,
        **inputs,
        **variables,
    }


def cases(inputs: Inputs) -> list[RenderCase]:
    """Each conversation as text and as parts, with and without the generation prompt."""
    return [
        RenderCase(
            name,
            context(shaped, inputs, add_generation_prompt=prompt)
            | ({"tools": TOOLS} if name == "tools" else {}),
        )
        for name, messages in CONVERSATIONS.items()
        for shaped in (messages, in_parts(messages))
        for prompt in (True, False)
    ]

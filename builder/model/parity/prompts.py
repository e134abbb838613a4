"""The prompts to record: built in, from the command line, or from the user's file."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from builder.agent.traffic.pictures import bar_chart
from builder.errors import InputError
from builder.files import read_text
from builder.model.parity.pictures import embedded
from builder.model.parity.reference import MAX_BYTES, MAX_CASES, Prompt, first_problem

MAX_FILE_BYTES = 64 << 20
DESCRIBE = "Describe this picture in detail. Say what is on the left, and what is on the right."

_MARK = "<image>"
_SHAPE = 'Write each prompt as {"messages": [{"role": "user", "content": "..."}]}.'
_WEATHER = {
    "name": "get_weather",
    "description": "Get the weather of a city.",
    "parameters": {
        "type": "object",
        "properties": {"city": {"type": "string", "description": "The city's name."}},
        "required": ["city"],
    },
}


def built_in() -> list[Prompt]:
    def talk(name: str, *turns: tuple[str, str], **more: Any) -> Prompt:
        messages = [{"role": role, "content": content} for role, content in turns]
        return Prompt(name=name, messages=messages, **more)

    return [
        talk("question", ("user", "What is the capital of France, and what is it known for?")),
        talk(
            "system prompt",
            ("system", "You are a patient teacher. Answer in one sentence."),
            ("user", "Why is the sky blue?"),
        ),
        talk(
            "several turns",
            ("user", "Name a large planet."),
            ("assistant", "Jupiter is the largest planet of the solar system."),
            ("user", "And which is the smallest?"),
        ),
        talk(
            "mixed scripts",
            ("user", "请解释这段代码，café 🙂:\n\ndef f(x):\n\treturn x  * 12345.678"),
        ),
        talk(
            "tools",
            ("user", "What is the weather in Beijing?"),
            tools=[{"type": "function", "function": _WEATHER}],
        ),
        _asking("picture", DESCRIBE, bar_chart(448, 224)),
        # More than the 1,003,520 pixels to which trainers often limit Qwen's models.
        _asking("large picture", "Which of the three bars is the tallest?", bar_chart(2240, 560)),
    ]


def own(questions: Sequence[str], pictures: Sequence[Path], file: Path | None) -> list[Prompt]:
    """Each question is asked about each picture."""
    prompts = list(_from_file(file)) if file else []
    for number, question in enumerate(questions or [DESCRIBE] * bool(pictures), 1):
        for picture in pictures:
            name = f"prompt {number}, {picture.name}" if len(questions) > 1 else picture.name
            prompts.append(_asking(name, question, embedded(str(picture), Path())))
        if not pictures:
            prompts.append(_asking(f"prompt {number}", question))
    if len(prompts) > MAX_CASES:
        raise _too_many("--prompt")
    if sum(len(url) for prompt in prompts for url in prompt.pictures) > MAX_BYTES // 2:
        message = f"the pictures take more than the limit of {MAX_BYTES // 2:,} bytes together"
        raise InputError(message, "Record fewer or smaller ones.")
    return prompts


def _asking(name: str, question: str, picture: str = "") -> Prompt:
    content = [_picture(picture), _text(question)] if picture else question
    return Prompt(name=name, messages=[{"role": "user", "content": content}])


def _text(text: str) -> dict[str, Any]:
    return {"type": "text", "text": text}


def _picture(url: str) -> dict[str, Any]:
    return {"type": "image_url", "image_url": {"url": url}}


def _too_many(where: str) -> InputError:
    message = f"makes more than the limit of {MAX_CASES} prompts"
    return InputError(message, "Record a sample; a few show as much as many.", where=where)


def _from_file(path: Path) -> Iterator[Prompt]:
    entries = _entries(path)
    if not entries:
        raise InputError("holds no prompts", _SHAPE, where=str(path))
    for name, entry in entries:
        try:
            yield _prompt(name, entry, path.parent)
        except ValidationError as error:
            raise InputError(first_problem(error), _SHAPE, where=f"{path}, {name}") from None
        except ValueError as error:
            raise InputError(str(error), _SHAPE, where=f"{path}, {name}") from None


def _entries(path: Path) -> list[tuple[str, Any]]:
    text, suffix = read_text(path, limit=MAX_FILE_BYTES), path.suffix.lower()
    # Not splitlines(), which also cuts at characters that JSON allows inside a string.
    lines = [(n, line) for n, line in enumerate(text.split("\n"), 1) if line.strip()]
    entries: list[tuple[str, Any]] = [(f"line {n}", line) for n, line in lines]
    if suffix == ".json":
        whole = _json(text, path, 1)
        listed = whole if isinstance(whole, list) else [whole]
        entries = [(f"entry {n}", entry) for n, entry in enumerate(listed, 1)]
    elif suffix == ".jsonl":
        entries = [(f"line {n}", _json(line, path, n)) for n, line in lines[: MAX_CASES + 1]]
    if len(entries) > MAX_CASES:
        raise _too_many(str(path))
    return entries


def _json(text: str, path: Path, line: int) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        where = f"{path}:{line - 1 + getattr(error, 'lineno', 1)}"
        remedy = "A .json file holds one list, and a .jsonl file one prompt on each line."
        cause = getattr(error, "msg", "it is nested too deeply, or has too long a number")
        raise InputError(f"not valid JSON: {cause}", remedy, where=where) from None


def _prompt(name: str, entry: Any, folder: Path) -> Prompt:
    if isinstance(entry, str):
        return _asking(name, entry)
    if not isinstance(entry, dict):
        raise ValueError("is neither text nor a JSON object")
    prompt = Prompt.model_validate({"name": name, **entry})
    marked = entry.get("images") or []
    if not (isinstance(marked, list) and all(isinstance(each, str) for each in marked)):
        raise ValueError("`images` must be a list of paths")
    waiting = list(marked) if marked else None
    messages = [_message(message, waiting, folder) for message in prompt.messages]
    if waiting:
        raise ValueError(f"has {len(marked)} `images`, and fewer {_MARK} marks")
    # A training sample ends with the answer, which the model is to give.
    while messages and messages[-1]["role"] == "assistant":
        messages.pop()
    if not messages:
        raise ValueError("has only the assistant's messages")
    return prompt.model_copy(update={"messages": messages})


def _message(message: dict[str, Any], waiting: list[str] | None, folder: Path) -> dict[str, Any]:
    content = message.get("content")
    if not isinstance(message.get("role"), str):
        raise ValueError("a message has no `role`")
    if isinstance(content, list):
        return {**message, "content": [_part(part, folder) for part in content]}
    if not isinstance(content, str) and not (content is None and message.get("tool_calls")):
        raise ValueError("a message's `content` must be text or a list of parts")
    if waiting is None or not content or _MARK not in content:
        return message
    if content.count(_MARK) > len(waiting):
        raise ValueError(f"has more {_MARK} marks than `images`")
    parts = [
        _picture(embedded(waiting.pop(0), folder)) if piece == _MARK else _text(piece)
        for piece in filter(None, re.split(f"({_MARK})", content))
    ]
    return {**message, "content": parts}


def _part(part: Any, folder: Path) -> dict[str, Any]:
    match part:
        case {"type": "text", "text": str(text)}:
            return _text(text)
        case (
            {"type": "image_url", "image_url": {"url": str(source)} | str(source)}
            | {"type": "image", "image": str(source)}
            | {"type": "image", "path": str(source)}
            | {"type": "image", "url": str(source)}
        ):
            return _picture(embedded(source, folder))
    raise ValueError("a part of a message is neither `text` nor `image_url`")

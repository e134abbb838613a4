"""The copies of a model's chat template, and which reader uses which."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from builder.model.chat.conversations import DOCUMENTS, TOOLS, Inputs
from builder.model.chat.rendering import MAX_CHARACTERS
from builder.model.damage import DamageError, read_json, read_utf8
from builder.model.folder import Folder
from builder.model.layout import Location, is_gguf, locate

JINJA = "chat_template.jinja"
NAMED = "additional_chat_templates"
TOKENIZER = "tokenizer_config.json"
PROCESSOR = ("chat_template.json", "processor_config.json")
JSON_FILES = (*PROCESSOR, TOKENIZER)
_GGUF_KEY = "tokenizer.chat_template"
# A template of one of these names is chosen only for a request that has such a list.
_PURPOSES: dict[str, Inputs] = {"tool_use": {"tools": TOOLS}, "rag": {"documents": DOCUMENTS}}


@dataclass(frozen=True)
class Copy:
    file: str
    name: str
    """`default`, or a name that a caller may ask for, such as `tool_use`."""
    text: str

    @property
    def where(self) -> str:
        is_plain = self.name == "default" or self.file.startswith(NAMED)
        return self.file if is_plain else f"{self.file} ({self.name})"


@dataclass(frozen=True)
class Templates:
    folder: Folder
    copies: tuple[Copy, ...]
    tokens: Mapping[str, str]
    """`bos_token` and its like, which the tokenizer hands to the template."""
    damage: Mapping[str, DamageError]
    """Files that would hold a copy, and cannot be read."""

    def inputs(self, copy: Copy) -> Inputs:
        return {**self.tokens, **_PURPOSES.get(copy.name, {})}

    def used_by_vllm(self, *, tools: bool) -> Copy | None:
        """The processor's copy for a request without tools, else the tokenizer's."""
        loose = [copy for copy in self.copies if copy.file not in JSON_FILES]
        tokenizer = loose or [copy for copy in self.copies if copy.file == TOKENIZER]
        processor = [copy for copy in self.copies if copy.file == PROCESSOR[0]]
        processor += [*loose, *(copy for copy in self.copies if copy.file == PROCESSOR[1])]
        if tools:
            order = [c for c in tokenizer if c.name == "tool_use"] + _defaults(tokenizer)
        else:
            order = _defaults(processor) + _defaults(tokenizer)
        return next(iter(order), None)

    @property
    def in_use(self) -> list[Copy]:
        used = (self.used_by_vllm(tools=tools) for tools in (False, True))
        return list(dict.fromkeys(filter(None, used)))


def _defaults(copies: list[Copy]) -> list[Copy]:
    return [copy for copy in copies if copy.name == "default"]


def read_templates(path: Path) -> Templates:
    """Of a model, or of one file: Jinja text, or JSON with a `chat_template`."""
    if os.path.isfile(path) and not is_gguf(path):
        location = Location(path.absolute().parent.resolve())
        folder = Folder(location, {path.name: location.folder / path.name})
        return _collect(folder, [path.name])
    return templates_of(Folder(locate(path)))


def templates_of(folder: Folder) -> Templates:
    if folder.is_gguf:
        return _collect(folder, folder.weights)
    named = [name for name in folder.files if _is_named(name)]
    return _collect(folder, [n for n in (JINJA, *named, *JSON_FILES) if n in folder.files])


def _is_named(file: str) -> bool:
    return os.path.dirname(file) == NAMED and file.endswith(".jinja")


def _collect(folder: Folder, files: list[str]) -> Templates:
    copies, damage = [], {}
    for file in files:
        try:
            copies += [Copy(file, name, text) for name, text in _texts(folder, file).items()]
        except DamageError as error:
            damage[file] = error
    settings = {**folder.json("special_tokens_map.json"), **folder.json(TOKENIZER)}
    values = {k: v.get("content") if isinstance(v, dict) else v for k, v in settings.items()}
    tokens = {k: v for k, v in values.items() if k.endswith("_token") and isinstance(v, str)}
    return Templates(folder, tuple(copies), tokens, damage)


def _texts(folder: Folder, file: str) -> dict[str, str]:
    path = folder.files[file]
    if not (file.endswith(".json") or is_gguf(path)):
        text = read_utf8(path, 4 * MAX_CHARACTERS)
        return {path.stem if _is_named(file) else "default": text}
    if file.endswith(".json"):
        texts = _named_texts(folder.json(file).get("chat_template"))
    else:
        metadata = header.metadata if (header := folder.header(file)) else {}
        texts = {
            key.removeprefix(_GGUF_KEY).lstrip(".") or "default": value
            for key, value in metadata.items()
            if key.startswith(_GGUF_KEY) and isinstance(value, str)
        }
    if file in folder.damage:
        raise folder.damage[file]
    return texts


def _named_texts(value: Any) -> dict[str, str]:
    if value is None:
        return {}
    if isinstance(value, list) and all(isinstance(item, dict) for item in value):
        value = {str(item.get("name")): item.get("template") for item in value}
    texts = value if isinstance(value, dict) else {"default": value}
    if not all(isinstance(text, str) for text in texts.values()):
        fault = "is neither text nor a list of named templates"
    elif any(re.search("[\ud800-\udfff]", text) for text in texts.values()):
        fault = "holds half of a surrogate pair, which no tokenizer takes"
    else:
        return texts
    remedy = "Restore it from the model's publisher."
    raise DamageError(f"its `chat_template` {fault}", remedy, fault="chat-template-invalid")


def file_with(path: Path, texts: Mapping[str, str]) -> bytes:
    """The bytes of a file once these of its templates, by name, are changed."""
    if path.suffix != ".json":
        (text,) = texts.values()
        return text.encode()
    document = read_json(path)
    value = document["chat_template"]
    if isinstance(value, list):
        for item in value:
            item["template"] = texts.get(str(item.get("name")), item["template"])
    else:
        document["chat_template"] = (
            {**value, **texts} if isinstance(value, dict) else texts["default"]
        )
    # backslashreplace turns a lone surrogate back into its JSON escape.
    text = json.dumps(document, indent=2, ensure_ascii=False) + "\n"
    return text.encode(errors="backslashreplace")

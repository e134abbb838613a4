"""The reference file: a `Reference` as JSON, with KIND as `kind` and FORMAT as `schema`."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, FiniteFloat, ValidationError, model_validator

from builder import files
from builder.errors import InputError
from builder.formats.stored import refuse_newer

KIND = "parity-reference"
FORMAT = 1
MAX_BYTES = 256 << 20
MAX_CASES = 200

Dtype = Literal["float32", "float16", "bfloat16"]
Positions = Literal["1d", "mrope"]
Logprobs = list[FiniteFloat | None]


class _Part(BaseModel):
    # Unknown keys are ignored, so that a release can add some within one format.
    model_config = ConfigDict(frozen=True, defer_build=True)


class Prompt(_Part):
    """What a client sends."""

    name: str
    messages: Annotated[list[dict[str, Any]], Field(min_length=1)]
    tools: list[dict[str, Any]] | None = None
    chat_template_kwargs: dict[str, Any] | None = None

    @property
    def request(self) -> dict[str, Any]:
        body = self.model_dump(include=set(Prompt.model_fields) - {"name"})
        body = {key: value for key, value in body.items() if value}
        # The tools still reach the template, and the server needs no tool parser.
        return {**body, "tool_choice": "none"} if self.tools else body

    @property
    def pictures(self) -> list[str]:
        lists = (each["content"] for each in self.messages if isinstance(each.get("content"), list))
        parts = (part for content in lists for part in content)
        return [part["image_url"]["url"] for part in parts if part["type"] == "image_url"]


class RecordedCase(Prompt):
    text: str
    """The template's output, with one placeholder for each picture."""
    text_ids: list[int]
    prompt_ids: Annotated[list[int], Field(min_length=1)]
    """What the model reads, with the pictures' tokens."""
    image_tokens: int
    answer_ids: list[int]
    logprobs: Logprobs
    """Of each token of the prompt and the answer; None for the first and for a picture's."""
    other_positions_logprobs: Logprobs | None = None
    """The same under the kind of positions that the reference did not use."""

    @model_validator(mode="after")
    def _whole(self) -> RecordedCase:
        count = len(self.prompt_ids) + len(self.answer_ids)
        if {len(self.logprobs), len(self.other_positions_logprobs or self.logprobs)} != {count}:
            raise ValueError(f"there must be a logprob for each of the {count} tokens")
        try:
            is_embedded = all(url.startswith("data:") for url in self.pictures)
        except (LookupError, TypeError, AttributeError):
            raise ValueError("a message's content has a malformed part") from None
        if not is_embedded:
            raise ValueError("each picture must be in the file, as a data: URL")
        return self


class Tokenizer(_Part):
    bos_id: int | None
    probe: str
    probe_ids: list[int]
    """With the special tokens that the tokenizer adds by itself."""
    image_placeholder: str | None = None
    image_id: int | None = None


class Sampling(_Part):
    """generation_config.json's values, and vLLM's neutral ones where it has none."""

    temperature: FiniteFloat = 1.0
    top_p: FiniteFloat = 1.0
    top_k: int = -1
    min_p: FiniteFloat = 0.0
    repetition_penalty: FiniteFloat = 1.0


class Reference(_Part):
    model: str
    versions: dict[str, str]
    device: str
    dtype: Dtype
    stored_dtype: str
    positions: Positions | None = None
    """Set for a model with M-RoPE, if a picture was recorded."""
    template_uses_date: bool = False
    """Whether it calls `strftime_now`."""
    tokenizer: Tokenizer
    greedy: bool
    sampling: Sampling
    stop_ids: list[int]
    cases: Annotated[list[RecordedCase], Field(min_length=1, max_length=MAX_CASES)]


def read_reference(path: Path) -> Reference:
    remedy = "Make one with `builder model record DIR`."
    try:
        document = json.loads(files.read_text(path, limit=MAX_BYTES))
    except (ValueError, RecursionError) as error:
        raise InputError(f"is not valid JSON: {error}", remedy, where=str(path)) from None
    if not isinstance(document, dict) or document.get("kind") != KIND:
        raise InputError("is not a parity reference", remedy, where=str(path))
    refuse_newer(document.get("schema"), str(path), FORMAT)
    if document.get("schema") != FORMAT:
        raise InputError("has no `schema` number", remedy, where=str(path))
    try:
        return Reference.model_validate(document)
    except ValidationError as error:
        raise InputError(f"is damaged: {first_problem(error)}", remedy, where=str(path)) from None


def first_problem(error: ValidationError) -> str:
    first = error.errors()[0]
    return f"{'.'.join(map(str, first['loc']))}: {first['msg'].removeprefix('Value error, ')}"


def require_writable(path: Path) -> None:
    """Before minutes of work. Only an earlier reference is overwritten."""
    remedy = "Choose another file with `--out`."
    files.require_writable(path, remedy)
    if path.exists() and path.stat().st_size:
        with path.open("rb") as stream:
            if f'"{KIND}"'.encode() not in stream.read(200):
                raise InputError("exists, and is not a parity reference", remedy, where=str(path))


def write_reference(path: Path, reference: Reference) -> None:
    document = {"kind": KIND, "schema": FORMAT, **reference.model_dump()}
    files.write_atomically(path, json.dumps(document) + "\n")

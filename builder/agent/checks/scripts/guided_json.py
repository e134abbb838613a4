"""Generates one JSON-schema reply through vLLM's xgrammar back end, with no model and no card."""

from __future__ import annotations

import importlib
import json
import traceback
from collections.abc import Callable, Sequence
from typing import Any

SCHEMA = {
    "type": "object",
    "properties": {"ok": {"type": "boolean"}},
    "required": ["ok"],
    "additionalProperties": False,
}
END = "<|end|>"
MAX_TOKENS = 40

Guide = Callable[[Sequence[int]], list[int]]
"""Given the reply so far, one token longer at each call, returns the tokens that may follow."""


class UnknownInterfaceError(Exception):
    """This release cannot be asked in the way that was tried."""


class Settings:
    """The few attributes of vLLM's configuration that its back end reads."""

    def __init__(self, **values: Any) -> None:
        vars(self).update(values)

    def __getattr__(self, name: str) -> Any:
        # Raised here, so that `is_raised_here` does not blame vLLM for it.
        raise AttributeError(f"vLLM reads the unknown setting `{name}`")


def import_interface(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        if f"{name}.".startswith(f"{error.name}."):
            raise UnknownInterfaceError(f"it has no {name}") from None
        raise


def make_tokenizer() -> Any:
    """Return a byte-level tokenizer with one token for each visible ASCII character."""
    tokenizers = importlib.import_module("tokenizers")
    tokenizer_class = importlib.import_module("transformers").PreTrainedTokenizerFast
    vocabulary = [END, *map(chr, range(ord("!"), ord("~") + 1))]
    model = tokenizers.models.BPE({token: number for number, token in enumerate(vocabulary)}, [])
    backend = tokenizers.Tokenizer(model)
    backend.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    backend.decoder = tokenizers.decoders.ByteLevel()
    return tokenizer_class(tokenizer_object=backend, eos_token=END)


def make_v1_guide(module: Any, tokenizer: Any) -> Guide:
    """Ask as vLLM's V1 engine does, from 0.9."""
    torch = importlib.import_module("torch")
    size = len(tokenizer)
    decoding = Settings(disable_any_whitespace=False, backend="xgrammar")
    config = Settings(
        structured_outputs_config=decoding,
        decoding_config=decoding,
        speculative_config=None,
        model_config=Settings(hf_config=Settings(model_type="llama")),
    )
    backend = module.XgrammarBackend(config, tokenizer=tokenizer, vocab_size=size)
    grammar = backend.compile_grammar(module.StructuredOutputOptions.JSON, json.dumps(SCHEMA))
    mask = torch.full((1, (size + 31) // 32), -1, dtype=torch.int32)

    def allowed_after(reply: Sequence[int]) -> list[int]:
        if reply and not grammar.accept_tokens("check", [reply[-1]]):
            return []
        grammar.fill_bitmask(mask, 0)
        words = mask[0].tolist()
        return [token for token in range(size) if words[token // 32] >> (token % 32) & 1]

    return allowed_after


def make_v0_guide(module: Any, tokenizer: Any) -> Guide:
    """Ask as vLLM's V0 engine does, from 0.6.5."""
    torch = importlib.import_module("torch")
    size = len(tokenizer)
    parameters = importlib.import_module("vllm.sampling_params").GuidedDecodingParams
    model = Settings(hf_text_config=Settings(vocab_size=size), model="check")
    request = parameters(json=SCHEMA, backend="xgrammar")
    processor = module.get_local_guided_decoding_logits_processor(request, tokenizer, model)

    def allowed_after(reply: Sequence[int]) -> list[int]:
        scores = processor(list(reply), torch.zeros(size)).tolist()
        return [token for token, score in enumerate(scores) if score == 0]

    return allowed_after


INTERFACES = {
    "vllm.v1.structured_output.backend_xgrammar": make_v1_guide,
    "vllm.model_executor.guided_decoding": make_v0_guide,
}


def generate(guide: Guide, tokenizer: Any) -> str:
    """Take the first allowed token at each step. Unguided, the reply would end at once."""
    reply: list[int] = []
    while len(reply) < MAX_TOKENS:
        allowed = guide(reply)
        if not allowed or allowed[0] == tokenizer.eos_token_id:
            break
        reply.append(allowed[0])
    return "".join(tokenizer.convert_ids_to_tokens(reply))


def is_raised_here(error: BaseException) -> bool:
    """Return whether this script's own call is what does not fit, and not one inside vLLM."""
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    return frames[-1].f_globals is globals()


def ask(name: str) -> dict[str, str]:
    module = import_interface(name)
    importlib.import_module("xgrammar")  # vLLM hides or delays a failure of this import.
    tokenizer = make_tokenizer()
    try:
        return {"reply": generate(INTERFACES[name](module, tokenizer), tokenizer)}
    except (AttributeError, TypeError) as error:
        if is_raised_here(error):
            raise UnknownInterfaceError(str(error)) from None
        return {"mismatch": f"{type(error).__name__}: {error}"}


def main() -> dict[str, str]:
    """Return the `reply`, a `mismatch` of vLLM and xgrammar, or why the release is `unknown`."""
    reasons = []
    for name in INTERFACES:
        try:
            return ask(name)
        except UnknownInterfaceError as error:
            reasons.append(str(error))
    return {"unknown": "; ".join(reasons)}

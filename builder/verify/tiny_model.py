"""A Llama of one layer with random weights, written on the spot, for the gate to serve."""

from __future__ import annotations

import json
import math
import random
import struct
from pathlib import Path

# Eight heads divide among as many cards, and every attention back end takes a head of 64.
_HEADS, _WIDTH, _VOCABULARY = 8, 512, 320
_END = "<|end|>"
_TEMPLATE = "{% for m in messages %}{{ m.role }}: {{ m.content }}\n{% endfor %}assistant: "


def write_tiny_model(folder: Path) -> Path:
    """Create `folder` with the model's config, tokenizer and weights, and return it."""
    tokens = _tokens()
    files = {
        "config.json": {
            "architectures": ["LlamaForCausalLM"],
            "model_type": "llama",
            "num_hidden_layers": 1,
            "num_attention_heads": _HEADS,
            "num_key_value_heads": _HEADS,
            "hidden_size": _WIDTH,
            "intermediate_size": _WIDTH,
            "vocab_size": _VOCABULARY,
            "max_position_embeddings": 2048,
            "tie_word_embeddings": True,
            "bos_token_id": tokens[_END],
            "eos_token_id": tokens[_END],
            "torch_dtype": "bfloat16",
        },
        "tokenizer.json": _tokenizer(tokens),
        "tokenizer_config.json": {
            "tokenizer_class": "PreTrainedTokenizerFast",
            "eos_token": _END,
            "chat_template": _TEMPLATE,
        },
    }
    folder.mkdir()
    for name, content in files.items():
        (folder / name).write_text(json.dumps(content), encoding="utf-8")
    (folder / "model.safetensors").write_bytes(_weights())
    for path in (folder, *folder.iterdir()):
        path.chmod(0o755)  # The server runs as an unknown user.
    return folder


def _tokens() -> dict[str, int]:
    """Return a vocabulary with one token for each byte, spelled as byte-level BPE spells it."""
    shown = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)]
    letters = [*map(chr, shown), *(chr(0x100 + n) for n in range(256 - len(shown)))]
    # With torch before 2.9, a simulated card always answers token 0, so a schema must accept it.
    letters.sort(key=lambda letter: letter != "{")
    spare = [f"<|{n}|>" for n in range(_VOCABULARY - 257)]
    return {token: number for number, token in enumerate([*letters, _END, *spare])}


def _tokenizer(tokens: dict[str, int]) -> dict[str, object]:
    by_bytes = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True}
    switches = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False)
    return {
        "version": "1.0",
        "added_tokens": [{"id": tokens[_END], "content": _END, "special": True, **switches}],
        "pre_tokenizer": by_bytes,
        "decoder": by_bytes,
        "model": {"type": "BPE", "vocab": tokens, "merges": []},
    }


def _weights() -> bytes:
    layer = "model.layers.0"
    matrices = [f"self_attn.{n}_proj" for n in "qkvo"]
    matrices += [f"mlp.{n}_proj" for n in ("gate", "up", "down")]
    norms = [f"{layer}.input_layernorm", f"{layer}.post_attention_layernorm", "model.norm"]
    shapes = {"model.embed_tokens": [_VOCABULARY, _WIDTH]}
    shapes |= {f"{layer}.{name}": [_WIDTH, _WIDTH] for name in matrices}
    shapes |= {name: [_WIDTH] for name in norms}

    header, end = {}, 0
    for name, shape in shapes.items():
        start, end = end, end + 2 * math.prod(shape)
        header[f"{name}.weight"] = {"dtype": "BF16", "shape": shape, "data_offsets": [start, end]}
    data = bytearray(random.Random(0).randbytes(end))
    # The high byte holds the sign and most of the exponent: values of about 0.01, and no NaN.
    data[1::2] = data[1::2].translate(b"\x3c\xbc" * 128)
    described = json.dumps(header).encode()
    described += b" " * (-len(described) % 8)
    return struct.pack("<Q", len(described)) + described + data

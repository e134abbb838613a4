"""Directories with the published shapes of large models, and no weights, for a simulated card.

Each file of published/ holds a model's `files`. The tokenizer is SmolLM2's, since no kernel depends
on which ids are used. It gains the model's `tokens`, and its `marks`, whose ids go into the config.
"""

import json
from pathlib import Path

import yaml

from tests.support.real_models import real_model

PUBLISHED = Path(__file__).with_name("published")
_TEMPLATE = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n"
    "{% if m.content is string %}{{ m.content }}{% else %}{% for part in m.content %}"
    "{% if part.type == 'text' %}{{ part.text }}{% elif 'video' in part.type %}VIDEO"
    "{% else %}PICTURE{% endif %}{% endfor %}{% endif %}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)


def weightless(name, folder, layers=None, changes=None):
    """With `layers`, the model is cut down to that many. `changes` are merged into its config."""
    model = yaml.safe_load((PUBLISHED / f"{name}.yaml").read_text())
    files, marks = model["files"], model.get("marks", {})
    config = files["config.json"]
    if layers:
        config.get("text_config", config)["num_hidden_layers"] = layers
    _merge(config, changes or {})

    tokenizer = json.loads((real_model() / "tokenizer.json").read_text())
    first, added = len(tokenizer["model"]["vocab"]), tokenizer["added_tokens"]
    texts = [*marks.values(), *model.get("tokens", ())]
    added += [{**added[0], "id": n, "content": text} for n, text in enumerate(texts, first)]
    config |= {key: number for number, key in enumerate(marks, first)}
    template = _TEMPLATE.replace("PICTURE", model.get("picture", ""))
    files["tokenizer.json"] = tokenizer
    files["tokenizer_config.json"] = {
        "eos_token": "<|im_end|>",
        "pad_token": "<|endoftext|>",
        "tokenizer_class": "Qwen2TokenizerFast",
        "chat_template": template.replace("VIDEO", model.get("video", "")),
        **files.get("tokenizer_config.json", {}),
    }
    folder.mkdir(parents=True, exist_ok=True)
    for file, content in files.items():
        (folder / file).write_text(json.dumps(content))
    return folder


def _merge(values, changes):
    for key, change in changes.items():
        if isinstance(change, dict) and key in values:
            _merge(values[key], change)
        else:
            values[key] = change

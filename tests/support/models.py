"""Small models that are written on the spot: sound files, with weights that mean nothing."""

import json
import os
import struct

from builder.model.check import check_against, check_files

# ChatML, with a switch like Qwen3.5's.
THINKER = """\
{% for message in messages %}
{{ '<|im_start|>' + message.role + '\\n' + message.content + '<|im_end|>' }}
{% endfor %}
{% if add_generation_prompt %}
{{ '<|im_start|>assistant' }}
{% if enable_thinking is false %}
{{ '<think>\\n\\n</think>\\n' }}
{% else %}
{{ '<think>' }}
{% endif %}
{% endif %}
"""
PLAIN = "{% for m in messages %}<{{ m.role }}>{{ m.content }}\n{% endfor %}<assistant>"
POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'a' * 64}\nsize 2104556\n"
CONFIG = {"architectures": ["LlamaForCausalLM"], "model_type": "llama"}


def check_model(path, stack=None, search=None):
    return check_against(check_files(path), stack, search)


def write_json(path, document):
    path.write_text(json.dumps(document, ensure_ascii=False), encoding="utf-8")


def edit_json(path, **changes):
    write_json(path, {**json.loads(path.read_bytes()), **changes})


def safetensors_bytes(header, data=b""):
    text = json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text + data


def write_safetensors(path, names, size=16):
    """Each tensor has `size` bytes. Only both ends of the data take room on the disk."""
    header = {
        name: {"dtype": "BF16", "shape": [size // 2], "data_offsets": [n * size, (n + 1) * size]}
        for n, name in enumerate(names)
    }
    with path.open("wb") as stream:
        stream.write(safetensors_bytes(header, b"\1"))
        stream.seek(len(names) * size - 2, os.SEEK_CUR)
        stream.write(b"\1")


def small_model(folder, template=PLAIN, *, shards=1, tensors=2, tensor_bytes=16, **config):
    """A folder that `model check` finds clean. `tensors` counts those of one shard."""
    folder.mkdir(parents=True)
    write_json(folder / "config.json", CONFIG | config)
    write_json(folder / "tokenizer.json", {"model": {"type": "BPE", "vocab": {"a": 0}}})
    write_json(folder / "tokenizer_config.json", {"eos_token": "<|im_end|>"})
    if template is not None:
        (folder / "chat_template.jinja").write_bytes(template.encode())
    homes = {}
    for shard in range(1, shards + 1):
        file = f"model-{shard:05}-of-{shards:05}.safetensors" if shards > 1 else "model.safetensors"
        names = [f"model.layers.{shard}.mlp.experts.{n}.up_proj.weight" for n in range(tensors)]
        write_safetensors(folder / file, names, tensor_bytes)
        homes |= dict.fromkeys(names, file)
    if shards > 1:
        write_json(folder / "model.safetensors.index.json", {"weight_map": homes})
    return folder


def model_with_named_templates(folder, is_in_json):
    """As Command R has them: two of the three fail without the list that they are for."""
    texts = {
        "default": THINKER,
        "tool_use": "{% for tool in tools %}{{ tool.function.name }}{% endfor %}" + THINKER,
        "rag": "{% for document in documents %}{{ document.text }}{% endfor %}" + THINKER,
    }
    small_model(folder, None if is_in_json else texts.pop("default"))
    if is_in_json:
        named = [{"name": name, "template": text} for name, text in texts.items()]
        edit_json(folder / "tokenizer_config.json", chat_template=named)
    else:
        (folder / "additional_chat_templates").mkdir()
        for name, text in texts.items():
            (folder / f"additional_chat_templates/{name}.jinja").write_text(text)
    return folder


def gguf_text(text):
    return struct.pack("<Q", len(text.encode())) + text.encode()


def gguf_bytes(metadata, tensors=("output.weight",)):
    """Text values only, and eight 32-bit floats for each tensor."""
    head = b"GGUF" + struct.pack("<IQQ", 3, len(tensors), len(metadata))
    for key, value in metadata.items():
        head += gguf_text(key) + struct.pack("<I", 8) + gguf_text(value)
    for number, name in enumerate(tensors):
        head += gguf_text(name) + struct.pack("<IQIQ", 1, 8, 0, 32 * number)
    return head + bytes(-len(head) % 32) + b"\1" * 32 * len(tensors)


def small_gguf(path, template=PLAIN):
    metadata = {"general.architecture": "llama", "tokenizer.chat_template": template}
    path.write_bytes(gguf_bytes({key: value for key, value in metadata.items() if value}))
    return path


def contents(folder):
    """Every file's bytes and every link's target, to show that nothing has changed."""
    return {
        str(path.relative_to(folder)): os.readlink(path) if path.is_symlink() else path.read_bytes()
        for path in folder.rglob("*")
        if path.is_symlink() or path.is_file()
    }

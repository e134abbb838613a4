"""The readers of safetensors and GGUF, against the formats' own libraries and against noise."""

import json
import os
import struct
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from builder.model import gguf
from builder.model.damage import DamageError
from builder.model.gguf import read_gguf
from builder.model.safetensors import read_safetensors
from tests.support.environments import wheel_python
from tests.support.models import gguf_bytes, gguf_text, safetensors_bytes

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)
READERS = {"safetensors": read_safetensors, "gguf": read_gguf}
GGUF_START = b"GGUF" + struct.pack("<I", 3)

_WRITE = """
import json, gguf, numpy as np
from safetensors.numpy import save_file

kinds = "bool uint8 int8 int16 uint16 float16 int32 uint32 float32 int64 uint64 float64".split()
tensors = {kind: np.ones((2, 3), kind) for kind in kinds}
save_file(tensors | {"标量": np.ones(()), "empty": np.ones((0, 4))}, "m.safetensors", {"a": "b"})

for name, order in (("m", gguf.GGUFEndian.LITTLE), ("big", gguf.GGUFEndian.BIG)):
    writer = gguf.GGUFWriter(f"{name}.gguf", "llama", endianess=order)
    writer.add_token_list(["a", "武"])
    writer.add_token_scores([0.5, 1.5])
    writer.add_context_length(2048)
    writer.add_chat_template("{{ 模板 }}")
    writer.add_tensor("norm", np.ones(8, "float32"))
    writer.add_tensor("q", np.ones((2, 144), "uint8"), raw_dtype=gguf.GGMLQuantizationType.Q4_K)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
print(json.dumps({int(kind): size for kind, size in gguf.GGML_QUANT_SIZES.items()}))
"""


@pytest.fixture(scope="module")
def real(tmp_path_factory):
    """A folder of files that the real libraries wrote."""
    folder = tmp_path_factory.mktemp("headers")
    command = [wheel_python("gguf==0.19.0", "safetensors==0.8.0"), "-c", _WRITE]
    (folder / "blocks.json").write_bytes(subprocess.check_output(command, cwd=folder))
    return folder


def read(kind, folder, data):
    (folder / "trial").write_bytes(data)
    return READERS[kind](folder / "trial")


def test_what_the_libraries_wrote_is_read(real):
    tensors = read_safetensors(real / "m.safetensors").tensors
    assert len(tensors) == 14 and {"标量", "empty", "float16"} < set(tensors)
    for name in ("m.gguf", "big.gguf"):
        header = read_gguf(real / name)
        assert header.tensors == ("norm", "q")
        assert header.metadata == {
            "general.architecture": "llama",
            "llama.context_length": 2048,
            "tokenizer.chat_template": "{{ 模板 }}",
        }


def test_our_block_sizes_are_the_librarys(real):
    theirs = json.loads((real / "blocks.json").read_bytes())
    assert {kind: tuple(theirs[str(kind)]) for kind in gguf.BLOCKS} == gguf.BLOCKS


@pytest.mark.parametrize("kind", READERS)
def test_a_cut_at_any_byte_is_found(real, tmp_path, kind):
    whole = (real / f"m.{kind}").read_bytes()
    read(kind, tmp_path, whole)
    for length in reversed(range(len(whole))):
        os.truncate(tmp_path / "trial", length)
        with pytest.raises(DamageError, match="truncated"):
            READERS[kind](tmp_path / "trial")


@pytest.mark.parametrize("kind", READERS)
@seeded
@given(
    edits=st.lists(st.tuples(st.integers(0, 600), st.binary(min_size=1, max_size=8)), max_size=4)
)
def test_any_damage_is_an_error_of_ours_or_leaves_a_header_inside_the_file(real, kind, edits):
    data = bytearray((real / f"m.{kind}").read_bytes())
    for place, noise in edits:
        data[place : place + len(noise)] = noise
    try:
        header = read(kind, real, data)
    except DamageError as error:
        assert edits and error.remedy
    else:
        assert not header.tensors or header.data_start <= len(data)


@seeded
@given(st.dictionaries(st.text(max_size=6), st.integers(0, 9), min_size=1), st.randoms())
@pytest.mark.slow
def test_tensors_may_be_listed_in_any_order_but_must_fill_the_file(real, sizes, random):
    entries, end = [], 0
    for name, size in sizes.items():
        entries.append((name, {"dtype": "U8", "shape": [size], "data_offsets": [end, end + size]}))
        end += size
    random.shuffle(entries)
    data = safetensors_bytes(dict(entries), bytes(end))
    assert set(read("safetensors", real, data).tensors) == set(sizes)
    with pytest.raises(DamageError, match="1 bytes after its last tensor"):
        read("safetensors", real, data + b"\0")


@seeded
@given(st.dictionaries(st.text(max_size=6), st.text()), st.lists(st.text(max_size=6), unique=True))
def test_any_names_and_texts_come_back_from_a_gguf(real, metadata, tensors):
    header = read("gguf", real, gguf_bytes(metadata, tensors))
    assert (header.metadata, header.tensors) == (metadata, tuple(tensors))


@pytest.mark.parametrize(
    "change",
    [
        {"shape": [3]},
        {"shape": ["a", 10**12]},
        {"shape": [9] * 100_000},
        {"dtype": []},
        {"data_offsets": "04"},
        {"data_offsets": [0, 4.0]},
        {"data_offsets": [0, 4, 8]},
        {"data_offsets": [1, 5]},
        {"data_offsets": [0, 10**4000], "dtype": "F4"},
    ],
    ids=lambda change: str(change)[:30],
)
def test_a_tensor_that_cannot_be_so(tmp_path, change):
    tensor = {"dtype": "F16", "shape": [2], "data_offsets": [0, 4]}
    read("safetensors", tmp_path, safetensors_bytes({"a": tensor}, bytes(4)))
    with pytest.raises(DamageError, match="damaged"):
        read("safetensors", tmp_path, safetensors_bytes({"a": tensor | change}, bytes(4)))


def _one_value(*parts):
    return GGUF_START + struct.pack("<QQ", 0, 1) + gguf_text("a") + b"".join(parts)


@pytest.mark.parametrize(
    ("kind", "head", "cause"),
    [
        ("safetensors", struct.pack("<Q", 5 << 30) + b"{", "does not start"),
        ("safetensors", struct.pack("<Q", 300_000) + b'{"a":' * 60_000, "not a table"),
        ("gguf", GGUF_START + struct.pack("<QQ", 1 << 40, 0), "5,000,000 values"),
        ("gguf", _one_value(struct.pack("<IQ", 8, 5 << 30)), "268,435,456 bytes"),
        ("gguf", _one_value(struct.pack("<IIQ", 9, 8, 1 << 40)), "5,000,000 values"),
        ("gguf", _one_value(struct.pack("<I", 9), struct.pack("<IQ", 9, 1) * 5000), "type 9"),
    ],
    ids=range(6),
)
def test_a_header_that_claims_too_much_is_refused_in_a_file_that_could_hold_it(
    tmp_path, kind, head, cause
):
    path = tmp_path / "huge"
    path.write_bytes(head)
    os.truncate(path, 6 << 30)
    with pytest.raises(DamageError, match=cause):
        READERS[kind](path)

"""`diagnose` reads logs as people save and paste them, at any size."""

import gzip
import html
import io
import json
import random
import textwrap
import tracemalloc

import pytest

from builder.errors import InputError
from builder.faults.diagnosis import MAX_CAUSES, diagnose
from builder.faults.log_reader import BLOCK_BYTES, PIECE_BYTES
from builder.faults.phrases import AnchorIndex
from tests.support.logs import FAULTY

pytestmark = pytest.mark.slow

LOGS = [(fault, log) for fault in FAULTY for log in FAULTY[fault]]
ERROR = "RuntimeError: Ninja is required to load C++ extensions"
WAITING = "[aiter] waiting for baton release at /b/lock_a"
VLLM = "\x1b[1;36m(EngineCore_DP0 pid=106)\x1b[0;0m ERROR 03-03 02:14:26 [core.py:708] "


def causes(data):
    return diagnose(io.BytesIO(data.encode() if isinstance(data, str) else data), "log").causes


def wrapped(log, before="", after="", width=37):
    """Cut in mid-word, as a terminal or a rich panel does."""
    rows = [line[at : at + width] for line in log.split("\n") for at in range(0, len(line), width)]
    return "".join(f"{before}{row}{after}\n" for row in rows)


FORMS = {
    "crlf": lambda log: log.replace("\n", "\r\n") + "\r\n",
    "cr": lambda log: f"start\n{log}".replace("\n", "\r"),
    "utf-8-bom": lambda log: log.encode("utf-8-sig"),
    "utf-16": lambda log: log.encode("utf-16"),
    "utf-16-le": lambda log: log.encode("utf-16-le"),
    "utf-16-be": lambda log: log.encode("utf-16-be"),
    "utf-32": lambda log: log.encode("utf-32"),
    "gbk": lambda log: f"启动失败：\n{log}".encode("gbk"),
    "gzip": lambda log: gzip.compress(log.encode()),
    "hole": lambda log: bytes(5000) + log.encode(),
    "colours": lambda log: log.replace(" ", "\x1b[0m \x1b[1;31m"),
    "colours-without-escape": lambda log: log.replace(" ", "[0m [1;31m"),
    "json": lambda log: "".join(json.dumps({"log": f"{row}\n"}) + "\n" for row in log.split("\n")),
    "html": html.escape,
    "curly-quotes": lambda log: log.replace("'", "\u2019"),
    "word-wrapped": lambda log: "\n".join(textwrap.fill(row, 40) for row in log.split("\n")),
    "terminal": wrapped,
    "panel": lambda log: wrapped(log, "│ ", "   │"),
    "quoted": lambda log: wrapped(log, "> "),
    "vllm": lambda log: wrapped(log, VLLM),
    "compose": lambda log: wrapped(log, "llm-1  | 2025-08-08T07:49:31.000733103Z "),
    "buildkit": lambda log: wrapped(log, "#12 41.37 "),
    "syslog": lambda log: wrapped(log, "5月 19 16:03:57 node bash[34642]: [rank0]: "),
}


@pytest.mark.parametrize("form", FORMS)
def test_the_form_does_not_change_the_cause(form):
    found = [(log, fault, [c.id for c in causes(FORMS[form](log))[:1]]) for fault, log in LOGS]
    assert [(log, first) for log, fault, first in found if first != [fault]] == []


@pytest.mark.parametrize("encoding", ["utf-8", "gbk", "utf-16"])
def test_a_chinese_locales_messages_are_known(encoding):
    log = "main.c:5:10: 致命错误：Python.h：没有那个文件或目录"
    (cause,) = causes(log.encode(encoding))
    assert (cause.id, cause.evidence) == ("jit-no-python-h", log)


@pytest.mark.parametrize("shift", range(-60, 10, 7))
def test_an_error_and_its_context_are_seen_across_a_blocks_end(shift):
    frame = '  File "/v/tokenization_utils_base.py", line 9, in __init__\n'
    filler = "INFO 200 OK\n" * (2 * BLOCK_BYTES // 12 - 10)
    padding = "x" * (2 * BLOCK_BYTES - len(filler) - len(frame) + shift - 1) + "\n"
    head = filler + padding + frame
    (cause,) = causes(head + "AttributeError: 'list' object has no attribute 'keys'\n" + filler)
    assert (cause.id, cause.line) == ("tokenizer-saved-by-v5", head.count("\n") + 1)


@pytest.mark.parametrize(
    ("harmless", "fatal", "fault"),
    [
        ("llm-1 exited with code 0", "llm-1 exited with code 132", "cpu-isa-unsupported"),
        (f"{WAITING}\n[aiter] finish build [a]", WAITING, "jit-stale-lock"),
    ],
)
def test_the_end_of_a_long_log_counts_though_it_resembles_the_start(harmless, fatal, fault):
    filler = "INFO 200 OK\n" * (2 * BLOCK_BYTES // 12)
    assert [cause.id for cause in causes(f"{harmless}\n{filler * 2}{fatal}\n")] == [fault]


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_blank_lines_do_not_part_an_error_from_its_traceback(line_end):
    frame, error = 'File "/v/tokenization_utils_base.py"', "'list' object has no attribute 'keys'"
    (cause,) = causes(frame + line_end * 30 + error)
    assert (cause.id, cause.line) == ("tokenizer-saved-by-v5", 31)


@pytest.mark.parametrize("before", [PIECE_BYTES - 25, BLOCK_BYTES - 25, BLOCK_BYTES + 5000])
def test_an_error_inside_a_long_line_is_quoted_in_short(before):
    (cause,) = causes(f"start\n{'x' * before} {ERROR} {'y' * 40_000}\nend\n")
    assert cause.line == 2
    assert "required to load C++" in cause.evidence and len(cause.evidence) < 450


def test_letters_that_an_encoded_picture_happens_to_hold_are_no_fault():
    noise = "iVBORw0KGgo+AAAA/" * 50
    assert causes(f"url: data:image/png;base64,{noise}sIgILl{noise}") == []
    assert [cause.id for cause in causes(f"{noise}Illegal instruction")] == ["cpu-isa-unsupported"]


def test_an_error_that_a_long_request_quotes_is_no_fault():
    assert causes(f"INFO Received request 7: prompt: '{'x' * 3 * PIECE_BYTES} {ERROR}'") == []


class Endless(io.RawIOBase):
    def __init__(self, block, count):
        self.blocks = iter([block] * count + [f"\n{ERROR}\n".encode()])

    def read(self, size):
        return next(self.blocks, b"")


@pytest.mark.parametrize("unit", [b"INFO 192.0.2.1 - POST /v1/chat/completions 200 OK\n", b"x"])
def test_memory_does_not_grow_with_the_log(unit):
    causes(ERROR)  # Loads the rules.
    tracemalloc.start()
    try:
        found = diagnose(Endless(unit * (BLOCK_BYTES // len(unit)), 100), "log").causes
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert [cause.id for cause in found] == ["jit-no-ninja"]
    assert peak < 30 * BLOCK_BYTES


@pytest.mark.parametrize("data", [b"\x7fELF" + ERROR.encode(), gzip.compress(b"x" * 99)[:-9]])
def test_what_is_no_log_is_refused(data):
    with pytest.raises(InputError, match=r"not a log|damaged gzip"):
        causes(data)


def test_damaged_text_never_crashes_it():
    chance = random.Random(4)
    whole = "\n".join(log for _, log in LOGS).encode()
    odd = [b"\\ud800", b"&#xD800;", b"\x1b[", b"\0", b"\xff\xfe", b"\r", b"\n", b"\xe2\x94"]
    for _ in range(40):
        data = bytearray(whole[chance.randrange(len(whole)) :][:1500])
        for _ in range(30):
            at = chance.randrange(len(data) + 1)
            data[at:at] = chance.choice([*odd, chance.randbytes(3)])
        found = causes(bytes(data))
        assert len(found) <= MAX_CAUSES
        json.dumps([cause.evidence for cause in found], ensure_ascii=False).encode()


def test_the_sieve_finds_exactly_what_a_search_finds():
    chance = random.Random(4)
    text = bytes(chance.choices(b"abc", k=400))
    inside = [text[at : at + size] for at in range(0, 400, 3) for size in (3, 7, 14, 15, 31)]
    anchors = inside + [bytes(chance.choices(b"abc", k=size)) for size in range(1, 40)]
    assert AnchorIndex(anchors).found_in(text) == {anchor for anchor in anchors if anchor in text}

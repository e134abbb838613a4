"""Scores `builder diagnose` on labelled logs, and times it on large ones.

Usage: python benchmarks/diagnose.py [MEGABYTES ...]    (the default is 50 and 500)
"""

from __future__ import annotations

import csv
import json
import os
import random
import string
import subprocess
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

from builder.faults.diagnosis import diagnose_file

LOGS = Path(__file__).with_name("diagnose_logs")
ERROR = b"\nRuntimeError: Ninja is required to load C++ extensions\n"
PREFIX = b"(APIServer pid=1) INFO 03-09 10:12:41 [logger.py:42] "


def server_lines(chance: random.Random) -> Iterator[bytes]:
    """A busy server: lines that differ only in their numbers and ids."""
    while True:
        yield PREFIX + b"Added request chatcmpl-%032x.\n" % chance.getrandbits(128)
        yield b'INFO:     192.0.2.10:51234 - "POST /v1/chat/completions HTTP/1.1" 200 OK\n'
        yield PREFIX + b"Avg generation throughput: %.1f tokens/s\n" % (chance.random() * 900)


def distinct_lines(chance: random.Random) -> Iterator[bytes]:
    """The worst case: no line is like another."""
    words = ["".join(chance.choices(string.ascii_lowercase, k=6)).encode() for _ in range(5000)]
    while True:
        yield PREFIX + b" ".join(chance.choices(words, k=14)) + b"\n"


def one_line(chance: random.Random) -> Iterator[bytes]:
    letters = (string.ascii_letters * 5)[:256].encode()
    while True:
        yield chance.randbytes(1 << 16).translate(letters)


def measure(lines: Callable[[random.Random], Iterator[bytes]], megabytes: int) -> str:
    command = [str(Path(sys.executable).with_name("builder")), "diagnose", "-", "--json"]
    child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert child.stdin and child.stdout
    left = megabytes * 10**6
    with child.stdin as log:
        for line in lines(random.Random(0)):
            log.write(line)
            if (left := left - len(line)) <= 0:
                break
        log.write(ERROR)
    found = [finding["id"] for finding in json.load(child.stdout)["findings"]]
    assert found == ["jit-no-ninja"], found
    usage = os.wait4(child.pid, 0)[2]
    return f"{usage.ru_utime + usage.ru_stime:6.1f} s of CPU, {usage.ru_maxrss // 1024} MiB"


def score() -> None:
    """Print how often the first cause is the label of a log in diagnose_logs/."""
    counts: Counter[str] = Counter()
    with (LOGS / "labels.tsv").open(newline="") as table:
        for row in csv.DictReader(table, delimiter="\t"):
            causes = diagnose_file(LOGS / row["file"]).causes
            found = causes[0].id if causes else "none"
            kind = "no fault" if row["label"] == "none" else "fault"
            verdict = "right" if found == row["label"] else "wrong"
            counts[f"{kind}: {verdict if causes else 'silent'}"] += 1
            if causes and causes[0].certain:
                counts[f"certain: {verdict}"] += 1
    for name, count in sorted(counts.items()):
        print(f"{name:20}{count:3}")


if __name__ == "__main__":
    score()
    for kind in (server_lines, distinct_lines, one_line):
        for size in map(int, sys.argv[1:] or (50, 500)):
            print(f"{kind.__name__:15}{size:5} MB {measure(kind, size)}", flush=True)

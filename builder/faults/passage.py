"""A run of log lines, freed of what terminals, engines and loggers put around the messages."""

from __future__ import annotations

import html
import re
from bisect import bisect_right
from collections.abc import Iterator, Mapping
from itertools import accumulate, groupby

from builder.faults.log_reader import CONTEXT_LINES, LineRun
from builder.faults.phrases import Phrase, squeeze

MAX_EVIDENCE = 400

_LINES_AFTER = 8
# Pasting loses the escape character, or spells it out.
_COLOUR = re.compile(
    r"\x1b\[[0-9;?]{0,20}[A-Za-z]|(?:\\u001b|\\x1b|\\033|\^\[|#033|[\ufffd\u241b])?\[[0-9;]{1,12}m"
)
_ESCAPE = re.compile(r"\\[nrt]|\\u([0-9a-f]{4})")
# Megabytes of base64 spell any short phrase by chance. Only such a run's ends are kept.
_BLOB_LENGTH = 300
_BLOB = re.compile(rf"(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{{{_BLOB_LENGTH},}}")
_DECORATION = re.compile(r"[\u2500-\u259f\u2018\u2019\u201c\u201d\u00a0\u200b\ufeff]")
_TIME = r"\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d)?"
_PREFIX = re.compile(
    rf"""(?:[\s|>\u2502]*(?:
        (?:DEBUG|INFO|WARNING|ERROR|CRITICAL)\b:?           # a logger's level
      | (?:\d{{4}}[-/])?\d\d[-/]\d\d[T ]{_TIME}(?:\ std(?:out|err)\ [FP])?
      | \([^()]{{0,60}}pid=\d+[^()]{{0,40}}\)               # vLLM's and Ray's processes
      | \[?[\w/]{{1,60}}\.py:\d+\]
      | \[(?:rank\d+|pod/[^\]]{{1,120}}|\d{{4}}-[^\]]{{1,50}})\]:?
      | \#\d+\ \d+\.\d+                                     # BuildKit
      | \S{{2,4}}\ +\d+\ {_TIME}\ \S+\ [^\s:]+:             # syslog
      | [\w.-]{{1,60}}\ +\|                                 # Compose
    )){{0,8}}[\s|>]*""",
    re.VERBOSE,
)
_LOUD = re.compile(r"\b(?:ERROR|CRITICAL|FATAL)\b")
_WARNING = re.compile(r"\bWARN(?:ING)?\b|Warning:|\bwarning:|level=warn|(?:^|: |\[)W(?:\d{3,4})? ")
_CHATTER = re.compile(r"\b(?:INFO|DEBUG|TRACE)\b|level=(?:info|debug)|(?:^|: )I(?:\d{4})? ")
# A logger adds a time, a source line or brackets. pip's and BuildKit's bare `ERROR:` is their last.
_LOGGED_ERROR = re.compile(r"\bERROR(?:\s+\[?\d|\]|:[\w.]+:| +[-|] )|\d\]? +ERROR\b(?!:)")
_NOT_PROGRESS = re.compile(
    r"error|exception|traceback|fail|shut(?:ting )?down|terminat|exit|abort|kill|stopp|clean"
    r'|destroy|finished server|File "|HTTP/1\.1" [45]',
    re.IGNORECASE,
)
_PROCESS = re.compile(r"pid=\d+|\[rank\d+\]|\b[DTP]P\d+(?=[\] ])")
_EXCEPTION = re.compile(r"(?:^[\s:-]*| - )[\w.]+(?:Error|Exception): ")
# A name in camel case is several words, and so is a colour's lost escape: "[31merror".
_INSIDE_WORD = re.compile(r"(?<![0-9])[a-z][a-z]")
# rich, IPython and pytest print the source around a frame, with messages that were never raised.
_SOURCE = re.compile(r"[\s\u2502]*\d+ \u2502|\s+\d+\s{2,}(?:raise |f?[\"'])")


class Passage:
    def __init__(self, run: LineRun, translations: Mapping[str, str]) -> None:
        self.numbers = run.numbers
        self.own = range(run.first_own, run.end_own)
        self._lines = [_readable(line) for line in run.lines]
        self.messages = [_message(line, translations) for line in self._lines]
        self._squeezed = list(map(squeeze, self.messages))
        self._starts = [0, *accumulate(map(len, self._squeezed))]
        self.text = b"".join(self._squeezed)

    def matches(self, phrase: Phrase) -> Iterator[tuple[range, int]]:
        """The lines that each match lies on, and its offset in the first of them."""
        if not all(literal in self.text for literal in phrase.literals):
            return
        position = 0
        while match := phrase.pattern.search(self.text, position):
            first = bisect_right(self._starts, match.start()) - 1
            last = bisect_right(self._starts, match.end() - 1) - 1
            # A match that could start on a later line does: its gap took in an unrelated one.
            position = self._starts[first + 1]
            if last > first and phrase.pattern.search(self.text, position, match.end()):
                continue
            if first < self.own.stop and last >= self.own.start:
                yield range(first, last + 1), match.start() - self._starts[first]

    def on(self, lines: range) -> bytes:
        return self.text[self._starts[lines.start] : self._starts[lines.stop]]

    def near(self, lines: range) -> bytes:
        return self.on(self._around(lines))

    def context(self, lines: range) -> str:
        """The same lines as `near`, as they were written."""
        return "\n".join(self.messages[index][:MAX_EVIDENCE] for index in self._around(lines))

    def _around(self, lines: range) -> range:
        stop = min(lines.stop + _LINES_AFTER, len(self._lines))
        return range(max(lines.start - CONTEXT_LINES, 0), stop)

    def is_source(self, index: int) -> bool:
        return bool(_SOURCE.match(self._lines[index]))

    def is_inside_word(self, index: int, offset: int) -> bool:
        """Whether a match starts as "bus error" does in "dbus error"."""
        message = self.messages[index]
        at = _unsqueezed(message, offset)
        return bool(at and _INSIDE_WORD.match(message, at - 1))

    def is_quiet(self, index: int) -> bool:
        """Whether a program logged this line as a warning or less, and so went on."""
        head = self._lines[index][:200]
        if _LOUD.search(head):
            return False
        if _WARNING.search(head):
            return True
        # Supervisors pass on a child's traceback at their own level.
        return bool(_CHATTER.search(head)) and not _EXCEPTION.search(_unprefixed(head))

    def is_logged(self, index: int) -> bool:
        """Whether a logger wrote this line at the level ERROR, after which a program may go on."""
        return bool(_LOGGED_ERROR.search(self._lines[index][:200]))

    def is_progress(self, index: int) -> bool:
        """Whether this line is a logger's ordinary report of work, and not part of a shutdown."""
        head = self._lines[index][:300]
        return bool(_CHATTER.search(head)) and not _NOT_PROGRESS.search(head)

    def process(self, index: int) -> str:
        """Return the label of the process that wrote this line, or nothing if it has none."""
        label = _PROCESS.search(self._lines[index][:200])
        return label[0] if label else ""

    def evidence(self, lines: range, offset: int) -> str:
        # The pieces of one long line share its number.
        by_number = groupby(lines, self.numbers.__getitem__)
        whole = ("".join(self._lines[n] for n in pieces) for _, pieces in by_number)
        text = " ".join(" ".join(map(_unprefixed, whole)).split()).replace(" \u2502", "")
        if len(text) <= MAX_EVIDENCE:
            return text
        at = _unsqueezed(text, offset)
        start = max(min(at - MAX_EVIDENCE // 4, len(text) - MAX_EVIDENCE), 0)
        end = start + MAX_EVIDENCE
        return f"{'... ' if start else ''}{text[start:end]}{' ...' if end < len(text) else ''}"


def _unsqueezed(text: str, offset: int) -> int:
    """The index in `text` of what lies at `offset` once it is squeezed."""
    return bisect_right(range(len(text)), offset, key=lambda at: len(squeeze(text[: at + 1])))


def _readable(raw: bytes) -> str:
    try:
        line = raw.decode()
    except UnicodeDecodeError:
        line = raw.decode("gb18030", errors="replace")
    if "[" in line and ("\x1b" in line or "0m" in line or "m(" in line):
        line = _COLOUR.sub("", line)
    if "\\" in line:
        line = _ESCAPE.sub(_unescaped, line)
    if "&" in line and ";" in line:
        line = html.unescape(line)
    if len(line) >= _BLOB_LENGTH:
        line = _BLOB.sub(lambda blob: f"{blob[0][:40]}...{blob[0][-40:]}", line)
    return line.replace("\0", "").lstrip("\ufeff")


def _unescaped(escape: re.Match[str]) -> str:
    code = int(escape[1] or "20", 16)
    return "\ufffd" if 0xD800 <= code < 0xE000 else chr(code)


def _unprefixed(line: str) -> str:
    prefix = _PREFIX.match(line, 0, 400)
    return line[prefix.end() if prefix else 0 :]


def _message(line: str, translations: Mapping[str, str]) -> str:
    line = _unprefixed(line)
    if line.isascii():
        return line
    for foreign, english in translations.items():
        line = line.replace(foreign, english)
    return _DECORATION.sub("", line)

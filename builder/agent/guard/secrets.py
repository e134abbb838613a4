"""Recognises the names of variables that hold a secret."""

from __future__ import annotations

import re

_SECRET_ENDING = re.compile(
    r"(TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|APIKEY|CREDENTIALS?|(^|_)(KEY|PASS|PAT)|_PWD)(_?\d+)?$"
)
# A tokenizer's special tokens, limits that are counted in tokens, and keys that are no secret.
_HARMLESS_QUALIFIER = re.compile(
    r"(^|_)(BOS|EOS|PAD|UNK|SEP|CLS|MASK|STOP|SPECIAL|PER|PUBLIC|GPG|SORT)_[A-Z]+$"
    r"|(^|_)CACHE_KEY$|(^|_)(MAX|MIN|NUM)_(\w+_)?TOKEN$"
)


def is_secret(variable: str) -> bool:
    """Return whether a variable's name says that it holds a password, token or key."""
    name = variable.upper().replace("-", "_")
    return bool(_SECRET_ENDING.search(name)) and not _HARMLESS_QUALIFIER.search(name)

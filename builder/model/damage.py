"""Opens a model's files, and tells what a damaged one is instead."""

from __future__ import annotations

import codecs
import json
import os
import re
import stat
from contextlib import suppress
from pathlib import Path
from typing import Any

from builder.errors import CheckFailedError
from builder.faults.report import Finding

MAX_JSON_BYTES = 256 << 20
DOWNLOAD_AGAIN = "Download or copy the file again."
_SAVE_AGAIN = "Save it as UTF-8 without a byte order mark, or download it again."

_HEAD_BYTES = 1024
_WEB_PAGE = re.compile(rb"\s*(<\?xml|<!doctype html|<html|<head)", re.IGNORECASE)
_HUB_ERROR = re.compile(rb'(Entry|Repository|Revision) not found|Access to model |\{"error":')
# A link that a copy turned into text, a shortcut, or just an address.
_LINK = re.compile(
    rb"XSym\n|IntxLNK|!<symlink>|\[InternetShortcut\]"
    rb"|(https?://|\.\.?[/\\]|/[\w.-]+/|[A-Z]:\\)[^\s\x00{]+\s*\Z"
)


class DamageError(CheckFailedError):
    """One file is not what its name says. A check makes a finding of it and goes on."""

    def finding(self, where: str) -> Finding:
        return Finding(self.fault, "error", where, self.message, self.remedy)


def read_head(path: Path, size: int = _HEAD_BYTES) -> bytes:
    """Read a file's first bytes. Raises DamageError for a pointer, link or web page."""
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            raise DamageError("is not a regular file", DOWNLOAD_AGAIN, fault="model-file-invalid")
        with path.open("rb") as stream:
            head = stream.read(size)
    except OSError as error:
        if path.is_symlink() and not os.path.exists(path):
            raise DamageError(
                f"is a link to {os.readlink(path)}, which does not exist",
                "A hub cache snapshot holds only links into `blobs`. Copy it with `cp -rL`, or "
                "copy or mount the whole `models--…` folder.",
                fault="dangling-link",
            ) from None
        message, remedy = f"cannot be read: {error.strerror}", "Check its owner and permissions."
        raise DamageError(message, remedy, fault="file-not-readable") from None
    if stub := _stub(head[:_HEAD_BYTES]):
        raise DamageError(*stub, fault="lfs-pointer")
    return head


def _stub(head: bytes) -> tuple[str, str] | None:
    head = head.removeprefix(codecs.BOM_UTF8)
    if re.match(rb"version https://(git-lfs|hawser)\.github\.com/spec/", head):
        size = re.search(rb"\nsize (\d{1,20})", head)
        real = f"; the real file has {int(size[1]):,} bytes" if size else ""
        return f"is a Git LFS pointer{real}", "Run `git lfs pull`, or download the real file."
    if _WEB_PAGE.match(head) or _HUB_ERROR.match(head):
        remedy = "Download it from its `resolve/` address, not `blob/`; log in if it is gated."
        return "is a web page or a server's error, saved in place of the file", remedy
    if _LINK.match(head):
        remedy = "Copy the file that it points to (`cp -rL` for a hub cache), or download it."
        return "is a link saved as a file", remedy
    return None


def read_utf8(path: Path, limit: int) -> str:
    """As transformers reads it: a byte order mark stays, as a character."""
    read_head(path)
    if path.stat().st_size > limit:
        message = f"is larger than the limit of {limit:,} bytes"
        raise DamageError(message, "Check that this is the right file.", fault="model-file-invalid")
    data = path.read_bytes()
    with suppress(UnicodeDecodeError):
        if json.detect_encoding(data).startswith("utf-8"):
            return data.decode()
    message = "is not UTF-8, the only encoding that transformers reads"
    raise DamageError(message, _SAVE_AGAIN, fault="model-file-encoding")


def read_json(path: Path) -> dict[str, Any]:
    text = read_utf8(path, MAX_JSON_BYTES)
    if text.startswith("\ufeff"):
        message = "starts with a byte order mark, which JSON readers refuse"
        raise DamageError(message, _SAVE_AGAIN, fault="model-file-encoding")
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        cause = f"is not JSON: {error}" if text.strip() else "is empty"
    else:
        if isinstance(document, dict):
            return document
        cause = "is not a JSON object"
    raise DamageError(cause, DOWNLOAD_AGAIN, fault="model-file-invalid")

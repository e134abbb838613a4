"""Turns the log of a server that failed into an error that names the likely cause."""

from __future__ import annotations

import os
import time

from builder import process
from builder.engine.service import Service
from builder.errors import StepFailedError
from builder.faults.catalogue import catalogue
from builder.faults.diagnosis import diagnose_file
from builder.faults.root_error import RootError
from builder.locations import cache_dir
from builder.profiles.server import UNKNOWN_SERVER, Server
from builder.serve.memory_log import describe_shortage, read_memory

_TAIL_LINES = 15
_HOST_REFUSED_MEMORY = "DefaultCPUAllocator: can't allocate memory"


def server_failed(
    service: Service, what: str, accelerator: str, server: Server = UNKNOWN_SERVER
) -> StepFailedError:
    """Save and diagnose a server's whole log. vLLM's last lines only say that its engine died."""
    log = process.mask(service.log())
    saved = cache_dir("logs") / f"{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}-server.log"
    saved.touch(0o600)  # vLLM prints its arguments, an API key included.
    saved.write_text(log + "\n", encoding="utf-8")
    tail = "\n".join(log.splitlines()[-_TAIL_LINES:])
    message, kept = f"the server {what}", f"The log is {saved}."
    figures = read_memory(log, server)
    if figures.shortage:
        message += f", for lack of card memory: {describe_shortage(figures)}"
        fix = catalogue()["out-of-memory"].fix
        if figures.tokens and server.kv_blocks and server.kv_blocks.share_flag:
            fix = (
                "The model fits, but its KV cache left too little for the work that followed. "
                f"Give the server a lower `{server.kv_blocks.share_flag}`, or more cards."
            )
        remedy = f"{fix} {kept}"
        return StepFailedError(message, remedy, fault="out-of-memory", log_tail=tail)
    diagnosis = diagnose_file(saved, accelerator)
    cause, root = next(iter(diagnosis.causes), None), diagnosis.root_error
    # A line that the server got past must not hide the error that came after it.
    if cause and not (cause.only_warned and root and root.line > cause.line):
        finding = cause.finding(str(saved))
        message += f": {finding.message}"
        if root and not cause.certain and root.line != cause.line:
            message += _describe(root)
        remedy = f"{finding.fix} {kept}"
        return StepFailedError(message, remedy, where=finding.where, fault=cause.id, log_tail=tail)
    if root:
        message += _describe(root)
    if cause:
        message += f"\n  earlier, and not fatal [{cause.id}], line {cause.line}: {cause.evidence}"
    fix = "No known fault fits the error that ended it; start from there."
    if root and _HOST_REFUSED_MEMORY in root.text:
        fix = (
            "This host has too little memory. A server may reserve the size of one layer's KV "
            "cache there, so use a larger host, or give the server a smaller share of the card."
        )
    return StepFailedError(message, f"{fix} {kept}", fault="server-failed", log_tail=tail)


def _describe(root: RootError) -> str:
    text = f"\n  root error, at line {root.line}: {root.text}"
    if root.raised_at:
        text += f"\n  raised at {root.raised_at}"
    return text

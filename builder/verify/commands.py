"""Runs a recipe's `checks.commands` in an image, under qemu where it is for another CPU type."""

from __future__ import annotations

import posixpath
import shlex
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from builder.binary import elf
from builder.binary.region import BinaryError
from builder.engine.mounts import bind_mount
from builder.engine.protocol import Container, Engine, Image
from builder.errors import BuilderError, InputError
from builder.faults.report import Check, Finding
from builder.locations import IMAGE_STATE
from builder.process import TIMED_OUT, Result
from builder.recipe.schema import MACHINES, Checks

NAME = "commands"
_QEMU_IN_IMAGE = f"{IMAGE_STATE}/qemu"
_OTHER_USER = "54321:54321"
_SECONDS = 120
_ILLEGAL_INSTRUCTION = 128 + 4


def check_commands(engine: Engine, image: Image, checks: Checks) -> Check:
    """Run each command. qemu is mounted into the container, so the host needs no binfmt."""
    if not checks.commands:
        return Check(NAME, "no recipe gives `checks.commands`", skipped=True)
    prefix: list[str] = []
    flags: list[str] = []
    how = "on this CPU"
    cpu_type = image.platform.split("/")[1]
    if cpu_type != engine.platform.split("/")[1]:
        qemu = _find_static_qemu(cpu_type)
        if qemu is None:
            reason = f"running {cpu_type} programs needs qemu: install qemu-user-static"
            return Check(NAME, reason, skipped=True)
        prefix = [_QEMU_IN_IMAGE, *(["-cpu", checks.emulated_cpu] if checks.emulated_cpu else [])]
        flags = ["--mount", bind_mount(qemu, _QEMU_IN_IMAGE)]
        how = f"under qemu as {checks.emulated_cpu or cpu_type}"
        try:
            flags = _add_init(engine, image, flags)
        except BuilderError as error:  # such as an engine on another machine
            return Check(
                NAME, f"qemu cannot be mounted into the image: {error.message}", skipped=True
            )

    findings = []
    for line in checks.commands:
        program, *arguments = _split(line)
        path = _locate(engine, image, program)
        if path is None:
            message, fix = "it is not in the image", "Correct `checks.commands`, or the `outputs`."
            findings.append(Finding("entry-point-missing", "error", program, message, fix))
            continue
        outcome = _run(engine, image, [*prefix, path, *arguments], flags)
        if outcome.status:
            findings.append(_explain_failure(line, outcome))
    ran = len(checks.commands) - len(findings)
    return Check(NAME, f"{ran} of {len(checks.commands)} ran {how}", tuple(findings), not ran)


def _add_init(engine: Engine, image: Image, flags: list[str]) -> list[str]:
    """Add `--init` where the engine has it: as the first process, qemu hangs on a fatal signal."""
    probe = [_QEMU_IN_IMAGE, "--version"]
    with suppress(BuilderError):  # The engine may have no init program.
        if _run(engine, image, probe, [*flags, "--init"]).status == 0:
            return [*flags, "--init"]
    _run(engine, image, probe, flags)
    return flags


def _split(line: str) -> list[str]:
    try:
        return shlex.split(line)
    except ValueError as error:
        remedy = "Quote its words as in a shell."
        raise InputError(f"{line!r}: {error}", remedy, where="checks.commands") from error


def _find_static_qemu(cpu_type: str) -> Path | None:
    name = "qemu-" + MACHINES.get(f"linux/{cpu_type}", cpu_type)
    for found in filter(None, map(shutil.which, (f"{name}-static", name))):
        try:
            if not elf.links(Path(found)).needed:
                return Path(found).resolve()
        except BinaryError:  # a wrapper script, which would not run in the image
            continue
    return None


def _locate(engine: Engine, image: Image, program: str) -> str | None:
    folders = image.env.get("PATH", "/usr/bin:/bin").split(":")
    paths = dict.fromkeys(posixpath.join("/", folder, program) for folder in folders)
    return next((path for path in paths if engine.read_file(image.id, path) is not None), None)


def _run(engine: Engine, image: Image, command: Sequence[str], flags: Sequence[str]) -> Result:
    container = Container(
        image.id, command, user=_OTHER_USER, read_only=True, flags=flags, timeout=_SECONDS
    )
    return engine.run(container)


def _explain_failure(line: str, outcome: Result) -> Finding:
    said = outcome.stderr.strip().splitlines()[-1:] or outcome.stdout.strip().splitlines()[-1:]
    message = ": ".join([f"it exits with {outcome.status}", *said])
    if outcome.status == _ILLEGAL_INSTRUCTION or "Illegal instruction" in outcome.stderr:
        fix = "Compile it for the board's CPU, or correct `checks.emulated_cpu`."
        return Finding("cpu-isa-unsupported", "error", line, message, fix)
    if "cannot open shared object file" in outcome.stderr:
        fix = "Add the library's package to `system_packages`."
        return Finding("missing-shared-lib", "error", line, message, fix)
    if outcome.status == TIMED_OUT:
        return Finding("load-hangs", "error", line, message, "Give a command that ends by itself.")
    fix = "It must work as any user, on a read-only root, with no network and no device."
    return Finding("load-failed", "error", line, message, fix)

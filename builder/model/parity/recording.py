"""`builder model record`: runs the recorder on the training environment's Python."""

from __future__ import annotations

import json
import logging
import sys
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from builder import process
from builder.errors import BuilderError, CheckFailedError, InputError, MissingError
from builder.faults.report import Check, Report
from builder.model.check import read_model, refuse_errors
from builder.model.parity.prompts import built_in
from builder.model.parity.reference import (
    Prompt,
    Reference,
    first_problem,
    require_writable,
    write_reference,
)
from builder.model.parity.scripts import recorder

_log = logging.getLogger(__name__)
_ENVIRONMENT = {"HF_HUB_OFFLINE": "1", "HF_HUB_DISABLE_PROGRESS_BARS": "1"}
_LESS_MEMORY = "Try `--dtype bfloat16`, or `--device auto` to spread the model over several cards."


@dataclass(frozen=True)
class Training:
    """How the training code ran the model. No server is told any of this."""

    dtype: str | None = None
    device: str | None = None
    adapter: str | None = None
    system: str | None = None
    chat_template: str | None = None
    template_kwargs: dict[str, Any] = field(default_factory=dict)
    processor_kwargs: dict[str, Any] = field(default_factory=dict)
    positions: str | None = None
    trust_remote_code: bool = False
    answer_tokens: int = 16


def record(
    path: Path,
    out: Path,
    prompts: Sequence[Prompt],
    training: Training,
    python: str | None,
    step: Callable[[str], None],
) -> Report:
    """With no `prompts` it records those of the built-in ones that the model takes."""
    require_writable(out)
    model = read_model(path)
    if model.folder.is_gguf:
        remedy = "Give the folder that it was converted from."
        raise InputError("is a GGUF model, which no training code ran", remedy, where=str(path))
    refuse_errors([finding for check in model.checks for finding in check.findings], path)
    request = {
        **asdict(training),
        "folder": str(model.folder.location.folder),
        "prompts": [prompt.model_dump() for prompt in prompts or built_in()],
        "may_leave_out": not prompts,
    }
    result = _run(_interpreter(python), request, step)
    refused = result["refused"]
    if refused and (prompts or not result["reference"]["cases"]):
        remedy = "Change that prompt, or give another template with `--chat-template`."
        raise InputError(refused[0]["reason"], remedy, where=refused[0]["name"])
    try:
        described = {**result["reference"], "model": model.folder.location.name}
        reference = Reference.model_validate(described)
    except ValidationError as error:
        remedy = "Correct that value in the model's generation_config.json."
        raise InputError(first_problem(error), remedy, where=str(path)) from None
    if training.positions and not reference.positions:
        message = "has an effect only on a model with M-RoPE, and on prompts with pictures"
        raise InputError(message, "Leave it out.", where="--positions")
    write_reference(out, reference)
    return _report(reference, refused, out)


def _interpreter(python: str | None) -> str:
    if python and Path(python).is_dir():
        return str(Path(python, "bin", "python").absolute())
    return python or sys.executable


def _run(python: str, request: dict[str, Any], step: Callable[[str], None]) -> dict[str, Any]:
    tail: deque[str] = deque(maxlen=3)

    def on_line(line: str) -> None:
        if line.startswith(recorder.STEP):
            step(line.removeprefix(recorder.STEP))
        elif line.strip():
            _log.debug("%s", line)
            tail.append(line.strip())

    with process.scratch_folder() as folder:
        asked, answered = Path(folder, "request.json"), Path(folder, "result.json")
        asked.write_text(json.dumps(request))
        command = [python, recorder.__file__, str(asked), str(answered)]
        status = process.stream(command, on_line, env=_ENVIRONMENT)
        if not answered.exists():
            killed = "The system may have ended it for lack of memory. " + _LESS_MEMORY
            raise MissingError(
                f"{python} ended with status {status} and no result: {' '.join(tail)[-500:]}",
                killed if status == -9 else "Give `--python` a Python of 3.9 or later, with torch.",
                fault="record-failed",
            )
        result: dict[str, Any] = json.loads(answered.read_bytes())
    if "failure" in result:
        raise _explained(python, **result["failure"])
    return result


def _explained(python: str, kind: str, message: str, is_import: bool) -> BuilderError:
    cause = " ".join(message.split())[:500]
    if is_import:
        return MissingError(
            f"{python} lacks a package: {cause}",
            "Name the training environment with `--python PATH`, or install that package; "
            "`pip install 'accel-builder[record]'` brings transformers and torch.",
            fault="record-failed",
        )
    if "trust_remote_code" in message:
        remedy = "Read the folder's .py files, and pass `--trust-remote-code` if you trust them."
        return InputError("the model needs its own Python code to run", remedy)
    if "out of memory" in message or "can't allocate memory" in message or kind == "MemoryError":
        return MissingError(f"{kind}: {cause}", _LESS_MEMORY, fault="record-failed")
    return CheckFailedError(
        f"transformers cannot run the model: {kind}: {cause}",
        "Use the environment that trained it (`--python PATH`). `--debug` shows the traceback.",
        fault="record-failed",
    )


def _report(reference: Reference, refused: Sequence[dict[str, str]], out: Path) -> Report:
    checks = []
    for case in reference.cases:
        pictures = f" ({case.image_tokens:,} of pictures)" if case.image_tokens else ""
        seen = f"{len(case.prompt_ids):,} tokens{pictures}, and {len(case.answer_ids)} in answer"
        checks.append(Check(case.name, seen))
    checks += [Check(each["name"], each["reason"], skipped=True) for each in refused]
    described = reference.model_dump(include={"model", "versions", "device", "dtype", "positions"})
    return Report(tuple(checks), fields={"reference": str(out), **described})

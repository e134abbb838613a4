"""`builder model check`: offline, from headers, and without running any of the model's code."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from builder.errors import CheckFailedError, InputError
from builder.faults.report import Check, Finding, Report
from builder.locations import SearchPath
from builder.model.chat.copies import Templates, templates_of
from builder.model.chat.fix_schema import load_fixes
from builder.model.checks.files import check_config, check_other_files, check_tokenizer
from builder.model.checks.template import check_template
from builder.model.checks.weights import check_weights
from builder.model.folder import Folder
from builder.model.layout import locate
from builder.model.stack import Stack
from builder.model.vllm.divergence import check_divergence
from builder.model.vllm.support import check_support

_OF_THE_FILES = ("config", "tokenizer", "weights", "template", "sums", "hub-sums")


@dataclass(frozen=True)
class Model:
    """A model whose files are checked. What depends on the stack is still open."""

    templates: Templates
    checks: tuple[Check, ...]
    tensors: Sequence[str]

    @property
    def folder(self) -> Folder:
        return self.templates.folder


def check_files(path: Path) -> Model:
    """Check a model's configuration, tokenizer and weights. It may be a skeleton."""
    folder = Folder(locate(path))
    checks = [] if folder.is_gguf else [check_config(folder), check_tokenizer(folder)]
    weights, tensors = check_weights(folder)
    return Model(templates_of(folder), (*checks, weights), tensors)


def read_model(path: Path, *, loads_weights: bool = True, allow_skeleton: bool = False) -> Model:
    """Check a model that is about to be used.

    Without `loads_weights`, as on a simulated card, it may be a skeleton or have no weight files.
    With `allow_skeleton`, its weights must be complete, but their headers are enough.
    """
    model = check_files(path)
    if loads_weights and not allow_skeleton:
        refuse_skeleton(model.folder)
    if loads_weights or model.folder.skeleton:
        return model
    return replace(model, checks=tuple(check for check in model.checks if check.name != "weights"))


def refuse_skeleton(folder: Folder) -> None:
    """Stop a command that needs the values of the weights, if the model is a skeleton."""
    if folder.skeleton:
        raise InputError(
            "is a skeleton, which holds no weights, and this command needs them",
            "Give the whole model. A server takes a skeleton only on a simulated card.",
            where=str(folder.location.folder),
            fault="model-is-skeleton",
        )


def check_against(
    model: Model, stack: Stack | None, search: SearchPath | None = None, *, template: bool = True
) -> Report:
    """Without `template`, the server gets another one, so the model's own does not matter."""
    checks, folder = list(model.checks), model.folder
    if template:
        known = load_fixes(search or SearchPath.default())
        checks.append(check_template(model.templates, known, stack))
    if not folder.is_gguf:
        checks.append(check_divergence(folder, model.tensors, stack))
    if stack and stack.server and stack.server.gguf_only:
        checks.append(_check_format(folder, stack))
    elif stack:
        checks += check_support(folder, model.templates.copies if template else (), stack)
    checks.append(check_other_files(folder))
    fields = {
        "model": str(folder.location.gguf or folder.location.folder),
        "architectures": folder.config.architectures,
        "stack": stack.summary if stack else None,
    }
    return Report(_once(checks), fields=fields)


def _check_format(folder: Folder, stack: Stack) -> Check:
    if folder.is_gguf:
        return Check("format", f"GGUF, which {stack.summary} reads")
    message = f"{stack.summary} reads only GGUF files"
    fix = "Convert the model with llama.cpp's convert_hf_to_gguf.py, or download a GGUF of it."
    finding = Finding("model-format-unsupported", "error", folder.location.name, message, fix)
    return Check("format", "not GGUF", (finding,))


def is_whole(report: Report) -> bool:
    """Whether the files are as their maker saved them, even if this stack cannot serve them."""
    checks = (check for check in report.checks if check.name in _OF_THE_FILES)
    errors = {f.id for check in checks for f in check.findings if f.severity == "error"}
    return errors <= {"chat-template-missing"}


def refuse_errors(findings: Sequence[Finding], path: Path) -> None:
    """Raise the first error among `findings`, if there is one, and name the others."""
    if errors := [finding for finding in findings if finding.severity == "error"]:
        first, rest = errors[0], errors[1:]
        remedy = first.fix
        if rest:
            others = ", ".join(f"{each.where} ({each.id})" for each in rest[:5])
            remedy += f" `builder model check` explains {len(rest)} more: {others}."
        is_file = not first.where.startswith("-") and path.is_dir()
        where = str(path / first.where) if is_file else first.where
        raise CheckFailedError(first.message, remedy, where=where, fault=first.id)


def _once(checks: Sequence[Check]) -> tuple[Check, ...]:
    """One damaged file stops several checks, and is reported by the first."""
    seen: set[Finding] = set()
    result = []
    for check in checks:
        fresh = tuple(finding for finding in check.findings if finding not in seen)
        is_blocked = bool(check.findings) and not fresh
        result.append(replace(check, findings=fresh, skipped=check.skipped or is_blocked))
        seen.update(fresh)
    return tuple(result)

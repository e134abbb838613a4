"""`builder model template`: prove a change, write it, and say how to serve it."""

from __future__ import annotations

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from builder.errors import InputError
from builder.faults.report import Finding, Report
from builder.files import require_writable, write_atomically
from builder.locations import SearchPath
from builder.model.chat import fixes, in_place
from builder.model.chat.change import Change, Wanted, plan_change
from builder.model.chat.copies import JINJA, JSON_FILES, NAMED, Templates, file_with, read_templates
from builder.model.chat.fix_schema import load_fixes
from builder.model.checks.template import fix_finding
from builder.model.layout import is_gguf, locate
from builder.model.stack import Stack, template_arguments
from builder.model.vllm.arguments import (
    PARSER_FLAG,
    parse_arguments,
    parser_finding,
    thinking_arguments,
)

ALL_FIXES = "all"


@dataclass(frozen=True)
class TemplateOptions:
    thinking: bool | None = None
    fixes: tuple[str, ...] = ()
    out: Path | None = None
    in_place: bool = False
    """With neither this nor `out`, the change is only proved."""
    reasoning_parser: str | None = None


def wanted_change(thinking: bool | None, names: tuple[str, ...], search: SearchPath) -> Wanted:
    named = load_fixes(search, [name for name in names if name != ALL_FIXES])
    others = [fix for fix in load_fixes(search) if fix not in named] if ALL_FIXES in names else []
    return Wanted(thinking, named, others)


def change_template(
    path: Path, options: TemplateOptions, stack: Stack | None, search: SearchPath
) -> Report:
    wanted = wanted_change(options.thinking, options.fixes, search)
    templates = read_templates(path)
    _require_destination(templates, options)
    change = plan_change(templates, wanted)
    findings = [*change.findings, *remaining_faults(change, search)]

    written: list[Path] = []
    served: Path | None = None
    if options.out:
        served = options.out.absolute()
        write_atomically(served, change.single_template())
        written = [served]
    elif options.in_place:
        written = _write_in_place(change)
        if _is_one_file(path):
            findings += _other_copies(path)
            served = None if path.name in (JINJA, *JSON_FILES) else path.absolute()

    switch = change.switch
    arguments = template_arguments(stack, str(served) if served else None)
    arguments += thinking_arguments(stack, switch, options.thinking, parse_arguments(arguments))
    if parser := options.reasoning_parser:
        thinks = options.thinking
        thinks = (not switch or switch.thinks_by_default) if thinks is None else thinks
        risk = None
        if switch and not thinks:
            risk = parser_finding(parser, parse_arguments(arguments), switch, "warning")
        if risk:
            findings.append(risk)
        else:
            arguments += [PARSER_FLAG, parser]
    fields = {
        "changed": bool(change.changed),
        "copies": [copy.where for copy in change.changed],
        "written": [str(file) for file in written],
        "switch": switch and {"variable": switch.variable, "on": switch.on, "off": switch.off},
        "thinking": None if options.thinking is None else ("off", "on")[options.thinking],
        "fixes": {
            fix.id: _state(fix.id, change) for fix in (*wanted.fixes, *wanted.optional_fixes)
        },
        "prompts_compared": change.prompts,
        "server_arguments": arguments,
    }
    return Report(other_findings=tuple(findings), fields=fields)


def revert_template(path: Path) -> Report:
    if _is_one_file(path):
        folder, only = path.absolute().parent.resolve(), path.name
    else:
        folder, only = locate(path).folder, None
    restored = in_place.revert(folder, only)
    return Report(fields={"restored": [str(folder / name) for name in restored]})


def remaining_faults(change: Change, search: SearchPath) -> Iterator[Finding]:
    """Serious faults that the changed template still has, as nobody asked for their fix."""
    templates = change.templates
    for fix in (fix for fix in load_fixes(search) if fix.description.severity == "error"):
        for copy in {copy.text: copy for copy in reversed(templates.in_use)}.values():
            new = change.revisions[copy]
            switches = [new.switch] if new.switch else []
            if fixes.has_fault(fix, new.text, templates.inputs(copy), switches):
                yield fix_finding(fix, templates, copy, "warning")


def _state(name: str, change: Change) -> str:
    if any(name in new.declined for new in change.revisions.values()):
        return "declined"
    return "applied" if name in change.applied else "not-needed"


def _is_one_file(path: Path) -> bool:
    return os.path.isfile(path) and not is_gguf(path)


def _require_destination(templates: Templates, options: TemplateOptions) -> None:
    folder, out = templates.folder, options.out
    if options.in_place and folder.is_gguf:
        remedy = "Use `--out FILE`, and give that file to the server."
        raise InputError("a GGUF file is not changed in place", remedy, where="--in-place")
    if out is None:
        return
    require_writable(out, "Give a file's name in a folder that you can write to.")
    parent = out.absolute().parent.resolve()
    own = {folder.files[copy.file] for copy in templates.copies}
    own |= {path for path in folder.files.values() if path.suffix != ".jinja"}
    is_read = parent / out.name == folder.location.folder / JINJA and len(folder.files) > 1
    is_named = parent == folder.location.folder / NAMED
    if is_read or is_named or os.path.realpath(out) in map(os.path.realpath, own):
        remedy = "Choose another file, or use `--in-place`, which can be reverted."
        raise InputError("is one of the model's own files", remedy, where=str(out))


def _write_in_place(change: Change) -> list[Path]:
    folder = change.templates.folder
    by_file: dict[str, dict[str, str]] = {}
    for copy, text in change.changed.items():
        by_file.setdefault(copy.file, {})[copy.name] = text
    if by_file:
        contents = {file: file_with(folder.files[file], texts) for file, texts in by_file.items()}
        in_place.write(folder.location.folder, contents)
    return [folder.files[file] for file in by_file]


def _other_copies(file: Path) -> Iterator[Finding]:
    if file.name in (JINJA, *JSON_FILES):
        siblings = (file.with_name(name) for name in (JINJA, *JSON_FILES) if name != file.name)
        if others := [s.name for s in siblings if s.is_file() and read_templates(s).copies]:
            message = f"stays as it is, and a server may read it in place of {file.name}"
            fix = "Give the model's folder, so that every copy is changed."
            yield Finding("chat-templates-differ", "warning", others[0], message, fix)

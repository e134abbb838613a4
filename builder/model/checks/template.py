"""The chat template: it is there, it renders, and its copies agree."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace

from builder.faults.report import Check, Finding, Severity
from builder.model.chat import fixes, proof, thinking
from builder.model.chat.change import place
from builder.model.chat.conversations import cases
from builder.model.chat.copies import JINJA, JSON_FILES, Copy, Templates
from builder.model.chat.fix_schema import Fix
from builder.model.chat.rendering import TemplateError
from builder.model.folder import Folder
from builder.model.stack import Stack
from builder.model.vllm.support import brings_template

_GENERATING = ("ForCausalLM", "ForConditionalGeneration", "LMHeadModel")
# The architectures that vLLM serves only for transcription.
_TRANSCRIBING = re.compile("Whisper|Canary|Transcribe|(Fun|FireRed|MingV3)ASR|Asr")
_MAX_COPIES = 16


def check_template(templates: Templates, known: Sequence[Fix], stack: Stack | None) -> Check:
    folder = templates.folder
    folder.damage.update(templates.damage)
    findings = [error.finding(name) for name, error in templates.damage.items()]
    findings += _unread(templates)
    if not templates.in_use:
        if templates.damage:
            return Check("template", "cannot be read", tuple(findings))
        if reason := _needs_none(templates, stack):
            return Check("template", reason, tuple(findings), skipped=True)
        message = "there is no chat template: the server starts, and every chat request fails"
        fix = "Copy it from the instruction-tuned model. A base model serves only completions."
        where = folder.weights[0] if folder.is_gguf and folder.weights else JINJA
        findings.append(Finding("chat-template-missing", "error", where, message, fix))
        return Check("template", "none", tuple(findings))

    sound, seen = [], set()
    for copy in list(dict.fromkeys([*templates.in_use, *templates.copies]))[:_MAX_COPIES]:
        if copy.text in seen or not (copy.name == "default" or copy in templates.in_use):
            continue
        seen.add(copy.text)
        try:
            found = list(_faults(templates, copy, known))
            sound.append(copy)
        except TemplateError as error:
            found = [Finding(error.fault, "error", place(copy, error), error.message, error.remedy)]
        if copy not in templates.in_use:
            found = [replace(f, severity="warning") for f in found if f.severity == "error"]
        findings += found
    findings += _disagreements(templates, [copy for copy in sound if copy.name == "default"])
    reason = " and ".join(copy.where for copy in templates.in_use)
    if (first := templates.in_use[0]) in sound:
        for switch in thinking.find_switches(first.text, templates.inputs(first))[:1]:
            state = "on" if switch.thinks_by_default else "off"
            reason += f"; thinking is {state} unless a request sets `{switch.variable}`"
    return Check("template", reason, tuple(findings))


def _needs_none(templates: Templates, stack: Stack | None) -> str | None:
    folder = templates.folder
    if folder.is_gguf:
        read = (folder.header(name) for name in folder.weights)
        headers = [header.metadata for header in read if header]
        is_encoder = any(k.endswith(".pooling_type") for metadata in headers for k in metadata)
        is_projector = all(metadata.get("general.architecture") == "clip" for metadata in headers)
        return "the model does not chat" if is_encoder or is_projector else None
    if "tekken.json" in folder.files:
        return "Mistral's tokenizer builds the prompt"
    if brings_template(stack, folder.config):
        return "vLLM ships one for this model type"
    if not folder.config.values:
        return "the model is not known"
    return None if _can_chat(folder) else "the model does not chat"


def _can_chat(folder: Folder) -> bool:
    """Tell a model that continues a prompt from one that embeds, translates or transcribes."""
    config, names = folder.config.values, folder.config.architectures
    # vLLM serves any model that has Sentence Transformers' list of modules as an embedding model.
    if "modules.json" in folder.files:
        return False
    if config.get("is_encoder_decoder") or {"encoder_layers", "decoder_layers"} <= config.keys():
        return False
    if any(_TRANSCRIBING.search(name) for name in names):
        return False
    return not names or any(name.endswith(_GENERATING) for name in names)


def _faults(templates: Templates, copy: Copy, known: Sequence[Fix]) -> Iterator[Finding]:
    if not copy.text.removeprefix(proof.BOM).strip():
        raise TemplateError("is empty, and so is every prompt")
    inputs = templates.inputs(copy)
    switches = thinking.find_switches(copy.text, inputs)
    for fix in known:
        if fixes.has_fault(fix, copy.text, inputs, switches):
            yield fix_finding(fix, templates, copy, fix.description.severity)


def fix_finding(fix: Fix, templates: Templates, copy: Copy, severity: Severity) -> Finding:
    folder = templates.folder
    is_one_file = len(folder.files) == 1
    path = shlex.quote(str(folder.files[copy.file] if is_one_file else folder.location.folder))
    how = "--out FILE" if folder.is_gguf else "--in-place"
    remedy = f"builder model template {path} --fix {fix.id} {how}"
    return Finding(fix.description.cures, severity, copy.where, fix.description.why, remedy)


def _disagreements(templates: Templates, copies: Sequence[Copy]) -> Iterator[Finding]:
    """Copies agree if they give the same prompts, however they are written."""
    all_cases = cases(templates.tokens)
    for other in copies[1:]:
        try:
            first, second = (proof.render_cases(c.text, all_cases, {}) for c in (copies[0], other))
            proof.require_equal(all_cases, first, second)
        except (proof.DeclinedError, TemplateError) as error:
            users = (
                "vLLM uses this one for requests with tools, and the other for the rest"
                if other in templates.in_use
                else "Some libraries use this one, such as transformers before 4.47"
            )
            message = f"differs from {copies[0].where}: {error}. {users}"
            fix = "Make the copies equal, or serve with `--chat-template FILE`."
            yield Finding("chat-templates-differ", "warning", other.where, message, fix)


def _unread(templates: Templates) -> Iterator[Finding]:
    files = templates.folder.files
    for name in files:
        parent, base = os.path.split(name)
        if parent and base in (JINJA, JSON_FILES[0]) and f"{parent}/config.json" not in files:
            message = "is not read: servers look for the template at the top of the model's folder"
            fix = "Move it there, or serve with `--chat-template FILE`."
            yield Finding("chat-template-unread", "warning", name, message, fix)

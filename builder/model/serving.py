"""What `run` and `seal` need to know of a model before they start a server on it."""

from __future__ import annotations

import hashlib
import json
import os
import posixpath
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from builder.agent.guard.command import ServerCommand
from builder.context.model import LABEL, MODEL_FOLDER, SCHEMA, TEMPLATE_FILE
from builder.errors import InputError
from builder.faults.report import Finding
from builder.formats.stored import refuse_newer
from builder.model.chat.copies import Templates
from builder.model.chat.rendering import TemplateError
from builder.model.chat.thinking import Switch, find_switches
from builder.model.check import check_against, read_model, refuse_errors
from builder.model.layout import list_files, locate
from builder.model.vllm.arguments import parser_findings

TEMPLATE_FLAGS = ("--chat-template", "--chat-template-file")
_MAX_LINKS = 16
_SYSTEM_FOLDERS = ("bin", "dev", "etc", "lib", "lib64", "proc", "sbin", "sys")


def baked_model(labels: Mapping[str, str]) -> dict[str, Any]:
    """What `make --model` recorded in an image; empty for any other."""
    try:
        baked = json.loads(labels.get(LABEL) or "{}")
    except (ValueError, RecursionError):
        baked = None
    if not isinstance(baked, dict) or not isinstance(baked.get("schema", SCHEMA), int):
        raise InputError(f"the image's label {LABEL} is damaged", "Make the image again.")
    refuse_newer(baked.get("schema"), "", SCHEMA, "the image's model has")
    return baked


def holds_weights(labels: Mapping[str, str]) -> bool:
    return bool(baked_model(labels).get("weights") == "copy")


def template_digest(templates: Templates) -> str:
    texts = [copy.text.replace("\r\n", "\n") for copy in templates.in_use]
    return hashlib.sha256(json.dumps(list(dict.fromkeys(texts))).encode()).hexdigest()


def require_servable(
    path: Path,
    labels: Mapping[str, str],
    command: ServerCommand,
    *,
    loads_weights: bool = True,
) -> list[Finding]:
    """Check a model before a server starts on it. Returns the warnings, and raises an error."""
    model, baked = read_model(path, loads_weights=loads_weights), baked_model(labels)
    given = command.value(*TEMPLATE_FLAGS)
    findings = [*map(for_a_server, check_against(model, None, template=not given).findings)]
    is_baked = given == TEMPLATE_FILE
    is_same = baked.get("source_template") == template_digest(model.templates)
    if is_baked and not is_same:
        message = (
            f"the image's template was made from {baked.get('name')}, and this model's differs"
        )
        fix = "If it is another model, make an image for it with `builder make --model DIR`."
        findings.append(Finding("chat-templates-differ", "warning", TEMPLATE_FILE, message, fix))
    if not given or (is_baked and is_same):
        thinking = baked.get("thinking") if is_baked else None
        findings += parser_findings(served_switch(model.templates, thinking), command)
    refuse_errors(findings, model.folder.location.folder)
    return [finding for finding in findings if finding.severity == "warning"]


def for_a_server(finding: Finding) -> Finding:
    """A model with no template still serves completions."""
    is_harmless = finding.id == "chat-template-missing"
    return replace(finding, severity="warning") if is_harmless else finding


def require_safe_arguments(labels: Mapping[str, str], command: ServerCommand) -> list[Finding]:
    """Check the command against the label of an image that holds its own model."""
    stored = baked_model(labels).get("switch")
    if not stored or command.value(*TEMPLATE_FLAGS) not in (None, TEMPLATE_FILE):
        return []
    try:
        switch = Switch(**stored)
    except TypeError:
        raise InputError(f"the image's label {LABEL} is damaged", "Make the image again.") from None
    findings = parser_findings(switch, command)
    refuse_errors(findings, Path(MODEL_FOLDER))
    return findings


def served_switch(templates: Templates, thinking: str | None) -> Switch | None:
    """`thinking` is the default that a changed template has, if any."""
    # A template that does not render is a finding of its own.
    with suppress(TemplateError):
        for copy in templates.in_use[:1]:
            for switch in find_switches(copy.text, templates.inputs(copy))[:1]:
                return replace(switch, thinks_by_default=thinking == "on") if thinking else switch
    return None


def model_mounts(path: Path) -> list[tuple[Path, str]]:
    """The folder, and each link's target at the place where the link leads in the container."""
    location = locate(path)
    mounts = {MODEL_FOLDER: location.folder}
    for name in list_files(location):
        host, inside = location.folder, MODEL_FOLDER
        for part in name.split("/"):
            host, inside = host / part, posixpath.join(inside, part)
            for _ in range(_MAX_LINKS):
                if not (host.is_symlink() and host.exists()):
                    break
                target = os.readlink(host)
                host = Path(os.path.normpath(host.parent.resolve() / target))
                inside = posixpath.normpath(posixpath.join(posixpath.dirname(inside), target))
                if not Path(inside).is_relative_to(MODEL_FOLDER):
                    mounts |= _mount(host.resolve(), inside, name)
                    break
    return [(host, inside) for inside, host in mounts.items()]


def _mount(host: Path, inside: str, link: str) -> dict[str, Path]:
    if Path(inside).parts[1:2] in [(), *((name,) for name in _SYSTEM_FOLDERS)]:
        message = f"leads to {inside}, where a mount would hide the image's own files"
        raise InputError(message, "Copy the model with `cp -rL`.", where=link)
    if host.parent.name == "blobs" and inside == f"/blobs/{host.name}":
        return {"/blobs": host.parent}
    return {inside: host}

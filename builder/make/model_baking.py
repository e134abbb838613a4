"""A recipe's `model:`: checks the model, and adds its template and arguments to a plan."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path

from builder import memo
from builder.agent.guard.command import ConfigReader, ServerCommand
from builder.context.model import MODEL_FOLDER, TEMPLATE_FILE, BakedModel, with_model_file
from builder.context.plan import Plan
from builder.engine.protocol import Engine, Image
from builder.errors import InputError
from builder.faults.report import Check, Finding, Outcome
from builder.make.planned_files import read_planned_file
from builder.model.chat.change import Change, plan_change
from builder.model.chat.fix_schema import load_fixes
from builder.model.check import Model, check_against, read_model, refuse_errors
from builder.model.image_stack import planned_stack
from builder.model.known_files import files_to_serve
from builder.model.serving import TEMPLATE_FLAGS, for_a_server, served_switch, template_digest
from builder.model.stack import Stack, target_stack, template_arguments
from builder.model.sums import hash_files
from builder.model.template import wanted_change
from builder.model.vllm.arguments import parser_findings, thinking_arguments
from builder.profiles.server import UNKNOWN_SERVER, server_of
from builder.progress import Progress
from builder.recipe.model_schema import ModelSection
from builder.recipe.targets import Target
from builder.seal.request import SealOptions
from builder.serve.command import server_command
from builder.serve.launcher import is_launcher
from builder.serve.server_config import create_config_reader
from builder.verify.verdict import Verdict
from builder.verify.waivers import waived


@dataclass(frozen=True)
class PreparedModel:
    """A model that passed its checks, with the change to its chat template."""

    section: ModelSection
    model: Model
    change: Change | None


def model_path(target: Target) -> Path | None:
    """Return the path of the recipe's model, if it has one."""
    if target.recipe.model is None:
        return None
    return target.path_in(("model", "path"), target.recipe.model.path)


def prepare_model(
    target: Target, progress: Progress, *, sealing: SealOptions | None = None
) -> PreparedModel | None:
    """Read and check the model with no engine, so that a broken one costs no build."""
    section, path = target.recipe.model, model_path(target)
    if section is None or path is None:
        return None
    progress.step("Checking the model")
    wanted = wanted_change(_wants_thinking(section), section.fixes, target.search)
    # A seal on a simulated card makes its weights up. A mounted model is read only when served.
    needs_weights = section.weights == "copy" or bool(sealing and sealing.loads_weights)
    loads_weights = needs_weights or sealing is None
    model = read_model(path, loads_weights=loads_weights, allow_skeleton=not needs_weights)
    _check_model(PreparedModel(section, model, None), target, None, template=False)
    if not (section.thinking or section.fixes):
        return PreparedModel(section, model, None)
    return PreparedModel(section, model, plan_change(model.templates, wanted))


def with_model(
    plan: Plan,
    prepared: PreparedModel | None,
    progress: Progress,
    engine: Engine | None = None,
    base: Image | None = None,
) -> Plan:
    """Add the model's template, arguments and weights to a plan."""
    if prepared is None:
        return plan
    section, change, folder = prepared.section, prepared.change, prepared.model.folder
    stack = planned_stack(engine, plan, base) if engine else target_stack(plan.target, plan.lock)
    read_file = partial(read_planned_file, plan, engine, base)
    read_config = create_config_reader(read_file, [(str(folder.location.folder), MODEL_FOLDER)])
    command = _parse_server_command(plan, base, stack, read_file, read_config, progress)
    template = change.single_template() if change and change.changed else None
    switch = change.switch if change else None
    arguments = template_arguments(stack, template and TEMPLATE_FILE)
    arguments += thinking_arguments(stack, switch, _wants_thinking(section), command)
    if arguments:
        _require_room(plan.target, command, has_template=template is not None)

    own_template = not command.value(*TEMPLATE_FLAGS)
    switch = served_switch(prepared.model.templates, section.thinking) if own_template else None
    command = command.with_arguments(arguments)
    more = [*parser_findings(switch, command), *(change.findings if change else ())]
    findings = _check_model(prepared, plan.target, stack, template=own_template, more=more)

    weights, words = _choose_weights(prepared, progress), command.words
    if weights and folder.location.gguf:
        words = tuple(with_model_file(words, folder.location.gguf.name))
    description = {
        "name": folder.location.name,
        "arguments": arguments,
        "thinking": section.thinking,
        "switch": switch and asdict(switch),
        "fixes": change.applied if change else [],
        "source_template": template_digest(prepared.model.templates),
        "template": template and hashlib.sha256(template.encode()).hexdigest(),
        "weights": section.weights,
        "files": _hash_weights(weights, progress) if weights else None,
    }
    check = Check("model", f"{folder.location.name} for {stack.summary}", findings)
    baked = BakedModel(description, words, check, template, weights)
    return replace(plan, model=baked, labels={**plan.labels, "model": baked.label})


def add_model_check(verdict: Verdict, model: BakedModel | None) -> Verdict:
    """Add the model's check to the gate's verdict."""
    if model is None:
        return verdict
    # The gate does not see the model, so it takes a waiver for one of its findings as unused.
    used = tuple(f"{finding.id} at " for finding in model.check.findings if finding.waived)
    others = [
        finding
        for finding in verdict.other_findings
        if finding.id != "waiver-unused" or not finding.where.startswith(used)
    ]
    return replace(verdict, checks=(*verdict.checks, model.check), other_findings=tuple(others))


def _wants_thinking(section: ModelSection) -> bool | None:
    return None if section.thinking is None else section.thinking == "on"


def _check_model(
    prepared: PreparedModel,
    target: Target,
    stack: Stack | None,
    *,
    template: bool,
    more: Sequence[Finding] = (),
) -> tuple[Finding, ...]:
    """Return the findings that remain with the baked template. Raises for an error."""
    change = prepared.change
    applied = load_fixes(target.search, change.applied) if change else []
    fixed = {fix.description.cures for fix in applied}
    if change and change.changed:
        fixed |= {"chat-template-missing", "chat-template-unread"}
    report = check_against(prepared.model, stack, target.search, template=template)
    found = [for_a_server(finding) for finding in report.findings if finding.id not in fixed]
    (check,) = waived(Outcome((Check("", "", (*found, *more)),)), target.recipe.checks.waive).checks
    refuse_errors(check.findings, prepared.model.folder.location.folder)
    return check.findings


def _parse_server_command(
    plan: Plan,
    base: Image | None,
    stack: Stack,
    read_file: Callable[[str], bytes | None],
    read_config: ConfigReader,
    progress: Progress,
) -> ServerCommand:
    """Return the recipe's command or, if there is none, one that serves the model."""
    recipe = plan.recipe
    entrypoint, command = recipe.entrypoint or (), recipe.command or ()
    if base and recipe.entrypoint is None:
        entrypoint = base.entrypoint
        if recipe.command is None:
            command = base.command
    packages = [title.lower() for title in stack.packages]
    server = server_of(plan.target.search, recipe.server, [*entrypoint, *command], packages)
    if recipe.command is None:
        is_deliberate = is_launcher(entrypoint, read_file)
        completed = tuple(server_command(server, entrypoint, command, is_deliberate=is_deliberate))
        if completed != command:
            progress.note(f"The recipe has no `command`, so the image's is: {' '.join(completed)}")
        command = completed
    return (server or UNKNOWN_SERVER).parse_command(entrypoint, command, read_config)


def _require_room(target: Target, command: ServerCommand, *, has_template: bool) -> None:
    """Check that arguments added to the command will reach the server, and override nothing."""
    where = target.document.where(("command",))
    if not command.takes_arguments:
        message = "the server starts in a shell, which would drop the model's arguments"
        raise InputError(message, "Write the command as a list of words.", where=where)
    if has_template and command.value(*TEMPLATE_FLAGS):
        message = "the command names a chat template, and `model` would bake another"
        raise InputError(message, "Remove the flag, or drop `thinking` and `fixes`.", where=where)


def _choose_weights(prepared: PreparedModel, progress: Progress) -> Mapping[str, Path]:
    """Return the files to copy into the image, and note those that are left out."""
    if prepared.section.weights != "copy":
        return {}
    folder = prepared.model.folder
    weights = files_to_serve(folder)
    left_out = sorted({name.partition("/")[0] for name in folder.files.keys() - weights})
    if left_out:
        progress.note(f"Not copied, as they are not part of the model: {', '.join(left_out)}")
    return weights


def _hash_weights(files: Mapping[str, Path], progress: Progress) -> str:
    """Return one checksum of the files, which are read again only if one has changed."""
    states = {name: path.stat() for name, path in files.items()}
    key = json.dumps([(n, s.st_dev, s.st_ino, s.st_size, s.st_mtime_ns) for n, s in states.items()])

    def compute() -> str:
        progress.step("Computing the model's checksums")
        return hashlib.sha256(json.dumps(hash_files(files)).encode()).hexdigest()

    return memo.cached("models", key, learn=compute)

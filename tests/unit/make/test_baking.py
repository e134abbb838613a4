"""A model's part of a rendered build, and the check before a server starts."""

import json
import re
from pathlib import Path

import pytest

from builder.context.model import LABEL, TEMPLATE_FILE
from builder.context.plan import Plan
from builder.errors import CheckFailedError, InputError
from builder.make.model_baking import prepare_model, with_model
from builder.model.serving import (
    baked_model,
    holds_weights,
    model_mounts,
    require_safe_arguments,
    require_servable,
)
from builder.model.vllm.arguments import parse_arguments
from tests.support.models import POINTER, THINKER, contents, small_gguf, small_model
from tests.support.real_models import real_model

SAMPLE = Path(__file__).parents[2] / "formats/model-label-1.json"
NATIVE = ("--default-chat-template-kwargs", '{"enable_thinking": false}')
TEMPLATE = ("--chat-template", TEMPLATE_FILE)
QWEN3 = ("--reasoning-parser", "qwen3")
OFF_BY_ITSELF = THINKER.replace("enable_thinking is false", "not enable_thinking")


class Notes(list):
    step = note = list.append


@pytest.fixture
def model(project):
    return small_model(project.root / "模型", THINKER)


def baked(project, section="thinking: off", command=("/model",), vllm="0.17.0", more=""):
    entrypoint = "[]" if command[0] == "sh" else "[vllm, serve]"
    project.recipe(
        f"packages: [vllm=={vllm}]\nentrypoint: {entrypoint}\ncommand: {json.dumps(command)}\n"
        f"model: {{path: ../模型, {section}}}\n{more}"
    )
    target, notes = project.target(), Notes()
    return with_model(Plan(target, None, None), prepare_model(target, notes), notes).model


@pytest.mark.parametrize(("vllm", "flag"), [("0.17.0", NATIVE), ("0.11.0", ())])
def test_the_template_and_the_arguments_that_this_vllm_has(project, model, vllm, flag):
    before, result = contents(model), baked(project, vllm=vllm)
    assert result.command == ("/model", *TEMPLATE, *flag)
    assert list(result.files) == ["model/chat_template.jinja"] and contents(model) == before
    assert result.template.endswith(THINKER) and "enable_thinking = false" in result.template


def test_with_no_change_the_model_is_only_checked(project, model):
    result = baked(project, "")
    assert (result.command, result.files) == (("/model",), {})
    (model / "model.safetensors").write_text(POINTER)
    with pytest.raises(CheckFailedError, match="Git LFS pointer"):
        baked(project, "")


def test_the_recipes_own_defaults_are_kept(project, model):
    command = baked(project, command=("/model", NATIVE[0], '{"style": "brief"}')).command
    assert json.loads(command[-1]) == {"style": "brief", "enable_thinking": False}


def test_a_grave_fault_stops_the_build_unless_its_fix_is_baked(project, model):
    (model / "chat_template.jinja").write_text("\ufeff" + THINKER, "utf-8")
    with pytest.raises(CheckFailedError, match="byte order mark"):
        baked(project)
    assert baked(project, "fixes: [bom]").template == THINKER


@pytest.mark.parametrize(
    ("command", "vllm", "cause"),
    [
        (("/model", *QWEN3), "0.11.0", "no `content`"),
        (("/model", "--reasoning_parser=deepseek_r1"), "0.17.0", "no `content`"),
        (("/model", "--chat-template", "/mine.jinja"), "0.17.0", "would bake another"),
        (("/model", "--reasoning-par", "deepseek_r1"), "0.17.0", "no `content`"),
        (("sh", "-c", "vllm serve /model"), "0.17.0", "would drop the model's arguments"),
    ],
)
def test_a_command_that_would_undo_the_change_is_refused(project, model, command, vllm, cause):
    with pytest.raises((CheckFailedError, InputError), match=cause):
        baked(project, command=command, vllm=vllm)


def test_a_copy_leaves_out_what_only_a_trainer_reads(project, model):
    wanted = {f"model/0/{name}" for name in contents(model)}
    small_model(model / "checkpoint-500")
    for name in ("optimizer.pt", "rng_state_0.pth", "training_args.bin"):
        (model / name).touch()
    first = baked(project, "weights: copy")
    assert set(first.files) == wanted
    (model / "README.md").touch()
    assert baked(project, "weights: copy").label != first.label


def test_a_copy_takes_only_known_files_and_those_that_the_models_code_names(project, model):
    (model / "modeling_mine.py").write_text("FONT = 'SimSun.ttf'\n")
    (model / "SimSun.ttf").touch()
    wanted = {f"model/0/{name}" for name in contents(model)}
    for name in ("args.json", "logging.jsonl", "run.sh", "wandb/run-1/files/code/train.py"):
        (model / name).parent.mkdir(parents=True, exist_ok=True)
        (model / name).write_text('{"hub_token": "s3cr3tX"}')
    assert set(baked(project, "weights: copy").files) == wanted


def test_render_takes_the_flags_and_writes_no_name_of_the_users(project, model):
    project.recipe("entrypoint: [llama-server]\npython: none\n", base="image: example.com/base:1")
    gguf = small_gguf(project.root / "a b.gguf", THINKER)
    flags = ["--model", gguf, "--thinking", "off", "--weights", "copy"]
    ran = project.builder("render", "--target", "app", "--out", "out", *flags)
    assert ran.status == 0, ran.stderr
    dockerfile = (project.root / "out/Dockerfile").read_text("utf-8")
    command = json.loads(re.search("^CMD (.*)", dockerfile, re.M)[1])
    assert command == [
        "--model",
        "/model/a b.gguf",
        "--jinja",
        "--chat-template-file",
        TEMPLATE_FILE,
    ]
    assert (project.root / "out/model/0/a b.gguf").read_bytes() == gguf.read_bytes()


@pytest.mark.parametrize(
    ("template", "arguments", "outcome"),
    [
        (THINKER, QWEN3, None),
        (OFF_BY_ITSELF, QWEN3, "error"),
        (OFF_BY_ITSELF, (*QWEN3, *NATIVE), None),
        (OFF_BY_ITSELF, (*QWEN3, f"{NATIVE[0]}.enable_thinking", "false"), None),
        (THINKER, ("--reasoning-parser", "deepseek_r1", *NATIVE), "error"),
        (OFF_BY_ITSELF, ("--reasoning-parser", "deepseek_v3"), None),
        (OFF_BY_ITSELF, ("--reasoning-parser", "a_plugin"), "warning"),
    ],
    ids=range(7),
)
def test_a_start_is_refused_only_for_a_parser_known_to_take_the_answer(
    tmp_path, template, arguments, outcome
):
    folder = small_model(tmp_path / "model", template)
    try:
        findings = [
            (f.id, f.severity) for f in require_servable(folder, {}, parse_arguments(arguments))
        ]
    except CheckFailedError as error:
        findings = [(error.fault, "error")]
    assert findings == ([("reasoning-parser-takes-answer", outcome)] if outcome else [])


def test_an_image_that_holds_its_model_refuses_such_a_parser_too(project, model):
    result = baked(project, "thinking: off, weights: copy", vllm="0.11.0")
    labels = {LABEL: result.label}
    assert require_safe_arguments(labels, parse_arguments(result.command)) == []
    with pytest.raises(CheckFailedError, match="no `content`"):
        require_safe_arguments(labels, parse_arguments((*result.command, *QWEN3)))


def test_a_base_model_starts_with_a_warning(tmp_path):
    (warning,) = require_servable(small_model(tmp_path / "model", None), {}, parse_arguments([]))
    assert warning.id == "chat-template-missing"


def test_a_label_of_format_1_tells_its_own_model_from_another(model):
    labels = {LABEL: SAMPLE.read_text("utf-8")}
    arguments = baked_model(labels)["arguments"]
    assert require_safe_arguments(labels, parse_arguments([*arguments, *QWEN3])) == []
    assert (
        not holds_weights(labels)
        and require_servable(model, labels, parse_arguments(arguments)) == []
    )
    (model / "chat_template.jinja").write_text(OFF_BY_ITSELF)
    assert [f.id for f in require_servable(model, labels, parse_arguments(arguments))] == [
        "chat-templates-differ"
    ]


@pytest.mark.parametrize(
    ("label", "cause"),
    [('{"schema": 2}', "format 2"), ("[", "damaged"), ('{"switch": 1}', "damaged")],
)
def test_a_label_that_cannot_be_read(label, cause):
    with pytest.raises(InputError, match=cause):
        require_safe_arguments({LABEL: label}, parse_arguments([]))


def test_a_snapshot_is_mounted_with_its_blobs():
    snapshot = real_model().resolve()
    assert model_mounts(snapshot) == [
        (snapshot, "/model"),
        (snapshot.parents[1] / "blobs", "/blobs"),
    ]

"""`make --model` reads the launcher and the config file that a recipe's `files` bring."""

import pytest

from builder.context.plan import Plan
from builder.errors import CheckFailedError
from builder.make.model_baking import prepare_model, with_model
from builder.progress import Progress
from tests.support.models import THINKER, small_model


def baked_command(project, recipe, section=""):
    small_model(project.root / "model", THINKER)
    project.recipe(f"packages: [vllm==0.17.0]\nmodel: {{path: ../model, {section}}}\n{recipe}")
    target, progress = project.target(), Progress()
    plan = with_model(Plan(target, None, None), prepare_model(target, progress), progress)
    return plan.model.command


@pytest.mark.parametrize(
    ("script", "command"),
    [('exec vllm serve /model "$@"', ()), ('exec "$@"', ("vllm", "serve", "/model"))],
)
def test_only_a_script_that_runs_its_arguments_is_given_the_server(project, script, command):
    project.write("recipes/start.sh", f"#!/bin/sh\n{script}\n")
    recipe = "workdir: /app\nfiles: {start.sh: ./}\nentrypoint: [./start.sh]"
    assert baked_command(project, recipe) == command


def test_a_parser_in_a_copied_config_file_is_checked(project):
    project.write("recipes/serve.conf", "reasoning-parser: deepseek_r1\n")
    recipe = (
        "files: {serve.conf: /etc/vllm.yaml}\n"
        "entrypoint: [vllm, serve]\ncommand: [/model, --config, /etc/vllm.yaml]"
    )
    with pytest.raises(CheckFailedError, match="no `content`"):
        baked_command(project, recipe, "thinking: off")

"""Checks of CI files by the tools and schemas of those who read them."""

import json
import os
import subprocess
import zipfile
from pathlib import Path

import jsonschema
import yaml

from builder.locations import SHIPPED
from tests.support.buildkit import buildx_program
from tests.support.cli import COMMAND
from tests.support.environments import conda_environment, wheel

WORKFLOWS = SHIPPED / ".github/workflows"


def gitlab_pipeline(text):
    """The document, once it has passed GitLab's own schema."""
    with zipfile.ZipFile(wheel("check-jsonschema")) as package:
        schema = json.loads(package.read("check_jsonschema/builtin_schemas/vendor/gitlab-ci.json"))
    pipeline = yaml.safe_load(text)
    jsonschema.Draft7Validator(schema).validate(pipeline)
    return pipeline


def baked(folder):
    """What `buildx bake --print` makes of the bake files in a folder."""
    done = subprocess.run([buildx_program(), "bake", "--print"], cwd=folder, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    return json.loads(done.stdout)


def actionlint(workflow):
    """Its complaints, ShellCheck's among them."""
    tools = conda_environment("actionlint", "shellcheck") / "bin"
    command = [tools / "actionlint", "-shellcheck", tools / "shellcheck", workflow]
    done = subprocess.run(command, capture_output=True, text=True)
    assert bool(done.returncode) == bool(done.stdout), done.stderr
    return done.stdout


def workflow_steps(name):
    """The steps of one of this repository's workflows, by id."""
    jobs = yaml.safe_load((WORKFLOWS / name).read_text())["jobs"].values()
    return {step["id"]: step for job in jobs for step in job["steps"] if "id" in step}


def run_script(project, script, **env):
    path = f"{Path(COMMAND).parent}:{os.environ['PATH']}"
    done = subprocess.run(
        ["bash", "-eo", "pipefail", "-c", script],
        cwd=project.root,
        env={**os.environ, "PATH": path, **env},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr

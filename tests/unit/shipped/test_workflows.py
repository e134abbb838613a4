"""The repository's own workflows. tests/containers/make/test_own_workflows.py runs their builds."""

import json
import os
import subprocess
import sys

import pytest

from builder import __version__
from builder.locations import SHIPPED, SearchPath
from builder.recipe.targets import load_target
from tests.support.ci_files import WORKFLOWS, actionlint, run_script, workflow_steps

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("workflow", sorted(WORKFLOWS.glob("*.yml")), ids=lambda file: file.name)
def test_a_workflow_passes_actionlint(workflow):
    assert actionlint(workflow) == ""


def test_a_release_needs_the_tag_of_builders_version(project):
    script = workflow_steps("release.yml")["version"]["run"]
    run_script(project, script, GITHUB_REF_NAME=f"v{__version__}")
    with pytest.raises(AssertionError, match=r"The tag is v0\.0\.1"):
        run_script(project, script, GITHUB_REF_NAME="v0.0.1")


def test_a_release_has_every_target_that_is_locked_and_needs_no_vendor(project):
    step, output = workflow_steps("release.yml")["matrix"], project.root / "output"
    run_script(project, step["run"], **step["env"] | {"TARGETS": ""}, GITHUB_OUTPUT=str(output))
    jobs = json.loads(output.read_text().removeprefix("matrix="))["include"]

    locks = SHIPPED.glob("recipes/*.lock")
    recipes = {lock.stem: load_target(lock.stem, SearchPath.default()).recipe for lock in locks}
    expected = {name for name, each in recipes.items() if each.base.debian and not each.build_sdk}
    assert {job["name"] for job in jobs} == expected
    assert max(job["disk_gb"] for job in jobs) == 25, "update the disk that the workflows state"


def test_the_weekly_check_fails_when_only_an_older_vllm_would_resolve(project):
    project.recipe(name="parent")
    project.wheel("vllm", "0.9.0")
    project.wheel("vllm", "0.10.0", requires=["absent"])
    command = [sys.executable, SHIPPED / "scripts/try_newest_vllm.py", "--extends", "parent"]
    env = {**os.environ, **project.env, "PIP_FIND_LINKS": project.wheels.as_uri()}
    done = subprocess.run(command, cwd=project.root, env=env, capture_output=True, text=True)
    assert done.returncode and "absent" in done.stderr, done.stderr
    assert "builder make" not in done.stdout

"""The `builder` steps of the repository's workflows, with tiny targets for the shipped ones."""

import json
import shutil
import uuid

import pytest

from builder import __version__
from builder.locations import SHIPPED
from tests.support.ci_files import run_script, workflow_steps
from tests.support.projects import output_of, python_base
from tests.support.sealing import STAND_IN
from tests.support.stamped import served_base

pytestmark = pytest.mark.heavy

STAND_IN_SERVER = """
    packages: [vllm==0.17.0]
    components:
      server: {script: server/install.sh, outputs: {bin: /usr/local/bin}}
    entrypoint: [vllm, serve]
    command: [/model]
"""


def test_a_release_pushes_an_image_that_can_be_pulled(project, docker, tmp_path):
    steps, name = workflow_steps("release.yml"), f"t{uuid.uuid4().hex[:12]}"
    output = tmp_path / "output"
    with served_base(tmp_path) as (registry, base):
        plain = 'python: none\nentrypoint: [/bin/busybox, "true"]\n'
        project.recipe(plain, name=name, base=f'image: "{base}"')
        assert project.builder("lock", name).status == 0
        run_script(project, steps["matrix"]["run"], TARGETS=name, GITHUB_OUTPUT=str(output))
        (job,) = json.loads(output.read_text().removeprefix("matrix="))["include"]

        env = {"REGISTRY": f"{registry.host}/team", "GITHUB_REF_NAME": f"v{__version__}"}
        run_script(project, steps["make"]["run"], TARGET=job["target"], **env)
        report = json.loads((project.root / "report.json").read_text())
        docker.remove(report["image"])
        assert report["pushed"]["digest"] == registry.digest(f"team/{name}", __version__)

        flags = ["--registry", env["REGISTRY"], "--target", name, "--tag", project.tag]
        pulled = project.builder("pull", *flags)
        assert pulled.status == 0, pulled.stderr
        docker.remove(project.tag)


def test_the_weekly_check_seals_the_newest_release(project, docker):
    """The server is a stand-in, and the wheels only carry vLLM's name and version."""
    shutil.copytree(STAND_IN, project.root / "images/server")
    (project.root / "scripts").symlink_to(SHIPPED / "scripts")
    project.recipe(STAND_IN_SERVER, name="cuda-a800-cu13", base=f"image: '{python_base(docker)}'")
    for version in ("0.17.0", "0.36.0"):
        project.wheel("vllm", version)

    env = project.env | {"PIP_FIND_LINKS": project.wheels.as_uri()}
    run_script(project, workflow_steps("newest-vllm.yml")["try"]["run"], **env)
    image = "builder-newest-vllm:latest"
    try:
        assert docker.inspect(image).labels["accel-builder.sealed"]
        code = "import vllm; print(vllm.VERSION)"
        assert output_of(docker, image, "python3", "-c", code).strip() == "0.36.0"
    finally:
        docker.remove(image)
        docker.remove(f"{image}-unsealed")

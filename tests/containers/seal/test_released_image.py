"""An image that an earlier release built and sealed works with today's commands."""

import json
import shutil
import subprocess
import sys
import urllib.request

import pytest

from builder.locations import SHIPPED
from tests.support.models import small_model
from tests.support.projects import python_base
from tests.support.registries import registry
from tests.support.sealing import STAND_IN

RELEASES = ("62189fa", "1f4c535")
RECIPE = """
    components:
      server: {script: server/install.sh, outputs: {bin: /usr/local/bin}}
    entrypoint: [vllm, serve]
    command: [/model]
"""


@pytest.fixture(params=RELEASES)
def sealed(request, docker, project, tmp_path):
    source, tag = tmp_path / "released", f"{project.tag}-sealed"
    subprocess.run(["git", "clone", "-q", "--no-checkout", SHIPPED, source], check=True)
    subprocess.run(["git", "-C", source, "checkout", "-q", request.param], check=True)
    shutil.copytree(STAND_IN, project.root / "images/server")
    project.recipe(RECIPE, base=f"image: '{python_base(docker)}'")
    small_model(project.root / "model")
    main = f"import sys; sys.path[0] = {str(source)!r}; from builder.cli.main import main; main()"
    for words in (
        ["make", "--target", "app", "--tag", project.tag],
        ["seal", project.tag, "--model", "model", "--tag", tag],
    ):
        subprocess.run([sys.executable, "-c", main, *words], cwd=project.root, check=True)
    record = json.loads(docker.read_file(tag, "/opt/builder/seal/seal.json"))
    assert record["builder"] == "0.1.0"
    yield tag
    docker.remove(tag)


@pytest.mark.heavy
def test_it_verifies_runs_and_pushes(docker, project, sealed, tmp_path):
    verified = project.builder("verify", sealed, "--model", "model", "--json")
    assert verified.status == 0, verified.stdout

    ran = project.builder("run", sealed, "--model", "model", "--port", "0", "--json")
    assert (ran.status, ran.ids) == (0, []), ran.stderr
    try:
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        assert json.load(direct.open(f"{ran.json['url']}/v1/models"))["data"]
    finally:
        docker.call("rm", "--force", ran.json["container"])

    with registry(tmp_path / "registry") as server:
        pushed = project.builder("push", sealed, "--registry", server.host, "--json")
        assert pushed.status == 0, pushed.stdout
        assert any(tag.startswith("sealed-") for tag in server.tags("app"))

"""A seal travels as a file, and is proved on its device. The server is a stand-in, on the CPU."""

import json
import shutil

import pytest

from builder.agent.sealing import seal_file
from builder.engine.mounts import bind_mount
from builder.engine.protocol import Container
from tests.support.audits import statuses
from tests.support.models import small_model
from tests.support.projects import python_base
from tests.support.sealing import STAND_IN

pytestmark = pytest.mark.heavy

RECIPE = """
    components:
      server: {script: server/install.sh, outputs: {bin: /usr/local/bin}}
    entrypoint: [vllm, serve]
    command: [/model]
"""


@pytest.fixture
def made(docker, project):
    shutil.copytree(STAND_IN, project.root / "images/server")
    project.recipe(RECIPE, base=f"image: '{python_base(docker)}'")
    small_model(project.root / "tiny")
    assert project.make().status == 0
    yield project
    for ending in ("sealed", "sealed-unsealed"):
        docker.remove(f"{project.tag}-{ending}")


def in_container(docker, project, script):
    """Runs a script with the project at /work, as in a pod that has no engine."""
    flags = ["--mount", bind_mount(project.root, "/work", read_only=False), "--workdir=/work"]
    return docker.run(Container(project.tag, ["sh", "-ec", script], flags=flags))


def test_the_agents_seal_serves_in_a_rebuilt_image_and_a_wrong_kernel_is_caught(docker, made):
    assert made.builder("agent", "--out", "agent.pyz").status == 0
    script = """python3 agent.pyz seal --model tiny --out a.seal --json -- --late
        test ! -e /model -a ! -e /opt/builder/seal -a ! -e /tmp/kernels"""
    ran = in_container(docker, made, script)
    assert ran.status == 0, ran.stderr
    assert "Proof 2" in ran.stderr and len(json.loads(ran.stdout)["kernels"]) == 4

    script = """python3 agent.pyz seal --from a.seal; . /opt/builder/seal/environment.sh
        python3 -c pass; ls /tmp/kernels/triton"""
    installed = in_container(docker, made, script)
    assert "vllm serve /model --late" in installed.stdout and "greedy" in installed.stdout

    made.recipe(RECIPE + "    env: {REBUILT: 'yes'}\n", base=f"image: '{python_base(docker)}'")
    tag = f"{made.tag}-sealed"
    ran = made.builder("make", "--target", "app", "--tag", tag, "--seal-from", "a.seal", "--json")
    assert (ran.status, ran.ids) == (0, []), ran.stdout
    assert ran.json["checks"][-1]["reason"].startswith("not proved again; the seal was proved with")
    verify = ("verify", tag, "--device", "--model", "tiny", "--json")
    ran = made.builder(*verify)
    assert (statuses(ran)["proof"], statuses(ran)["answers"], ran.ids) == ("passed", "passed", [])

    file, kernels = made.root / "a.seal", made.root / "kernels"
    manifest = seal_file.read_manifest(file)
    seal_file.extract_kernels(file, kernels)
    for change, fault in (
        (lambda: (kernels / "triton/greedy").write_text("wrong"), "kernel-mismatch"),
        ((kernels / "triton/sampled").unlink, "jit-not-prebuilt"),
    ):
        change()
        seal_file.write_seal_file(made.root / "b.seal", manifest, kernels)
        assert made.builder("seal", made.tag, "--from", "b.seal", "--tag", tag).status == 0
        ran = made.builder(*verify)
        assert ran.status == 1 and ran.ids[0] == fault, ran.stdout
        assert statuses(ran)["answers" if fault == "kernel-mismatch" else "proof"] == "failed"


def test_a_file_from_builder_seal_is_refused_where_a_dependency_differs(docker, made):
    tag = f"{made.tag}-sealed"
    flags = ["--model", "tiny", "--out", "a.seal", "--env", "VLLM_X=1", "--", "--dtype", "half"]
    assert made.builder("seal", made.tag, "--tag", tag, *flags).status == 0
    first = docker.inspect(tag)
    docker.remove(tag)
    ran = made.builder("seal", made.tag, "--from", "a.seal", "--tag", tag, "--json")
    assert (ran.status, ran.ids) == (0, []), ran.stdout
    assert (docker.inspect(tag).command, docker.inspect(tag).env) == (first.command, first.env)

    made.recipe(RECIPE + "    steps: [mkdir /opt/dtk]\n", base=f"image: '{python_base(docker)}'")
    old = docker.inspect(made.tag).id
    assert made.make().status == 0
    ran = made.builder("seal", made.tag, "--from", "a.seal", "--tag", f"{tag}-2", "--json")
    assert (ran.status, ran.ids) == (1, ["seal-does-not-fit"])
    assert "the SDK in /opt/dtk was absent" in ran.stdout and not docker.inspect(f"{tag}-2")
    docker.remove(tag)
    docker.remove(old)

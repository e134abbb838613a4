"""examples/ascend, on a STAND-IN for the vendor's image and host: a new vendor needs no Python."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from builder.engine.protocol import Build
from builder.host.detection import detect_host
from builder.locations import SearchPath
from builder.serve.access import access_for
from tests.support.cli import builder
from tests.support.engines import ENVIRONMENTS, engine_of
from tests.support.hosts import FakeHost, a800_host, ascend_host, dcu_host
from tests.support.models import small_model
from tests.support.projects import Project, python_base
from tests.support.registries import registry
from tests.support.sdk import write_empty_library

pytestmark = pytest.mark.heavy
EXAMPLE = Path(__file__).parents[3] / "examples/ascend/recipes"
CANN, SITE = "usr/local/Ascend", "usr/local/lib/python3.11/dist-packages"
FILES = {
    f"{CANN}/ascend-toolkit/set_env.sh": f"export ASCEND_HOME_PATH=/{CANN}/ascend-toolkit\n"
    "export LD_LIBRARY_PATH=$ASCEND_HOME_PATH/lib64:$LD_LIBRARY_PATH\n",
    # It works only after the first.
    f"{CANN}/nnal/atb/set_env.sh": "export ATB_HOME_PATH=${ASCEND_HOME_PATH%/*}/nnal/atb\n"
    "export LD_LIBRARY_PATH=$ATB_HOME_PATH/lib:$LD_LIBRARY_PATH\n",
    f"{SITE}/torch/__init__.py": "",
    f"{SITE}/torch/version.py": "hip = None\ncuda = None\n",
    f"{SITE}/torch-2.9.0.dist-info/METADATA": "Name: torch\nVersion: 2.9.0\n",
    f"{SITE}/vllm/entrypoints/openai/api_server.py": "",
    f"{SITE}/vllm-0.18.0.dist-info/METADATA": "Name: vllm\nVersion: 0.18.0\n",
    f"{SITE}/vllm_ascend/__init__.py": "import ctypes\n"
    "ctypes.CDLL('libascendcl.so'), ctypes.CDLL('libatb.so')\n"
    "def register(): return 'vllm_ascend.platform.NPUPlatform'\n",
    f"{SITE}/vllm_ascend-0.18.0.dist-info/METADATA": "Name: vllm-ascend\nVersion: 0.18.0\n",
    f"{SITE}/vllm_ascend-0.18.0.dist-info/entry_points.txt": "[vllm.platform_plugins]\n"
    "ascend = vllm_ascend:register\n",
}


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    docker, project = engine_of("docker"), Project(tmp_path_factory.mktemp("ascend"))
    shutil.copytree(EXAMPLE, project.root / "recipes")
    project.env |= ENVIRONMENTS["docker"]
    for name, text in FILES.items():
        project.write(f"base/root/{name}", text)
    for library in ("ascend-toolkit/lib64/libascendcl.so", "nnal/atb/lib/libatb.so"):
        write_empty_library(project.root / "base/root" / CANN / library)
    lines = f"FROM {python_base(docker)}\nCOPY root /\nLABEL accel-builder.stand-in=cann\nCMD bash"
    context = project.write("base/Dockerfile", lines.replace("bash", '["bash"]')).parent
    base = f"{project.tag}-base"
    docker.tag(docker.build(Build(context, context / "log", docker.platform), print).id, base)
    flags = ["--target", "ascend", "--base", base, "--tag", project.tag, "--json"]
    yield project, project.builder("make", *flags)
    docker.remove(project.tag)
    docker.remove(base)


def test_it_builds_and_verifies_with_both_scripts(made):
    _, ran = made
    assert ran.status == 0, ran.stdout + ran.stderr
    assert ran.json["accelerator"] == "cann"
    (imports,) = (check for check in ran.json["checks"] if check["name"] == "imports")
    assert (imports["status"], imports["reason"]) == ("passed", "4 of 4 modules import")


def test_detect_finds_the_card_only_with_the_profile(made, tmp_path):
    project, root = made[0], ascend_host(tmp_path).root
    host = project.builder("detect", "--root", root, "--json").json
    assert (host["accelerator"], host["driver"], host["findings"]) == ("cann", "25.5.0", [])
    assert host["devices"] == [{"name": "Ascend 910B", "architecture": "ascend910b"}] * 2
    assert detect_host(root).accelerator == "cpu"


def test_run_prints_its_devices_mounts_and_server(made, tmp_path):
    project, model = made[0], small_model(tmp_path / "model")
    words = project.builder("run", project.tag, "--model", model, "--gpus", "1", "--print").stdout
    assert f"{project.tag} vllm serve /model" in words
    for flag in ("--device=/dev/davinci0", "--device=/dev/hisi_hdc", "RT_VISIBLE_DEVICES=1"):
        assert flag in words
    assert f"target=/{CANN}/driver/lib64,readonly" in words

    access = access_for(project.target("ascend").recipe.run, root=ascend_host(tmp_path).root)
    assert access.devices[:3] == ("/dev/davinci2", "/dev/davinci10", "/dev/davinci_manager")


def test_run_finds_the_profile_in_a_folder_that_is_named(made, tmp_path):
    project, model = made[0], small_model(tmp_path / "model")
    flags = ["--model", model, "--gpus", "1", "--recipes", project.root / "recipes", "--print"]
    ran = builder("run", project.tag, *flags, cwd=tmp_path, env=project.env)
    assert "RT_VISIBLE_DEVICES=1" in ran.stdout, ran.stderr


def test_pull_chooses_it_for_an_ascend_alone(made, tmp_path):
    project = made[0]
    with registry(tmp_path / "registry") as server:
        place = ["--registry", server.host, "--insecure", "--allow-stand-in", "--json"]
        pushed = project.builder("push", project.tag, *place)
        assert pushed.status == 0, pushed.stdout + pushed.stderr
        hosts = {
            "ascend": ascend_host(tmp_path / "a"),
            "cpu": FakeHost(tmp_path / "b"),
            "dcu": dcu_host(tmp_path / "c"),
            "a800": a800_host(tmp_path / "d", "580.126.20"),
        }
        for name, host in hosts.items():
            facts = detect_host(host.root, SearchPath.default(EXAMPLE)).as_report().as_json()
            described = project.write("host.json", json.dumps(facts))
            ran = project.builder("pull", *place, "--host", described, "--dry-run")
            assert bool(ran.json["chosen"]) == (name == "ascend"), ran.stdout
    names = engine_of("docker").inspect(project.tag).tags
    subprocess.run(["docker", "rmi", *(n for n in names if server.host in n)], capture_output=True)

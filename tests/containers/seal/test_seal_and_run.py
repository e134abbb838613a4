"""`seal` and `run` on real engines. The server is a stand-in; tests/e2e has the real vLLM."""

import json
import shutil
import signal
import socket
import subprocess
import time
import urllib.request
import uuid

import pytest
import yaml

from builder.engine.protocol import Build
from builder.engine.service import Service
from tests.support.cli import COMMAND, builder
from tests.support.engines import ENVIRONMENTS, engine_of
from tests.support.models import small_model
from tests.support.projects import Project, python_base
from tests.support.registries import registry
from tests.support.sealing import STAND_IN

RECIPE = """
    components:
      server: {script: server/install.sh, outputs: {bin: /usr/local/bin}}
    entrypoint: [vllm, serve]
    command: [/model, --dtype, float32]
    run: {groups: [video], shared_memory: 8m}
"""


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    docker, project = engine_of("docker"), Project(tmp_path_factory.mktemp("project"))
    shutil.copytree(STAND_IN, project.root / "images/server")
    project.recipe(RECIPE, base=f"image: '{python_base(docker)}'")
    ran = project.make(**ENVIRONMENTS["docker"])
    assert ran.status == 0, ran.stdout + ran.stderr
    yield project.tag
    docker.remove(project.tag)


@pytest.fixture
def model(tmp_path):
    small_model(tmp_path / '模型: a,"b"')
    return tmp_path / '模型: a,"b"'


@pytest.fixture
def tag(image, docker):
    yield f"{image}-sealed"
    docker.remove(f"{image}-sealed")


def containers_of(engine, image):
    command = [*engine.command, "ps", "--all", "--quiet", f"--filter=ancestor={image}"]
    return subprocess.check_output(command).split()


def get(url):
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as reply:
        return json.load(reply)


def test_a_seal_adds_one_layer_takes_in_a_late_kernel_and_notices_other_arguments(
    docker, image, model, tag, tmp_path
):
    (tmp_path / "own.jsonl").write_text('{"prompt": "a", "model": "ours", "kernel": "own"}')
    flags = ["--model", model, "--tag", tag, "--requests", tmp_path / "own.jsonl", "--json"]
    ran = builder("seal", image, *flags, "--env", 'VLLM_X=$a "b"', "--", "--late")
    assert (ran.status, ran.ids) == (0, ["warm-up-refused"]), ran.stderr
    assert (ran.json["image"], ran.json["proofs"]) == (tag, 2)
    kernels = {kernel.rstrip("`").rpartition("/")[2] for kernel in ran.json["kernels"]}
    assert kernels == {"start", "greedy", "sampled", "own", "late"}

    parent, sealed = docker.inspect(image), docker.inspect(tag)
    assert (sealed.layers[:-1], sealed.entrypoint) == (parent.layers, parent.entrypoint)
    assert sealed.command == (*parent.command, "--late")
    assert docker.read_file(tag, "/model/config.json") is None
    record = json.loads(docker.read_file(tag, "/opt/builder/seal/seal.json"))
    assert (record["model"]["name"], record["arguments"]) == (model.name, list(sealed.command))
    assert record["variables"] == {"VLLM_X": '$a "b"'}
    assert not containers_of(docker, image)
    assert "sealed already" in builder("seal", tag, "--model", model).stderr

    for arguments, findings in ([], []), (["--dtype", "half"], ["seal-mismatch"]):
        ran = builder("run", tag, "--model", model, "--port", 0, "--json", "--", *arguments)
        assert ran.status == 0, ran.stderr
        Service(docker, ran.json["container"]).remove()
        assert ran.ids == findings
        printed = builder("run", tag, "--model", model, "--print", "--json", "--", *arguments)
        assert printed.ids == findings, printed.stderr

    (tmp_path / "new.jsonl").write_text('{"prompt": "a", "kernel": "new"}')
    flags = ["--model", model, "--requests", tmp_path / "new.jsonl", "--json"]
    verified = builder("verify", tag, *flags, "--", "--dtype", "half")
    fixes = {finding["id"]: finding["fix"] for finding in verified.json["findings"]}
    assert fixes.keys() == {"seal-mismatch", "kernels-left"}
    assert "the image that it was made from" in fixes["kernels-left"]


@pytest.mark.heavy
def test_a_kernel_that_never_settles_fails_the_seal_by_name(docker, image, model, tag):
    ran = builder("seal", image, "--model", model, "--tag", tag, "--json", "--", "--restless")
    assert (ran.status, ran.ids[0], ran.json["proofs"]) == (1, "seal-incomplete", 4)
    assert "/triton/start-" in ran.json["findings"][0]["message"]
    assert docker.inspect(tag) is None and not containers_of(docker, image)


@pytest.mark.heavy
def test_podman_seals_and_runs(podman, image, model):
    docker, tag = engine_of("docker"), f"{image}-sealed"
    python_base(podman)
    with docker.save(image) as archive:
        subprocess.run([*podman.command, "load", "--quiet"], stdin=archive, check=True)
    try:
        ran = builder("seal", image, "--model", model, "--tag", tag, "--json")
        assert (ran.status, ran.json.get("proofs")) == (0, 1), ran.stderr
        ran = builder("run", tag, "--model", model, "--port", 0, "--json")
        assert (ran.status, ran.ids) == (0, []), ran.stderr
        Service(podman, ran.json["container"]).remove()
    finally:
        podman.remove(tag)
        podman.remove(image)


def test_run_leaves_a_healthy_server_on_loopback_with_the_model_read_only(docker, image, model):
    (model.parent / "server.yaml").write_text("dtype: half\n")
    (model.parent / "logs").mkdir(mode=0o777)
    more = [
        "--volume",
        f"{model.parent}/logs:/logs",
        "--",
        "--config",
        model.parent / "server.yaml",
    ]
    ran = builder("run", image, "--model", model, "--port", 0, "--json", *more)
    assert ran.status == 0, ran.stderr
    service, url = Service(docker, ran.json["container"]), ran.json["url"]
    try:
        assert url.startswith("http://127.0.0.1:")
        assert get(url)["arguments"][:3] == ["/model", "--dtype", "float32"]
        port = int(url.rpartition(":")[2])
        with pytest.raises(ConnectionRefusedError):
            socket.create_connection(("127.0.0.2", port))
        assert "Read-only" in service.execute(["touch", "/model/new"]).stderr
        assert service.execute(["cp", str(model.parent / "server.yaml"), "/logs"]).status == 0
        assert (model.parent / "logs/server.yaml").read_text() == "dtype: half\n"
        assert service.describe("{{.HostConfig.ShmSize}}") == str(8 << 20)
        again = builder("run", image, "--model", model, "--port", port, "--json")
        assert (again.status, again.ids) == (3, ["address-unavailable"])
    finally:
        service.remove()


@pytest.mark.parametrize(
    ("arguments", "fault"),
    [
        (["--", "--die", "KeyError: 'getpwuid(): uid not found: 12345'"], "uid-no-passwd"),
        (["--timeout", 1, "--", "--hang"], "server-failed"),
    ],
)
def test_a_failed_start_is_diagnosed_and_removed(docker, image, model, arguments, fault):
    ran = builder("run", image, "--model", model, "--port", 0, "--json", *arguments)
    assert (ran.status, ran.ids[0]) == (4, fault), ran.stderr
    assert not containers_of(docker, image)


@pytest.mark.parametrize(("command", "stop"), [("run", signal.SIGKILL), ("seal", signal.SIGINT)])
def test_a_stop_leaves_no_container_and_no_tag(docker, image, model, tag, command, stop):
    flags = ["--tag", tag] if command == "seal" else ["--port=0"]
    mark = f"--dtype={uuid.uuid4().hex}"
    words = [COMMAND, command, image, "--model", model, *flags, "--", "--hang", mark]
    servers = [*docker.command, "ps", "--no-trunc", "--format={{.Command}}"]

    def await_server(is_up):
        for _ in range(600):
            if (mark.encode() in subprocess.check_output(servers)) == is_up:
                return
            time.sleep(0.1)
        pytest.fail("no server started" if is_up else "the server was left running")

    with subprocess.Popen(words, stderr=subprocess.PIPE) as child:
        await_server(is_up=True)
        child.send_signal(stop)
        assert b"Traceback" not in child.communicate()[1]
    await_server(is_up=False)
    assert docker.inspect(tag) is None


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["seal", "--", "--api-key=secret"], 2, "would be stored in the image"),
        (["seal", "--", "--api-k", "secret"], 2, "--api-key would be stored in the image"),
        (["seal", "--env", "HF_TOKEN=secret"], 2, "would be stored in the image"),
        (["seal", "--env", "A=b\nc"], 2, "holds a line break"),
        (["seal", "--", "--new-tilelang"], 1, "[jit-hook-missing] tilelang"),
        (["run", "--", "--por=1"], 2, "cannot move its port"),
        (["run", "--target", "dcu"], 3, "this host lacks /dev/kfd"),
    ],
)
def test_refusals(docker, image, model, arguments, status, words):
    ran = builder(arguments[0], image, "--model", model, *arguments[1:])
    assert ran.status == status and words in ran.stderr


def test_a_damaged_model_starts_nothing(docker, image, model):
    (model / "config.json").write_text("{")
    for command in ("run", "seal"):
        ran = builder(command, image, "--model", model)
        assert ran.status == 1 and "config.json" in ran.stderr


def test_print_starts_nothing_and_takes_its_form_or_none(docker, image, model):
    for words, start in (
        (["--print", image], "docker run"),
        ([image, "--print"], "docker run"),
        (["--print", "compose", image], "services:"),
        ([image, "--print=k8s"], "apiVersion:"),
    ):
        ran = builder("run", *words, "--model", model)
        assert ran.stdout.startswith(start), ran.stderr
    assert not containers_of(docker, image)


@pytest.mark.heavy
def test_print_needs_neither_the_image_nor_the_weights_here(docker, image, model, tmp_path):
    (model / "model.safetensors").unlink()
    with registry(tmp_path / "registry") as server:
        pushed = builder("push", image, "--registry", server.host, "--json").json["pushed"]["tag"]
        docker.remove(pushed)
        flags = ["--model", model, "--pvc", "models:Qwen3", "--print", "k8s"]
        ran = builder("run", pushed, *flags, "--", "--late")
    assert ran.status == 0 and docker.inspect(pushed) is None, ran.stderr
    pod = next(yaml.safe_load_all(ran.stdout))["spec"]["template"]["spec"]
    (container,) = pod["containers"]
    assert (container["image"], container["args"][-2:]) == (pushed, ["float32", "--late"])
    assert container["volumeMounts"][0]["subPath"] == "Qwen3" and "hostPath" not in ran.stdout
    assert pod["volumes"][1]["emptyDir"]["sizeLimit"] == "8Mi"


@pytest.fixture(scope="module")
def shell_image(image, tmp_path_factory):
    """As a vendor ships it: no receipt, and a shell as its command."""
    docker, folder = engine_of("docker"), tmp_path_factory.mktemp("shell")
    (folder / "Dockerfile").write_text(
        f'FROM {image}\nRUN rm /opt/builder/receipt.json\nENTRYPOINT []\nCMD ["/bin/bash"]\n'
        "LABEL accel-builder.stand-in=test\n"
    )
    built = docker.build(Build(folder, folder / "log", docker.platform), lambda step: None)
    docker.tag(built.id, f"{image}-shell")
    yield f"{image}-shell"
    docker.remove(f"{image}-shell")


def test_an_image_that_starts_a_shell_serves_on_the_chosen_cards(docker, shell_image, model):
    flags = ["--model", model, "--target", "dcu", "--gpus", "1"]
    ran = builder("run", shell_image, *flags, "--port", 0, "--json", "--", "--dtype", "half")
    assert ran.status == 0, ran.stderr
    service = Service(docker, ran.json["container"])
    try:
        assert get(ran.json["url"])["arguments"][:3] == ["/model", "--dtype", "half"]
        assert service.execute(["printenv", "HIP_VISIBLE_DEVICES"]).stdout == "1\n"
    finally:
        service.remove()
    printed = builder("run", shell_image, *flags, "--print", "compose").stdout
    assert "command:\n    - vllm\n    - serve\n    - /model\n" in printed


@pytest.mark.heavy
def test_an_image_that_starts_a_shell_is_sealed_with_its_servers_command(
    docker, shell_image, model, tag
):
    ran = builder("seal", shell_image, "--model", model, "--target", "dcu", "--tag", tag)
    assert ran.status == 0, ran.stderr
    assert docker.inspect(tag).command == ("vllm", "serve", "/model")


def test_cards_cannot_be_chosen_in_silence_where_there_are_none(docker, image, model):
    ran = builder("run", image, "--model", model, "--gpus", "0", "--print", "--json")
    assert [finding["where"] for finding in ran.json["findings"]] == ["--gpus"]

"""The flags of each shipped target, and the files that `run --print` makes of them."""

import grp
import json
import os
import subprocess
from dataclasses import replace

import pytest
import yaml

from builder.errors import InputError
from builder.locations import SearchPath
from builder.profiles.server import UNKNOWN_SERVER, Server
from builder.profiles.vendor import Run
from builder.recipe.targets import load_target, target_names
from builder.serve import formats
from builder.serve.access import access_for
from builder.serve.launch import Launch
from builder.serve.run import require_local
from tests.support.environments import conda_environment

MODEL = '/data/模型 $HOME,"a":b'
AWKWARD = ("/model", '{"a": "$(id) ${b}"}', "1e-5", "no", "it's")


def launch_of(target, **more):
    recipe = load_target(target, SearchPath.default()).recipe
    access = access_for(recipe.run)
    access = replace(access, mounts=(*access.mounts, (MODEL, "/model")))
    settings = {"host_network": recipe.run.host_network, "has_python": recipe.has_python, **more}
    command = settings.get("server", UNKNOWN_SERVER).parse_command((), AWKWARD)
    return Launch("serve", "image:1", command, access, {"A": "$1"}, **settings)


def test_groups_are_the_hosts_numbers_and_what_it_lacks_is_named(tmp_path):
    (tmp_path / "dev/dri").mkdir(parents=True)
    (tmp_path / "dev/dri/renderD128").touch()
    owner = os.getegid() or 4242
    os.chown(tmp_path / "dev/dri/renderD128", -1, owner)
    run = Run(devices=("/dev/kfd", "/dev/dri"), mounts=("/opt/hyhal",), groups=("video", "nosuch"))
    access = access_for(run, root=tmp_path)
    numbers = {f"--group-add={number}" for number in (owner, grp.getgrnam("video").gr_gid)}
    assert {flag for flag in access.flags("docker") if "group" in flag} == numbers
    assert (access.missing, access.unknown_groups) == (("/dev/kfd", "/opt/hyhal"), ("nosuch",))


@pytest.mark.parametrize(
    ("engine", "gpus", "flags"),
    [
        ("docker", "all", ["--gpus=all"]),
        ("docker", "0,1", ['--gpus="device=0,1"']),
        ("podman", "0,1", ["--device=nvidia.com/gpu=0", "--device=nvidia.com/gpu=1"]),
    ],
)
def test_nvidia_cards_are_asked_for_in_each_engines_way(engine, gpus, flags):
    assert access_for(Run(gpus=True), gpus=gpus).flags(engine) == flags
    assert access_for(Run(), gpus=gpus).flags(engine) == []


def test_the_port_stays_on_loopback_on_either_network():
    launch = launch_of("cpu", port=9000)
    assert "--publish=127.0.0.1:9000:8000" in launch.flags("docker")
    assert launch.arguments == list(AWKWARD)
    shared = replace(launch, host_network=True)
    assert shared.arguments[-4:] == ["--host", "127.0.0.1", "--port", "9000"]
    assert replace(launch, address="::").published == "[::]:9000:8000"


def test_a_server_is_not_awaited_on_another_machines_engine(monkeypatch):
    for here in ("unix:///run/docker.sock", "tcp://127.0.0.1:2375", "tcp://:2375"):
        monkeypatch.setenv("DOCKER_HOST", here)
        require_local("docker")
    monkeypatch.setenv("DOCKER_HOST", "ssh://me@card-host.invalid")
    with pytest.raises(InputError, match=r"the engine is on card-host\.invalid"):
        require_local("docker")


def test_a_shell_reads_the_command_back_word_for_word():
    launch = launch_of("dcu")
    text = formats.as_command(launch, ["printf", r"%s\0"], launch.flags("docker"))
    words = subprocess.check_output(["sh", "-c", text]).decode().split("\0")[:-1]
    assert words[3:] == [*launch.flags("docker"), "image:1", *AWKWARD]


@pytest.mark.parametrize("target", target_names(SearchPath.default()))
def test_docker_compose_accepts_every_target(target, tmp_path):
    launch = launch_of(target)
    (tmp_path / "compose.yaml").write_text(formats.as_compose(launch, 600), "utf-8")
    compose = next(
        p for p in conda_environment("docker-compose").rglob("docker-compose") if p.is_file()
    )
    command = [compose, "-p", "test", "config", "--format=json"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    # `config` writes a plain dollar as two again, so an expanded one would be missing here.
    service = json.loads(done.stdout.replace("$$", "$"))["services"]["serve"]
    assert service["command"] == launch.arguments
    assert service["volumes"][-1]["source"] == MODEL and service["volumes"][-1]["read_only"]
    assert len(service.get("devices", [])) == len(launch.access.devices)
    assert ("nvidia" in str(service.get("deploy"))) == bool(launch.access.gpus)
    assert "/health" in service["healthcheck"]["test"][-1]


def pod_of(target):
    deployment, service = yaml.safe_load_all(formats.as_kubernetes(launch_of(target), 600))
    template = deployment["spec"]["template"]
    assert service["spec"]["selector"] == template["metadata"]["labels"]
    return template["spec"], template["spec"]["containers"][0]


def test_kubernetes_gets_a_card_from_the_plugin_with_probes_and_shared_memory():
    pod, container = pod_of("cuda-a800")
    assert container["resources"] == {"limits": {"nvidia.com/gpu": 1}}
    assert "securityContext" not in container
    assert container["startupProbe"]["failureThreshold"] == 60
    assert container["args"][1] == '{"a": "$$(id) $${b}"}'
    assert pod["volumes"][-1]["emptyDir"] == {"medium": "Memory", "sizeLimit": "16Gi"}


def test_kubernetes_gets_a_dcu_as_device_files():
    pod, container = pod_of("dcu")
    sources = {volume["name"]: volume.get("hostPath", {}).get("path") for volume in pod["volumes"]}
    mounted = {sources[m["name"]]: m.get("readOnly") for m in container["volumeMounts"]}
    assert mounted.items() >= {"/dev/kfd": False, "/opt/hyhal": True, MODEL: True}.items()
    assert container["securityContext"]["privileged"]
    assert grp.getgrnam("video").gr_gid in pod["securityContext"]["supplementalGroups"]


@pytest.mark.parametrize(
    ("arguments", "cards"),
    [
        ("", 1),
        ("-tp 4", 4),
        ("-tp=4", 4),
        ("--tensor_parallel_size=2 -pp 2", 4),
        ("--tensor-parallel 2 --data-parallel-size 3", 6),
        ("-tp 2 --tensor-parallel-size 8", 8),
        ("-dpl 2 --data-parallel-size 8", 2),
        ("-tp 8 --pipeline-parallel-size 2 --nnodes 2", 8),
        ("--data-parallel-rank 3 --decode-context-parallel-size 2 -tp 2", 2),
        ("-tp many", 1),
    ],
)
def test_kubernetes_asks_for_the_cards_that_the_arguments_need(arguments, cards):
    launch = launch_of("cuda-a800", server=Server.named("vllm", SearchPath.default()))
    launch = replace(launch, command=launch.server.parse_command(("/model", *arguments.split())))
    deployment = next(yaml.safe_load_all(formats.as_kubernetes(launch, 600)))
    (container,) = deployment["spec"]["template"]["spec"]["containers"]
    assert container["resources"] == {"limits": {"nvidia.com/gpu": cards}}


def test_chosen_cards_and_ulimits_reach_each_form():
    run = load_target("dcu", SearchPath.default()).recipe.run
    access = access_for(run, gpus="2,3", cards_variable="HIP_VISIBLE_DEVICES")
    launch = replace(launch_of("dcu"), access=access)
    wanted = {"--env=HIP_VISIBLE_DEVICES=2,3", "--ulimit=memlock=-1:-1", "--ulimit=stack=-1:-1"}
    assert wanted <= set(launch.flags("docker"))
    service = yaml.safe_load(formats.as_compose(launch, 600))["services"]["serve"]
    assert service["environment"]["HIP_VISIBLE_DEVICES"] == "2,3"
    assert service["ulimits"]["memlock"] == {"soft": -1, "hard": -1}
    assert "name: HIP_VISIBLE_DEVICES" in formats.as_kubernetes(launch, 600)


def test_the_servers_own_port_is_the_one_that_is_published():
    vllm = Server.named("vllm", SearchPath.default())
    command = vllm.parse_command(("vllm", "serve"), ("/model", "--port", "9000"))
    launch = replace(launch_of("cuda-a800", server=vllm), command=command)
    assert "--publish=127.0.0.1:8000:9000" in launch.flags("docker")
    assert "containerPort: 9000" in formats.as_kubernetes(launch, 60)
    assert "9000); c.request" in formats.as_compose(launch, 60)

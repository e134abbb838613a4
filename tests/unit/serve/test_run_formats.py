"""The flags of each shipped target, and the files that `run --print` makes of them."""

import grp
import json
import os
import subprocess
from dataclasses import replace
from types import SimpleNamespace

import pytest
import yaml

from builder.errors import InputError
from builder.locations import SearchPath
from builder.profiles.server import Server
from builder.profiles.vendor import Run
from builder.recipe.targets import load_target, target_names
from builder.serve import formats, kubernetes
from builder.serve.access import access_for
from builder.serve.run import require_local
from tests.support.environments import conda_environment
from tests.support.launches import AWKWARD, MODEL, launch_of, manifest_of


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


def pod_of(target, **cluster):
    deployment, service = yaml.safe_load_all(manifest_of(target, **cluster))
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


def test_no_pod_is_privileged_by_default():
    pod, container = pod_of("dcu")
    assert container["resources"] == {"limits": {"hygon.com/dcunum": 1}}
    assert "privileged" not in container["securityContext"] and "/dev/kfd" not in str(pod)
    with pytest.raises(InputError, match="no device plugin is known"):
        pod_of("rdk-s100")


def test_a_recipe_that_names_no_vendor_is_recognised_by_its_devices():
    recipe = load_target("dcu", SearchPath.default()).recipe
    card = recipe.accelerator.model_copy(update={"vendor": None})
    recipe = recipe.model_copy(update={"accelerator": card})
    assert kubernetes.find_resource(recipe, SearchPath.default()) == "hygon.com/dcunum"


def test_the_progress_deadline_outlasts_the_start_up_probe():
    deployment = next(yaml.safe_load_all(manifest_of("cuda-a800")))["spec"]
    probe = deployment["template"]["spec"]["containers"][0]["startupProbe"]
    assert (
        deployment["progressDeadlineSeconds"] > probe["failureThreshold"] * probe["periodSeconds"]
    )


@pytest.mark.parametrize("text", ["", "Models", "a:/etc", "a:b/../c", "a:"])
def test_a_bad_claim_is_refused(text):
    with pytest.raises(InputError, match="does not name a claim"):
        kubernetes.Claim.parse(text)


def test_volumes_capabilities_and_ipc_reach_each_form():
    volumes = ["/data/a b:/cache", "/lora:/lora:ro"]
    run = Run(volumes=volumes, capabilities=["cap_ipc_lock"], ipc="host", shared_memory="1g")
    launch = replace(launch_of("cpu"), access=access_for(run))
    assert launch.access.flags("docker") == [
        "--cap-add=IPC_LOCK",
        "--ipc=host",
        "--mount=type=bind,source=/data/a b,target=/cache",
        "--mount=type=bind,source=/lora,target=/lora,readonly",
    ]
    service = yaml.safe_load(formats.as_compose(launch, 600))["services"]["serve"]
    assert (service["cap_add"], service["ipc"]) == (["IPC_LOCK"], "host")
    assert [volume["read_only"] for volume in service["volumes"]] == [False, True]
    pod = next(yaml.safe_load_all(manifest_of("cpu", launch)))["spec"]["template"]["spec"]
    assert pod["hostIPC"] and len(pod["volumes"]) == 2
    assert pod["containers"][0]["securityContext"] == {"capabilities": {"add": ["IPC_LOCK"]}}
    with pytest.raises(ValueError, match="two absolute paths"):
        Run(volumes=["data:/data"])


def test_docker_uses_cdi_where_it_has_a_specification_of_the_cards(tmp_path):
    class Engine:
        def call(self, *words):
            return SimpleNamespace(status=0, stdout=json.dumps([str(tmp_path)]))

    access = access_for(Run(gpus=True), gpus="1")
    assert access.on_engine(Engine()).flags("docker") == ['--gpus="device=1"']
    (tmp_path / "nvidia.yaml").write_text("cdiVersion: 0.5.0\nkind: nvidia.com/gpu\n")
    assert access.on_engine(Engine()).flags("docker") == ["--device=nvidia.com/gpu=1"]


def test_a_privileged_pod_gets_a_dcu_as_device_files():
    pod, container = pod_of("dcu", privileged=True)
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
    deployment = next(yaml.safe_load_all(manifest_of("cuda-a800", launch)))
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
    assert "name: HIP_VISIBLE_DEVICES" in manifest_of("dcu", launch, privileged=True)
    assert "HIP_VISIBLE" not in manifest_of("dcu", launch)
    assert "hygon.com/dcunum: 2" in manifest_of("dcu", launch)


def test_the_servers_own_port_is_the_one_that_is_published():
    vllm = Server.named("vllm", SearchPath.default())
    command = vllm.parse_command(("vllm", "serve"), ("/model", "--port", "9000"))
    launch = replace(launch_of("cuda-a800", server=vllm), command=command)
    assert "--publish=127.0.0.1:8000:9000" in launch.flags("docker")
    assert "containerPort: 9000" in manifest_of("cuda-a800", launch)
    assert "9000); c.request" in formats.as_compose(launch, 60)

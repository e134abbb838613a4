"""Files of the host that the server's arguments name, and entry points that take no command."""

import json
import shlex
from dataclasses import replace

import pytest
import yaml

from builder.errors import InputError
from builder.locations import SearchPath
from builder.profiles.server import Server
from builder.serve.host_paths import HostPaths
from builder.serve.launcher import is_launcher
from builder.serve.server_config import create_config_reader
from tests.support.launches import launch_of, manifest_of

VLLM = Server.named("vllm", SearchPath.default())


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("chat.jinja", "parser.py", "sql/adapter", "draft/config.json", "blobs/1"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("text")
    return tmp_path.resolve()


def mount(line, in_image=()):
    paths = HostPaths(VLLM, ["/model"], in_image.__contains__)
    return paths.mount_arguments(shlex.split(line)), paths.mounts


@pytest.mark.parametrize(
    ("given", "wanted", "name"),
    [
        ("--chat-template chat.jinja", "--chat-template {}", "chat.jinja"),
        ("--chat_template=./chat.jinja", "--chat_template {}", "chat.jinja"),
        ("--tool-parser-plugin parser.py", "--tool-parser-plugin {}", "parser.py"),
        ("--lora-modules a=sql b=org/name", "--lora-modules a={} b=org/name", "sql"),
        ("--speculative-config.model draft", "--speculative-config.model {}", "draft"),
    ],
)
def test_a_path_is_mounted_and_made_absolute(here, given, wanted, name):
    path = str(here / name)
    assert mount(given) == (wanted.format(path).split(), {path: path})


def test_a_path_in_json_is_mounted_with_what_its_links_lead_to(here):
    (here / "draft/weights").symlink_to("../blobs/1")
    words, mounts = mount("""-sc '{"model": "draft", "num_speculative_tokens": 3}'""")
    assert json.loads(words[1]) == {"model": f"{here}/draft", "num_speculative_tokens": 3}
    assert list(mounts) == [f"{here}/draft", f"{here}/blobs/1"]


def test_what_is_no_path_of_this_host_is_left_alone(here):
    for line in ("--served-model-name sql", "--chat-template /model/a", "-sc.method draft"):
        assert mount(line) == (line.split(), {})
    assert mount(f"--chat-template {here}/chat.jinja", [f"{here}/chat.jinja"])[1] == {}


def test_the_paths_in_a_config_file_are_mounted_too(here):
    (here / "server.yaml").write_text(f"chat-template: {here}/chat.jinja\n")
    assert list(mount("--config server.yaml")[1]) == [f"{here}/server.yaml", f"{here}/chat.jinja"]
    (here / "server.yaml").write_text("chat-template: chat.jinja\n")
    with pytest.raises(InputError, match="`chat-template` has a relative path"):
        mount("--config server.yaml")
    (here / "server.yaml").write_text("a: [")
    with pytest.raises(InputError, match="the server cannot read it"):
        mount("--config server.yaml")


def manifests_with_config(here, text):
    (here / "server.yaml").write_text(text)
    words, mounts = mount("--config server.yaml")
    pairs = tuple((source, place) for place, source in mounts.items())
    launch = launch_of("cuda-a800", server=VLLM)
    command = VLLM.parse_command(("vllm", "serve"), words, create_config_reader(None, pairs))
    launch = replace(launch, command=command, access=replace(launch.access, argument_mounts=pairs))
    return list(yaml.safe_load_all(manifest_of("cuda-a800", launch)))


def test_a_pod_gets_small_files_from_a_config_map_and_never_a_secret(here):
    deployment, _, config_map = manifests_with_config(here, "tensor-parallel-size: 4 # $HOME\n")
    (container,) = deployment["spec"]["template"]["spec"]["containers"]
    (file,) = (m for m in container["volumeMounts"] if m["mountPath"] == container["args"][1])
    assert config_map["data"][file["subPath"]] == "tensor-parallel-size: 4 # $HOME\n"
    assert container["resources"]["limits"] == {"nvidia.com/gpu": 4}
    with pytest.raises(InputError, match="holds a secret"):
        manifests_with_config(here, "api_key: abc\n")


@pytest.mark.parametrize(
    ("entrypoint", "script", "launches"),
    [
        ("/start.sh", 'exec python3 -m our.server --model /model "$@"', True),
        ("bash /start.sh", "vllm serve $MODEL", True),
        ("python3 /app/serve.py", "", True),
        ("/start.sh", '. /opt/dtk/env.sh\nexec "$@"', False),
        ("/start.sh", 'if [ $# = 0 ]; then exec bash; else exec "$@"; fi', False),
        ("/start.sh", 'exec gosu app "$@"', False),
        ("tini -- /start.sh", '"$@"', False),
        ("/usr/bin/env", "", False),
        ("bash -lc", "", False),
        ("", "", False),
    ],
)
def test_a_launcher_is_told_from_a_wrapper(entrypoint, script, launches):
    files = {"/start.sh": f"#!/bin/sh\n{script}\n".encode()}
    assert is_launcher(entrypoint.split(), files.get) == launches

"""The `dcu` target on a stand-in for the vendor's image: see tests/standins/dtk/README.md."""

import json
import re
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.standins.dtk import symptoms
from tests.standins.dtk.build import standin
from tests.support.cli import builder
from tests.support.projects import output_of
from tests.support.real_models import real_model
from tests.support.sdk import loaded_hyhal, write_host_hyhal

LIST_CODE_OBJECTS = """
    llvm-objcopy-17 --dump-section .hip_fatbin=/tmp/code "$1" /tmp/rest
    clang-offload-bundler-17 --list --type=o --input=/tmp/code
"""


@contextmanager
def base_and_tag(engine):
    tag = "localhost/builder-e2e-dcu:1"
    with standin(engine) as base:
        try:
            yield base, tag
        finally:
            if engine.inspect(tag):
                engine.remove(tag)


def make(base, tag, *flags):
    return builder("make", "--target", "dcu", "--base", base, "--tag", tag, "--json", *flags)


def require_guided_json(engine, image, made):
    (prebuilt,) = made.json["prebuilt"]
    listing = output_of(engine, image, "sh", "-ec", LIST_CODE_OBJECTS, "sh", prebuilt["file"])
    assert "amdgcn-amd-amdhsa--gfx906" in listing

    seen = symptoms.guided_request(engine, image)
    assert "reply" in seen, seen["log"]
    assert seen["compilers"] == []
    assert seen["kernel"]
    assert (seen["processor"], seen["masked"] > 0) == ("XGrammarLogitsProcessor", True)
    person = json.loads(seen["reply"])
    assert {key: type(value) for key, value in person.items()} == {"name": str, "age": int}


def require_a_server_start(image):
    """The stand-in's card runs nothing, so the server ends once it wants more of it."""
    flags = ["--port", 0, "--env", "STANDIN_CARD=1", "--env", "HF_HUB_OFFLINE=1", "--json"]
    ran = builder("run", image, "--model", real_model(), *flags)
    assert ran.status == 4, ran.stderr
    log = Path(re.search(r"The log is (\S+)\.", ran.json["findings"][0]["fix"])[1]).read_text()
    assert "detected platform rocm" in log and "model_tag='/model'" in log, log


def test_both_failures_show_on_the_standin_and_the_build_cures_them(docker, tmp_path):
    with base_and_tag(docker) as (base, tag):
        before = symptoms.guided_request(docker, base)
        assert symptoms.THREADS_ERROR in before["log"]
        assert before["compilers"]
        clash = symptoms.serve_with_cuda_layer(docker, base).rpartition(symptoms.PLATFORMS_ERROR)
        assert clash[2].strip() in ("['cuda', 'rocm']", "['rocm', 'cuda']"), "".join(clash)
        with pytest.raises(subprocess.CalledProcessError):
            loaded_hyhal(docker, base)

        refused = make(base, tag, "--arch", "gfx906,gfx928")
        assert (refused.status, refused.json["findings"][0]["id"]) == (2, "jit-unsupported-arch")

        made = make(base, tag)
        assert made.status == 0, made.stdout + made.stderr
        left_out = [f["where"] for f in made.json["findings"] if f["id"] == "jit-unsupported-arch"]
        assert left_out == ["gfx926, gfx928, gfx936"]
        statuses = {check["name"]: check["status"] for check in made.json["checks"]}
        assert statuses["guided-json"] == statuses["vllm-platform"] == "passed"
        assert made.json["confirm"] == f"builder verify {tag} --device"
        assert docker.inspect(tag).labels["accel-builder.stand-in"] == made.json["stand_in"]

        require_guided_json(docker, tag, made)
        served = symptoms.serve_with_cuda_layer(docker, tag)
        assert "detected platform rocm" in served
        assert "Only one platform" not in served
        require_a_server_start(tag)
        assert loaded_hyhal(docker, tag) == {"/opt/dtk/.hyhal/rocm_smi/lib"}
        assert loaded_hyhal(docker, tag, write_host_hyhal(tmp_path)) == {"/opt/hyhal/lib"}

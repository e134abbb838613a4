"""`seal --simulate` with the real library. The server is a stand-in; tests/e2e has real vLLM."""

import json
import shutil

import pytest
import yaml

from builder.engine.service import Service
from builder.locations import SHIPPED
from tests.support.ci_files import run_script
from tests.support.engines import ENVIRONMENTS, engine_of
from tests.support.models import small_model
from tests.support.projects import Project, output_of, python_base
from tests.support.sealing import STAND_IN

RECIPE = """
    components:
      server: {script: server/install.sh, outputs: {bin: /usr/local/bin}}
    entrypoint: [vllm, serve]
    command: [/model]
"""
AS_CUDA = "extends: app\naccelerator: {kind: cuda, architectures: [sm_80]}\nrun: {gpus: true}\n"
A800, H200 = "NVIDIA A800-SXM4-80GB", "NVIDIA H200"


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    docker, project = engine_of("docker"), Project(tmp_path_factory.mktemp("project"))
    shutil.copytree(STAND_IN, project.root / "images/server")
    project.recipe(RECIPE, base=f"image: '{python_base(docker)}'")
    project.write("recipes/as-cuda.yaml", AS_CUDA)
    ran = project.make(**ENVIRONMENTS["docker"])
    assert ran.status == 0, ran.stdout + ran.stderr
    small_model(project.root / "model")
    for weights in (project.root / "model").glob("*.safetensors"):
        weights.unlink()
    yield project
    docker.remove(project.tag)


@pytest.fixture
def seal(project, docker):
    def run(*flags, target="as-cuda"):
        start = ["seal", project.tag, "--model", "model", "--target", target, "--tag", tag]
        return project.builder(*start, "--json", *flags)

    tag = f"{project.tag}-sealed"
    yield run
    if docker.inspect(tag):
        docker.remove(tag)


@pytest.mark.heavy
def test_one_image_holds_two_cards_and_nothing_of_the_simulation(docker, project, seal):
    cards = ["--simulate", "h200-sxm5-141gb", "--simulate", "a800-sxm4-80gb"]
    project.write("model/server.yaml", "pipeline-parallel-size: 2\n")
    config = ("--config", "/model/server.yaml")
    ran = seal(*cards, "--", *config, "--card", "--holds-blocks")
    assert (ran.status, ran.json["proofs"]) == (0, 1), ran.stdout + ran.stderr
    assert all(f"simulated {A800} and {H200}" in check["reason"] for check in ran.json["checks"])
    assert "kv-blocks-pinned" in ran.ids

    # The stand-in makes a block of each MiB in its share. The smaller card decides, less a margin.
    sealed, blocks = docker.inspect(ran.json["image"]), str(int(81049 * 0.875))
    given = ("/model", *config, "--card", "--holds-blocks", "--num-gpu-blocks-override", blocks)
    record = json.loads(docker.read_file(sealed.id, "/opt/builder/seal/seal.json"))
    assert sealed.command == given == tuple(record["arguments"])
    assert (record["device"]["cards"], record["device"]["simulated"]) == ([A800, H200], True)
    assert not [name for name in sealed.env if name.startswith(("BUILDER_CARD", "LD_PRELOAD"))]
    kept = output_of(docker, sealed.id, "find", "/opt", "-type", "f", "-printf", "%f\n").split("\n")
    assert {f"2 x {A800}", f"2 x {H200}", f"blocks-{blocks}"} <= set(kept)
    assert not [name for name in kept if "libcuda" in name or "autotune" in name]


@pytest.mark.heavy
def test_a_second_seal_compiles_nothing_and_skips_the_sweep_but_not_the_proof(seal):
    def seal_and_count(*flags):
        ran = seal("--simulate", "a800-pcie-80gb", *flags, "--", "--card")
        assert ran.status == 0, ran.stdout + ran.stderr
        warm_up, proof = (check["reason"].split() for check in ran.json["checks"])
        return int(warm_up[0]), int(warm_up[2]), int(proof[0]), ran.json["kernels"]

    swept, compiles, proved, kernels = seal_and_count()
    requests, *rest = seal_and_count()
    assert compiles > 0 and requests < swept / 4
    assert rest == [0, proved, kernels]
    assert seal_and_count("--no-cache") == (swept, compiles, proved, kernels)


@pytest.mark.heavy
def test_the_blocks_stay_free_where_no_kernel_holds_them(docker, seal):
    ran = seal("--simulate", "a800-pcie-80gb", "--", "--card", "--max-model-len", "2048")
    assert ran.status == 0 and "kv-blocks-pinned" not in ran.ids, ran.stdout + ran.stderr
    assert docker.inspect(ran.json["image"]).command[-1] == "2048"


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--", "-cc", '{"compile_sizes": [1, 8]}'], "`compile_sizes` would bake"),
        (["--", "--max-model-len", "auto"], "`--max-model-len auto` would bake"),
        (["--env", "TORCHINDUCTOR_MAX_AUTOTUNE=1"], "`MAX_AUTOTUNE=1` would bake"),
        (["--", "--gpu-memory-utilization", "most"], "'most' is not a share"),
        (["--", "-tp", "128"], "ask for 128 cards"),
    ],
)
def test_what_cannot_be_simulated_honestly_is_refused(seal, flags, words):
    ran = seal("--simulate", "a800-sxm4-80gb", *flags)
    assert ran.status == 2 and words in ran.json["findings"][0]["message"]


def test_run_serves_on_a_simulated_card_and_says_so(docker, project):
    flags = ["--model", "model", "--target", "as-cuda", "--simulate", "a800-sxm4-80gb", "--json"]
    cache = ["--env", "TRITON_CACHE_DIR=/tmp/cache"]
    ran = project.builder("run", project.tag, *flags, *cache, "--port", "0", "--", "--card")
    assert (ran.status, ran.ids) == (0, ["simulated-answers"]), ran.stderr
    service = Service(docker, ran.json["container"])
    try:
        assert f"1 x {A800}" in service.execute(["ls", "/tmp/cache"]).stdout
    finally:
        service.remove()


def test_only_cuda_is_simulated_and_a_real_seal_needs_weights(seal):
    ran = seal("--simulate", "a800-sxm4-80gb", target="app")
    assert ran.status == 2 and "only CUDA cards are simulated" in ran.stdout
    assert seal(target="app").ids == ["missing-shard"]


@pytest.mark.heavy
def test_make_seals_in_one_command(docker, project):
    small_model(project.root / "whole")
    tag = f"{project.tag}-made"
    flags = ["--target", "app", "--tag", tag, "--model", "whole", "--json"]
    ran = project.builder("make", *flags, "--seal", "--", "--dtype", "half")
    assert ran.status == 0, ran.stdout + ran.stderr
    sealed, unsealed = docker.inspect(tag), docker.inspect(f"{tag}-unsealed")
    docker.remove(tag)
    docker.remove(ran.json["unsealed"])
    assert (ran.json["image"], ran.json["id"]) == (tag, sealed.id)
    assert (sealed.command[-1], ran.json["sealed"]["parent"]) == ("half", unsealed.id)
    assert "kernels-left" not in ran.ids and "Starting vLLM" not in ran.stderr
    assert project.builder("make", *flags, "--", "--dtype", "half").status == 2
    assert "made for one model" in project.builder("make", "--target", "app", "--seal").stderr


@pytest.mark.heavy
@pytest.mark.parametrize(("argument", "serves"), [("--restless", True), ("--die=now", False)])
def test_after_a_failed_seal_only_an_image_that_serves_is_tagged(docker, project, argument, serves):
    small_model(project.root / f"model-{serves}")
    project.write("recipes/failing.yaml", f"extends: app\ncommand: [/model, {argument}]\n")
    tag = f"{project.tag}-failing"
    flags = ["--target", "failing", "--tag", tag, "--model", f"model-{serves}", "--seal"]
    assert project.builder("make", *flags).status != 0
    assert docker.inspect(tag) is None and "unproved-" not in docker.call("images").stdout
    assert bool(docker.inspect(f"{tag}-unsealed")) == serves
    if serves:
        docker.remove(f"{tag}-unsealed")


@pytest.mark.heavy
def test_the_ci_examples_seal_a_target_that_has_a_model(docker, project):
    small_model(project.root / "models/app")
    assert project.builder("lock", "app").status == 0
    github = yaml.safe_load((SHIPPED / "examples/github/.github/workflows/images.yml").read_text())
    gitlab = yaml.safe_load((SHIPPED / "examples/gitlab/ci/make.yml").read_text())
    scripts = [s["run"] for s in github["jobs"]["make"]["steps"] if s.get("id") == "make"]
    env = {"TARGET": "app", "TARGET_NAME": "app", "MODEL": "models/app", "GITHUB_REF": "other"}
    env |= {"REGISTRY": "127.0.0.1:9", "CI_REGISTRY_IMAGE": "127.0.0.1:9", "CI_DEFAULT_BRANCH": "m"}
    for script in (*scripts, *gitlab[".make"]["script"]):
        run_script(project, script, **env)
        report = json.loads((project.root / "report.json").read_text())
        assert docker.inspect(report["image"]).labels["accel-builder.sealed"]
        docker.remove(report["image"])
        docker.remove(report["unsealed"])


@pytest.mark.heavy
def test_a_seals_warning_names_the_image_as_make_tags_it(docker, project):
    small_model(project.root / "warned")
    project.write("Dockerfile", f"FROM {python_base(docker)}\nLABEL accel-builder.stand-in=test\n")
    project.recipe(RECIPE, name="faked", base="dockerfile: ../Dockerfile")
    tag = f"{project.tag}-warned"
    flags = ["--target", "faked", "--tag", tag, "--model", "warned", "--seal", "--json"]
    ran = project.builder("make", *flags)
    assert ran.status == 0, ran.stdout + ran.stderr
    docker.remove(tag)
    docker.remove(ran.json["unsealed"])
    places = {each["id"]: each["where"] for each in ran.json["findings"]}
    assert places["stand-in-image"] == f"{tag}-unsealed"
    assert "unproved-" not in ran.stdout + ran.stderr

"""The `serves` check, on the CPU with a stand-in server. tests/e2e has vLLM on a simulated card."""

import shutil

import pytest

from tests.support.projects import python_base
from tests.support.sealing import STAND_IN

RECIPE = """
components:
  server: {{script: server/install.sh, outputs: {{bin: /usr/local/bin}}}}
entrypoint: [vllm, serve]
command: [/model, {}]
"""


def make(project, docker, flags, more=""):
    shutil.copytree(STAND_IN, project.root / "images/server", dirs_exist_ok=True)
    project.recipe(RECIPE.format(flags) + more, base=f"image: '{python_base(docker)}'")
    ran = project.make()
    return ran, {check["name"]: check for check in ran.json["checks"]}


def test_make_starts_the_server_and_says_what_is_left_to_compile(docker, project):
    ran, checks = make(project, docker, "--max-model-len, '99999', --port, '9000'")
    assert (ran.status, checks["serves"]["status"]) == (0, "passed"), ran.stdout
    assert "answers 3 requests on this CPU; 3 compiles" in checks["serves"]["reason"]
    assert "without --max-model-len" in checks["serves"]["reason"]
    assert checks["jit"]["status"] == "skipped"
    (left,) = ran.json["findings"]
    assert "greedy" in left["message"] and f"builder seal {project.tag} --model" in left["fix"]

    # The user's own flags all count, and the stand-in lacks this one.
    asked = project.builder("verify", project.tag, "--json", "--", "--quantization", "awq")
    assert asked.status == 1 and "--quantization" in asked.json["findings"][0]["message"]
    refused = project.builder("verify", project.tag, "--simulate", "a800-pcie-80gb")
    assert refused.status == 2 and "only CUDA cards are simulated" in refused.stderr


@pytest.mark.heavy
def test_a_server_that_cannot_start_gets_no_tag_unless_that_is_waived(docker, project):
    ran, checks = make(project, docker, "--no-such-flag")
    docker.remove(ran.json["id"])
    assert (ran.status, checks["serves"]["status"]) == (1, "failed")
    assert docker.inspect(project.tag) is None

    waiver = f"checks: {{waive: [{{id: {ran.ids[0]}, reason: given at run time}}]}}"
    ran, checks = make(project, docker, "--no-such-flag", waiver)
    assert (ran.status, checks["serves"]["status"]) == (0, "skipped"), ran.stdout


@pytest.mark.heavy
def test_kernels_are_kept_while_packages_are_only_added_and_still_count(docker, project):
    def check(packages):
        ran, checks = make(project, docker, "--indexed", f"packages: [{packages}]")
        assert (ran.status, len(ran.json["compiled"])) == (0, 3), ran.stdout
        images.append(ran.json["id"])
        return checks["serves"]["reason"]

    images = []
    project.wheel("first", "1.0")
    project.wheel("second", "1.0")
    try:
        assert "kept" not in check("first")
        assert "were kept from the last build" in check("first, second")
        assert "kept" not in project.builder("verify", project.tag, "--fresh").stdout
        assert "kept" not in check("second")
    finally:
        for image in images[:-1]:
            docker.remove(image)


@pytest.mark.heavy
def test_a_fault_in_the_image_does_not_wait_for_its_server(docker, project):
    ran, checks = make(project, docker, "--hang", "checks: {imports: [absent]}")
    running = docker.call("ps", "--quiet", f"--filter=ancestor={ran.json['id']}").stdout
    docker.remove(ran.json["id"])
    assert (ran.status, checks["serves"]["reason"]) == (1, "the faults above come first")
    assert not running

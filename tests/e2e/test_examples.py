"""The examples of teams' recipes, as their READMEs use them."""

import json
import shutil

import pytest

from builder.locations import SHIPPED
from builder.resolve.base_dockerfile import dockerfile_inputs
from tests.standins.dtk import symptoms
from tests.standins.dtk.build import standin
from tests.support.cli import builder
from tests.support.projects import output_of
from tests.support.published_models import weightless


def copy_example(name, project):
    shutil.copytree(SHIPPED / "examples" / name, project.root, dirs_exist_ok=True)


def test_a_dcu_teams_dockerfile_on_the_standin(project, docker):
    copy_example("dcu-dockerfile", project)
    recipe = project.root / "recipes/team.yaml"
    vendors_image = project.target("team").recipe.base.args["BASE"]
    with standin(docker) as base:
        recipe.write_text(recipe.read_text().replace(vendors_image, base))
        built_base = (
            f"localhost/builder-dockerfile:{dockerfile_inputs(project.target('team'))[:16]}"
        )
        try:
            made = project.builder("make", "--target", "team", "--tag", project.tag, "--json")
            assert made.status == 0, made.stdout + made.stderr
            assert [entry["architectures"] for entry in made.json["prebuilt"]] == [["gfx906"]]
            assert "time-zone-missing" not in made.ids
            image = docker.inspect(project.tag)
            assert image.entrypoint == ("/workspace/start.sh",)
            assert image.labels["com.example.team"] == "search"
            seen = symptoms.guided_request(docker, project.tag)
            assert seen.get("reply") and seen["compilers"] == [], seen["log"]
        finally:
            docker.remove(project.tag)
            docker.remove(built_base)


def test_an_a800_teams_recipe_is_built_and_sealed(project, docker, tmp_path):
    copy_example("a800-team", project)
    model = weightless("Qwen3-30B-A3B", tmp_path / "model", layers=2)
    assert builder("lock", "--target", "team", cwd=project.root).status == 0
    flags = ["--model", model, "--seal", "--simulate", "a800-sxm4-80gb", "--tag", project.tag]
    made = builder("make", "--target", "team", "--locked", *flags, "--json", cwd=project.root)
    try:
        assert made.status == 0, made.stdout + made.stderr
        image = docker.inspect(project.tag)
        assert (image.user, image.entrypoint) == ("app", ("/app/start.sh",))
        record = json.loads(docker.read_file(project.tag, "/opt/builder/seal/seal.json"))
        assert record["device"]["simulated"]
        code = "import humanize, ssl, ulid; print(ssl.create_default_context().get_ca_certs())"
        assert "Example CA" in output_of(docker, project.tag, "python3", "-c", code)
    finally:
        docker.remove(f"{project.tag}-unsealed")


@pytest.mark.parametrize("command", ["show", "render"])
def test_sglang_on_a_vendors_base_is_rendered_with_nothing_of_vllm(project, command):
    copy_example("dcu-sglang", project)
    flags = ["--out", "out"] if command == "render" else []
    ran = project.builder(command, "--target", "sglang", *flags)
    assert ran.status == 0, ran.stderr
    text = ran.stdout
    if command == "render":
        names = ("Dockerfile", "requests/finish.json")
        text = "".join((project.root / "out" / name).read_text() for name in names)
    assert "sglang.srt.entrypoints.http_server" in text and "/opt/dtk/env.sh" in text
    assert "vllm" not in text

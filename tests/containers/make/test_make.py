"""`builder make` from recipe to tag, on small images."""

import json
import subprocess

import pytest

from builder.engine.protocol import Container
from tests.support.cli import COMMAND
from tests.support.projects import output_of, python_base

RECIPE = """
packages: [server]
patches: [answer]
checks: {imports: [server]}
"""
PATCH = """
why: The answer is off by one.
package: server
versions: ">=1"
edits:
  - {{file: server/__init__.py, replace: "{old}", with: "{new}"}}
"""
PROBE = """
import server
from probe_kit import fault

if server.ANSWER != 42:
    fault("wrong answer")
"""
ASK = ["python3", "-c", "import server; print(server.ANSWER)"]


def write_server(project, engine, *, recipe=RECIPE, source=""):
    project.wheel("server", "1.0", source=f"ANSWER = 41\n{source}")
    project.recipe(recipe, base=f"image: {python_base(engine)}")
    write_patch(project)


def write_patch(project, old="ANSWER = 41", new="ANSWER = 42"):
    project.write("patches/answer/patch.yaml", PATCH.format(old=old, new=new))
    project.write("patches/answer/probe.py", PROBE)


def made(project, *flags, **env):
    ran = project.make(*flags, **env)
    assert ran.status == 0, ran.stderr + ran.stdout
    return ran


def test_make_installs_patches_and_records(project, engine):
    write_server(project, engine)
    ran = made(project)
    assert "has no lock" in ran.stderr
    assert ran.json["image"] == project.tag
    assert output_of(engine, project.tag, *ASK, user="12345", read_only=True) == "42\n"
    receipt = json.loads(engine.read_file(project.tag, "/opt/builder/receipt.json"))
    assert receipt["packages"]["server"] == "1.0"
    assert receipt["base"]["id"] == engine.inspect(python_base(engine)).id
    assert [(patch["id"], patch["state"]) for patch in receipt["patches"]] == [
        ("answer", "applied")
    ]


def test_a_rebuild_does_only_what_changed_and_a_failure_moves_no_tag(project, docker):
    write_server(project, docker)
    assert project.make("--locked").status == 2
    assert project.builder("lock", "--target", "app").status == 0
    first = docker.inspect(made(project, "--locked").json["id"])

    again = made(project)
    assert (again.json["built"], again.json["id"]) == (False, first.id)
    assert "Checking the image" not in again.stderr

    write_patch(project, new="ANSWER = 6 * 7")
    second = docker.inspect(made(project).json["id"])
    installed = len(docker.inspect(python_base(docker)).layers) + 4
    assert second.layers[:installed] == first.layers[:installed]
    assert second.layers != first.layers
    docker.remove(first.id)

    write_patch(project, old="ANSWER = 40")
    drifted = project.make()
    assert (drifted.status, drifted.ids[0]) == (4, "patch-drifted")
    assert "Applying patches failed" in drifted.stderr
    assert docker.inspect(project.tag).id == second.id


@pytest.mark.heavy
def test_two_clean_builds_from_one_lock_agree(project, docker, podman):
    write_server(project, docker)
    python_base(podman)
    assert project.builder("lock", "--target", "app", "--engine", "docker").status == 0
    project.wheel("server", "2.0", source="ANSWER = 0")
    made(project, "--engine", "docker")
    made(project, "--engine", "podman")
    receipts = [e.read_file(project.tag, "/opt/builder/receipt.json") for e in (docker, podman)]
    assert receipts[0] == receipts[1]
    assert json.loads(receipts[0])["packages"]["server"] == "1.0"


def test_a_wheel_that_differs_from_the_lock_is_not_installed(project, docker):
    write_server(project, docker)
    assert project.builder("lock", "--target", "app").status == 0
    project.wheel("server", "1.0", source="ANSWER = 41  # another build")
    ran = project.make()
    assert ran.status == 4
    assert "Installing Python packages failed" in ran.stderr


def test_a_refused_image_keeps_an_id_and_gets_no_tag(project, docker):
    needs_a_login = "import os, pwd\npwd.getpwuid(os.getuid())\n"
    write_server(project, docker, source=needs_a_login, recipe=RECIPE.replace("answer", ""))
    ran = project.make()
    assert (ran.status, ran.ids[0]) == (1, "uid-no-passwd")
    assert docker.inspect(project.tag) is None
    assert docker.run(Container(ran.json["image"], ASK)).stdout == "41\n"
    docker.remove(ran.json["image"])


@pytest.mark.heavy
def test_another_base_drops_the_pin_and_keeps_its_user(project, docker):
    write_server(project, docker)
    assert project.builder("lock", "--target", "app").status == 0
    other = f"{project.tag}-base"
    dockerfile = f"FROM {python_base(docker)}\nUSER 1000:1000\n".encode()
    subprocess.run([*docker.command, "build", "-qt", other, "-"], input=dockerfile, check=True)
    try:
        assert "pin of the base is dropped" in made(project, "--base", other, "--locked").stderr
        assert output_of(docker, project.tag, "id", "-u") == "1000\n"
    finally:
        docker.remove(other)


def test_the_disk_is_checked_before_the_build(project, docker):
    project.recipe("host: {build_disk_gb: 1e9}", base=f"image: {python_base(docker)}")
    ran = project.make()
    assert (ran.status, ran.ids) == (3, ["disk-full"])
    assert "Building" not in ran.stderr


def test_two_makes_at_once_both_end_well(project, docker, monkeypatch):
    write_server(project, docker)
    for name, value in project.env.items():
        monkeypatch.setenv(name, str(value))
    command = [COMMAND, "make", "--target", "app", "--tag", project.tag]
    makes = [subprocess.Popen(command, cwd=project.root) for _ in range(2)]
    assert [make.wait() for make in makes] == [0, 0]
    assert output_of(docker, project.tag, *ASK) == "42\n"

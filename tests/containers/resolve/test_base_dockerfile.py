"""A team's own Dockerfile as the base."""

import json
import uuid

import pytest

from builder.resolve.base_dockerfile import dockerfile_inputs
from tests.support.projects import output_of, python_base

TEXT = 'it\'s "$HOME"\nRUN false'
DOCKERFILE = """
    ARG BASE
    FROM $BASE AS serving
    ARG TEXT
    COPY . /app
    RUN printf %s "$TEXT" >/text && echo "$https_proxy" | grep -c proxy.invalid >/proxy; \\
        grep -c mirror.invalid /etc/xdg/pip/pip.conf >/mirror; date +%N >/stamp

    FROM serving
    RUN false
"""
SETTINGS = {
    "https_proxy": "http://me:s3cr3tX@proxy.invalid:1",
    "PIP_INDEX_URL": "https://me:s3cr3tX@mirror.invalid/simple",
    "UV_DEFAULT_INDEX": "",
    "UV_INDEX_URL": "",
    "PIP_NO_INDEX": "",
}


@pytest.fixture
def team(project, engine):
    project.write("docker/Serving.dockerfile", DOCKERFILE)
    project.write("source/.dockerignore", "*.log")
    project.write("source/main.py", uuid.uuid4().hex)
    project.write("source/run.log", "")
    base = {
        "dockerfile": "../docker/Serving.dockerfile",
        "context": "../source",
        "args": {"BASE": python_base(engine), "TEXT": TEXT},
        "target": "serving",
    }
    project.recipe(base=json.dumps(base)[1:-1])
    tags = set()

    def make(*flags):
        tags.add(f"localhost/builder-dockerfile:{dockerfile_inputs(project.target())[:16]}")
        return project.make(*flags, **SETTINGS)

    yield make
    for tag in (project.tag, *tags):
        engine.remove(tag)


@pytest.mark.buildkit_first
def test_the_dockerfile_is_built_with_the_users_settings_and_only_after_an_edit(
    project, engine, team
):
    first = team()
    assert first.status == 0, first.stdout + first.stderr
    script = "cat /text /proxy /mirror; ls /app; find /etc/xdg -type f -size +0 2>/dev/null; true"
    mirror = "1\n" if engine.has_mounts else ""
    assert output_of(engine, project.tag, "sh", "-c", script) == f"{TEXT}1\n{mirror}main.py\n"
    assert engine.has_mounts or "not your package indexes" in first.stderr
    stored = str(engine.history(project.tag)) + first.stdout + first.stderr
    assert "s3cr3tX" not in stored
    assert "mirror.invalid/simple" not in stored

    project.write("source/run.log", "ignored")
    again = team()
    assert again.json["built"] is False and "Serving.dockerfile" not in again.stderr


@pytest.mark.heavy
@pytest.mark.parametrize("engine", ["docker"], indirect=True)
def test_edits_locks_and_failures(project, engine, team):
    first = team()
    assert project.builder("lock", "--target", "app").status == 0
    project.write("source/main.py", "edited")
    second = team("--locked")
    assert engine.read_file(project.tag, "/app/main.py") == b"edited"
    assert "dockerfile" in project.builder("diff", first.json["id"], project.tag).stdout

    stamp = engine.read_file(project.tag, "/stamp")
    assert team("--no-cache").status == 0
    assert engine.read_file(project.tag, "/stamp") != stamp

    dockerfile = project.root / "docker/Serving.dockerfile"
    project.write(dockerfile, DOCKERFILE.replace("COPY . /app", "RUN rm /usr/bin/python3"))
    assert team().ids == ["stale-lock"]
    project.write(dockerfile, DOCKERFILE.replace("COPY . /app", "RUN echo the $((6*7)) && false"))
    failed = team()
    assert failed.status == 4 and "the 42" in failed.stderr
    for made in (first, second):
        engine.remove(made.json["id"])

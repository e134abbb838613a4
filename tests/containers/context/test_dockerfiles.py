"""What the generated Dockerfiles do on each builder."""

import hashlib
import json
import random
import subprocess
import tarfile

import pytest

from builder import process
from tests.support.projects import output_of, python_base

PIECES = [
    *"\"'`$\\#&;|<>(){}[]=*~ \t",
    "${HOME}",
    "$(id)",
    "<<EOF",
    "RUN",
    "\\n",
    "你好",
    "a",
    "%s",
]


def test_any_text_stays_text(project, engine):
    chance = random.Random(1)
    texts = [*PIECES, *("".join(chance.choices(PIECES, k=chance.randint(2, 8))) for _ in range(60))]
    env = {f"TEXT_{index}": text for index, text in enumerate(texts)}
    extending = {"PATH": "/$HOME/'a:${PATH}", "UNSET": "$UNSET:/b"}
    recipe = {"python": "none", "env": env | extending}
    recipe |= {"entrypoint": ["/bin/echo", *texts], "command": texts}
    lines = [f"{key}: {json.dumps(value, ensure_ascii=False)}" for key, value in recipe.items()]
    project.recipe("\n".join(lines), base=f"image: {python_base(engine)}")
    ran = project.make()
    assert ran.status == 0, ran.stderr
    image = engine.inspect(project.tag)
    assert {name: image.env[name] for name in env} == env
    assert image.env["PATH"].startswith("/$HOME/'a:/usr/local/sbin:")
    assert (image.env["UNSET"], image.env["HOME"]) == ("/b", "/tmp")
    assert (image.entrypoint, image.command) == (("/bin/echo", *texts), tuple(texts))
    history = process.run([*engine.command, "history", "--quiet", project.tag]).stdout
    assert 0 < len(history.split()) < len(env), "a build step for each variable"


def write_components(project, engine):
    project.write("source/tool-1.0/word", "pinned")
    archive = project.wheels / "tool-1.0.tar.gz"
    with tarfile.open(archive, "w:gz") as packed:
        packed.add(project.root / "source/tool-1.0", "tool-1.0")
    project.write("images/first/build.sh", 'cp word "$OUT/word"; date +%N >"$OUT/stamp"\n')
    project.write("images/second/build.sh", 'echo "$(cat "$NEEDS/first/word") $END" >"$OUT/text"\n')
    text = f"""
        python: none
        components:
          first:
            script: first/build.sh
            source: {{pypi: tool==1.0, sha256: {hashlib.sha256(archive.read_bytes()).hexdigest()}}}
            outputs: {{stamp: /opt/stamp}}
          second:
            script: second/build.sh
            needs: [first]
            env: {{END: $(id)}}
            outputs: {{text: /opt/text}}
        """
    return project.recipe(text, base=f"image: {python_base(engine)}")


@pytest.mark.buildkit_first
def test_each_component_is_a_cached_stage(project, engine):
    write_components(project, engine)
    first = project.make()
    assert first.status == 0, first.stderr
    assert engine.read_file(project.tag, "/opt/text") == b"pinned $(id)\n"
    stamp = engine.read_file(project.tag, "/opt/stamp")

    project.write("images/second/build.sh", 'echo edited >"$OUT/text"\n')
    assert project.make().status == 0
    assert engine.read_file(project.tag, "/opt/text") == b"edited\n"
    assert engine.read_file(project.tag, "/opt/stamp") == stamp
    engine.remove(first.json["id"])


def test_a_component_with_a_wrong_source_or_no_output_stops_the_build(project, docker):
    recipe = write_components(project, docker)
    project.write("images/second/build.sh", "echo compiled nothing\n")
    ran = project.make()
    assert ran.status == 4
    assert "compiled nothing" in ran.stderr
    assert "did not write $OUT/text" in ran.stderr

    head, _, tail = recipe.read_text().partition("sha256: ")
    recipe.write_text(f"{head}sha256: {'0' * 64}{tail[64:]}", encoding="utf-8")
    assert project.make().ids == ["checksum-mismatch"]


@pytest.mark.heavy
def test_a_render_on_debian_builds_with_a_plain_docker_build(project, classic_docker):
    project.wheel("server", "1.0")
    project.recipe("packages: [server]")
    assert project.builder("lock", "--target", "app").status == 0
    assert project.builder("render", "--target", "app", "--out", "out").status == 0
    build = ["docker", "build", "--quiet", "--network", "host", "--tag", project.tag, "out"]
    subprocess.run(build, cwd=project.root, check=True)
    ask = "import server, sys; print(server.VERSION, sys.prefix)"
    assert output_of(classic_docker, project.tag, "python3", "-c", ask) == "1.0 /opt/venv\n"


@pytest.mark.buildkit_first
def test_a_components_folder_keeps_run_bits_and_links_and_may_come_from_windows(project, engine):
    folder = project.write("images/tool/data/word", "kept ").parents[1]
    project.write("images/tool/shared", "followed")
    (folder / "build.sh").write_bytes(b'cd "$FILES"\r\ntest -L alias\r\n./alias >"$OUT/text"\r\n')
    (folder / "helper").write_bytes(b"#!/bin/sh\r\ncat folder/word whole\r\n")
    (folder / "helper").chmod(0o755)
    for name, target in {"alias": "helper", "folder": "data", "whole": folder / "shared"}.items():
        (folder / name).symlink_to(target)
    text = "python: none\ncomponents: {tool: {script: tool/build.sh, outputs: {text: /opt/text}}}"
    project.recipe(text, base=f"image: {python_base(engine)}")
    ran = project.make()
    assert ran.status == 0, ran.stderr
    assert engine.read_file(project.tag, "/opt/text") == b"kept followed"

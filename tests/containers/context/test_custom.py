"""A recipe's own `files`, `steps`, `workdir`, `user` and `labels`, on each builder."""

import json

import pytest

from tests.support.audits import Packages
from tests.support.projects import output_of, python_base

ODD = """it's "$HOME" ${PATH} \\ `id` [a]* 你好"""
SITE = "/usr/local/lib/python3.11/dist-packages"


def write_recipe(project, base, **keys):
    lines = [f"{key}: {json.dumps(value, ensure_ascii=False)}" for key, value in keys.items()]
    project.recipe("\n".join(lines), base=f"image: {base}")


@pytest.mark.buildkit_first
def test_files_and_steps_reach_the_image_as_written(project, engine):
    project.wheel("server", "1.0")
    project.wheel("plugin", "1.0", requires=["absent"])
    project.write("recipes/requirements.txt", "server")
    project.write(f"recipes/{ODD}", "odd").chmod(0o600)
    project.write("recipes/.hidden", "hidden")
    project.write("app/inner/module.py", "")
    project.write("app/.gitignore", ".env")
    project.write("app/.env", "private")
    start = project.root / "app/start"
    start.write_bytes(b'#!/bin/sh\r\necho "$(id -un) $PWD $(cat made)"\r\n')
    start.chmod(0o700)
    workdir = f"/srv/{ODD}"
    write_recipe(
        project,
        python_base(engine),
        requirements=["requirements.txt"],
        no_deps=["plugin"],
        env={"GREETING": "hello"},
        workdir=workdir,
        files={ODD: f"/opt/{ODD}", ".hidden": "/etc", "../app": "."},
        steps=[
            "useradd --create-home app\nmkdir /data && chown app /data\necho $GREETING >/tmp/left",
            f"cat >text <<'EOF'\n{ODD}\nRUN false\nEOF",
            "python3 -c 'import server, plugin, inner.module'; cp /tmp/left made; rm /etc/issue",
            'echo "$https_proxy" | grep -q proxy.invalid && echo kept >~/data',
        ],
        user="app",
        labels={"com.example.team": ODD, "second": ""},
        entrypoint=["./start"],
    )

    ran = project.make(https_proxy="http://me:s3cr3tX@proxy.invalid:1")

    assert ran.status == 0, ran.stdout + ran.stderr
    image = engine.inspect(project.tag)
    assert (image.labels["com.example.team"], image.labels["second"]) == (ODD, "")
    assert "s3cr3tX" not in str(engine.history(image.id)) + str(image.env)
    assert engine.read_file(project.tag, "/tmp/left") == b"hello\n"
    assert output_of(engine, project.tag, "stat", "-c", "%a", "/tmp") == "1777\n"
    assert output_of(engine, project.tag, "./start") == f"app {workdir} hello\n"
    script = 'cat "$1" /etc/.hidden text ~/data; stat -c %U /data; ls -A; test ! -e /etc/issue'
    python = ["python3", "-c", "import os, sys; os.execvp('sh', sys.argv[1:])"]
    as_anyone = {"user": "12345", "read_only": True}
    said = output_of(
        engine, project.tag, *python, "sh", "-ec", script, "sh", f"/opt/{ODD}", **as_anyone
    )
    assert said == f"oddhidden{ODD}\nRUN false\nkept\napp\n.gitignore\ninner\nmade\nstart\ntext\n"


@pytest.mark.heavy
def test_a_failed_step_shows_its_output_and_an_unknown_user_is_refused(project, engine):
    steps = ["true", "echo about to fail\nfalse | cat\necho not reached"]
    write_recipe(project, python_base(engine), python="none", steps=steps)
    ran = project.make()
    assert ran.status == 4
    assert "step 2 exited with status 1" in ran.stderr and "\nnot reached" not in ran.stderr
    assert "about to fail" in ran.stderr

    write_recipe(project, python_base(engine), python="none", user="app")
    ran = project.make()
    assert ran.status == 4 and "the image has no user called app" in ran.stderr


@pytest.mark.heavy
def test_a_step_may_not_replace_the_vendors_torch(project, workshop, docker):
    workshop.site.install("torch")
    record = f"$(echo {SITE}/torch-*.dist-info)/RECORD"
    base, steps = workshop.build(), [f"echo torch/other.so,, >>{record}"]
    write_recipe(project, base, steps=steps)
    ran = project.make()
    assert (ran.status, ran.ids) == (4, ["vendor-torch-replaced"])
    assert docker.inspect(project.tag) is None

    write_recipe(project, base, steps=steps, may_replace=["torch"])
    assert "vendor-torch-replaced" not in project.make().ids


@pytest.mark.heavy
def test_a_step_has_the_sdk_and_apt_and_comes_before_the_patches(project, workshop, docker):
    workshop.root.write("opt/sdk/env.sh", "export SDK_NAME=sourced\nsdk_tool() { :; }\n")
    project.write("images/tool/build.sh", 'echo "$BUILDER_JIT" >"$OUT/jit"')
    Packages(project.root / "recipes/site").install("demo", source="ANSWER = 0\n")
    project.write(
        "patches/answer/patch.yaml",
        """
        schema: 1
        why: The answer is wrong.
        package: demo
        versions: "==1.0"
        edits: [{file: demo/__init__.py, replace: ANSWER = 41, with: ANSWER = 42}]
        """,
    )
    write_recipe(
        project,
        workshop.build("ENV BUILDER_JIT=deny"),
        components={"tool": {"script": "tool/build.sh", "outputs": {"jit": "/jit"}}},
        sdk={"script": "/opt/sdk/env.sh"},
        files={"site": SITE},
        steps=[
            f'test "$SDK_NAME" = sourced && sed -i "s/= 0/= 41/" {SITE}/demo/__init__.py',
            'test "$BUILDER_JIT" = allow && apt-get install -y hello',
        ],
        patches=["answer"],
    )
    ran = project.make()
    assert ran.status == 0, ran.stdout + ran.stderr
    script = "hello; python3 -c 'import demo; print(demo.ANSWER)'; ls /var/lib/apt/lists"
    said = output_of(docker, project.tag, "sh", "-c", f"{script}; cat /jit; echo $BUILDER_JIT")
    assert said == "Hello, world!\n42\nallow\ndeny\n"

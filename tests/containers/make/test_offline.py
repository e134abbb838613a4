"""`builder fetch`, and `make --offline` from nothing but its folder."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from tests.containers.make.test_make import ASK, write_server
from tests.support import installing
from tests.support.cli import builder
from tests.support.daemons import second_docker
from tests.support.projects import output_of, python_base
from tests.support.source_packages import plain_package, publish_commit, publish_sdist, serving

# Nothing answers there, so whatever asks for an index, a mirror or a proxy fails.
CLOSED = "http://127.0.0.1:9"
SETTINGS = ("PIP_INDEX_URL", "BUILDER_DEBIAN_MIRROR", "BUILDER_CONDA_CHANNEL", "https_proxy")


class Site:
    """Another machine, with the fetched folder and an empty cache."""

    def __init__(self, project, *flags):
        ran = project.builder("fetch", "--target", "app", "--out", "out", *flags)
        assert ran.status == 0, ran.stderr
        self.root, self.tag = project.root.with_name("the site"), project.tag
        self.root.mkdir()
        self.folder = (project.root / "out").rename(self.root / "fetched")
        shutil.rmtree(project.root)
        self.env = {**dict.fromkeys(SETTINGS, CLOSED), "BUILDER_CACHE": self.root / "cache"}

    def make(self, *flags):
        command = ["make", "--offline", "fetched", "--tag", self.tag, "--json", *flags]
        return builder(*command, cwd=self.root, env=self.env)

    def made(self, *flags):
        ran = self.make(*flags)
        assert ran.status == 0, ran.stderr + ran.stdout
        return ran

    def edit(self, name, old, new):
        file = self.folder / name
        text = file.read_text()
        assert old in text
        file.write_text(text.replace(old, new))


@pytest.mark.heavy
def test_a_fetched_folder_builds_after_edits_and_names_what_it_lacks(project, docker):
    write_server(project, docker)
    project.wheel("listed", "1.0")
    project.write("requirements.txt", "listed")
    project.write("word", "copied")
    with (project.root / "recipes/app.yaml").open("a") as recipe:
        recipe.write("\nrequirements: [../requirements.txt]\nfiles: {../word: /opt/word}\n")
        recipe.write("steps: [python3 -c 'import listed' && cp /opt/word /opt/again]\n")
    site = Site(project)
    site.edit("project/patches/answer/patch.yaml", "= 42", "= 6 * 7")
    site.edit("project/recipes/app.yaml", "patches:", "env: {PLACE: site}\npatches:")
    site.made()
    assert output_of(docker, site.tag, *ASK) == "42\n"
    source = "/usr/local/lib/python3.11/dist-packages/server/__init__.py"
    assert b"6 * 7" in docker.read_file(site.tag, source)
    assert docker.inspect(site.tag).env["PLACE"] == "site"
    assert docker.read_file(site.tag, "/opt/again") == b"copied"

    again = builder("fetch", "cpu", "--out", site.folder, "--engine", "none")
    assert again.status == 2 and "undo the edits of project/patches/answer/" in again.stderr

    site.edit("project/recipes/app.yaml", "[server]\n", "[server, other]\nsystem_packages: [jq]\n")
    ran = site.make()
    assert ran.ids == ["not-fetched"] and "Building" not in ran.stderr
    assert "Debian package jq" in ran.stdout and "Python package other" in ran.stdout

    (site.folder / "wheels/server-1.0-py3-none-any.whl").write_bytes(b"cut short")
    (site.folder / "base.tar").unlink()
    ran = site.make()
    assert (ran.status, ran.ids) == (2, ["fetched-file-damaged"])
    assert "base.tar is missing, wheels/server-1.0-py3-none-any.whl was altered" in ran.stdout


@pytest.mark.heavy
def test_debian_a_toolchain_and_every_kind_of_source_travel(project, docker):
    project.wheel("server", "1.0")
    project.wheel("tool", "1.0", requires=["helper"])
    project.wheel("helper", "1.0")
    plain_package(project, "local", build_requires=["tool"])
    publish_sdist(project, plain_package(project, "released"))
    publish_commit(plain_package(project, "cloned"))
    project.write("images/word/build.sh", 'jq -n 7 >"$OUT/word"\n')
    project.write("images/tool/build.sh", '/opt/toolchain/bin/ninja --version >"$OUT/tool"\n')
    download = [sys.executable, "-m", "pip", "download", "--quiet", "--python-version", "3.11"]
    subprocess.run([*download, "--no-deps", "-d", project.wheels, "py-rattler<0.31"], check=True)
    with serving(project.root) as address:
        project.recipe(f"""
            system_packages: [bc]
            packages: [server]
            source_packages: [../local, released==1.0, "git+{address}/cloned/.git@v1"]
            prebuild: {{toolchain: [ninja], system_packages: [make]}}
            components:
              word: {{script: word/build.sh, build_on: bookworm, build_packages: [jq],
                      outputs: {{word: /opt/word}}}}
              tool: {{script: tool/build.sh, outputs: {{tool: /opt/tool}}}}
            """)
        site = Site(project)
    site.made("--no-cache")
    ask = "python3 -c 'import server, local, released, cloned'; echo 6*$(cat /opt/word) | bc"
    assert output_of(docker, site.tag, "sh", "-fec", ask) == "42\n"
    assert docker.read_file(site.tag, "/opt/tool").startswith(b"1.")


@pytest.mark.heavy
def test_the_fetched_builder_loads_the_base_into_an_empty_engine(project, docker):
    write_server(project, docker)
    online = docker.inspect(project.make().json["id"])
    site = Site(project)
    installing.uv("venv", site.root / "venv")
    wheels = ["--no-index", "--find-links", site.folder / "builder", "accel-builder"]
    installing.uv("pip", "install", "--python", site.root / "venv", *wheels)
    with second_docker() as empty:
        command = [site.root / "venv/bin/builder", "make", "--offline", "fetched", "--json"]
        env = {"PATH": os.environ["PATH"], **site.env, **empty.env}
        done = subprocess.run(command, cwd=site.root, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        (image,) = json.loads(empty.call("inspect", json.loads(done.stdout)["id"]))
    assert image["Config"]["Labels"] == online.labels
    own = len(docker.inspect(python_base(docker)).layers) + 2
    assert image["RootFS"]["Layers"][own] == online.layers[own]


@pytest.mark.heavy
def test_a_child_with_a_debian_package_builds_offline_on_each_engine(project, engine):
    project.wheel("server", "1.0")
    project.wheel("extra", "1.0")
    text = "packages: [server]\nsystem_packages: [bc]\nchecks: {imports: [server]}"
    project.recipe(text, name="parent", base=f"image: {python_base(engine)}")
    assert project.builder("lock", "parent").status == 0
    project.write("recipes/app.yaml", "extends: parent\npackages: [extra]")
    site = Site(project)
    assert "Python packages: added-1" in site.made().stderr
    ask = "python3 -c 'import server, extra'; echo 40+2 | bc"
    assert output_of(engine, site.tag, "sh", "-ec", ask) == "42\n"

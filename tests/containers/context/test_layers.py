"""Packages arrive in layers whose bytes depend on those packages alone."""

import io
import json
import os
import tarfile

import pytest

from builder.agent.patching import record_file
from tests.containers.conftest import SITE
from tests.support.binaries import fat_binary, library_with_section
from tests.support.layers import package_layers
from tests.support.projects import output_of, python_base


def made(project, engine, *flags, target="app"):
    ran = project.builder("make", "--target", target, "--tag", project.tag, "--json", *flags)
    assert ran.status == 0, ran.stderr + ran.stdout
    return engine.inspect(ran.json["id"])


def contents(engine, image):
    """The names in each layer, by its digest."""
    with engine.save(image.id) as stream:
        saved = tarfile.TarFile(fileobj=io.BytesIO(stream.read()))
    files = json.load(saved.extractfile("manifest.json"))[0]["Layers"]
    return {
        digest: tarfile.TarFile(fileobj=saved.extractfile(file)).getnames()
        for file, digest in list(zip(files, image.layers, strict=True))[1:]
    }


def digest_of(engine, image, layer, package):
    if engine.name == "docker" and engine.has_mounts:
        return package_layers(engine, image.id)[layer][0]
    # The others' history does not tell, and saving an image takes long.
    record = f"{SITE}/{package}.dist-info/RECORD"
    return next(digest for digest, names in contents(engine, image).items() if record in names)


@pytest.mark.parametrize(
    "engine",
    ["docker", *(pytest.param(n, marks=pytest.mark.heavy) for n in ("classic_docker", "podman"))],
    indirect=True,
)
@pytest.mark.heavy
def test_a_layer_is_the_same_when_it_is_made_again_on_other_packages(project, engine):
    project.wheel("nvidia-cublas", "1.0")
    project.wheel("server", "1.0")
    project.recipe("packages: [nvidia-cublas, server]", base=f"image: {python_base(engine)}")
    first = made(project, engine)
    project.wheel("nvidia-cublas", "2.0")
    os.utime(project.wheels / "server-1.0-py3-none-any.whl", (1e9, 1e9))
    second = made(project, engine)
    assert digest_of(engine, second, "cuda-math", "nvidia_cublas-2.0") not in first.layers
    assert digest_of(engine, second, "rest", "server-1.0") in first.layers
    engine.remove(first.id)


@pytest.mark.heavy
def test_a_child_shares_its_parents_layers_and_pins(project, docker):
    project.wheel("server", "1.0")
    text = "packages: [server]\nchecks: {imports: [server]}"
    project.recipe(text, base=f"image: {python_base(docker)}")
    assert project.builder("lock", "app").status == 0
    parent = made(project, docker)

    project.wheel("server", "2.0")
    project.wheel("extra", "1.0")
    project.write("recipes/child.yaml", "extends: app\npackages: [extra]")
    child = made(project, docker, target="child")
    layers = package_layers(docker, child.id)
    own = child.layers.index(layers["added-1"][0])
    assert child.layers[:own] == parent.layers[:own]
    assert own == child.layers.index(layers["rest"][0]) + 3, "the bytecode is not shared"
    ask = "import os, extra, server; print(server.VERSION, os.path.exists(extra.__cached__))"
    assert output_of(docker, child.id, "python3", "-Bc", ask) == "1.0 True\n"
    docker.remove(parent.id)


@pytest.mark.heavy
def test_slim_and_files_that_two_wheels_have(project, docker, tmp_path):
    section = fat_binary((2, 90, b"other card"), (2, 80, b"this card"))
    library = library_with_section(tmp_path / "kernels.so", ".nv_fatbin", section).read_bytes()
    # The large file holds up the first name, which so would be the last to write the shared one.
    files = {"open/kernels.so": library, "open/libcublas.so.12": library, "shared.txt": b"open"}
    project.wheel("open", "1.0", licence="MIT", more=files)
    files = {"closed/large": bytes(50 << 20), "closed/kernels.so": library, "shared.txt": b"closed"}
    project.wheel("closed", "1.0", licence="Proprietary", more=files)
    recipe = f"""
        base: {{image: {python_base(docker)}}}
        accelerator: {{kind: cuda, architectures: [sm_80]}}
        packages: [open, closed]
        slim: true
        """
    project.write("recipes/app.yaml", recipe)
    ran = project.make()
    assert "loaded on a real card" in ran.stderr
    docker.tag(ran.json["id"], project.tag)  # With no torch, the gate may refuse it.

    def read(name):
        return docker.read_file(project.tag, f"/{SITE}/{name}")

    slimmed = read("open/kernels.so")
    assert b"other card" not in slimmed and b"this card" in slimmed
    row = record_file.row_in(read("open-1.0.dist-info/RECORD"), "open/kernels.so")
    assert row == record_file.row_of("open/kernels.so", slimmed)
    assert read("closed/kernels.so") == read("open/libcublas.so.12") == library
    assert read("shared.txt") == b"open"


@pytest.mark.heavy
def test_the_bases_release_of_a_package_goes_in_a_layer_of_its_own(project, docker, workshop):
    workshop.site.install("server", "0.9")
    workshop.site.write("server/__pycache__/__init__.cpython-311.pyc", "stale")
    project.wheel("server", "1.0")
    project.recipe("packages: [server>=1]", base=f"image: {workshop.build()}")
    image = made(project, docker)
    listing = output_of(docker, image.id, "ls", "-R", f"/{SITE}/server", f"/{SITE}")
    assert "server-1.0" in listing and "server-0.9" not in listing
    assert f"{SITE}/server/__pycache__" not in listing
    # A removal is marked with the time.
    record = f"{SITE}/server-1.0.dist-info/RECORD"
    (names,) = (names for names in contents(docker, image).values() if record in names)
    assert not [name for name in names if ".wh." in name]

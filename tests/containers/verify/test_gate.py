"""What the gate must not tag, and that `make`, `verify` and `push` agree."""

import subprocess
from dataclasses import replace

import pytest

from builder.verify.entry_point import follow_entry_point
from tests.containers.make.test_make import PROBE, write_server
from tests.support.audits import errors, statuses
from tests.support.engines import write_busybox_rootfs
from tests.support.projects import output_of
from tests.support.registries import registry

BROKEN = "raise OSError('libgomp.so.1: cannot open shared object file: No such file')"
SCRIPTS = {
    "sound": ("#!/bin/sh -e\n", 0o755, None),
    "through-env": ("#!/usr/bin/env sh\n", 0o755, None),
    "split": ("#!/usr/bin/env -S -u X A=b sh -e\n", 0o755, None),
    "no-run-bit": ("#!/bin/sh\n", 0o644, "mode is 0644"),
    "roots-alone": ("#!/bin/sh\n", 0o700, "mode is 0700"),
    "absent": ("#!/usr/bin/env absent\n", 0o755, "not in the image"),
    "split-absent": ("#!/usr/bin/env -S absent -u\n", 0o755, "not in the image"),
    "other-path": ("#!/usr/bin/env -S PATH=/nowhere sh\n", 0o755, "not in the image"),
    "crlf-env": ("#!/usr/bin/env sh\r\n", 0o755, "Windows line ends"),
    "crlf-flag": ("#!/bin/sh -e\r\n", 0o755, "Windows line ends"),
    "nested": ("#!/absent\n", 0o755, "not in the image"),
}


@pytest.mark.heavy
def test_the_entry_point_passes_if_and_only_if_it_starts(workshop):
    for name, (text, mode, _) in SCRIPTS.items():
        workshop.root.write(name, text).chmod(mode)
    image = workshop.engine.inspect(workshop.build("USER 1000"))
    tries = 'for name; do env "/$name" 2>/dev/null && echo "$name"; done; true'
    started = output_of(workshop.engine, image.id, "sh", "-c", tries, "sh", *SCRIPTS).split()

    for name, (*_, problem) in SCRIPTS.items():
        check = follow_entry_point(workshop.engine, replace(image, entrypoint=(f"/{name}",))).check
        assert (name in started) == (problem is None)
        assert check.status == ("failed" if problem else "passed"), name
        assert not problem or problem in check.findings[0].message


@pytest.mark.heavy
def test_a_shell_is_followed_to_the_program_that_it_ends_in(workshop):
    workshop.root.write("start.sh", "#!/bin/sh\nset -e\nexec vllm serve /model\n").chmod(0o755)
    image = workshop.engine.inspect(workshop.build())
    for entrypoint, status in [
        (("sh", "-c", "exec vllm serve /model"), "failed"),
        (("bash", "-ec", "cd /tmp && A=b vllm serve /model"), "failed"),
        (("/start.sh",), "failed"),
        (("sh", "-c", "exec python3 -m http.server"), "passed"),
        # The text does not show where these will find it.
        (("sh", "-c", ". /opt/env.sh && exec vllm serve /model"), "passed"),
        (("bash", "-lc", "exec vllm serve /model"), "passed"),
        (("sh", "-c", "exec /model/start.sh"), "passed"),
    ]:
        check = follow_entry_point(workshop.engine, replace(image, entrypoint=entrypoint)).check
        assert check.status == status, entrypoint


@pytest.mark.parametrize("workshop", ["docker", "podman"], indirect=True)
@pytest.mark.buildkit_first
def test_a_program_without_its_loader_cannot_start(workshop, project):
    write_busybox_rootfs(workshop.folder / "rootfs.tar")
    compile_program = ["gcc", "-x", "c", "-", "-o", workshop.root.folder / "serve"]
    subprocess.run(compile_program, input=b"int main(void) {}", check=True)
    image = workshop.build("ADD rootfs.tar /", 'CMD ["/serve"]', base="scratch")

    assert errors(project.builder("verify", image, "--json")) == [("entry-point-missing", "/serve")]


def refused(project, engine):
    ran = project.make()
    engine.remove(ran.json["id"])
    assert (ran.status, engine.inspect(project.tag)) == (1, None)
    return ran


@pytest.mark.heavy
def test_a_broken_torch_in_the_base_excuses_nothing_else(workshop, docker, project):
    workshop.site.torch_label(source=BROKEN)
    workshop.site.install("kept", source="import torch")
    workshop.site.install("raised", source="import torch")
    project.wheel("raised", "2.0", source="import torch")
    text = "packages: [raised==2.0]\nchecks: {imports: [kept, raised, vllm, kept.typo]}"
    project.recipe(text, base=f"image: '{workshop.build()}'")

    ran = refused(project, docker)

    assert errors(ran) == [
        ("missing-shared-lib", "raised"),
        ("missing-python-package", "vllm"),
        ("missing-python-package", "kept.typo"),
    ]
    assert [f["where"] for f in ran.json["findings"] if f["inherited"]] == ["kept", "torch"]


@pytest.mark.heavy
def test_an_inherited_error_is_judged_alike_with_no_cache_and_no_base(
    workshop, docker, project, tmp_path
):
    workshop.site.install("server", source=BROKEN, requires=["absent", "gone"])
    base = workshop.build(f"LABEL own={project.tag}")
    project.recipe("checks: {imports: [server]}", base=f"image: '{base}'")
    made = project.make()
    assert (made.status, statuses(made)["imports"]) == (0, "skipped")
    # As on another machine: loaded, the image has its layers and no parent.
    base_id, saved = docker.inspect(base).id, tmp_path / "saved"
    subprocess.run([*docker.command, "save", "-o", saved, project.tag], check=True)
    docker.remove(project.tag)
    docker.remove(base)
    docker.load(saved)
    assert docker.inspect(base_id) is None

    ran = project.builder("verify", project.tag, "--json", BUILDER_CACHE=tmp_path / "empty")
    shown = project.builder("verify", project.tag).stdout

    assert (ran.status, ran.json["findings"]) == (0, made.json["findings"])
    assert ran.json["checks"] == made.json["checks"]
    assert shown.count("warning [missing-python-package]") == 1
    assert "requires absent" in shown and "requires gone" in shown


@pytest.mark.heavy
def test_a_needed_patch_stops_make_verify_and_push_alike(docker, project, tmp_path):
    write_server(project, docker, recipe="packages: [server]")
    assert project.make().status == 0
    patch = project.root / "patches/answer/patch.yaml"
    patch.write_text(f"{patch.read_text()}cures: load-failed\nneeded_on: {{cpu: '>=1'}}\n")

    with registry(tmp_path / "registry") as plain:
        pushed = project.builder(
            "push", project.tag, "--registry", f"{plain.host}/team", "--insecure", "--json"
        )
    verdicts = [pushed, project.make(), project.builder("verify", project.tag, "--json")]

    assert [(ran.status, ran.ids) for ran in verdicts] == [(1, ["patch-missing"])] * 3


@pytest.mark.heavy
def test_a_patch_that_fits_and_is_left_out_is_a_warning(docker, project):
    write_server(project, docker)
    project.write("patches/answer/probe.py", PROBE.replace("!= 42", "< 0"))

    ran = project.make()

    assert (ran.status, ran.ids) == (0, ["patch-left-out"])
    assert "the probe of answer" in ran.json["findings"][0]["message"]

"""An arm64 image made on this machine with --sdk and --export, and `model bpu`'s last step."""

import subprocess

import pytest

from builder.engine.protocol import Build
from tests.support import rdk
from tests.support.board import check_board_image, make_board_image
from tests.support.engines import write_busybox_rootfs
from tests.support.models import small_gguf


@pytest.mark.heavy
def test_a_board_image_is_made_checked_and_exported_with_no_binfmt(project, docker):
    check_board_image(project, docker)

    def printed(*flags):
        return project.builder("run", project.tag, "--print", *flags)

    assert "--device=/dev/bpu_core0" in printed().stdout
    (folder := project.root / "qwen").mkdir()
    for name in ("a.gguf", "mmproj-a.gguf"):
        small_gguf(folder / name)
    assert "--model /model/a.gguf" in printed("--model", folder).stdout
    small_gguf(folder / "b.gguf")
    assert "holds 2 GGUF models" in printed("--model", folder).stderr


@pytest.mark.heavy
def test_a_program_that_the_board_cannot_run_is_neither_tagged_nor_exported(project, docker):
    """The board has no SVE, and arc4random came with glibc 2.36."""
    ran = make_board_image(project, 'asm("ptrue p0.b"); arc4random()')
    docker.remove(ran.json["id"])
    assert (ran.status, set(ran.ids)) == (1, {"cpu-isa-unsupported", "glibc-too-old"}), ran.stderr
    assert "exits with 132" in ran.stdout, "qemu hung until its time was up"
    assert docker.inspect(project.tag) is None and not (project.root / "导出 files").exists()


# Stands in for the vendor's compiler: it only reads what the configuration names.
HB_COMPILE = """#!/bin/sh
set -eu
value() { busybox sed -n "s/^ *$1: //p" config.yaml; }
[ "$*" = "-c config.yaml" ]
[ "$(value optimize_level)" != O0 ] || { echo "unsupported operator Foo"; exit 3; }
[ "$(value optimize_level)" != O1 ] || exit 0
busybox mkdir -p "$(value working_dir)"
cat "$(value onnx_model)" "$(value cal_data_dir)"/* \\
    >"$(value working_dir)/$(value output_model_file_prefix).hbm"
echo "stack: $(ulimit -s)"
"""


@pytest.mark.heavy
def test_model_bpu_runs_the_toolchain_only_where_it_is_present(project, docker, tmp_path):
    def prepare(*flags):
        command = [
            "model",
            "bpu",
            "onnx/a.onnx",
            "--images",
            "onnx",
            "--target",
            "rdk-s100",
            "--size=56x56",
        ]
        return project.builder(*command, "--out=a, b", "--toolchain", project.tag, "--json", *flags)

    (project.root / "onnx").mkdir()
    encoder = rdk.write_onnx(project.root / "onnx/a.onnx")
    rdk.photo(60, 60).save(project.root / "onnx/a.png")
    printed = prepare()
    assert (printed.status, printed.json["hbm"]) == (0, None)
    assert "does not have the vendor's image" in printed.json["checks"][-1]["reason"]

    project.write("image/hb_compile", HB_COMPILE).chmod(0o755)
    project.write("image/Dockerfile", "FROM scratch\nADD root.tar /\nCOPY hb_compile /bin/\n")
    write_busybox_rootfs(project.root / "image/root.tar")
    build = Build(project.root / "image", tmp_path / "log", docker.platform)
    docker.tag(docker.build(build, lambda step: None).id, project.tag)
    out = project.root / "a, b"
    ran = prepare()
    assert ran.json["hbm"] == str(out / "output/vision.hbm"), ran.stderr
    expected = encoder.read_bytes() + (out / "calibration/0000.npy").read_bytes()
    assert (out / "output/vision.hbm").read_bytes() == expected
    assert (out / "compile.log").read_text() == "stack: unlimited\n"
    assert subprocess.check_output(printed.json["command"], shell=True) == b"stack: unlimited\n"

    # The earlier model is still there, and must not pass for a new one.
    for level, words in (("O0", "unsupported operator Foo"), ("O1", "wrote no")):
        ran = prepare("--optimize", level)
        assert ran.status == 4 and "bpu-compile-failed" in ran.ids and words in ran.stderr

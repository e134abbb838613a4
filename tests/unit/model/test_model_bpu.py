"""`builder model bpu`, as far as the vendor's compiler."""

import shlex

import numpy as np
import onnx
import pytest
import yaml

from builder.errors import CheckFailedError, InputError
from builder.model.bpu.calibration import choose_pictures
from builder.model.bpu.graph import read_encoder
from tests.support import rdk
from tests.support.cli import builder
from tests.support.rdk import Tensor, photo, write_onnx

pytestmark = pytest.mark.slow


@pytest.fixture
def work(tmp_path):
    """A user's folder, with an encoder for 56 x 56 pixels and three pictures."""
    folder = tmp_path / "编码器, one"
    (folder / "图 片").mkdir(parents=True)
    for seed, name in enumerate(("a.png", "b 猫.JPG", "c.bmp")):
        photo(90, 70, seed).save(folder / "图 片" / name)
    write_onnx(folder / "vision.onnx")
    return folder


def prepare(work, *flags, target="rdk-s100", size=("--size", "56x56"), **options):
    command = ["model", "bpu", "vision.onnx", "--images", "图 片", "--target", target, "--print"]
    return builder(*command, *size, *flags, cwd=work, **options)


def test_the_tensors_are_the_runners_and_the_configuration_is_for_the_board(work):
    ran = prepare(work, "--json", target="rdk-s100p", env={"LC_ALL": "C"})
    assert (ran.status, ran.ids) == (0, ["bpu-calibration-thin"]), ran.stderr
    out = work / "vision-nash-m"
    config = yaml.safe_load((out / "config.yaml").read_text())
    assert config["model_parameters"]["march"] == "nash-m"
    assert (out / config["model_parameters"]["onnx_model"]).samefile(work / "vision.onnx")
    inputs = config["input_parameters"]
    assert (inputs["input_name"], inputs["input_shape"]) == ("in0", "1x3x16x392")
    assert inputs["input_type_rt"] == inputs["input_type_train"] == "featuremap"
    words = shlex.split(ran.json["command"])
    assert words[-3:] == ["hb_compile", "-c", "config.yaml"] and "ai_toolchain" in words[-4]
    assert ran.json["hbm"] is None and ran.json["checks"][-1]["status"] == "skipped"

    built, result = rdk.native_build(), Tensor(np.zeros((4, 8), "float32"))
    tensors = sorted((out / config["calibration_parameters"]["cal_data_dir"]).iterdir())
    assert len(tensors) == 3
    for picture, tensor in zip(ran.json["pictures"], tensors, strict=True):
        model = rdk.write_hbm(work / "a.hbm", Tensor(np.load(tensor)), result, tolerance=0)
        command = [built / "bpu-vision", "--encode-only", "--encoder", model, "--image"]
        done = rdk.run_program(*command, work / picture, sdk=built / "sdk")
        assert (done.returncode, "stand-in:" in done.stderr) == (0, False), done.stderr


def test_the_size_is_never_guessed_and_names_an_encoder_that_is_not_square(work):
    assert "4 image tokens, but not their shape" in prepare(work, size=()).stderr
    write_onnx(work / "vision.onnx", [(24, 1176)], [(6, 8)])
    ran = prepare(work, "--size", "84x56")
    assert ran.status == 0 and "vision-84x56.hbm" in ran.stdout
    config = yaml.safe_load((work / "vision-nash-e/config.yaml").read_text())
    assert config["model_parameters"]["output_model_file_prefix"] == "vision-84x56"
    assert np.load(work / "vision-nash-e/calibration/0000.npy").shape == (24, 1176)


def test_a_second_run_replaces_the_tensors_and_loses_nothing(work):
    def files():
        return {path: path.read_bytes() for path in (work / "out").rglob("*") if path.is_file()}

    prepare(work, "--out", "out")
    with (work / "out/config.yaml").open("a") as config:
        config.write("  jobs: 32\n")
    before = files()
    (work / "图 片/z.jpg").write_text("<html>")
    ran = prepare(work, "--out", "out", "--precision", "int8")
    assert ran.status == 2 and "z.jpg is not a JPEG" in ran.stderr
    assert files() == before

    assert prepare(work, "--out", "out", "--count", "1", "--precision", "int8").status == 0
    assert {path.name for path in files()} == {"config.yaml", "config.earlier.yaml", "0000.npy"}
    assert "int8" in (work / "out/config.yaml").read_text()
    assert "jobs: 32" in (work / "out/config.earlier.yaml").read_text()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--out", "图 片"], "holds files that `model bpu` did not write"),
        (["--out", "vision.onnx"], "cannot be written"),
        (["--target", "cpu"], "is not for one kind of BPU"),
        (["--images", "absent"], "is not a folder with pictures"),
        (["--size", "448x448"], "is not the encoder's 4 image tokens"),
        (["--toolchain", "--privileged"], "--toolchain"),
    ],
)
def test_a_bad_command_line_is_refused(work, flags, message):
    ran = prepare(work, *flags)
    assert ran.status == 2 and message in ran.stderr
    assert {path.name for path in work.iterdir()} == {"vision.onnx", "图 片"}


PATCHES = (1, 3, 16, 392)
MISFITS = {
    "it has 2 inputs": {"inputs": [PATCHES, (1, 3)]},
    "it has 2 outputs": {"outputs": [(4, 8), (4, 8)]},
    "has no fixed shape": {"inputs": [("patches", 1176)]},
    "[1, 3, 448, 448] is not Qwen2.5-VL's patches": {"inputs": [(1, 3, 448, 448)]},
    "[18, 1176] is not Qwen2.5-VL's patches": {"inputs": [(18, 1176)]},
    "is not float32": {"element": onnx.TensorProto.FLOAT16},
    "[16, 8] is not [4, width]": {"outputs": [(16, 8)]},
    "[2, 4, 8] is not [4, width]": {"outputs": [(2, 4, 8)]},
}


@pytest.mark.parametrize("message", MISFITS)
def test_a_graph_that_the_runner_cannot_feed_is_refused(tmp_path, message):
    with pytest.raises(CheckFailedError) as refusal:
        read_encoder(write_onnx(tmp_path / "a.onnx", **MISFITS[message]))
    assert message in refusal.value.message and refusal.value.fault == "bpu-graph-mismatch"


def test_an_open_output_and_a_new_opset_are_warnings(tmp_path):
    assert not read_encoder(write_onnx(tmp_path / "a.onnx", outputs=[(1, 4, 8)])).warnings
    encoder = read_encoder(write_onnx(tmp_path / "a.onnx", outputs=[("n", 8)], opset=21))
    assert [finding.id for finding in encoder.warnings] == ["bpu-graph-unchecked", "bpu-opset"]


def test_a_file_that_is_not_whole_is_refused(tmp_path):
    path = write_onnx(tmp_path / "a.onnx")
    whole = path.read_bytes()
    for content in (
        b"version https://git-lfs.github.com/spec/v1\n",
        *(whole[:n] for n in range(len(whole))),
    ):
        path.write_bytes(content)
        with pytest.raises(InputError, match="is not a complete ONNX model"):
            read_encoder(path)


def test_weights_in_another_file_must_be_whole(tmp_path):
    path = write_onnx(tmp_path / "a.onnx")
    onnx.save(onnx.load(path), path, save_as_external_data=True, location="w", size_threshold=0)
    assert read_encoder(path).tokens == 4
    (tmp_path / "w").write_bytes(b"cut")
    with pytest.raises(InputError, match="its weights in w are missing, truncated"):
        read_encoder(path)


def test_pictures_are_taken_evenly_from_all_folders(tmp_path):
    for folder in ("day", "night", ".thumbnails"):
        (tmp_path / folder).mkdir()
        for name in ("._0.jpg", "notes.txt", *(f"{number}.jpg" for number in range(50))):
            (tmp_path / folder / name).touch()
    pictures, (note,) = choose_pictures(tmp_path, 20)
    assert [picture.parent.name for picture in pictures] == ["day"] * 10 + ["night"] * 10
    assert note.message.startswith("2 files are not JPEG")

"""The BPU runner's encoder half, natively under ASan and UBSan, on the stand-in SDK."""

import re

import numpy as np
import pytest
from PIL import Image, ImageOps

from tests.support import rdk
from tests.support.rdk import INPUT_SHAPE, PADDED_STRIDES, Tensor, photo, write_hbm

pytestmark = pytest.mark.slow

RESULT = np.random.default_rng(1).normal(size=(256, 50)).astype("float32")
SMALL_RESULT = Tensor(RESULT[:4])
CALLS = re.findall(r"each\((\w+)\)", (rdk.RUNNER / "sdk.h").read_text())
RELEASES = ("hbDNNRelease", "hbUCPReleaseTask", "hbUCPFree")


@pytest.fixture(scope="module")
def built():
    return rdk.native_build()


@pytest.fixture(scope="module")
def references(tmp_path_factory):
    """Pictures by name, each with transformers' tensor for it."""
    folder = tmp_path_factory.mktemp("pictures")
    # transformers itself resizes the last two, to 84 x 56 and to 56 x 56.
    sizes = {"square": (448, 448), "small": (56, 56), "wide": (95, 61), "tiny": (9, 9)}
    paths = [folder / f"图 {name}.png" for name in sizes]
    for path, size in zip(paths, sizes.values(), strict=True):
        photo(*size).save(path)
    return dict(zip(sizes, zip(paths, rdk.transformers_inputs(*paths), strict=True), strict=True))


@pytest.fixture
def encode(built, tmp_path):
    """Runs the encoder half. What it dumped is in `.input` and `.output`."""

    def run(picture, given, result, *flags, tolerance=1e-6, **env):
        model = write_hbm(tmp_path / "vision.hbm", given, result, tolerance)
        dumps = {name: tmp_path / f"{name}.npy" for name in ("input", "output")}
        command = [built / "bpu-vision", "--encode-only", "--encoder", model, "--image", picture]
        command += [f"--dump-{name}={path}" for name, path in dumps.items()]
        done = rdk.run_program(*command, *flags, **{"sdk": built / "sdk", **env})
        for name, path in dumps.items():
            setattr(done, name, np.load(path) if path.exists() else None)
            path.unlink(missing_ok=True)
        return done

    return run


@pytest.fixture
def small(references):
    picture, patches = references["small"]
    return picture, Tensor(rdk.as_exported(patches))


def require_clean(done):
    assert done.returncode == 0, done.stderr
    assert "stand-in:" not in done.stderr
    assert done.stdout == ""


def test_the_cpp_tests_pass(built, tmp_path):
    exif = Image.Exif()
    exif[0x112] = 6
    samples = {"a.png": {}, "a.bmp": {}, "a.jpg": {"exif": exif}, "b.jpg": {"progressive": True}}
    for name, options in samples.items():
        photo(19, 13).save(tmp_path / name, **options)
    np.save(tmp_path / "a.npy", RESULT[:2, :5])
    done = rdk.run_program(built / "runner_test", *sorted(tmp_path.iterdir()))
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    "strides", [(), PADDED_STRIDES, (-1, -1, -1, 4)], ids=["dense", "padded", "dynamic"]
)
def test_the_bpu_gets_the_input_of_transformers(encode, references, strides):
    picture, patches = references["square"]
    expected = rdk.as_exported(patches)
    done = encode(picture, Tensor(expected, strides), Tensor(RESULT))
    require_clean(done)
    assert done.input.shape == INPUT_SHAPE
    np.testing.assert_allclose(done.input, expected, atol=1e-6, rtol=0)
    np.testing.assert_array_equal(done.output, RESULT)


def test_a_wrong_picture_earns_a_wrong_output(encode, references, small):
    done = encode(references["tiny"][0], small[1], SMALL_RESULT)
    assert "input values are wrong" in done.stderr
    assert not np.allclose(done.output, SMALL_RESULT.values, atol=0.5)


@pytest.mark.parametrize(("name", "flags"), [("wide", ["--size", "84x56"]), ("tiny", [])])
def test_resizing_and_the_flat_layout_equal_transformers(encode, references, name, flags):
    picture, patches = references[name]
    result = RESULT[: len(patches) // 4]
    done = encode(picture, Tensor(patches), Tensor(result), *flags)
    require_clean(done)
    np.testing.assert_array_equal(done.output, result)


def test_the_encoders_name_gives_its_picture_size(built, tmp_path):
    """Four tokens in a row, which could be taken for a square."""
    photo(112, 28).save(picture := tmp_path / "strip.png")
    given = Tensor(np.zeros((16, 1176), "float32"))
    for name in ("vision.hbm", "vision-112x28.hbm"):
        write_hbm(tmp_path / name, given, SMALL_RESULT, 0)

    def run(name, *flags):
        command = [built / "bpu-vision", "--encode-only", "--encoder", tmp_path / name]
        command += ["--image", picture, "--dump-input", tmp_path / "in.npy", *flags]
        return rdk.run_program(*command, sdk=built / "sdk"), np.load(tmp_path / "in.npy")

    _, wanted = run("vision.hbm", "--size", "112x28")
    np.testing.assert_array_equal(run("vision-112x28.hbm")[1], wanted)
    refused, _ = run("vision-112x28.hbm", "--size", "28x112")
    assert refused.returncode == 2 and "is for 112x28" in refused.stderr


def test_half_and_quantised_inputs(encode, small):
    picture, given = small
    # Rows of 784 bytes, which the dynamic stride must round up.
    half = Tensor(given.values.astype("float16"), (-1, -1, -1, 2))
    require_clean(encode(picture, half, SMALL_RESULT, tolerance=0.002))
    levels = (np.rint(given.values / 0.02) + 3).clip(-128, 127).astype("int8")
    quantised = Tensor(levels, (24576, 8192, 512, 1), scales=[0.02], zero_points=[3])
    require_clean(encode(picture, quantised, SMALL_RESULT, tolerance=1))


LEVELS = np.random.default_rng(2).integers(-120, 120, (4, 50))
BY_COLUMN, BY_ROW = np.linspace(0.01, 0.5, 50), np.array([0.5, 0.25, 2, 0.125])
OUTPUTS = {
    "padded": (Tensor(RESULT[:4], (256, 4), size=4096), RESULT[:4]),
    "rank 3": (Tensor(RESULT[None, :4], (1024, 256, 4)), RESULT[None, :4]),
    "dynamic": (Tensor(RESULT[:4], (-1, 4)), RESULT[:4]),
    "half": (Tensor(RESULT[:4].astype("float16"), (128, 2)), RESULT[:4].astype("float16")),
    "int16": (Tensor(LEVELS.astype("int16") * 200, (128, 2), scales=[0.001]), LEVELS * 0.2),
    "uint8 with a zero point": (
        Tensor((LEVELS + 128).astype("uint8"), (64, 1), scales=[0.5], zero_points=[128]),
        LEVELS * 0.5,
    ),
    "int32 by column": (
        Tensor(LEVELS.astype("int32"), (256, 4), scales=list(BY_COLUMN), axis=1),
        LEVELS * BY_COLUMN,
    ),
    "int8 by row": (
        Tensor(LEVELS.astype("int8"), (64, 1), scales=list(BY_ROW), zero_points=[1, 2, 3, 4]),
        (LEVELS - np.array([[1], [2], [3], [4]])) * BY_ROW[:, None],
    ),
}


@pytest.mark.parametrize(("stored", "expected"), OUTPUTS.values(), ids=OUTPUTS)
def test_outputs_come_back_right(encode, small, stored, expected):
    done = encode(*small, stored)
    require_clean(done)
    np.testing.assert_allclose(done.output, expected.astype("float32"), rtol=1e-6)


@pytest.mark.parametrize(
    "call",
    [f"{name}:1" for name in CALLS]
    + ["hbUCPMallocCached:2", "hbUCPMemFlush:2", "hbUCPMemFlush:3", "hbUCPFree:2"],
)
def test_every_failing_call_is_reported_and_leaks_nothing(encode, small, call):
    name = call.partition(":")[0]
    done = encode(*small, SMALL_RESULT, STAND_IN_FAIL=call)
    assert f"{name} failed with -100099" in done.stderr
    if name in RELEASES:
        np.testing.assert_array_equal(done.output, SMALL_RESULT.values)
    else:
        assert (done.returncode, done.output) == (4, None)
        assert "stand-in:" not in done.stderr


ZEROS = np.zeros((1, 3, 16, 392), "float32")
MISFITS = {
    "is not Qwen2.5-VL's patches": (Tensor(np.zeros((1, 3, 56, 56), "float32")), SMALL_RESULT),
    "has 3 inputs": (Tensor(ZEROS, count=3), SMALL_RESULT),
    "has 2 outputs": (Tensor(ZEROS), Tensor(RESULT[:4], count=2)),
    "has 16 rows for 4 image tokens": (Tensor(ZEROS), Tensor(RESULT[:16])),
    "is not [tokens, width]": (Tensor(ZEROS), Tensor(RESULT[:8].reshape(2, 4, 50))),
    "make no square picture": (Tensor(ZEROS[:, :, :8]), Tensor(RESULT[:2])),
    "has no scale": (Tensor(ZEROS), Tensor(LEVELS.astype("int8"))),
    "has 3 scales": (Tensor(ZEROS), Tensor(LEVELS.astype("int8"), scales=[1, 1, 1])),
    "unsupported type": (Tensor(ZEROS.astype("float64")), SMALL_RESULT),
    "overlapping strides": (Tensor(ZEROS), Tensor(RESULT[:4], (64, 4))),
}


@pytest.mark.parametrize("message", MISFITS)
def test_a_model_that_does_not_fit_is_refused(encode, small, message):
    done = encode(small[0], *MISFITS[message])
    assert (done.returncode, done.output) == (2, None)
    assert message in done.stderr and "stand-in:" not in done.stderr


def test_an_output_of_nan_is_dumped_and_refused(encode, small):
    done = encode(*small, Tensor(np.full((4, 50), np.nan, "float32")))
    assert done.returncode == 2 and "NaN" in done.stderr
    assert np.isnan(done.output).all()


def test_an_absent_runtime_is_explained(encode, small):
    done = encode(*small, SMALL_RESULT, sdk=None)
    assert done.returncode == 3 and "/usr/hobot/lib mounted" in done.stderr


def resized(image):
    """Rows first. Pillow 13 may do columns first, and round otherwise than its earlier releases."""
    rows = image.resize((56, image.height), Image.Resampling.BICUBIC)
    return rows.resize((56, 56), Image.Resampling.BICUBIC)


def pixels_of(dumped):
    """A 56 x 56 picture's bytes again, from its input tensor."""
    mean, deviation = (0.48145466, 0.4578275, 0.40821073), (0.26862954, 0.26130258, 0.27577711)
    frame = dumped.reshape(3, 2, 2, 2, 2, 2, 14, 14)[:, :, :, :, :, 0]
    return np.rint(
        (frame.transpose(1, 3, 5, 2, 4, 6, 0).reshape(56, 56, 3) * deviation + mean) * 255
    )


@pytest.mark.parametrize(
    ("name", "mode", "size"),
    [
        ("a.png", "RGB", (1000, 333)),
        ("a.png", "RGBA", (20, 90)),
        ("a.png", "P", (60, 60)),
        ("a.png", "L", (1, 1)),
        ("a.bmp", "RGB", (57, 55)),
        ("a.jpg", "RGB", (200, 150)),
        ("a.jpg", "CMYK", (200, 150)),
    ],
)
def test_pictures_are_read_and_resized_as_by_pillow(encode, tmp_path, name, mode, size):
    photo(*size).convert(mode).save(tmp_path / name)
    with Image.open(tmp_path / name) as saved:
        expected = resized(saved.convert("RGB"))
    done = encode(tmp_path / name, Tensor(ZEROS), SMALL_RESULT)
    # JPEG decoders may round differently.
    assert np.abs(pixels_of(done.input) - expected).max() <= (2 if name == "a.jpg" else 0)


@pytest.mark.parametrize("orientation", range(2, 9))
def test_a_camera_s_orientation_is_followed(encode, tmp_path, orientation):
    exif = Image.Exif()
    exif[0x112], exif.endian = orientation, "<>"[orientation % 2]
    photo(120, 80).save(tmp_path / "a.jpg", exif=exif)
    with Image.open(tmp_path / "a.jpg") as saved:
        expected = resized(ImageOps.exif_transpose(saved))
    done = encode(tmp_path / "a.jpg", Tensor(ZEROS), SMALL_RESULT)
    assert np.abs(pixels_of(done.input) - expected).max() <= 3


BAD_PICTURES = {
    "empty": (lambda: b"", "is not a JPEG, PNG or BMP"),
    "WebP": (lambda: rdk.encoded(photo(9, 9), "WEBP"), "is not a JPEG, PNG or BMP"),
    "cut JPEG": (lambda: rdk.encoded(photo(99, 99), "JPEG")[:-900], "is cut short"),
    "cut PNG": (lambda: rdk.encoded(photo(99, 99), "PNG")[:-900], "is damaged"),
    "a line": (lambda: rdk.encoded(photo(402, 2), "PNG"), "402 x 2 pixels"),
    "huge": (lambda: rdk.encoded(Image.new("1", (9000, 9000)), "PNG"), "at most 64 megapixels"),
}


@pytest.mark.parametrize(("content", "message"), BAD_PICTURES.values(), ids=BAD_PICTURES)
def test_a_bad_picture_is_refused(encode, small, tmp_path, content, message):
    (tmp_path / "bad.jpg").write_bytes(content())
    done = encode(tmp_path / "bad.jpg", small[1], SMALL_RESULT)
    assert done.returncode == 2
    assert "bad.jpg" in done.stderr and message in done.stderr


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--size", "84x56"], "--size gives 6 image tokens, and the encoder has 4"),
        (["--size", "50x50"], "multiple of 28"),
        (["--max-tokens", "1e3"], "takes a number"),
        (["--promt", "x"], "unknown argument --promt"),
        (["--prompt"], "needs a value"),
        (["--prompt", "描述图片".encode("gbk")], "--prompt is not UTF-8"),
        (["--image", "/no/such.png"], "cannot read /no/such.png"),
        (["--encoder", rdk.CPP_TESTS], "holds 0 .hbm files"),
        (["--dump-input", "/no/such.npy"], "cannot write /no/such.npy"),
        (["--embeddings", "a.npy"], "either --image or --embeddings"),
    ],
)
def test_a_bad_command_line_is_refused(encode, small, flags, message):
    done = encode(*small, SMALL_RESULT, *flags)
    assert done.returncode == 2 and message in done.stderr


MISTAKES = {
    "dense-buffer": "sys mem size is not enough, required: 5111808, given: 4816896",
    "dense-copy": "input values are wrong",
    "no-zeroing": "padding is not zero",
    "no-clean": "input values are wrong",
    "no-strides": "stride 2 is invalid",
    "no-invalidate": "",
    "no-free": "leaked 0 models, 0 tasks, 1 buffers",
    "none": "",
}


@pytest.mark.parametrize("mistake", MISTAKES)
def test_the_stand_in_sees_each_usual_mistake(built, references, tmp_path, mistake):
    values = rdk.as_exported(references["square"][1])
    values.tofile(tmp_path / "in")
    model = write_hbm(tmp_path / "a.hbm", Tensor(values, PADDED_STRIDES), Tensor(RESULT))
    command = [built / "naive_client", model, tmp_path / "in", tmp_path / "out", mistake]
    done = rdk.run_program(*command, sdk=built / "sdk")
    assert MISTAKES[mistake] in done.stderr
    assert ((tmp_path / "out").read_bytes() == RESULT.tobytes()) == (mistake in ("none", "no-free"))

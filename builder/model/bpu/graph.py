"""Checks that an ONNX file is a Qwen2.5-VL vision encoder that the BPU runner can feed."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from builder.errors import CheckFailedError, InputError, MissingError
from builder.faults.report import Finding

MAX_BYTES = 2 << 30
"""Protobuf's own limit. Larger encoders keep their weights in other files."""
MAX_TOKENS = 16384
TOKEN_SIDE, PATCHES_PER_TOKEN = 28, 4
_FLOAT32 = 1
_OPSETS, _NEWEST_IR = range(10, 20), 9
_EXPORT = (
    "Export the vision encoder alone, with its merger, for one picture size: one float32 input of "
    "[1, 3, patches, 392] or [patches, 1176], and one output of [patches / 4, width]."
)

Shape = list[int | str]


@dataclass(frozen=True)
class Encoder:
    path: Path
    input_name: str
    input_shape: tuple[int, ...]
    output_shape: Shape
    warnings: tuple[Finding, ...]

    @property
    def tokens(self) -> int:
        return self.input_shape[-2] // PATCHES_PER_TOKEN

    def picture_size(self, given: str | None) -> str:
        """Return the `given` size as `WxH`, or raise an error unless it fits the encoder."""
        remedy = "Pass the size in pixels that the encoder was exported for, as `--size 448x448`."
        if given is None:
            # 256 tokens may be 448 by 448 or 224 by 896, and a wrong guess scrambles each picture.
            message = f"the encoder records its {self.tokens} image tokens, but not their shape"
            raise InputError(message, remedy, where=str(self.path))
        found = re.fullmatch(r"([0-9]{1,6})[xX×]([0-9]{1,6})", given)  # noqa: RUF001
        width, height = map(int, found.groups()) if found else (0, 0)
        if (
            width % TOKEN_SIDE
            or height % TOKEN_SIDE
            or width * height != self.tokens * TOKEN_SIDE**2
        ):
            message = f"{given} is not the encoder's {self.tokens} image tokens of 28 x 28 pixels"
            raise InputError(message, remedy, where="--size")
        return f"{width}x{height}"


def read_encoder(path: Path) -> Encoder:
    model = _parsed(path)
    graph = model.graph
    constants = {tensor.name for tensor in graph.initializer}
    inputs = [value for value in graph.input if value.name not in constants]
    for values, kind in ((inputs, "inputs"), (graph.output, "outputs")):
        if len(values) != 1:
            names = ", ".join(str(value.name) for value in values[:6])
            raise _misfit(path, f"it has {len(values)} {kind} ({names}), and must have one")

    given, result = _shape(inputs[0]), _shape(graph.output[0])
    shape = tuple(length for length in given if isinstance(length, int))
    if not given or len(shape) != len(given):
        raise _misfit(path, f"its input {given} has no fixed shape, which the BPU needs")
    patches = shape[-2] if len(shape) > 1 else 0
    tokens, rest = divmod(patches, PATCHES_PER_TOKEN)
    layouts = ((1, 3, patches, 392), (patches, 1176), (1, patches, 1176))
    if shape not in layouts or rest or not 0 < tokens <= MAX_TOKENS:
        raise _misfit(path, f"its input {given} is not Qwen2.5-VL's patches")
    if inputs[0].type.tensor_type.elem_type != _FLOAT32:
        raise _misfit(path, "its input is not float32")

    expected = [*[1] * (len(result) - 2), tokens]
    pairs = zip(result, expected, strict=False)
    if len(result) == 1 or any(isinstance(got, int) and got != wanted for got, wanted in pairs):
        raise _misfit(path, f"its output {result} is not [{tokens}, width] for {patches} patches")
    _require_weights(path, graph)
    return Encoder(path, inputs[0].name, shape, result, _warnings(path, model, result))


def _parsed(path: Path) -> Any:
    try:
        import onnx
        from google.protobuf.message import DecodeError
    except ImportError as error:
        remedy = "Install it beside builder: `pip install onnx`, or builder's extra `bpu`."
        raise MissingError("reading an ONNX file needs the onnx package", remedy) from error
    remedy = "Give the encoder's .onnx file. If it came from Git, run `git lfs pull`."
    try:
        if not path.is_file() or path.stat().st_size > MAX_BYTES:
            raise InputError("is not a file of at most 2 GiB", remedy, where=str(path))
        model = onnx.load_model_from_string(path.read_bytes())
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}", remedy, where=str(path)) from error
    except DecodeError:
        model = None
    if model is None or not (model.graph.node and model.opset_import):
        raise InputError("is not a complete ONNX model", remedy, where=str(path))
    return model


def _shape(value: Any) -> Shape:
    dimensions = value.type.tensor_type.shape.dim
    return [d.dim_value if d.dim_value > 0 else str(d.dim_param or "?") for d in dimensions]


def _misfit(path: Path, message: str) -> CheckFailedError:
    return CheckFailedError(message, _EXPORT, where=str(path), fault="bpu-graph-mismatch")


def _require_weights(path: Path, graph: Any) -> None:
    """The toolchain sees the encoder's folder alone, and takes long to find a file missing."""
    in_nodes = [attribute.t for node in graph.node for attribute in node.attribute]
    for tensor in (*graph.initializer, *in_nodes):
        entries = {entry.key: str(entry.value) for entry in tensor.external_data}
        if "location" not in entries:
            continue
        extent = (entries.get(key, "") for key in ("offset", "length"))
        try:
            file = (path.parent / entries["location"]).resolve()
            end = sum(int(number or 0) for number in extent)
            is_whole = path.parent in file.parents and file.stat().st_size >= end
        except (OSError, ValueError):
            is_whole = False
        if not is_whole:
            raise InputError(
                f"its weights in {entries['location']} are missing, truncated or in another folder",
                "Copy the files that the export wrote into the encoder's folder, whole.",
                where=str(path),
            )


def _warnings(path: Path, model: Any, output: Shape) -> tuple[Finding, ...]:
    found = []
    if not output or not all(isinstance(length, int) for length in output):
        message = f"the file leaves its output's shape open, as {output}, so it is not checked"
        fix = "Run onnx's shape inference on it. Otherwise bpu-vision checks it on the board."
        found.append(Finding("bpu-graph-unchecked", "warning", str(path), message, fix))
    opset = max((o.version for o in model.opset_import if o.domain in ("", "ai.onnx")), default=0)
    if opset not in _OPSETS or model.ir_version > _NEWEST_IR:
        message = f"it has opset {opset} and IR version {model.ir_version}"
        fix = "The toolchain documents opsets 10 to 19 and IR versions to 9. Export it with those."
        found.append(Finding("bpu-opset", "warning", str(path), message, fix))
    return tuple(found)

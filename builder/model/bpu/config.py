"""The configuration with which the vendor's `hb_compile` calibrates and compiles an encoder."""

from __future__ import annotations

import os
from pathlib import Path

import yaml

from builder.model.bpu.graph import Encoder

HEADING = "# Written by `builder model bpu`. In this folder, run: hb_compile -c config.yaml\n"
CONFIG, CALIBRATION, OUTPUT = "config.yaml", "calibration", "output"


def compiled_name(size: str) -> str:
    """Name the compiled encoder. bpu-vision reads a size that is not square from this name."""
    width, height = size.split("x")
    return "vision" if width == height else f"vision-{size}"


def compile_config(
    encoder: Encoder, name: str, folder: Path, march: str, precision: str, level: str
) -> str:
    """Its paths are relative to `folder`, so that they hold inside a container and outside."""
    config = {
        "model_parameters": {
            "onnx_model": os.path.relpath(encoder.path, folder),
            "march": march,
            "working_dir": OUTPUT,
            "output_model_file_prefix": name,
        },
        # A feature map, since the runner has already normalised and rearranged the picture.
        "input_parameters": {
            "input_name": encoder.input_name,
            "input_shape": "x".join(map(str, encoder.input_shape)),
            "input_type_train": "featuremap",
            "input_type_rt": "featuremap",
            "input_layout_train": "NCHW",
        },
        "calibration_parameters": {
            "cal_data_dir": CALIBRATION,
            "quant_config": {"model_config": {"all_node_type": precision}},
        },
        "compiler_parameters": {"compile_mode": "latency", "optimize_level": level},
    }
    return HEADING + yaml.safe_dump(config, sort_keys=False)

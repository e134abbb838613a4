"""Signs that vLLM will answer differently from the training code."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from builder.faults.report import Check, Finding, Severity
from builder.model.config import values_of
from builder.model.folder import Folder
from builder.model.stack import Stack
from builder.model.vllm.native_names import find_native_names
from builder.model.vllm.releases import PackageRelease

_MROPE_TYPES = ("qwen2_vl", "qwen2_5_vl", "qwen2_5_omni", "qwen3_vl", "qwen3_vl_moe")
_SAMPLING = ("temperature", "top_p", "top_k", "min_p", "repetition_penalty")
_VISION_PARTS = ("visual.", "vision_tower.", "vision_model.")
# Where ms-swift keeps the settings of a training run.
_TRAINING_SETTINGS = ("args.json", "sft_args.json")
_PIXEL_LIMITS = {"min_pixels": "shortest_edge", "max_pixels": "longest_edge"}
_COMPARE = "Compare with `builder model record` and `builder model parity`."


def _if_before(
    package: PackageRelease | None,
    version: str,
    if_affected: Severity,
    if_unknown: Severity = "info",
) -> Severity | None:
    """How severe a fault is that only the releases before `version` have."""
    if package and package.is_since(version):
        return None
    return if_affected if package and package.is_before(version) else if_unknown


def check_divergence(folder: Folder, tensors: Sequence[str], stack: Stack | None) -> Check:
    vllm, transformers = (stack.vllm, stack.transformers) if stack else (None, None)
    findings = [
        *_positions(folder),
        *_adapter(folder, vllm),
        *_sampling(folder, vllm),
        *_renamed(tensors, vllm),
        *find_native_names(folder, tensors, vllm),
        *_tokenizer(folder, transformers),
        *_pixels(folder),
    ]
    reason = "the causes that show in files; `builder model parity` measures the rest"
    return Check("divergence", reason, tuple(findings))


def _positions(folder: Folder) -> Iterator[Finding]:
    config, kind = folder.config.values, folder.config.model_type
    if kind in _MROPE_TYPES and not any(values_of(config, "mrope_section")):
        message = "has lost `mrope_section`, so the positions of image tokens come out wrong"
        fix = "Copy `rope_scaling` from the base model's config.json."
        yield Finding("mrope-section-lost", "error", "config.json", message, fix)
    saved_by = str(config.get("transformers_version"))
    if kind == "qwen2_vl" and saved_by.startswith("4.46."):
        message = (
            f"was saved by transformers {saved_by}, whose Qwen2-VL uses 1-D positions unless the "
            "trainer passes its own, as ms-swift 2.5.1 to 2.6.0 did not. vLLM uses M-RoPE"
        )
        fix = f"{_COMPARE} If they differ, train again with newer tools."
        yield Finding("mrope-trained-as-1d", "warning", "config.json", message, fix)


def _adapter(folder: Folder, vllm: PackageRelease | None) -> Iterator[Finding]:
    name = "adapter_config.json"
    if name not in folder.files:
        return
    merge = "Merge it into the base model (PEFT's `merge_and_unload`), and serve the result."
    if folder.weights:
        message = "describes an adapter, which transformers applies and vLLM ignores"
        fix = f"{merge} If it is merged already, delete the adapter's files."
        yield Finding("adapter-not-merged", "warning", name, message, fix)
    else:
        message = "describes an adapter, and the folder has no weights of a whole model"
        fix = f"{merge} Or serve the base model with `--enable-lora --lora-modules`."
        yield Finding("adapter-not-merged", "error", name, message, fix)

    where, parts = "adapter_model.safetensors", [str(folder.json(name).get("target_modules"))]
    header = folder.header(where)
    if header:
        parts += header.tensors
    elif where in folder.damage:
        yield folder.damage[where].finding(where)
    if any(mark in part for part in parts for mark in _VISION_PARTS):
        when = "always" if vllm and vllm.is_before("0.14") else "unless it is told otherwise"
        message = f"changes the vision tower too, and vLLM ignores that part of an adapter {when}"
        yield Finding("vision-lora-ignored", "warning", where, message, merge)


def _sampling(folder: Folder, vllm: PackageRelease | None) -> Iterator[Finding]:
    name = "generation_config.json"
    keys = [key for key in _SAMPLING if key in folder.json(name)]
    if keys and (severity := _if_before(vllm, "0.8.0", "warning")):
        message = f"sets {', '.join(keys)}, which vLLM before 0.8.0 does not use by default"
        fix = "On such a version, send these values with each request."
        yield Finding("generation-config-ignored", severity, name, message, fix)


def _renamed(tensors: Sequence[str], vllm: PackageRelease | None) -> Iterator[Finding]:
    first = next((name for name in tensors if name.startswith("model.language_model.")), None)
    if first and (severity := _if_before(vllm, "0.9.1", "error")):
        message = "has the newer form of name, which vLLM before 0.9.1 does not map to its layers"
        fix = "Serve with vLLM 0.9.1 or later, or save the model with transformers 4.51."
        yield Finding("weights-renamed", severity, first, message, fix)


def _tokenizer(folder: Folder, transformers: PackageRelease | None) -> Iterator[Finding]:
    name = "tokenizer_config.json"
    settings = folder.json(name)
    if isinstance(settings.get("extra_special_tokens"), list):
        sign = "`extra_special_tokens` is a list"
    elif settings.get("tokenizer_class") == "TokenizersBackend":
        sign = "its class is TokenizersBackend"
    else:
        return
    if severity := _if_before(transformers, "5", "error", "warning"):
        message = f"was saved by transformers 5 ({sign}), and transformers 4 cannot load it"
        fix = "Copy the tokenizer's files from the base model, or serve with transformers 5."
        yield Finding("tokenizer-saved-by-v5", severity, name, message, fix)


def _pixels(folder: Folder) -> Iterator[Finding]:
    name = "preprocessor_config.json"
    own = folder.json(name)
    for limit, edge in _PIXEL_LIMITS.items():
        size = own.get("size")
        as_size = size.get(edge) if isinstance(size, dict) else None
        # `size` counts pixels only for the processors that also know these limits.
        is_area = limit in own or "Qwen" in str(own.get("image_processor_type"))
        served = _number(own.get(limit)) or (_number(as_size) if is_area else None)
        others = [(f"`size.{edge}` here", as_size)] if limit in own else []
        for file in (*_TRAINING_SETTINGS, "processor_config.json"):
            document: Any = folder.json(file)
            document = document.get("image_processor") if file.startswith("proc") else document
            others += [
                (file, v) for key in (limit, limit.upper()) for v in values_of(document, key)
            ]
        for source, value in others:
            if served and _number(value) not in (None, served):
                message = (
                    f"has {limit} {served:,}, and {source} has {_number(value):,}: a picture may "
                    "become a different number of tokens than in training"
                )
                fix = f"Set training's value here, or in `--mm-processor-kwargs`. {_COMPARE}"
                yield Finding("image-limits-differ", "warning", name, message, fix)
                break


def _number(value: Any) -> int | None:
    text = str(value)
    return int(text) if text.isascii() and text.isdecimal() and len(text) < 19 else None

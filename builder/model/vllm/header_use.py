"""Tells when vLLM builds a model from its weights' headers, and not from its config alone.

The rules are read from the sources of vLLM 0.17.0, 0.19.1 and 0.36.0. One that a release lacks is
assumed for every release after it.
"""

from __future__ import annotations

from pathlib import Path
from typing import Any

from builder.errors import InputError
from builder.model.check import refuse_errors
from builder.model.checks.weights import check_weights
from builder.model.config import values_of
from builder.model.folder import Folder
from builder.model.layout import locate
from builder.model.vllm.releases import PackageRelease


def why_headers_matter(path: Path, vllm_version: str | None = None) -> str | None:
    """Say what vLLM takes from a model's safetensors headers, or return None if nothing.

    With no version, the rules of every release apply.
    """
    return _find_reason(Folder(locate(path)), PackageRelease(vllm_version or ""))


def require_headers(path: Path, vllm_version: str | None = None) -> None:
    """Refuse a model whose headers vLLM would read, unless it has all of them."""
    folder = Folder(locate(path))
    reason = _find_reason(folder, PackageRelease(vllm_version or ""))
    if reason is None:
        return
    if not folder.weights:
        raise InputError(
            f"has no weight files, and vLLM reads their headers to find {reason}",
            "Give the whole model, or a skeleton of it from "
            "`builder model skeleton DIR --out DIR`.",
            where=str(path),
            fault="weight-headers-missing",
        )
    check, _ = check_weights(folder)
    refuse_errors(check.findings, folder.location.folder)


def _find_reason(folder: Folder, vllm: PackageRelease) -> str | None:
    if folder.weight_suffix != ".safetensors":
        return None
    config, settings = folder.config.values, folder.quantization
    method = str(settings.get("quant_method")).lower()
    if "gptq" in method and not settings.get("modules_in_block_to_quantize"):
        return "the layers that GPTQ quantised"
    if "awq" in method and not settings.get("modules_to_not_convert"):
        return "the layers that AWQ left unquantised"
    if vllm.is_before("0.17.1"):
        return None
    if not any(any(values_of(config, key, 2)) for key in ("dtype", "torch_dtype")):
        return "the dtype, which the config does not give"
    if vllm.is_before("0.19.2"):
        return None
    if method in ("auto-round", "inc"):
        return "the layers that AutoRound left unquantised"
    if method == "quark" and _has_rotation(settings):
        return "the layers that Quark rotated"
    if any(values_of(config, "tie_word_embeddings", 2)):
        return "whether the tied embeddings are stored twice"
    return None


def _has_rotation(settings: dict[str, Any]) -> bool:
    algorithms = settings.get("algo_config")
    if not isinstance(algorithms, list):
        algorithms = [algorithms]
    return any(isinstance(each, dict) and each.get("name") == "rotation" for each in algorithms)

"""Finds weights with Mistral's own tensor names that would be loaded by a Hugging Face config."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from fnmatch import filter as matching

from builder.faults.report import Finding, Severity
from builder.model.folder import Folder
from builder.model.vllm.releases import PackageRelease

_NATIVE_NAME = re.compile(r"layers\.\d+\.attention\.w[qkvo]\.")
# vLLM's classes for these architectures translate the names, whichever config they were given.
_TRANSLATING = re.compile(r"(Mistral|Ministral3|MistralLarge\d)ForCausalLM|Pixtral|Voxtral|Llama4")
_FIX = (
    "Use one format. For Hugging Face's, download model*.safetensors and remove "
    "consolidated*.safetensors. For Mistral's, keep consolidated*.safetensors with params.json "
    "and tekken.json, and remove config.json."
)


def find_native_names(
    folder: Folder, tensors: Sequence[str], vllm: PackageRelease | None
) -> Iterator[Finding]:
    """Report Mistral's tensor names if vLLM would pair them with config.json."""
    if not folder.config.architectures:
        return
    consolidated = matching(folder.weights, "consolidated*.safetensors")
    # From 0.12, vLLM prefers these files to any others, and params.json to config.json.
    if consolidated and not (vllm and vllm.is_before("0.12")):
        if "params.json" in folder.files:
            return
        headers = filter(None, map(folder.header, consolidated))
        tensors = [name for header in headers for name in header.tensors]
    native = next(filter(_NATIVE_NAME.match, tensors), None)
    if native is None:
        return

    architecture = folder.config.architectures[0]
    severity: Severity = "error"
    outcome = f"and {architecture} cannot load them"
    if _translates_names(architecture, vllm):
        severity = "warning"
        outcome = "so vLLM must translate them, and transformers cannot load them"
    message = f"is in Hugging Face's format, but the tensors have Mistral's names ({native}), "
    yield Finding("mistral-formats-mixed", severity, "config.json", message + outcome, _FIX)


def _translates_names(architecture: str, vllm: PackageRelease | None) -> bool:
    if architecture == "LlamaForCausalLM":
        # It served Mistral's models too, until they got a class of their own.
        return bool(vllm and vllm.is_before("0.17"))
    return bool(_TRANSLATING.match(architecture))

"""The weights: every shard is there, whole, and holds what the index says."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from pathlib import Path

from builder.faults.report import Check, Finding, Severity
from builder.model.config import ModelConfig
from builder.model.damage import DOWNLOAD_AGAIN
from builder.model.folder import Folder
from builder.model.layout import numbered_parts

_ZERO_TAIL_BYTES = 64 << 10
_SAMPLE_BYTES = 4096
_LAYER = re.compile(r"(?:^|\.)(?:layers?|blocks?|h)\.(\d{1,4})\.")
_OTHER_TOWER = re.compile("vision|visual|audio")
_RESUME = "Resume the download. vLLM starts a quantised model without it, and gives wrong answers."


def check_weights(folder: Folder) -> tuple[Check, list[str]]:
    """Also returns the names of the tensors."""
    indexes = _indexes(folder)
    findings = folder.damage_in(*indexes)
    homes: dict[str, str] = {}
    for index in (name for name in indexes if name not in folder.damage):
        table = folder.json(index).get("weight_map")
        if isinstance(table, dict) and table and all(isinstance(v, str) for v in table.values()):
            homes |= table
        else:
            message = "has no `weight_map` from tensors to files"
            findings.append(Finding("model-file-invalid", "error", index, message, DOWNLOAD_AGAIN))

    # With an index, loaders read only the files that it names.
    named = set(homes.values()) or set(folder.weights)
    sets = {tuple(numbered_parts(name)) for name in named} if not homes else set()
    wanted = sorted(named.union(*sets))
    tensors: dict[str, set[str]] = {}
    for name in wanted:
        if name not in folder.files:
            findings.append(Finding("missing-shard", "error", name, "is missing", _RESUME))
        elif header := folder.header(name):
            tensors[name] = set(header.tensors)
            if not folder.skeleton:
                findings += _zeroed_tail(folder.files[name], name, header.data_start)
        else:
            findings.append(folder.damage[name].finding(name))
    findings += _absent_tensors(homes, tensors)
    findings += _absent_headers(folder, wanted)
    if not wanted and not indexes and "adapter_config.json" not in folder.files:
        fix = "Download the weights; an `--include` or `--exclude` pattern may have left them out."
        message = "is missing, and there are no other weights"
        findings.append(Finding("missing-shard", "error", "model.safetensors", message, fix))

    names = sorted({tensor for held in tensors.values() for tensor in held})
    if not folder.is_gguf and not any(finding.severity == "error" for finding in findings):
        findings += _absent_layers(folder.config, names)
    size = sum(folder.size_of(name) for name in tensors)
    reason = f"{len(tensors)} of {len(wanted)} files, {len(names):,} tensors, {size / 1e9:.2f} GB"
    if folder.skeleton:
        reason += "; only the headers, as this is a skeleton"
    return Check("weights", reason, tuple(findings)), names


def _indexes(folder: Folder) -> list[str]:
    """Mistral publishes two sets of weights. The index of one that was left out does not count."""
    indexes = [] if folder.is_gguf else folder.ending(f"{folder.weight_suffix}.index.json")
    sets = {name.startswith("consolidated") for name in folder.weights}
    return [name for name in indexes if not sets or name.startswith("consolidated") in sets]


def _absent_headers(folder: Folder, checked: list[str]) -> Iterator[Finding]:
    """Find the headers that a skeleton has lost, beyond the shards that were checked already."""
    listed = folder.skeleton.weights if folder.skeleton else {}
    for name in sorted(listed.keys() - folder.files.keys() - set(checked)):
        fix = "Write the skeleton again with `builder model skeleton`."
        yield Finding("missing-shard", "error", name, "has no header in this skeleton", fix)


def _zeroed_tail(path: Path, name: str, data_start: int | None) -> list[Finding]:
    """A downloader reserves the whole size first. Real zeros exist too, so this only warns."""
    if data_start is None or path.stat().st_size - data_start <= _ZERO_TAIL_BYTES:
        return []
    with path.open("rb") as stream:
        stream.seek(data_start)
        has_data = any(stream.read(_SAMPLE_BYTES))
        stream.seek(-_ZERO_TAIL_BYTES, os.SEEK_END)
        if not has_data or any(stream.read()):
            return []
    message = f"ends in {_ZERO_TAIL_BYTES >> 10} KiB of zeros, like an interrupted download"
    fix = "Only a checksum can tell: run `builder model check` with `--sums` or `--hub-sums`."
    return [Finding("zeroed-weights", "warning", name, message, fix)]


def _absent_layers(config: ModelConfig, tensors: list[str]) -> Iterator[Finding]:
    numbers = (_LAYER.search(name) for name in tensors if not _OTHER_TOWER.search(name))
    held = max((int(number[1]) + 1 for number in numbers if number), default=0)
    if config.layers and 0 < held < config.layers:
        message = f"asks for {config.layers} layers, and the weights hold {held}"
        fix = "Use the config.json that was saved with these weights, or download them together."
        # A model's own code may run one layer several times.
        severity: Severity = "warning" if config.has_own_code else "error"
        yield Finding("missing-tensors", severity, "config.json", message, fix)


def _absent_tensors(homes: dict[str, str], tensors: dict[str, set[str]]) -> Iterator[Finding]:
    everywhere = set().union(*tensors.values())
    absent: dict[str, list[str]] = {}
    for tensor, file in homes.items():
        if file in tensors and file.endswith(".safetensors") and tensor not in everywhere:
            absent.setdefault(file, []).append(tensor)
    for file, names in absent.items():
        message = f"lacks {len(names)} tensors that the index puts there, such as {names[0]}"
        fix = "The index and the shards are of different versions. Download them together."
        yield Finding("missing-tensors", "error", file, message, fix)

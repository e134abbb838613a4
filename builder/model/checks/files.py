"""The folder itself, its configuration and its tokenizer."""

from __future__ import annotations

import os
import shlex
from collections.abc import Iterator

from builder.faults.report import Check, Finding
from builder.model.damage import DOWNLOAD_AGAIN, read_head, read_utf8
from builder.model.folder import Folder

_SETTINGS = (
    "config.json",
    "generation_config.json",
    "preprocessor_config.json",
    "processor_config.json",
    "video_preprocessor_config.json",
    "adapter_config.json",
    "hf_quant_config.json",
    "quantize_config.json",
)
_TOKENIZER_SETTINGS = ("tokenizer_config.json", "special_tokens_map.json", "added_tokens.json")
_WITH_AUTO_MAP = (
    "config.json",
    "tokenizer_config.json",
    "preprocessor_config.json",
    "processor_config.json",
)
_OTHER_VOCABULARIES = (".model", ".tiktoken", "tekken.json", "vocab.txt")
_PARTIAL = (".incomplete", ".aria2", ".part", ".partial", ".crdownload")
_MAX_MERGES_BYTES = 64 << 20


def _missing(name: str, fix: str, message: str = "is missing") -> Finding:
    return Finding("model-file-missing", "error", name, message, fix)


def _invalid(name: str, fix: str, message: str) -> Finding:
    return Finding("model-file-invalid", "error", name, message, fix)


def check_config(folder: Folder) -> Check:
    findings = folder.damage_in(*_SETTINGS)
    config, keys = folder.config, folder.config.values.keys()
    if not {"config.json", "params.json", "adapter_config.json"} & folder.files.keys():
        findings.append(_no_config(folder))
    elif "config.json" in folder.files.keys() - folder.damage and "model_type" not in keys:
        message = "has no `model_type`, so no loader knows the model"
        findings.append(_invalid("config.json", DOWNLOAD_AGAIN, message))
    settings = {"preprocessor_config.json", "processor_config.json"} & folder.files.keys()
    if "vision_config" in keys and not config.has_own_code and not settings:
        message = "is missing, and a vision model needs it"
        fix = "Copy it from the base model; a training run often leaves it out."
        findings.append(_missing("preprocessor_config.json", fix, message))
    findings += _own_code(folder)
    reason = ", ".join(config.architectures)[:200] or "no architecture"
    return Check("config", reason, tuple(findings))


def _no_config(folder: Folder) -> Finding:
    inner = [name for name in folder.files if name.endswith(("/config.json", ".gguf"))]
    fix = "Download the whole model, not only its weights."
    if inner:
        places = sorted({str(folder.files[name].parent) for name in inner})
        fix = f"Give the model's own folder: {' or '.join(map(shlex.quote, places[:3]))}"
    return _missing("config.json", fix)


def _own_code(folder: Folder) -> Iterator[Finding]:
    """The Python files that `--trust-remote-code` would import. They are only looked at."""
    local = set()
    for file in _WITH_AUTO_MAP:
        classes = _classes_in(folder.json(file).get("auto_map"))
        local |= {name.rpartition(".")[0] + ".py" for name in classes if "--" not in name}
        if elsewhere := sorted({name.partition("--")[0] for name in classes if "--" in name}):
            message = (
                f"its `auto_map` takes code from the repository {elsewhere[0]}, so "
                "`--trust-remote-code` fails offline"
            )
            fix = f"Copy that repository's .py files here, and delete `{elsewhere[0]}--` in {file}."
            yield Finding("model-file-missing", "warning", file, message, fix)
    for name in sorted(local):
        if name not in folder.files:
            message = "is named by `auto_map` and missing, so `--trust-remote-code` fails"
            yield Finding("model-file-missing", "warning", name, message, DOWNLOAD_AGAIN)
        yield from folder.damage_in(name, reader=read_head)


def _classes_in(auto_map: object) -> list[str]:
    """A tokenizer's entry is a pair, the slow class and the fast one."""
    entries = auto_map.values() if isinstance(auto_map, dict) else ()
    pairs = (entry if isinstance(entry, list) else [entry] for entry in entries)
    return [name for pair in pairs for name in pair if isinstance(name, str)]


def check_tokenizer(folder: Folder) -> Check:
    findings = folder.damage_in("tokenizer.json", *_TOKENIZER_SETTINGS)
    fix = "Download it again, or copy the tokenizer's files from the base model."
    if "tokenizer.json" in folder.files:
        reason, model = "tokenizer.json", folder.json("tokenizer.json").get("model")
        if reason not in folder.damage and not (isinstance(model, dict) and model.get("vocab")):
            findings.append(_invalid(reason, fix, "has no vocabulary"))
    elif others := folder.ending(*_OTHER_VOCABULARIES):
        reason = others[0]
        findings += folder.damage_in(*others, reader=read_head)
        empty = (name for name in others if folder.read(name, read_head) == b"")
        findings += [_invalid(name, fix, "is empty") for name in empty]
    elif "vocab.json" in folder.files:
        reason = "vocab.json and merges.txt"
        findings += [*folder.damage_in("vocab.json"), *_merges(folder, fix)]
    elif "config.json" in folder.files and "auto_map" not in folder.json("tokenizer_config.json"):
        reason, message = "none", "is missing, and there is no other vocabulary"
        findings.append(_missing("tokenizer.json", fix, message))
    else:
        return Check("tokenizer", "no vocabulary in a usual form", tuple(findings), skipped=True)
    return Check("tokenizer", reason, tuple(findings))


def _merges(folder: Folder, fix: str) -> list[Finding]:
    name = "merges.txt"
    if name not in folder.files:
        return [_missing(name, fix, "is missing, as is tokenizer.json")]
    text = folder.read(name, lambda path: read_utf8(path, _MAX_MERGES_BYTES))
    if text is None:
        return folder.damage_in(name)
    if any(line.strip() and not line.startswith("#version") for line in text.splitlines()):
        return []
    message = "holds no merges, and there is no tokenizer.json: each character becomes a token"
    return [Finding("empty-merges", "error", name, message, fix)]


def check_other_files(folder: Folder) -> Check:
    """Runs last: what the other checks did not need cannot stop the server."""
    unused = [name for name in folder.files if name not in folder.damage]
    findings = [
        Finding(found.id, "info", found.where, f"{found.message}; a server does not read it", "")
        for found in folder.damage_in(*unused, reader=read_head)[:10]
    ]
    if partial := _partial_downloads(folder):
        message = "is left from a download that did not finish"
        message += f", as are {len(partial) - 1} more files" if partial[1:] else ""
        fix = "Run the download again. If nothing is missing then, delete the file."
        findings.append(Finding("partial-download", "warning", partial[0], message, fix))
    reason = f"{len(folder.files)} in {folder.location.kind}"
    return Check("files", reason, tuple(findings))


def _partial_downloads(folder: Folder) -> list[str]:
    root = folder.location.folder
    if folder.location.gguf:
        return [
            f"{n}{end}" for n in folder.files for end in _PARTIAL if (root / f"{n}{end}").exists()
        ]
    patterns = ["._____temp/**/*", ".cache/huggingface/download/**/*.incomplete"]
    patterns += ["../../blobs/*.incomplete"] if folder.location.is_snapshot else []
    hidden = (path for pattern in patterns for path in root.glob(pattern) if path.is_file())
    visible = [name for name in folder.files if name.endswith(_PARTIAL)]
    return visible + sorted(os.path.relpath(path, root) for path in hidden)

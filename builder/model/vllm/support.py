"""Whether a stack's vLLM can serve the model."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from builder.faults.report import Check, Finding, Severity
from builder.model.chat.copies import JSON_FILES, Copy
from builder.model.config import ModelConfig, values_of
from builder.model.folder import Folder
from builder.model.stack import Stack
from builder.model.vllm.releases import PackageRelease

_NEWER = "Serve it from a target or image with a newer vLLM."
# With one of these, vLLM runs a model that it lacks through transformers' own code.
_BACKENDS = ("TransformersForCausalLM", "TransformersModel")
# The first NVIDIA cards that compute in these formats.
_NATIVE_SINCE = {"FP8": 89, "FP4": 100}
# On older cards these methods fall back to Marlin's kernels, from vLLM's own minimum card up.
_MARLIN_METHODS = (
    *("fp8", "fbgemm_fp8", "mxfp4", "gpt_oss_mxfp4", "compressed-tensors"),
    *("modelopt", "modelopt_fp4", "modelopt_mxfp8", "modelopt_mixed"),
)
_MARLIN_CARD = 75
# The oldest release whose source was read for that.
_MARLIN_READ_FROM = "0.17.0"
# ModelOpt calls all its formats `modelopt`. vLLM picks a method by this part of `quant_algo`.
_MODELOPT = {
    "FP4": "modelopt_fp4",
    "MXFP8": "modelopt_mxfp8",
    "MIXED_PRECISION": "modelopt_mixed",
    "INT8_PB_WO": "modelopt_int8",
}
# Some releases know a method only by the second name.
_OTHER_NAMES = {"compressed_tensors": "compressed-tensors", "modelopt_fp4": "nvfp4"}


def check_support(folder: Folder, copies: Sequence[Copy], stack: Stack) -> list[Check]:
    if stack.vllm is None:
        reason = f"{stack.name} has no vLLM that builder can see; give `--image` if it is built"
        return [Check("architecture", reason, skipped=True)]
    if folder.is_gguf or not folder.config.values:
        return [Check("architecture", "needs a readable config.json", skipped=True)]
    return [
        _architecture(folder.config, stack, stack.vllm),
        _transformers(folder.config, copies, stack, stack.vllm),
        _quantization(folder, stack, stack.vllm),
    ]


def brings_template(stack: Stack | None, config: ModelConfig) -> bool:
    return bool(stack and stack.vllm and stack.vllm.has("fallback_templates", config.model_type))


def _certainty(stack: Stack) -> Severity:
    """A plugin may add what vLLM lacks."""
    return "warning" if stack.plugins else "error"


def _architecture(config: ModelConfig, stack: Stack, vllm: PackageRelease) -> Check:
    names = config.architectures
    # vLLM derives classifiers and embedding models from the model that generates.
    derived = [f"{name.rpartition('For')[0]}ForCausalLM" for name in names if "ForSeq" in name]
    derived += [f"{name[:-5]}ForCausalLM" for name in names if name.endswith("Model")]
    answers = [vllm.has("architectures", name) for name in (*names, *derived)]
    if any(answers):
        return Check("architecture", f"{stack.summary} has {names[0]}")
    if not names or None in answers:
        reason = f"not known for {stack.summary}; `--image` reads it from an image"
        return Check("architecture", reason if names else "config.json names none", skipped=True)
    message, severity = f"{stack.summary} does not have {names[0]}", _certainty(stack)
    is_known = stack.transformers and stack.transformers.has("model_types", config.model_type)
    has_code = config.has_own_code or is_known
    if has_code and any(vllm.has("architectures", backend) for backend in _BACKENDS):
        message, severity = f"{message}, and will try transformers' code, which may fail", "warning"
    if stack.plugins:
        message += f", unless a plugin adds it ({', '.join(stack.plugins)})"
    finding = Finding("engine-too-old", severity, "config.json", message, _NEWER)
    return Check("architecture", names[0], (finding,))


def _transformers(
    config: ModelConfig, copies: Sequence[Copy], stack: Stack, vllm: PackageRelease
) -> Check:
    transformers = stack.transformers
    if transformers is None:
        reason = f"the version in {stack.name} is not known; `--image` reads it from an image"
        return Check("transformers", reason, skipped=True)
    kind, findings = config.model_type, []
    answers = (transformers.has("model_types", kind), vllm.has("model_types", kind))
    if config.has_own_code and not any(answers):
        reason = f"`{kind}` comes with its own code, which needs `--trust-remote-code`"
    else:
        reason = f"`{kind}` with transformers {transformers.version}"
        if answers == (False, False):
            message = f"neither transformers nor vLLM in {stack.summary} knows the type `{kind}`"
            findings.append(
                Finding("transformers-too-old", _certainty(stack), "config.json", message, _NEWER)
            )
    only_loose = copies and all(c.file not in JSON_FILES for c in copies)
    if only_loose and transformers.is_before("4.47"):
        message = f"is the only template, and transformers {transformers.version} does not read it"
        fix = "Serve with `--chat-template FILE`, or copy it into tokenizer_config.json."
        where = copies[0].file
        findings.append(Finding("chat-template-missing", "error", where, message, fix))
    is_known = any(answers) or config.has_own_code or None not in answers
    reason = reason if is_known else f"not known: {reason}; `--image` reads it from an image"
    return Check("transformers", reason, tuple(findings), skipped=not is_known)


def _quantization(folder: Folder, stack: Stack, vllm: PackageRelease) -> Check:
    settings = folder.quantization
    if not settings:
        return Check("quantisation", "none")
    method = _method(settings, vllm)
    findings = tuple(_method_faults(method, settings, stack, vllm))
    if stack.accelerator is None:
        if findings:
            return Check("quantisation", method, findings)
        reason = f"{method}; the card is not known, so add `--target`"
        return Check("quantisation", reason, skipped=True)
    cards = ", ".join(stack.accelerator.architectures)
    reason = f"{method} on {cards}" if cards else method
    if not findings and _formats_without_units(method, settings, stack):
        reason += ", through Marlin: the weights stay small, and the arithmetic is 16-bit"
    return Check("quantisation", reason, findings)


def _method(settings: dict[str, object], vllm: PackageRelease) -> str:
    """The name under which this vLLM loads such weights."""
    default = "modelopt" if "quant_algo" in settings else "bitsandbytes"
    method = str(settings.get("quant_method", default)).lower()
    if method == "modelopt":
        algorithm = str(settings.get("quant_algo")).upper()
        method = next((name for part, name in _MODELOPT.items() if part in algorithm), method)
    other = _OTHER_NAMES.get(method, method)
    return other if vllm.has("quantizations", other) else method


def _method_faults(
    method: str, settings: dict[str, object], stack: Stack, vllm: PackageRelease
) -> Iterator[Finding]:
    def finding(severity: Severity, message: str) -> Finding:
        fix = "Serve the model's BF16 weights, or a quantisation that this stack and card have."
        return Finding("quant-unsupported-on-gpu", severity, "config.json", message, fix)

    kind = stack.accelerator.kind if stack.accelerator else None
    # vLLM takes some methods under another's name, so an unknown one is no certain failure.
    if vllm.has("quantizations", method) is False:
        yield finding("warning", f"{stack.summary} has no quantisation method `{method}`")
    elif kind == "hip" and vllm.has("rocm_quantizations", method) is False:
        severity = _certainty(stack) if vllm.is_exact else "warning"
        yield finding(severity, f"vLLM {vllm.version} does not list `{method}` for HIP")
    if vllm.has("deprecated_quantizations", method):
        flag = "--allow-deprecated-quantization"
        yield finding("warning", f"{stack.summary} takes `{method}` only with `{flag}`")
    formats = _float_formats(method, settings)
    if kind in ("hip", "cpu") and formats:
        yield finding("warning", f"{formats[0]} weights need kernels that few {kind} builds have")
    card = _oldest_card(stack)
    if card is None:
        return
    limits = (each.partition(":") for each in vllm.sure.get("least_capabilities", ()))
    least = min((int(number) for name, _, number in limits if name == method), default=0)
    lacking = _formats_without_units(method, settings, stack)
    if card < least:
        yield finding("error", f"`{method}` needs sm_{least} or later, and the card is sm_{card}")
    elif lacking and not _loads_through_marlin(method, card, vllm):
        message = (
            f"sm_{card} has no {lacking[0]} units, and builder does not know whether vLLM "
            f"{vllm.version} loads these `{method}` weights through Marlin"
        )
        fix = "Start it to find out: `builder verify IMAGE --model DIR --simulate CARD`."
        yield Finding("quant-unsupported-on-gpu", "warning", "config.json", message, fix)


def _oldest_card(stack: Stack) -> int | None:
    """Return the lowest compute capability among the stack's NVIDIA cards, such as 80."""
    if stack.accelerator is None or stack.accelerator.kind != "cuda":
        return None
    return min(int(name[3:].rstrip("af")) for name in stack.accelerator.architectures)


def _formats_without_units(method: str, settings: dict[str, object], stack: Stack) -> list[str]:
    """List the weights' floating-point formats that the oldest NVIDIA card cannot compute in."""
    card = _oldest_card(stack)
    if card is None:
        return []
    return [name for name in _float_formats(method, settings) if card < _NATIVE_SINCE[name]]


def _loads_through_marlin(method: str, card: int, vllm: PackageRelease) -> bool:
    return method in _MARLIN_METHODS and card >= _MARLIN_CARD and vllm.is_since(_MARLIN_READ_FROM)


def _float_formats(method: str, settings: dict[str, object]) -> list[str]:
    words = f"{method} {settings.get('quant_algo')} {settings.get('format')}".upper()
    for weights in values_of(settings, "weights"):
        if isinstance(weights, dict) and weights.get("type") == "float":
            words += f" FP{weights.get('num_bits')}"
    return [name for name in _NATIVE_SINCE if name in words]

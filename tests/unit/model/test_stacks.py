"""Whether a stack can serve a model, and the signs that it will answer differently."""

import pytest

from builder.locations import SearchPath
from builder.model.image_stack import chosen_stack
from builder.model.stack import Stack, target_stack
from builder.model.vllm.releases import published
from builder.recipe.schema import Accelerator
from tests.support.models import (
    check_model,
    edit_json,
    small_gguf,
    small_model,
    write_json,
    write_safetensors,
)
from tests.support.real_models import SMOL_VLM, copy_of

pytestmark = pytest.mark.slow

QWEN2_VL = {
    "architectures": ["Qwen2VLForConditionalGeneration"],
    "model_type": "qwen2_vl",
    "rope_scaling": {"type": "default", "mrope_section": [16, 24, 24]},
}
QWEN3_5 = {"architectures": ["Qwen3_5ForConditionalGeneration"], "model_type": "qwen3_5"}


def stack(vllm="0.17.0", transformers="4.57.6", card=None, **more):
    kind = "cuda" if card and card.startswith("sm") else "hip"
    accelerator = card and Accelerator(kind=kind, architectures=[card])
    packages = published("vllm", vllm), published("transformers", transformers)
    return Stack("test", *packages, accelerator=accelerator, **more)


def found(path, stack=None):
    return {finding.id: finding.severity for finding in check_model(path, stack).findings}


@pytest.fixture
def model(tmp_path):
    """The real SmolVLM, which each of these stacks but the oldest can serve."""
    return copy_of(SMOL_VLM, tmp_path / "model")


def test_a_model_that_is_newer_than_the_stack(tmp_path):
    folder = small_model(tmp_path / "m", **QWEN3_5)
    assert found(folder, stack()) == {}
    both = ["engine-too-old", "transformers-too-old"]
    assert found(folder, stack("0.8.5", "4.51.3")) == dict.fromkeys(both, "error")
    with_plugin = stack("0.8.5", "4.51.3", plugins=("vendor",))
    assert found(folder, with_plugin) == dict.fromkeys(both, "warning")


@pytest.mark.parametrize("version", ["0.14.1", "99.0", "0.1.dev1+gabcdef"])
def test_what_cannot_be_known_of_a_release_is_skipped_not_guessed(tmp_path, version):
    unknown = QWEN3_5 if version != "99.0" else {"architectures": ["NextForCausalLM"]}
    report = check_model(small_model(tmp_path / "m", **unknown), stack(version))
    assert report.ok and {c.name: c.status for c in report.checks}["architecture"] == "skipped"


def test_a_vendors_build_counts_as_its_release():
    assert published("vllm", "0.7.2+das.opt1").sure == published("vllm", "0.7.2").sure


def test_transformers_4_46_does_not_read_a_jinja_file(tmp_path):
    folder = small_model(tmp_path / "m")
    assert found(folder, stack("0.6.3", "4.46.1")) == {"chat-template-missing": "error"}


@pytest.mark.parametrize(
    ("method", "card", "severity"),
    [
        ("awq", "sm_80", None),
        ("awq", "sm_70", "error"),
        ("fp8", "sm_80", "warning"),
        ("fp8", "sm_90", None),
        ("exl3", "sm_80", "warning"),
        ("gptq", "gfx928", None),
        ("bitsandbytes", "gfx928", "warning"),
    ],
)
def test_quantisation_against_the_card(tmp_path, method, card, severity):
    folder = small_model(tmp_path / "m", quantization_config={"quant_method": method})
    expected = {"quant-unsupported-on-gpu": severity} if severity else {}
    assert found(folder, stack("0.9.2", "4.53.2", card)) == expected


def test_a_server_that_is_built_from_its_sdist_replaces_that_of_the_base(project):
    base = "image: vllm/vllm-openai:v0.17.0"
    for text, version in (("", "0.17.0"), ("source_packages: [vLLM==0.11.0]", "0.11.0")):
        project.recipe(text, base=base)
        assert target_stack(project.target(), None).vllm.version == version


def test_the_shipped_targets_are_known_without_an_engine(tmp_path):
    def of(target):
        return chosen_stack(SearchPath.default(), target=target, image=None, engine_name=None)

    folder = small_model(tmp_path / "m", quantization_config={"quant_method": "fp8"})
    assert found(folder, of("cuda-a800")) == {}
    assert found(folder, of("rdk-s100")) == {"model-format-unsupported": "error"}
    assert found(small_gguf(tmp_path / "m.gguf"), of("rdk-s100")) == {}


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({}, {}),
        ({"rope_scaling": {"type": "default"}}, {"mrope-section-lost": "error"}),
        ({"rope_scaling": None, "text_config": {"rope_parameters": {"mrope_section": [1]}}}, {}),
        ({"transformers_version": "4.46.1"}, {"mrope-trained-as-1d": "warning"}),
    ],
)
def test_the_positions_of_a_qwen2_vl(model, change, expected):
    edit_json(model / "config.json", **{**QWEN2_VL, "transformers_version": "4.51.3", **change})
    assert found(model) == expected


def test_sampling_defaults_that_an_old_vllm_ignores(model):
    edit_json(model / "generation_config.json", temperature=0.1)
    assert found(model, stack("0.7.2", "4.48.2")) == {"generation-config-ignored": "warning"}
    assert found(model) == {"generation-config-ignored": "info"}
    assert found(model, stack()) == {}


def test_an_adapter_beside_the_weights_and_alone(model):
    write_json(model / "adapter_config.json", {"target_modules": ["q_proj"]})
    assert found(model) == {"adapter-not-merged": "warning"}
    write_safetensors(model / "adapter_model.safetensors", ["base.visual.blocks.0.lora_A.weight"])
    (model / "model.safetensors").unlink()
    assert found(model) == {"adapter-not-merged": "error", "vision-lora-ignored": "warning"}


def test_renamed_weights(model):
    (model / "model.safetensors").unlink()
    write_safetensors(model / "model.safetensors", ["model.language_model.norm.weight"])
    assert found(model, stack("0.8.5", "4.51.3")) == {"weights-renamed": "error"}
    assert found(model, stack("0.9.1", "4.53.2")) == {}


def test_a_tokenizer_saved_by_transformers_5(model):
    edit_json(model / "tokenizer_config.json", extra_special_tokens=["<image>"])
    assert found(model, stack()) == {"tokenizer-saved-by-v5": "error"}
    assert found(model, stack("0.35.0", "5.27.0")) == {}


def test_other_pixel_limits_than_in_training(model):
    edit_json(model / "preprocessor_config.json", max_pixels=1003520, size={})
    write_json(model / "args.json", {"model_kwargs": {"MAX_PIXELS": "1003520"}})
    assert found(model) == {}
    write_json(model / "args.json", {"model_kwargs": {"MAX_PIXELS": "602112"}})
    assert found(model) == {"image-limits-differ": "warning"}


MODELOPT = {"quant_method": "modelopt"}


@pytest.mark.parametrize(
    ("vllm", "settings", "least"),
    [
        ("0.17.0", {**MODELOPT, "quant_algo": "NVFP4"}, 75),
        ("0.17.0", {"quant_algo": "NVFP4"}, 75),
        ("0.17.0", {"producer": {"name": "modelopt"}, "quantization": {"quant_algo": "NVFP4"}}, 75),
        ("0.11.0", {**MODELOPT, "quant_algo": "NVFP4"}, 80),
        ("0.8.5", {**MODELOPT, "quant_algo": "NVFP4"}, 100),
        ("0.17.0", {**MODELOPT, "quant_algo": "FP8"}, 89),
        ("0.35.0", {**MODELOPT, "quant_algo": "FP8"}, 80),
        ("0.17.0", {**MODELOPT, "quant_algo": "MXFP8"}, 100),
        ("0.35.0", {**MODELOPT, "quant_algo": "MIXED_PRECISION"}, 75),
        ("0.17.0", {"quant_method": "compressed-tensors"}, 70),
        ("0.17.0", {"quant_method": "compressed_tensors"}, 70),
        ("0.17.0", {"quant_method": "quark"}, 70),
        ("0.17.0", {"quant_method": "auto-round"}, 60),
        ("0.35.0", {"quant_method": "awq"}, 75),
        ("0.35.0", {"quant_method": "gpt_oss_mxfp4"}, 80),
    ],
)
def test_the_oldest_card_is_vllms_own_minimum(tmp_path, vllm, settings, least):
    folder = small_model(tmp_path / "m", quantization_config=settings)
    assert check_model(folder, stack(vllm, card=f"sm_{least}")).ok
    refusal = check_model(folder, stack(vllm, card=f"sm_{least - 1}")).findings[0]
    assert refusal.severity == "error" and f"needs sm_{least} or later" in refusal.message


def test_nvfp4_that_only_modelopts_own_file_tells(tmp_path):
    folder = small_model(tmp_path / "m")
    write_json(folder / "hf_quant_config.json", {"quantization": {"quant_algo": "NVFP4"}})
    assert found(folder, stack(card="sm_70")) == {"quant-unsupported-on-gpu": "error"}


def test_a_method_that_vllm_takes_only_with_a_flag(tmp_path):
    folder = small_model(tmp_path / "m", quantization_config={"quant_method": "experts_int8"})
    (finding,) = check_model(folder, stack(card="sm_80")).findings
    assert "--allow-deprecated-quantization" in finding.message


def quantisation(folder, stack):
    return next(c for c in check_model(folder, stack).checks if c.name == "quantisation")


def test_a_compression_config_counts_as_quantisation(tmp_path):
    settings = {"quant_method": "compressed-tensors", "format": "int-quantized"}
    folder = small_model(tmp_path / "m", compression_config=settings)
    assert quantisation(folder, stack(card="sm_80")).reason == "compressed-tensors on sm_80"
    assert found(folder, stack(card="sm_60")) == {"quant-unsupported-on-gpu": "error"}


@pytest.mark.parametrize(
    "settings",
    [
        {"quant_method": "fp8", "weight_block_size": [128, 128]},
        {"quant_method": "mxfp4"},
        {**MODELOPT, "quant_algo": "NVFP4"},
        {
            "quant_method": "compressed-tensors",
            "config_groups": {"group_0": {"weights": {"type": "float", "num_bits": 8}}},
        },
    ],
)
def test_weights_that_load_through_marlin_pass(tmp_path, settings):
    folder = small_model(tmp_path / "m", quantization_config=settings)
    for vllm in ("0.17.0", "0.35.0"):
        check = quantisation(folder, stack(vllm, card="sm_80"))
        assert not check.findings and "through Marlin" in check.reason
    assert "Marlin" not in quantisation(folder, stack(card="sm_100")).reason
    (unsure,) = quantisation(folder, stack("0.11.0", card="sm_80")).findings
    assert unsure.severity == "warning" and "BF16" not in unsure.fix


@pytest.mark.parametrize(
    ("architecture", "config", "file"),
    [
        ("WhisperForConditionalGeneration", {}, None),
        ("FunASRForConditionalGeneration", {}, None),
        ("T5ForConditionalGeneration", {"is_encoder_decoder": True}, None),
        ("BartForConditionalGeneration", {"encoder_layers": 1, "decoder_layers": 1}, None),
        ("Qwen3ForCausalLM", {}, "modules.json"),
    ],
)
def test_a_model_that_does_not_chat_needs_no_template(tmp_path, architecture, config, file):
    folder = small_model(tmp_path / "m", None, architectures=[architecture], **config)
    if file:
        write_json(folder / file, [])
    assert found(folder) == {}


BOTH_FORMATS = ("model.safetensors", "consolidated.safetensors")
MISTRAL_3 = "Mistral3ForConditionalGeneration"


@pytest.mark.parametrize(
    ("architecture", "files", "vllm", "severity"),
    [
        (MISTRAL_3, ["consolidated.safetensors"], "0.17.0", "error"),
        (MISTRAL_3, ["renamed.safetensors", "params.json"], "0.17.0", "error"),
        (MISTRAL_3, BOTH_FORMATS, "0.17.0", "error"),
        (MISTRAL_3, BOTH_FORMATS, "0.11.0", None),
        (MISTRAL_3, [*BOTH_FORMATS, "params.json"], "0.17.0", None),
        (MISTRAL_3, ["consolidated.safetensors", "params.json"], "0.17.0", None),
        (MISTRAL_3, ["consolidated.safetensors", "params.json"], "0.11.0", "error"),
        ("MistralForCausalLM", ["consolidated.safetensors"], "0.17.0", "warning"),
        ("LlamaForCausalLM", ["consolidated.safetensors"], "0.17.0", "error"),
    ],
)
def test_mistrals_names_under_a_hugging_face_config(tmp_path, architecture, files, vllm, severity):
    folder = small_model(tmp_path / "m", architectures=[architecture])
    (folder / "model.safetensors").unlink()
    for name in files:
        if name == "params.json":
            write_json(folder / name, {"dim": 8})
        elif name == "model.safetensors":
            write_safetensors(folder / name, ["lm_head.weight"])
            write_json(folder / f"{name}.index.json", {"weight_map": {"lm_head.weight": name}})
        else:
            write_safetensors(folder / name, ["layers.0.attention.wq.weight"])
    assert found(folder, stack(vllm)).get("mistral-formats-mixed") == severity

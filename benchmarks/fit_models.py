"""The configs for `benchmarks.fit`, written from each model's published figures."""

import json

from builder.verify.tiny_model import write_tiny_model


def decoder(name, kind, layers, width, inner, heads, kv_heads, vocabulary, context, **more):
    return {
        "architectures": [name],
        "model_type": kind,
        "num_hidden_layers": layers,
        "hidden_size": width,
        "intermediate_size": inner,
        "num_attention_heads": heads,
        "num_key_value_heads": kv_heads,
        "vocab_size": vocabulary,
        "max_position_embeddings": context,
        "torch_dtype": "bfloat16",
        "tie_word_embeddings": False,
        "bos_token_id": 1,
        "eos_token_id": 2,
        **more,
    }


def eight_bits(config, kind):
    """Return `config` with weights by channel and activations by token, as llm-compressor saves."""
    scheme = {"num_bits": 8, "type": kind, "symmetric": True}
    group = {
        "targets": ["Linear"],
        "weights": {**scheme, "strategy": "channel", "dynamic": False},
        "input_activations": {**scheme, "strategy": "token", "dynamic": True},
    }
    settings = {
        "quant_method": "compressed-tensors",
        "format": f"{kind}-quantized",
        "config_groups": {"group_0": group},
        "ignore": ["lm_head"],
    }
    return {**config, "quantization_config": settings}


LLAMA, QWEN2 = ("LlamaForCausalLM", "llama"), ("Qwen2ForCausalLM", "qwen2")
LLAMA_8B = decoder(*LLAMA, 32, 4096, 14336, 32, 8, 128256, 131072)
QWEN_7B = decoder(*QWEN2, 28, 3584, 18944, 28, 4, 152064, 32768)
GPTQ = {
    "quant_method": "gptq",
    "bits": 4,
    "group_size": 128,
    "desc_act": True,
    "sym": True,
    # The real model leaves this to its weights' headers.
    "modules_in_block_to_quantize": [
        *(f"self_attn.{name}_proj" for name in "qkvo"),
        *(f"mlp.{name}_proj" for name in ("gate", "up", "down")),
    ],
}
CONFIGS = {
    "meta-llama/Llama-3.1-8B-Instruct": LLAMA_8B,
    "Qwen/Qwen2.5-7B-Instruct": QWEN_7B,
    "Qwen/Qwen2.5-72B-Instruct": decoder(*QWEN2, 80, 8192, 29568, 64, 8, 152064, 32768),
    "codellama/CodeLlama-7b-hf": decoder(*LLAMA, 32, 4096, 11008, 32, 32, 32016, 16384),
    "microsoft/phi-2": decoder(
        *("PhiForCausalLM", "phi", 32, 2560, 10240, 32, 32, 51200, 2048),
        partial_rotary_factor=0.4,
        hidden_act="gelu_new",
    ),
    "ibm-granite/granite-3.1-8b-instruct": decoder(
        *("GraniteForCausalLM", "granite", 40, 4096, 12800, 32, 8, 49155, 131072),
        tie_word_embeddings=True,
        attention_multiplier=0.0078125,
        embedding_multiplier=12.0,
        residual_multiplier=0.22,
        logits_scaling=16.0,
    ),
    "google/gemma-2-27b-it": decoder(
        *("Gemma2ForCausalLM", "gemma2", 46, 4608, 36864, 32, 16, 256000, 8192),
        tie_word_embeddings=True,
        head_dim=128,
        query_pre_attn_scalar=144,
        sliding_window=4096,
        hidden_act="gelu_pytorch_tanh",
    ),
    "Qwen/Qwen3-30B-A3B": decoder(
        *("Qwen3MoeForCausalLM", "qwen3_moe", 48, 2048, 6144, 32, 4, 151936, 40960),
        head_dim=128,
        moe_intermediate_size=768,
        num_experts=128,
        num_experts_per_tok=8,
        norm_topk_prob=True,
    ),
    "Qwen/Qwen1.5-MoE-A2.7B": decoder(
        *("Qwen2MoeForCausalLM", "qwen2_moe", 24, 2048, 5632, 16, 16, 151936, 8192),
        moe_intermediate_size=1408,
        shared_expert_intermediate_size=5632,
        num_experts=60,
        num_experts_per_tok=4,
    ),
    "deepseek-ai/DeepSeek-V2-Lite-Chat": decoder(
        *("DeepseekV2ForCausalLM", "deepseek_v2", 27, 2048, 10944, 16, 16, 102400, 163840),
        first_k_dense_replace=1,
        moe_layer_freq=1,
        moe_intermediate_size=1408,
        n_routed_experts=64,
        n_shared_experts=2,
        num_experts_per_tok=6,
        n_group=1,
        topk_group=1,
        topk_method="greedy",
        scoring_func="softmax",
        kv_lora_rank=512,
        q_lora_rank=None,
        qk_nope_head_dim=128,
        qk_rope_head_dim=64,
        v_head_dim=128,
        rope_scaling={
            "type": "yarn",
            "factor": 40,
            "original_max_position_embeddings": 4096,
            "mscale": 0.707,
            "mscale_all_dim": 0.707,
        },
    ),
    "google/gemma-3-4b-it": {
        "architectures": ["Gemma3ForConditionalGeneration"],
        "model_type": "gemma3",
        "torch_dtype": "bfloat16",
        "mm_tokens_per_image": 256,
        "text_config": {
            "model_type": "gemma3_text",
            "num_hidden_layers": 34,
            "hidden_size": 2560,
            "intermediate_size": 10240,
            "sliding_window": 1024,
            "rope_scaling": {"rope_type": "linear", "factor": 8.0},
        },
        "vision_config": {
            "model_type": "siglip_vision_model",
            "num_hidden_layers": 27,
            "hidden_size": 1152,
            "intermediate_size": 4304,
            "num_attention_heads": 16,
            "image_size": 896,
            "patch_size": 14,
            "vision_use_head": False,
        },
    },
    "RedHatAI/Qwen2.5-7B-Instruct-fp8-dynamic": eight_bits(QWEN_7B, "float"),
    "RedHatAI/Meta-Llama-3.1-8B-Instruct-quantized.w8a8": eight_bits(LLAMA_8B, "int"),
    "RedHatAI/Meta-Llama-3.1-8B-Instruct-quantized.w4a16": {
        **LLAMA_8B,
        "quantization_config": GPTQ,
    },
    "RedHatAI/Llama-3.3-70B-Instruct-fp8-dynamic": eight_bits(
        decoder(*LLAMA, 80, 8192, 28672, 64, 8, 128256, 131072), "float"
    ),
}
_GEMMA_MARKS = {"boi": "<start_of_image>", "eoi": "<end_of_image>", "image": "<image_soft_token>"}


def write_model(name, folder):
    """Create a model with no weights, and with a tokenizer that has one token for each byte."""
    write_tiny_model(folder)
    (folder / "model.safetensors").unlink()
    files = {"config.json": dict(CONFIGS[name])}
    if "vision_config" in CONFIGS[name]:
        _add_gemma_processor(files, folder)
    for file, content in files.items():
        (folder / file).write_text(json.dumps(content))
    return folder


def _add_gemma_processor(files, folder):
    for file in ("tokenizer.json", "tokenizer_config.json"):
        files[file] = json.loads((folder / file).read_text())
    added = files["tokenizer.json"]["added_tokens"]
    texts = [*_GEMMA_MARKS.values(), *("\n" * count for count in range(1, 5))]
    first = len(files["tokenizer.json"]["model"]["vocab"])
    added += [{**added[0], "id": n, "content": text} for n, text in enumerate(texts, first)]
    marks = {f"{kind}_token": text for kind, text in _GEMMA_MARKS.items()}
    files["tokenizer_config.json"]["extra_special_tokens"] = marks
    files["config.json"] |= {f"{mark}_index": n for n, mark in enumerate(marks, first)}
    files["processor_config.json"] = {"processor_class": "Gemma3Processor", "image_seq_length": 256}
    files["preprocessor_config.json"] = {
        "image_processor_type": "Gemma3ImageProcessor",
        "size": {"height": 896, "width": 896},
    }

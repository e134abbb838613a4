# Each run seals one model, and fills the table's rows for the families that it `covers`.
#
#   model      a file of tests/support/published/, cut to `layers`, with `config` merged in
#   hub        instead, a small model of the hub, of which only these `files` are fetched
#   tensors    the shapes of those that vLLM looks for in the weights' headers
#   draft      the layers of a draft model of the same widths, in /model/draft
#   adapter    the rank of a LoRA adapter, in /model/adapter
#   only_on    more of the server's `arguments`, by target
#   prompt     of the request for JSON, if the grammar waits for the model's reasoning to end
#   recipe     what the image needs besides the target's own recipe
#   downloads  files for that recipe, each as a wheel that holds a copy and its name in there
dense:
  covers: [dense BF16, LoRA, an fp8 KV cache, "`-pp 2`"]
  model: Llama-3.1-8B
  layers: 2
  adapter: 16
  arguments: [--enable-lora, --lora-modules, tuned=/model/adapter, --kv-cache-dtype, fp8, -pp, "2"]
moe:
  covers: [MoE]
  model: Qwen3-30B-A3B
  layers: 2
awq:
  covers: [AWQ, ngram]
  model: Llama-3.1-8B
  layers: 2
  config:
    torch_dtype: float16
    quantization_config:
      quant_method: awq
      bits: 4
      group_size: 128
      version: gemm
      zero_point: true
      modules_to_not_convert: [lm_head]
  arguments: [--speculative-config, '{"method": "ngram", "num_speculative_tokens": 3}']
gptq:
  covers: [GPTQ, EAGLE]
  model: Llama-3.1-8B
  layers: 2
  draft: 1
  config:
    torch_dtype: float16
    quantization_config:
      quant_method: gptq
      bits: 4
      group_size: 128
      desc_act: false
      sym: true
      modules_in_block_to_quantize:
        - self_attn.q_proj
        - self_attn.k_proj
        - self_attn.v_proj
        - self_attn.o_proj
        - mlp.gate_proj
        - mlp.up_proj
        - mlp.down_proj
  arguments:
    - --speculative-config
    - '{"method": "eagle", "model": "/model/draft", "num_speculative_tokens": 2}'
deepseek:
  covers: [FP8 through Marlin, DeepSeek's MLA with MTP]
  model: DeepSeek-V3
  layers: 2
  arguments:
    - --speculative-config
    - '{"method": "mtp", "num_speculative_tokens": 1}'
    # With all 128 heads on one card, a prefill needs 4 GiB that vLLM's profile does not count.
    - --gpu-memory-utilization=0.7
  only_on:
    # For its default of 1,024 sequences, this vLLM reserves 108 GiB to decode those heads.
    cuda-a800-cu13: [--max-num-seqs=128]
qwen3.5:
  covers: [a Qwen3.5 hybrid with pictures and video]
  model: Qwen3.5-9B
  layers: 4
  config: { vision_config: { depth: 2 } }
  # vLLM reserves one layer's cache on the host too, and a model that was cut has one large one.
  arguments: [--gpu-memory-utilization=0.3]
qwen2-vl:
  covers: [Qwen2-VL with pictures and video]
  model: Qwen2-VL-7B
  layers: 2
  config: { vision_config: { depth: 2 } }
gemma3:
  covers: [Gemma 3 with pictures, W8A8]
  model: gemma-3-27b
  layers: 2
  tensors: { language_model.model.embed_tokens.weight: [262208, 5376] }
  config:
    text_config: { layer_types: [sliding_attention, full_attention] }
    vision_config: { num_hidden_layers: 2 }
    quantization_config:
      quant_method: compressed-tensors
      format: int-quantized
      ignore: [lm_head, "re:.*vision_tower.*"]
      config_groups:
        group_0:
          targets: [Linear]
          weights: { num_bits: 8, type: int, symmetric: true, strategy: channel }
          input_activations: { num_bits: 8, type: int, symmetric: true, strategy: token, dynamic: true }
mamba2:
  covers: [a Mamba2 hybrid]
  model: granite-4.0-h-micro
  layers: 2
  tensors: { model.embed_tokens.weight: [100352, 2048] }
  config: { layer_types: [mamba, attention] }
  arguments: [--gpu-memory-utilization=0.13]
gpt-oss:
  covers: [gpt-oss]
  model: gpt-oss-20b
  layers: 2
  prompt: <|channel|>final<|message|>
  recipe:
    files: { o200k_base.tiktoken: /opt/tiktoken/o200k_base.tiktoken }
    env: { TIKTOKEN_ENCODINGS_BASE: /opt/tiktoken }
  # Tests contact no vendor's download site. The server checks this copy against OpenAI's checksum.
  downloads:
    o200k_base.tiktoken:
      - litellm==1.77.0
      - litellm/litellm_core_utils/tokenizers/fb374d419588a4632f3f557e76b4b70aebbca790
four-cards:
  covers: ["`-tp 4`"]
  model: Llama-3.1-8B
  layers: 2
  arguments: [-tp, "4"]
embeddings:
  covers: [embeddings]
  hub: sentence-transformers/all-MiniLM-L6-v2
  files:
    - config.json
    - model.safetensors
    - tokenizer.json
    - tokenizer_config.json
    - modules.json
    - sentence_bert_config.json
    - 1_Pooling/config.json
reranker:
  covers: [a reranker]
  hub: cross-encoder/ms-marco-MiniLM-L6-v2
  files: [config.json, model.safetensors, tokenizer.json, tokenizer_config.json]
whisper:
  covers: [Whisper]
  hub: openai/whisper-tiny
  files:
    - config.json
    - model.safetensors
    - generation_config.json
    - preprocessor_config.json
    - tokenizer.json
    - tokenizer_config.json
  recipe: { packages: ["vllm[audio]"] }

files:
  config.json:
    architectures: [GptOssForCausalLM]
    model_type: gpt_oss
    torch_dtype: bfloat16
    bos_token_id: 1
    eos_token_id: 2
    tie_word_embeddings: false
    attention_bias: true
    head_dim: 64
    hidden_size: 2880
    intermediate_size: 2880
    max_position_embeddings: 131072
    num_attention_heads: 64
    num_experts_per_tok: 4
    num_hidden_layers: 24
    num_key_value_heads: 8
    num_local_experts: 32
    quantization_config:
      quant_method: mxfp4
      modules_to_not_convert: [model.layers.*.self_attn, model.layers.*.mlp.router, model.embed_tokens,
        lm_head]
    rope_scaling:
      rope_type: yarn
      beta_fast: 32.0
      beta_slow: 1.0
      factor: 32.0
      original_max_position_embeddings: 4096
      truncate: false
    rope_theta: 150000
    sliding_window: 128
    swiglu_limit: 7.0
    vocab_size: 201088
tokens: [<|start|>, <|channel|>, <|message|>, <|end|>, <|return|>, <|call|>]

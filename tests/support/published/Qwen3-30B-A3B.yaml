files:
  config.json:
    torch_dtype: bfloat16
    eos_token_id: 2
    tie_word_embeddings: false
    head_dim: 128
    max_position_embeddings: 40960
    rope_theta: 1000000
    vocab_size: 151936
    architectures: [Qwen3MoeForCausalLM]
    model_type: qwen3_moe
    hidden_size: 2048
    intermediate_size: 6144
    moe_intermediate_size: 768
    norm_topk_prob: true
    num_attention_heads: 32
    num_experts: 128
    num_experts_per_tok: 8
    num_hidden_layers: 48
    num_key_value_heads: 4

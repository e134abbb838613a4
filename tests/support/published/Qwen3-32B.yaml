files:
  config.json:
    torch_dtype: bfloat16
    eos_token_id: 2
    tie_word_embeddings: false
    head_dim: 128
    max_position_embeddings: 40960
    rope_theta: 1000000
    vocab_size: 151936
    architectures: [Qwen3ForCausalLM]
    model_type: qwen3
    hidden_size: 5120
    intermediate_size: 25600
    num_attention_heads: 64
    num_hidden_layers: 64
    num_key_value_heads: 8

files:
  config.json:
    architectures: [NemotronHForCausalLM]
    model_type: nemotron_h
    torch_dtype: bfloat16
    bos_token_id: 1
    eos_token_id: 2
    tie_word_embeddings: false
    chunk_size: 128
    conv_kernel: 4
    head_dim: 128
    hidden_size: 4096
    hybrid_override_pattern: M-M-M-M*-M-M-M-M-M*-M-M-M-M-M*-M-M-M-M-M*-M-M-M-M-M-
    intermediate_size: 21504
    mamba_head_dim: 64
    mamba_num_heads: 128
    max_position_embeddings: 8192
    n_groups: 8
    num_attention_heads: 32
    num_hidden_layers: 52
    num_key_value_heads: 8
    ssm_state_size: 128
    vocab_size: 131072

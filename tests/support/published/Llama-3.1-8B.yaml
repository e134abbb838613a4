files:
  config.json:
    architectures: [LlamaForCausalLM]
    model_type: llama
    torch_dtype: bfloat16
    bos_token_id: 1
    eos_token_id: 2
    tie_word_embeddings: false
    hidden_size: 4096
    intermediate_size: 14336
    max_position_embeddings: 131072
    num_attention_heads: 32
    num_hidden_layers: 32
    num_key_value_heads: 8
    rope_theta: 500000
    vocab_size: 128256

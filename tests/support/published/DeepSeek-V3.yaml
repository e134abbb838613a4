files:
  config.json:
    architectures: [DeepseekV3ForCausalLM]
    model_type: deepseek_v3
    torch_dtype: bfloat16
    bos_token_id: 1
    eos_token_id: 2
    tie_word_embeddings: false
    first_k_dense_replace: 1
    hidden_size: 7168
    intermediate_size: 18432
    kv_lora_rank: 512
    max_position_embeddings: 163840
    moe_intermediate_size: 2048
    moe_layer_freq: 1
    n_group: 8
    n_routed_experts: 256
    n_shared_experts: 1
    norm_topk_prob: true
    num_attention_heads: 128
    num_experts_per_tok: 8
    num_hidden_layers: 61
    num_key_value_heads: 128
    num_nextn_predict_layers: 1
    q_lora_rank: 1536
    qk_nope_head_dim: 128
    qk_rope_head_dim: 64
    quantization_config:
      quant_method: fp8
      activation_scheme: dynamic
      weight_block_size: [128, 128]
    rope_scaling:
      type: yarn
      factor: 40
      mscale: 1.0
      mscale_all_dim: 1.0
      original_max_position_embeddings: 4096
    routed_scaling_factor: 2.5
    scoring_func: sigmoid
    topk_group: 4
    topk_method: noaux_tc
    v_head_dim: 128
    vocab_size: 129280

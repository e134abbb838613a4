files:
  config.json:
    torch_dtype: bfloat16
    eos_token_id: 2
    tie_word_embeddings: false
    architectures: [Qwen2VLForConditionalGeneration]
    model_type: qwen2_vl
    hidden_size: 3584
    intermediate_size: 18944
    max_position_embeddings: 32768
    num_attention_heads: 28
    num_hidden_layers: 28
    num_key_value_heads: 4
    rms_norm_eps: 1.0e-06
    rope_scaling:
      type: mrope
      mrope_section: [16, 24, 24]
    rope_theta: 1000000
    vocab_size: 152064
    vision_config:
      depth: 32
      embed_dim: 1280
      hidden_size: 3584
      num_heads: 16
  preprocessor_config.json:
    merge_size: 2
    temporal_patch_size: 2
    image_processor_type: Qwen2VLImageProcessor
    processor_class: Qwen2VLProcessor
    patch_size: 14
    min_pixels: 3136
    max_pixels: 12845056
marks:
  vision_start_token_id: <|vision_start|>
  vision_end_token_id: <|vision_end|>
  image_token_id: <|image_pad|>
  video_token_id: <|video_pad|>
picture: <|vision_start|><|image_pad|><|vision_end|>
video: <|vision_start|><|video_pad|><|vision_end|>

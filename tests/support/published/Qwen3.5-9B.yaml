files:
  config.json:
    torch_dtype: bfloat16
    eos_token_id: 2
    tie_word_embeddings: false
    architectures: [Qwen3_5ForConditionalGeneration]
    model_type: qwen3_5
    text_config:
      torch_dtype: bfloat16
      eos_token_id: 2
      tie_word_embeddings: false
      model_type: qwen3_5_text
      attn_output_gate: true
      full_attention_interval: 4
      head_dim: 256
      hidden_size: 4096
      intermediate_size: 12288
      linear_num_key_heads: 16
      linear_num_value_heads: 32
      mamba_ssm_dtype: float32
      max_position_embeddings: 262144
      num_attention_heads: 16
      num_hidden_layers: 32
      num_key_value_heads: 4
      rope_parameters:
        rope_type: default
        rope_theta: 10000000
        partial_rotary_factor: 0.25
        mrope_section: [11, 11, 10]
        mrope_interleaved: true
      vocab_size: 248320
    vision_config:
      deepstack_visual_indexes: []
      depth: 27
      hidden_size: 1152
      intermediate_size: 4304
      num_heads: 16
      out_hidden_size: 4096
  preprocessor_config.json:
    merge_size: 2
    temporal_patch_size: 2
    image_processor_type: Qwen2VLImageProcessorFast
    processor_class: Qwen3VLProcessor
    patch_size: 16
    size:
      shortest_edge: 65536
      longest_edge: 16777216
  video_preprocessor_config.json:
    merge_size: 2
    temporal_patch_size: 2
    video_processor_type: Qwen3VLVideoProcessor
    processor_class: Qwen3VLProcessor
    patch_size: 16
    size:
      shortest_edge: 4096
      longest_edge: 25165824
marks:
  vision_start_token_id: <|vision_start|>
  vision_end_token_id: <|vision_end|>
  image_token_id: <|image_pad|>
  video_token_id: <|video_pad|>
picture: <|vision_start|><|image_pad|><|vision_end|>
video: <|vision_start|><|video_pad|><|vision_end|>

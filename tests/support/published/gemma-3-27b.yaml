files:
  config.json:
    architectures: [Gemma3ForConditionalGeneration]
    model_type: gemma3
    torch_dtype: bfloat16
    bos_token_id: 1
    eos_token_id: 2
    tie_word_embeddings: true
    mm_tokens_per_image: 256
    text_config:
      model_type: gemma3_text
      head_dim: 128
      hidden_size: 5376
      intermediate_size: 21504
      num_attention_heads: 32
      num_hidden_layers: 62
      num_key_value_heads: 16
      query_pre_attn_scalar: 168
      rope_scaling:
        rope_type: linear
        factor: 8.0
      sliding_window: 1024
    vision_config:
      model_type: siglip_vision_model
      hidden_size: 1152
      image_size: 896
      intermediate_size: 4304
      num_attention_heads: 16
      num_hidden_layers: 27
      patch_size: 14
      vision_use_head: false
  preprocessor_config.json:
    image_processor_type: Gemma3ImageProcessor
    size:
      height: 896
      width: 896
  processor_config.json:
    processor_class: Gemma3Processor
    image_seq_length: 256
  tokenizer_config.json:
    extra_special_tokens:
      boi_token: <start_of_image>
      eoi_token: <end_of_image>
      image_token: <image_soft_token>
marks:
  boi_token_index: <start_of_image>
  eoi_token_index: <end_of_image>
  image_token_index: <image_soft_token>
tokens: ['

    ', '


    ', '



    ', '




    ']
picture: <start_of_image>

title: Python packages and their versions
faults:
  missing-python-package:
    meaning: The server imports a Python package that is not installed.
    fix: Add it, or the extra that brings it, to the recipe's `packages` and run `builder make`.
    check: "`python3 -m pip list` in the container, with the Python that runs the server."
    on_load:
      rank: 160
      pattern: '^ModuleNotFoundError: '
    signs:
      - text:
          - "Please install {vllm|sglang}["
          - "requires the * library but it was not found"
          - "requires the following packages that were not found in your environment"
          - "PackageNotFoundError: No package metadata was found"
          - "distribution was not found and is required by this application"
          - "{make sure you have|You need to have} {sentencepiece|tiktoken|protobuf}...installed"
          - "but hf_transfer package is not available"
          - "the package flash_attn seems to be not installed"
          - "FlashInfer backend is not available. Please install"
          - "Cannot find a working triton installation"
          - "{does not seem|seems not} to be installed"
          - "{module|package} {was not found|is not installed|is required for|is required to}"
          - "Install it with...pip install"
          - "{Form data|OpenTelemetry}...{requires python-multipart|packages are installed}"
          - "{Cannot find|Could not import} the * {package|module}"
          - "sentencepiece or tiktoken installed"
        generic: true
        weight: 66
        certain: true
      - text:
          - "{ModuleNotFoundError|ImportError}{:|(} No module named"
          - "{python|python3|python3.#}: No module named"
          - "{Error|Exception|failed|Failed to import}...No module named"
          - "{ImportError|ModuleNotFoundError}: ...{Please install|not found. Install|is required for|is required to}"
          - "{ImportError|ModuleNotFoundError|RuntimeError|ValueError}: ...pip install"
          - "{ImportError|ModuleNotFoundError}: {Please install|* is not installed|* is required}"
          - "ImportError: ...{is not installed|to be installed|to be not installed}"
          - "{RuntimeError|ValueError|AssertionError|Exception}: {* is not installed|Please install}"
          - "NameError: name {flash_attn|_flash_attn|flashinfer|triton|deep_gemm}* is not defined"
        unless: ["transformers_modules", "--upgrade transformers", "pip install {-U|--upgrade|git+}", "No module named {amdsmi|libtpu|vllm._version|vllm.commit_id}", "Ignor{e|ing}", "{fall|falling} back", "Failed to import from vllm._"]
        generic: true
        weight: 58
        certain: true
        doubted_by: ["No module named *.", "No module named {vllm|sglang|torch|_|*_C|*_cuda|*_ops}", "pip install"]
    cases:
      - when: 'install \W?(?P<package>[\w-]+)\[(?P<extra>\w+)\]'
        meaning: $package was installed without its $extra extra.
        fix: Add `$package[$extra]`, at the installed version, to the recipe's `packages` and run `builder make`.
      - when: 'No module named \W?(?P<module>(?P<package>\w+)\.[\w.]*\w)'
        meaning: The server imports $module, which the installed $package does not hold.
        fix: Install a release of $package that has $module; if it is a compiled part, install a wheel in place of a source folder.
        check: "`python3 -c 'import $module'` in the container."
      - when: 'No module named \W?(?P<module>\w+)'
        meaning: The server imports $module, which is not installed.
        fix: Add the package that provides $module to the recipe's `packages` and run `builder make`.
        check: "`python3 -c 'import $module'` in the container."
    proved_by: [not module $module]
    ruled_out_by: [module $module]
  companion-version-skew:
    meaning: Two packages that are released for each other are installed in versions that do not match.
    fix: >-
      Pin both in the recipe's `packages`, then run `builder lock` and `builder make`. `builder
      verify IMAGE` lists the requirements that an image does not meet.
    check: "`python3 -m pip check` in the container lists the requirements that are not met."
    on_load:
      rank: 170
      pattern: '^ImportError: cannot import name '
    signs:
      - text:
          - "does not match flashinfer version"
          - "is installed with version...which is less than the minimum required version"
          - "is required for a normal functioning of this module, but found"
          - "Requires Flash-Attention version"
          - "{FlashInfer|flashinfer|bitsandbytes|xgrammar|sgl-kernel|triton} version {is wrong|mismatch|is too old|>=}"
          - "DeepGEMM backend is not available or outdated"
          - "does not match {flashinfer*|tvm-ffi|sglang|vllm|sgl-kernel|xgrammar} version"
          - "install the same {|CUDA-specific }version of {both packages|the shim}"
          - "{deepspeed|bitblas|intel_extension_for_pytorch|torchao|aiter|nixl|lmcache} version is wrong"
          - "Found an incompatible version of"
        weight: 85
        unless_near: "but found transformers"
        certain: true
        doubted_by: ["DeepGEMM"]
      - text:
          - "cannot import name * from {xgrammar|flashinfer|triton|outlines|llguidance|compressed_tensors|mistral_common|sgl_kernel|flash_attn|xformers|vllm|sglang|torch|huggingface_hub|tokenizers|peft|accelerate|aiter|deep_gemm|deep_ep|lmformatenforcer|openai|cutlass|tvm_ffi|lmcache|gguf|pydantic|ray|cuda|bitsandbytes|kernels|quack|tilelang|nixl|mooncake|flash_mla|fla.|torchao|torchvision|timm|diffusers|trl|safetensors|fastapi|starlette|typing_extensions|lightop|lmslim|mamba_ssm|awq|gptqmodel|modelscope|tiktoken|openai_harmony|prometheus}"
          - "module {xgrammar|flashinfer|triton|outlines|llguidance|compressed_tensors|sgl_kernel|flash_attn|xformers|aiter|deep_gemm|cutlass|tvm_ffi|pynvml|torch}* has no attribute"
          - "No module named {xgrammar|flashinfer|triton|outlines|outlines_core|compressed_tensors|mistral_common|sgl_kernel|flash_attn|aiter|huggingface_hub|triton_kernels|torch|torchao|torchvision}.*"
          - "No module named {vllm.{model_executor|attention|v1|entrypoints|engine|worker|utils.|transformers_utils|distributed|multimodal|lora}|sglang.srt}"
          - "{TokenizerInfo|GrammarCompiler|GrammarMatcher|CompiledGrammar|sgl_kernel}{| object} has no attribute"
        unless: ["circular import", "is not a package", "from {vllm|torch|sglang} (unknown location)", "No module named torch._C"]
        generic: true
        weight: 63
      - text: ["got an unexpected keyword argument", "incompatible function arguments", "Mismatched number of arguments", "expected at most # argument(s) but received", "positional-only arguments passed as keyword", "positional argument{|s} but #", "missing # required positional argument"]
        near: ["/{xgrammar|flashinfer|llguidance|outlines}/", "{xgrammar|flashinfer}{_backend|.py}", "KVCacheWrapper", "{GrammarMatcher|GrammarCompiler|TokenizerInfo|LLMatcher|llguidance.|outlines_core|deep_gemm|deep_ep|aiter.|compressed_tensors|mistral_common|xgr.|flashinfer.|sgl_kernel|trtllm_|flash_attn_varlen_func|varlen_fwd|AttentionWrapper}", "/{cutlass|nvidia_cutlass_dsl|tvm_ffi|quack|triton|triton_kernels|tilelang|lmcache|huggingface_hub|compressed_tensors}/", "{hf_hub_download|snapshot_download|top_k_top_p_sampling_from_probs|fwd|rmsnorm}()"]
        generic: true
        weight: 56
      - text: ["version mismatch", "is incompatible with", "incompatible version", "version...does not match", "is too old", "upgrade", "requires...or newer", "older version", "is not compatible with", "or newer is required", "or later is required"]
        also: ["flashinfer", "xgrammar", "sgl{-|_}kernel", "sglang-kernel", "flash{-|_}attn", "llguidance", "tvm{-|_}ffi", "mistral{-|_}common", "compressed{-|_}tensors", "torchao", "bitsandbytes", "aiter", "accelerate", "autoawq", "deep{|_}gemm", "outlines", "xformers", "jinja2>"]
        unless: ["shape", "dtype", "size", "GPU", "capability", "File"]
        generic: true
        weight: 55
      - text: "VersionConflict: ("
        weight: 60
      - text: "ImportError: cannot import name * from ...{site|dist}-packages/"
        unless: ["circular import", "from {transformers|numpy}"]
        generic: true
        weight: 48
      - text: "{xgrammar|flashinfer|llguidance|outlines_core|triton|tvm_ffi|cutlass|JITFunction|CompiledKernel|KernelMetadata|Autotuner|StructuralTag|Tekkenizer}*{| object} has no attribute"
        unless: ["circular import", "NoneType"]
        generic: true
        weight: 51
      - text: ["Mismatched type on argument", "Cannot find object type index", "function takes exactly # arguments"]
        near: ["tvm_ffi", "triton/backends", "flashinfer"]
        generic: true
        weight: 50
      - text: "{vllm|sglang|xgrammar|flashinfer|outlines}* requires ...but you have ...which is incompatible"
        unless: "but you have {transformers|numpy|torch #}"
        generic: true
        weight: 42
      - text: ["ResolutionImpossible", "have conflicting dependencies", "your requirements are unsatisfiable"]
        unless_near: ["was not found in the", "could not be queried", "has no wheels", "does not satisfy Python"]
        weight: 66
    cases:
      - when: '(?P<package>[\w-]+) version \((?P<version>[\w.+]+)\) does not match (?P<other>[\w-]+) version \((?P<wanted>[\w.+]+)\)'
        meaning: $package is $version and $other is $wanted, and they must be the same.
        fix: Pin `$package==$wanted` in the recipe's `packages`, then run `builder lock` and `builder make`.
      - when: '(?P<package>[\w-]+) is installed with version (?P<version>[\w.+]*\w).*minimum required version (?P<wanted>[\w.+]*\w)'
        meaning: $package is $version, and the server needs $wanted or later.
        fix: Pin `$package==$wanted` in the recipe's `packages`, then run `builder lock` and `builder make`.
      - when: 'cannot import name .(?P<name>\w+). from .(?P<package>\w+)'
        meaning: The installed $package has no $name, so it is not the version that its caller was written for.
        fix: Pin $package in the recipe's `packages` to the version that the caller's release requires, then run `builder lock` and `builder make`.
  transformers-too-old:
    meaning: The model is newer than the installed transformers or tokenizers, which cannot read its files.
    fix: >-
      Build with a newer vLLM and transformers in the recipe's `packages`, or on a newer base with
      `builder make --target T --base REF`. `builder model check DIR --target T` checks this in advance.
    check: "`python3 -m pip show transformers` in the container, compared with `transformers_version` in the model's config.json."
    signs:
      - text:
          - "but Transformers does not recognize this architecture"
          - "data did not match any variant of untagged enum"
          - "rope_scaling must be a dictionary with"
          - "rope_scalings {type|name} field must be one of"
          - "object has no attribute apply_chat_template"
          - "{requires|require|please install|Please upgrade to|you need} transformers{>=| >| version >=}"
          - "Unrecognized {processing class|image processor|video processor} in"
          - "Config object has no attribute rope_parameters"
          - "cannot import name {ALL_ATTENTION_FUNCTIONS|AttentionInterface|FlashAttentionKwargs|TransformersKwargs|GradientCheckpointingLayer|auto_docstring|can_return_tuple|dynamic_rope_update|layer_type_validation|create_causal_mask|create_bidirectional_mask|make_flat_list_of_images|make_batched_videos|MultiModalData|SizeDict|VideoMetadata|DynamicLayer|GELUTanh|is_torch_flex_attn_available|is_torch_greater_or_equal|is_kernels_available|is_flash_attn_3_available|RopeParameters|RotaryEmbeddingConfigMixin|maybe_autocast|merge_with_config_defaults|is_flash_attention_requested|torch_compilable_check|AutoModelForMultimodalLM|AutoVideoProcessor|EncoderDecoderCache|Unpack|ALLOWED_ATTN_LAYER_TYPES} from transformers"
          - "{your|installed|current} {version of transformers|transformers version}...{too old|out of date|outdated|does not support}"
          - "{upgrade|update} {|your }transformers {to|version|library|>=|with|by}"
          - "transformers>=* is required for a normal functioning"
          - "Unknown quantization type, got"
          - "No module named transformers.{models.|masking_utils|modeling_layers|modeling_rope_utils|cache_utils|video_utils|video_processing_utils|tokenization_utils_tokenizers|initialization|conversion_mapping|core_model_loading|backbone_utils|image_processing_backends|tokenization_python|tokenization_mistral_common|tokenization_utils_sentencepiece|vision_utils|utils.output_capturing|utils.auto_docstring|utils.type_validators|integrations.hub_kernels}"
        unless: ["transformers.models.*.tokenization_*_fast", "please install transformers>=...<", "we will skip the quantization"]
        certain: true
        doubted_by: ["Unrecognized {processing|image|video}", "Unknown quantization", "No module named"]
      - text:
          - "cannot import name *{Config|Processor|ProcessorFast|ForCausalLM|ForConditionalGeneration|Model|ForImageTextToText|Kwargs} from transformers"
          - "module transformers has no attribute *{Config|Processor|ForCausalLM|ForConditionalGeneration|Model}"
        unless: ["circular import", "(unknown location)"]
        weight: 70
      - text: "KeyError:"
        near: ["configuration_auto.py, line #, in __getitem__", "CONFIG_MAPPING[config_dict"]
        weight: 65
      - text: "KeyError: {qwen|llama|gemma|glm|mistral|mixtral|deepseek|phi|gpt_oss}"
        unless: "{.weight|.bias|_scale}"
        unless_near: "{tool|reasoning}{_| }parser"
        generic: true
        weight: 50
      - text: "cannot import name * from transformers"
        unless: ["circular import", "(unknown location)"]
        weight: 59
      - text: "{qwen|llama|gemma|glm|mistral|deepseek|phi}*Config object has no attribute"
        unless: "{rope_theta|pad_token_id|tie_word_embeddings}"
        generic: true
        weight: 52
      - text: "Tokenizer class * does not exist or is not currently imported"
        unless: "{TokenizersBackend|PythonBackend|SentencePieceBackend}"
        weight: 60
      - text: "but found transformers=="
        weight: 60
      - text: ["Unrecognized configuration class", "Could not find {*ForCausalLM|*ForConditionalGeneration|*Model} neither in", "Could not find module *Processor in transformers"]
        generic: true
        weight: 48
    cases:
      - when: 'model type \W(?P<type>[\w-]+)'
        near: true
        meaning: The installed transformers does not know the model type $type.
        fix: >-
          Build with a server that lists $type, and the transformers of `transformers_version` in the
          model's config.json or later, in the recipe's `packages`. A newer transformers alone is often
          not enough; `builder model check DIR --target T` checks this in advance.
  transformers-too-new:
    meaning: The server, or the model's own code, uses something that the installed transformers has removed or changed.
    fix: >-
      Pin transformers in the recipe's `packages` to a version as old as the server (`transformers<5`
      for most), then run `builder lock` and `builder make`.
    check: "`python3 -m pip show transformers` in the container, compared with the version that the server's release pins."
    signs:
      - text:
          - "has no attribute {all_special_tokens_extended|batch_encode_plus|encode_plus|additional_special_tokens|special_tokens_map_extended|all_tied_weights_keys|build_inputs_with_special_tokens}"
          - "is already used by a Transformers {config|model}"
          - "DynamicCache{| object} has no attribute {get_max_length|seen_tokens|get_usable_length|from_legacy_cache|to_legacy_cache|key_cache}"
          - "Config object has no attribute {rope_theta|pad_token_id|tie_word_embeddings}"
          - "cannot import name {AutoModelForVision2Seq|HybridCache|SlidingWindowCache|is_torch_fx_available|LossKwargs|*FlashAttention2|*SdpaAttention|AdamW|shard_checkpoint|is_torch_tpu_available|top_k_top_p_filtering|LogitsWarper|BeamSearchScorer|find_pruneable_heads_and_indices|apply_chunking_to_forward|TRANSFORMERS_CACHE|is_offline_mode|download_url|is_remote_url|is_safetensors_available|is_tf_available|is_flax_available|isin_mps_friendly|is_torch_sdpa_available|is_torch_greater_or_equal_than_1_13|_expand_mask|ALLOWED_LAYER_TYPES|bytes_to_unicode|AutoModelWithLMHead|*TokenizerFast|SinkCache|MambaCache|OffloadedCache|HybridChunkedCache|QuantizedCacheConfig|SequenceSummary|SpecialTokensMixin|CommonKwargs|ChatTemplateLoadKwargs|OutputRecorder|no_init_weights|get_parameter_dtype|get_parameter_device|load_sharded_checkpoint|prune_layer|prune_conv1d_layer|send_example_telemetry|get_file_from_repo|working_or_temp_dir|cached_property|is_ipex_available|is_auto_gptq_available|is_auto_awq_available|is_ftfy_available|is_jieba_available|is_torchdynamo_available|ROPE_VALIDATION_FUNCTIONS|MODEL_FOR_VISION_2_SEQ_MAPPING*|GreedySearch*Output|Sample*Output|BeamSearch*Output|DisjunctiveConstraint|PytorchGELUTanh|default_cache_path} from transformers"
          - "cannot import name VideoInput from transformers.image_utils"
          - "No module named transformers.{deepspeed|onnx|generation_utils|generation.beam_search|tokenization_utils_fast|utils.model_parallel_utils|utils.fx|agents|commands|modeling_tf_utils|modeling_flax_utils|image_processing_utils_fast|models.*.tokenization_*_fast}"
          - "_pad() got an unexpected keyword argument padding_side"
          - "Found conflicts between rope_type="
          - "AmbiguousGlobalPerLayerAttributeError"
          - "add_prefix_space does not match declared prepend_scheme"
          - "check_model_inputs() missing"
          - "{downgrade|Downgrade} transformers to"
          - "rope_scaling should have a rope_type key"
        certain: true
        doubted_by: ["Config object has no attribute", "Found conflicts", "rope_scaling should"]
      - text: "KeyError: {default|type|rope_type|factor}"
        near: ["ROPE_INIT_FUNCTIONS", "_init_rope", "rope_init_fn"]
        weight: 68
      - text: "cannot import name * from transformers"
        unless: ["circular import", "(unknown location)"]
        weight: 60
      - text: "cannot import name *{_ATTENTION_CLASSES|_DOCSTRING|_ARCHIVE_MAP|_ARCHIVE_LIST} from transformers"
        unless: "auto_docstring"
      - text:
          - "{Tokenizer|TokenizerFast|TokenizersBackend|Processor|ProcessorFast|DynamicCache|ForCausalLM|ForConditionalGeneration}{| object} has no attribute"
          - "{PreTrainedModel|PretrainedConfig|PreTrainedTokenizer}*() got {an unexpected|multiple values for} keyword argument"
          - "{Model|ForCausalLM|ForConditionalGeneration|Attention|RotaryEmbedding}.{get_rope_index|_from_config|_get_logits_warper|tie_weights}() {missing|got|takes}"
          - "dict object has no attribute model_type"
          - "Config object has no attribute _"
          - "Couldnt instantiate the backend tokenizer from one of"
          - "PreTrainedConfig object has no attribute"
          - "has no attribute {_supports_sdpa|_supports_flash_attn_2|_tied_weights_keys|_extract_past_from_model_output}"
          - "StrictDataclass{Field|Class}ValidationError"
          - "Invalid type of HuggingFace config"
        unless: ["TokenizerInfo", "has no attribute {llm_engine|chat_template}"]
        generic: true
        weight: 54
      - text: ["got an unexpected keyword argument", "Config object has no attribute"]
        near: ["/transformers_modules/", "site-packages/transformers/", "dist-packages/transformers/"]
        generic: true
        weight: 53
      - text: ["list object has no attribute keys", "NoneType is not iterable", "follows default argument", "cannot be called on meta tensors"]
        near: ["tied_weights_keys", "ALL_PARALLEL_STYLES", "configuration_utils.py...__init_subclass__", "/transformers_modules/...in __init__"]
        unless_near: "special_tokens"
        weight: 70
      - text: ["but found transformers==5", "requires transformers<", "transformers {|version }{5|v5}* is not supported"]
        unless: "transformers>=5"
        passing: true
        weight: 66
      - text: "module transformers{|.*|.*.*|.*.*.*} has no attribute"
        generic: true
        weight: 55
      # A model's own code is written for the transformers of its day.
      - text: ["AttributeError:", "TypeError:", "ImportError: cannot import name"]
        near: "/transformers_modules/"
        unless: ["NoneType", "JSON serializable", "pickle"]
        generic: true
        weight: 47
      - text: "str object has no attribute __module__"
        weight: 55
      - text: "{Qwen2VL|Qwen2_5_VL}Config object has no attribute"
        weight: 60
      - text: "{unexpected keyword argument|required positional argument:} {cache_position|position_embeddings|num_items_in_batch|logits_to_keep|num_logits_to_keep|past_key_values}"
        weight: 58
      - text: "{GenerationMixin|PreTrainedModel|DynamicCache}.*() {missing|got|takes}"
        weight: 58
    cases:
      - when: '(?P<name>all_special_tokens_extended|batch_encode_plus|AutoModelForVision2Seq|is_torch_fx_available|HybridCache)'
        meaning: The server, or the model's own code, uses $name, which transformers 5 has removed.
        fix: Pin `transformers==4.57.6` in the recipe's `packages`, then run `builder lock` and `builder make`.
      - when: 'Qwen2_5_VL.*already used'
        meaning: The server registers Qwen2.5-VL, which transformers has had itself since 4.49.
        fix: Pin `transformers==4.48.3` in the recipe's `packages`, or take a newer server, then run `builder lock` and `builder make`.
      - when: 'aimv2.*already used'
        meaning: The server registers aimv2, which transformers has had itself since 4.54.
        fix: Pin `transformers<4.54` in the recipe's `packages`, or take a newer server, then run `builder lock` and `builder make`.
  engine-too-old:
    meaning: The model's architecture or format is newer than this vLLM, SGLang or llama.cpp.
    fix: >-
      Build with a newer server in the recipe's `packages`, or on a newer base with `builder make
      --target T --base REF`. `builder model check DIR --target T` checks this in advance.
    check: "`builder model check DIR --target T` compares the model with the server's registry."
    signs:
      - text:
          - "are not supported for now"
          - "has no {vLLM|SGLang} implementation and"
          - "unknown {model architecture|pre-tokenizer type|projector type|architecture:}"
          - "Cannot find model module...is not a registered model"
          - "The Transformers implementation of * is not compatible with vLLM"
          - "Unsupported {architectures:|model type|model architecture}"
          - "GGUF model with architecture * is not supported yet"
          - "Unknown quantization method:"
          - "Model type * {not supported|is not supported}"
          - "{Unrecognized|Unknown|unsupported} {model architecture|model type}"
          - "Unrecognized architecture"
          - "Can not found rewrite for architectures"
          - "architecture * is not supported in TRT-LLM"
          - "Unknown RoPE scaling type"
          - "this model is not supported by your version of Ollama"
          - "requires a newer version of Ollama"
          - "tensor * has invalid ggml type"
          - "{Model architecture|architecture|model type|model_type} * {is not supported|not supported|is not yet supported|is unsupported}"
          - "Model architectures...{are|is} not supported {by|in}"
          - "error loading model...{unknown|unsupported} {tokenizer|projector|ggml type|tensor type}"
          - "{Model|Architecture} * is not {registered|implemented} in {vLLM|SGLang}"
          - "{upgrade|update} {|your }{vLLM|SGLang|llama.cpp|Ollama} to...{support|use this model|run this model}"
          - "model...may be incompatible with your version of Ollama"
        weight: 75
        unless: ["{on|by} {ROCm|Neuron|TPU|CPU}", "anymore", "{gpu|cuda|cpu} architecture", "LoRA", "pipeline parallel", "{fp8|fp4}* not supported"]
        certain: true
        doubted_by: ["Unsupported", "Unrecognized", "Unknown {quantization|RoPE}", "model type", "Cannot find model module", "architecture: clip", "invalid ggml type"]
      - text: "but Transformers does not recognize this architecture"
        weight: 50
      - text: "{Attribute|Value|Key|Assertion|Runtime|Type}Error"
        near: ["has no vLLM implementation, falling back", "models/transformers{.py|/base.py}"]
        generic: true
        weight: 51
      - text: ["wrong number of tensors; expected", "unknown (magic, version) combination", "error loading model hyperparameters: key not found", "is supported only up to version"]
        weight: 55
      - text: "{qwen|llama|gemma|glm|mistral|deepseek|phi}*Config object has no attribute {vocab_size|hidden_size|num_attention_heads|num_hidden_layers}"
        weight: 56
      - text: "{Unknown|Unrecognized|Unsupported} {rope_type|rope type|rope scaling type|layer type|layer_type|hidden_act}"
        generic: true
        weight: 48
      - text: ["AssertionError", "KeyError: type"]
        near: ["assert factor in rope_scaling", "rope_scaling[type]", "in _get_and_verify_max_len"]
        weight: 60
      - text: "There is no module or parameter named...in Transformers*"
        weight: 60
      - text: "KeyError: {layers|model|language_model|visual|vision_tower|blocks|transformer|lm_head|mtp}."
        near: ["load_weights", "params_dict"]
        weight: 50
      - text: "There is no module or parameter named"
        weight: 50
    cases:
      - when: 'architectures?:? \W{1,2}(?P<architecture>[\w.-]*\w)'
        meaning: This server does not know the architecture $architecture.
        fix: >-
          Build with a server whose release lists $architecture, in the recipe's `packages` or with
          `builder make --target T --base REF`. `builder model check DIR --target T` checks this in advance.

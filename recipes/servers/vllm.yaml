schema: 1
title: vLLM
package: vllm
path_flags:
  - --chat-template
  - --lora-modules
  - --speculative-config
  - --speculative-model
  - --*-parser-plugin
  - --tokenizer
  - --ssl-*file
  - --ssl-ca-certs

imports: [vllm.entrypoints.openai.api_server]
libraries: [vllm/_C*.so, vllm/_moe_C*.so, vllm/_rocm_C*.so, vllm/vllm_flash_attn/*fa2*.so]
imports_if_installed: [nixl, nixl-cu*]
unstated_requirements:
  # Its guided decoding calls a binding that xgrammar then dropped.
  "<=0.7.2": [xgrammar<0.1.16]
  # They read a tokenizer's `all_special_tokens_extended`.
  "<0.12": [transformers<5]
always_compiles:
  cpu: [torch-compile]

starts:
  - program: [vllm, serve]
  - launcher: [python3, -m]
    program: [vllm.entrypoints.cli.main, serve]
  - launcher: [python3, -m]
    program: [vllm.entrypoints.openai.api_server]
    model_flag: --model
aliases:
  -tp: --tensor-parallel-size
  -pp: --pipeline-parallel-size
  -pcp: --prefill-context-parallel-size
  -dp: --data-parallel-size
  -dpl: --data-parallel-size-local
  -n: --nnodes
  -q: --quantization
  -ac: --attention-config
  -cc: --compilation-config
  -sc: --speculative-config
  -ep: --enable-expert-parallel
  -dcp: --decode-context-parallel-size
other_flags: [--reasoning-parser, --tool-call-parser, --default-chat-template-kwargs, --max-num-seqs]
socket_flag: --uds
certificate_flag: --ssl-certfile
card_flags:
  - [--tensor-parallel-size]
  - [--pipeline-parallel-size]
  - [--prefill-context-parallel-size]
  - [--data-parallel-size-local, --data-parallel-size]
node_flag: --nnodes
config_flag: --config
model_flags:
  - --*-parser*
  - --*lora*
  - --*mm-*
  - --*expert*
  - --*mamba*
  - --config*
  - --convert
  - --enable-auto-tool-choice
  - --enable-eplb
  - --generation-config
  - --hf-*
  - --load-format
  - --max-model-len
  - --max-num-batched-tokens
  - --pipeline-parallel-size
  - --pooler-config*
  - --quantization
  - --rope-*
  - --runner
  - --speculative-*
  - --task
  - --tokenizer*

caches:
  VLLM_CACHE_ROOT: vllm
# Each holds the hash of a model's source file, and spares a subprocess that imports all of vLLM.
reusable_files: [modelinfos/*.json]
loopback:
  VLLM_HOST_IP: 127.0.0.1
  VLLM_NO_USAGE_STATS: "1"
  GLOO_SOCKET_IFNAME: lo
  NCCL_SOCKET_IFNAME: lo
without_weights: [--load-format, dummy]
# Linear attention tunes a kernel for prompts of up to 16, up to 32, and more tokens.
first_requests:
  path: /v1/completions
  body: { max_tokens: 2, temperature: 0.7 }
  prompt_tokens: [8, 24, 100]
measured_settings:
  - 'compile[-_]sizes(?!\W*(\[\]|null))'
  - '(max_autotune\w*|coordinate_descent_tuning|benchmark_fusion)\W+(1|true)\b'
  - '--max[-_]model[-_]len[ =](-1|auto)\b'
kv_blocks:
  flag: --num-gpu-blocks-override
  also_fixed_by: [--kv-cache-memory-bytes]
  share_flag: --gpu-memory-utilization
  default_share: 0.9
  path: /metrics
  pattern: '\bnum_gpu_blocks="(\d+)"'
step_tokens_flag: --max-num-batched-tokens

key_variable: VLLM_API_KEY
key_flag: --api-key
secret_flags: [--api-key, --hf-token]
deployment_flags: [--host, --port, --uds, --ssl-*]
front_end_flags:
  - --load-format
  - --served-model-name
  - --root-path
  - --response-role
  - --middleware
  - --allowed-*
  - --uvicorn-*
  - --chat-template*
  - --default-chat-template-*
  - --tool-*
  - --reasoning-*
  - --*able-log-*
  - --*able-auto-tool-choice
  - --*able-uvicorn-access-log
  - --max-log-len
  - --seed
  - --*able-fastapi-docs
  - --*able-prompt-tokens-details
  - --*able-request-id-headers
  - --*able-force-include-usage
  - --*able-server-load-tracking
  - --*able-access-log-*

# From `compile_factors` in vllm/envs.py, and Inductor's settings.
cache_key_variables: [VLLM_*, TORCHINDUCTOR_*, "[QKV]_SCALE_CONSTANT", RAY_EXPERIMENTAL_NOSET_*]
deployment_variables:
  # vLLM hashes these, some by way of HOME and XDG_*, and a seal takes them out of the key.
  - CUDA_HOME
  - CMAKE_BUILD_TYPE
  - NVCC_THREADS
  - VERBOSE
  - VLLM_CONFIG_ROOT
  - VLLM_XLA_CACHE_PATH
  - VLLM_CONFIGURE_LOGGING
  - VLLM_LOG_*
  - VLLM_CPU_OMP_THREADS_BIND
  # Kubernetes sets these for a Service named vllm.
  - VLLM_PORT*
  - VLLM_SERVICE_*
  # vLLM leaves these out itself.
  - TORCHINDUCTOR_CACHE_DIR
  - VLLM_*_FETCH_TIMEOUT
  - VLLM_ASSETS_CACHE*
  - VLLM_CACHE_ROOT
  - VLLM_CPU_KVCACHE_SPACE
  - VLLM_CUDA_COMPATIBILITY_PATH
  - VLLM_DO_NOT_TRACK
  - VLLM_DP_MASTER_*
  - VLLM_ENABLE_CUDA_COMPATIBILITY
  - VLLM_ENABLE_V1_MULTIPROCESSING
  - VLLM_ENGINE_ITERATION_TIMEOUT_S
  - VLLM_EXECUTE_MODEL_TIMEOUT_SECONDS
  - VLLM_HOST_IP
  - VLLM_HTTP_TIMEOUT_KEEP_ALIVE
  - VLLM_KEEP_ALIVE_ON_ENGINE_DEATH
  - VLLM_LOGGING_*
  - VLLM_MEDIA_*
  - VLLM_NO_USAGE_STATS
  - VLLM_RPC_BASE_PATH
  - VLLM_SERVER_DEV_MODE
  - VLLM_SLEEP_WHEN_IDLE
  - VLLM_USAGE_STATS_SERVER
  - VLLM_USE_MODELSCOPE
  - VLLM_WORKER_MULTIPROC_METHOD

# From the sources of 0.19.1 and 0.36.0.
memory:
  variables:
    VLLM_LOGGING_LEVEL: DEBUG
    VLLM_CONFIGURE_LOGGING: "1"
    # A fork spares each worker its imports. With more threads, one can deadlock in OpenMP.
    VLLM_WORKER_MULTIPROC_METHOD: fork
    OMP_NUM_THREADS: "1"
  # Eager mode alone would turn on DeepSeek's rotary kernel, which needs nvcc.
  without_compiling: [--enforce-eager, --compilation-config.custom_ops+=-rotary_embedding]
  figures:
    - 'LLM engine \(v(?P<release>[^)\s]+)\)'
    - 'Model loading took (?P<weights>[\d.]+) GiB'
    - 'Initial free memory:? (?P<free_at_start>[\d.]+) GiB'
    - 'Requested memory: [\d.]+ \(util\), (?P<budget>[\d.]+) GiB'
    - 'Total non KV cache memory: (?P<taken>[\d.]+)GiB; torch peak memory increase: (?P<activations>[\d.]+)GiB;.* weights memory: (?P<weights>[\d.]+)GiB'
    - 'Available KV cache memory: (?P<kv_cache>-?[\d.]+) GiB'
    - 'reserved (?P<kv_cache>[\d.]+) GiB memory for KV Cache as specified'
    - 'Memory after warmup: .* KV cache blocks \((?P<kv_cache>[\d.]+) GiB\)'
    - 'Graph capturing finished in \d+ secs, took (?P<graphs>[\d.]+) GiB'
    - 'GPU KV cache size: (?P<tokens>[\d,]+) tokens'
    - 'Maximum concurrency for (?P<length>[\d,]+) tokens per request: (?P<concurrency>[\d.]+)x'
    - 'max seq len \((?P<length>\d+)\), \((?P<request>[\d.]+) GiB KV cache is needed'
    - 'the estimated maximum model length is (?P<longest>\d+)'
  complete: 'Maximum concurrency for '
  ready: 'init engine \(profile, create kv cache, warmup model\) took'
  out_of_memory:
    - '(?<=Error: )(CUDA|HIP) out of memory\. Tried to allocate .*? is free'
    - '(?<=Error: )(CUDA|HIP) out of memory'
    - '(CUDA|HIP) error: (out of memory|CUBLAS_STATUS_ALLOC_FAILED)'
    - 'No available memory for the cache blocks'
    - '[\d.]+ GiB KV cache is needed, which is larger than the available KV cache memory \([\d.]+ GiB\)'
    - 'Cannot auto-fit max_model_len: not enough GPU memory'
    - 'Free memory on device .* is less than desired GPU memory utilization \(.*? GiB\)'
  # The line through Llama-3.1-8B's 32 and 16 layers on an H100 (recipes/cards/h100-sxm5-80gb.yaml).
  graphs: { mib: 400, mib_per_layer: 17, in_budget_since: "0.21", off_flag: --enforce-eager }
  length_flag: --max-model-len
  tensor_flag: --tensor-parallel-size
  pipeline_flag: --pipeline-parallel-size

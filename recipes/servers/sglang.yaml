schema: 1
title: SGLang
package: sglang
path_flags:
  - --chat-template
  - --completion-template
  - --lora-paths
  - --speculative-draft-model-path
  - --tokenizer-path
  - --ssl-*file
  - --ssl-ca-certs

imports: [sglang.srt.entrypoints.http_server]
# Another attention back end is no way out, since its rotary kernel needs nvcc too.
always_compiles:
  cuda: [flashinfer]

starts:
  - launcher: [python3, -m]
    program: [sglang.launch_server]
    model_flag: --model-path
  - program: [sglang, serve]
    model_flag: --model-path
aliases:
  --model-path: --model
  --tp: --tensor-parallel-size
  --tp-size: --tensor-parallel-size
  --pp-size: --pipeline-parallel-size
  --dp: --data-parallel-size
  --dp-size: --data-parallel-size
other_flags: [--reasoning-parser, --tool-call-parser]
default_port: 30000
certificate_flag: --ssl-certfile
card_flags:
  - [--tensor-parallel-size]
  - [--pipeline-parallel-size]
  - [--data-parallel-size]
node_flag: --nnodes
config_flag: --config
model_flags:
  - --*-parser
  - --*lora*
  - --*mamba*
  - --config
  - --context-length
  - --ep*
  - --expert-*
  - --is-embedding
  - --json-model-override-args
  - --load-format
  - --pipeline-parallel-size
  - --quantization
  - --speculative-*
  - --tokenizer*

caches:
  SGLANG_CACHE_DIR: sglang
# FlashInfer would write its norm kernels in the CuTe DSL, and compile them at every start.
seal_variables: { FLASHINFER_USE_CUDA_NORM: "1" }
loopback:
  SGLANG_HOST_IP: 127.0.0.1
  GLOO_SOCKET_IFNAME: lo
  NCCL_SOCKET_IFNAME: lo
# Its watchdog would end a first step that waits five minutes for nvcc.
without_weights: [--load-format, dummy, --watchdog-timeout, "3600"]
measured_settings:
  - --enable-torch-compile # It compiles with max-autotune.
# A hybrid model's kernels hold the size of its state cache, which follows from the free memory.
kv_blocks:
  flag: --max-mamba-cache-size
  share_flag: --mem-fraction-static
  default_share: 0.83 # SGLang computes its own. This is about what an 80 GB card gets.
  pattern: '\bmax_mamba_cache_size: (\d+)'
  only_some_models: true
  spare: 1
step_tokens_flag: --chunked-prefill-size

key_flag: --api-key
secret_flags: [--api-key, --admin-api-key]
# It listens on 127.0.0.1 unless it is told otherwise, so a recipe's command names the host.
deployment_flags: [--host, --port, --ssl-*]
front_end_flags:
  - --load-format
  - --served-model-name
  - --chat-template
  - --*-parser
  - --log-*
  - --enable-metrics

# Its GB are GiB. It measures no activations, and sizes its KV cache before it needs nvcc or
# captures a graph, so it starts as it is given.
memory:
  figures:
    - '\bcontext_length=(?P<length>\d+)'
    - 'KV Cache is allocated\. .*#tokens: (?P<tokens>\d+)'
    - 'Load weight begin\. avail mem=(?P<free_at_start>[\d.]+) GB'
    - 'Load weight end\. .*mem usage=(?P<weights>[\d.]+) GB'
    - 'KV Cache is allocated\. .* KV size: (?P<kv_cache>[\d.]+) GB'
    - 'KV Cache is allocated\. .* K size: (?P<keys>[\d.]+) GB, V size: (?P<values>[\d.]+) GB'
    - 'Capture .* end\. .*mem usage=(?P<graphs>[\d.]+) GB'
    - 'max_total_num_tokens=(?P<tokens>\d+), .*context_len=(?P<length>\d+)'
  complete: 'Memory pool end\.'
  ready: 'max_total_num_tokens=\d+, .*context_len='
  out_of_memory:
    - '(?<=Error: )(CUDA|HIP) out of memory\. Tried to allocate .*? is free'
    - '(?<=Error: )(CUDA|HIP) out of memory'
    - '(CUDA|HIP) error: (out of memory|CUBLAS_STATUS_ALLOC_FAILED)'
    - 'Not enough memory\. Please try to increase --mem-fraction-static'
  length_flag: --context-length
  tensor_flag: --tensor-parallel-size
  pipeline_flag: --pipeline-parallel-size

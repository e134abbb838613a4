# yaml-language-server: $schema=recipe.schema.json
schema: 1
description: vLLM 0.19.1 from source for any x86-64 CPU with AVX2; needs no card
tried: cpu

base:
  debian: bookworm
accelerator:
  kind: cpu

# Until the image is sealed, torch.compile builds its kernels with g++ and Python's headers.
system_packages: [g++, python3-dev]
packages:
  # Locks to 2.10.0+cpu where an index has it. PyPI has only the CUDA build, which also works.
  - torch==2.10.0
  - torchvision==0.25.0
  - numba==0.61.2
  # What vLLM's setup.py needs.
  - setuptools>=77.0.3,<81
  - setuptools-scm>=8
  # What vLLM needs on every platform (its requirements/common.txt).
  - aiohttp>=3.13.3
  - anthropic>=0.71.0
  - blake3
  - cachetools
  - cbor2
  - cloudpickle
  - compressed-tensors==0.15.0.1
  - depyf==0.20.0
  - diskcache==5.6.3
  - einops
  - fastapi[standard]>=0.115.0
  - filelock>=3.16.1
  - gguf>=0.17.0
  - ijson
  - lark==1.2.2
  - llguidance>=1.3.0,<1.4.0
  - lm-format-enforcer==0.11.3
  - mcp
  - mistral_common[image]>=1.10.0
  - model-hosting-container-standards>=0.1.13,<1.0.0
  - msgspec
  - ninja
  - numpy
  - openai-harmony>=0.0.3
  - openai>=2.0.0
  - opencv-python-headless>=4.13.0
  - opentelemetry-api>=1.27.0
  - opentelemetry-exporter-otlp>=1.27.0
  - opentelemetry-sdk>=1.27.0
  - opentelemetry-semantic-conventions-ai>=0.4.1
  - outlines_core==0.2.11
  - partial-json-parser
  - pillow
  - prometheus-fastapi-instrumentator>=7.0.0
  - prometheus_client>=0.18.0
  - protobuf>=5.29.6,!=6.30.*,!=6.31.*,!=6.32.*,!=6.33.0.*,!=6.33.1.*,!=6.33.2.*,!=6.33.3.*,!=6.33.4.*
  - psutil
  - py-cpuinfo
  - pybase64
  - pydantic>=2.12.0
  - python-json-logger
  - pyyaml
  - pyzmq>=25.0.0
  - regex
  - requests>=2.26.0
  - sentencepiece
  - setproctitle
  - tiktoken>=0.6.0
  - tokenizers>=0.21.1
  - tqdm
  - transformers>=4.56.0,!=5.0.*,!=5.1.*,!=5.2.*,!=5.3.*,!=5.4.*,!=5.5.0
  - typing_extensions>=4.10
  - watchfiles
  - xgrammar>=0.1.32,<1
# Parts of the CUDA build that nothing loads without a card.
prune:
  - "**/*.a"
  - nvidia/*/include
  - nvidia/cuda_nvrtc/lib/*.alt.so*
  - nvidia/cudnn/lib/libcudnn_*
  - nvidia/cusolver/lib/libcusolverMg.so*
  - nvidia/nvshmem/lib/*.bc
  - torch/lib/libtorch_cuda_linalg.so

components:
  kernels:
    script: cpu-kernels/compile.sh
    source: &source
      pypi: vllm==0.19.1
      sha256: 9fb88ce6b50991eba41d183584f65f51d7f6015d86a42cdabf79c1c8bd5d66fa
  vllm:
    script: cpu-vllm/package.sh
    source: *source
    needs: [kernels]
    outputs:
      root: /

env:
  # Otherwise a sealed kernel keeps the thread count of the machine that compiled it.
  TORCHINDUCTOR_CPP_DYNAMIC_THREADS: "1"
  VLLM_CPU_KVCACHE_SPACE: "2"
  # The kernels are built without libnuma, which binding needs.
  VLLM_CPU_OMP_THREADS_BIND: nobind
  # Where the cores are shared, threads that spin make each operation many times slower.
  OMP_WAIT_POLICY: passive
  # The engine and its worker talk over loopback, so the server starts with no network.
  VLLM_HOST_IP: 127.0.0.1
  GLOO_SOCKET_IFNAME: lo
  VLLM_NO_USAGE_STATS: "1"
entrypoint: [vllm, serve]
# AVX2 has no half-precision arithmetic.
command: [/model, --dtype, float32]

checks:
  imports: [vllm.entrypoints.openai.api_server, vllm.v1.worker.cpu_worker]
  libraries: [vllm/_C.abi3.so]

run:
  shared_memory: 1g
host:
  cpu_features: [avx2, f16c]
  build_disk_gb: 15

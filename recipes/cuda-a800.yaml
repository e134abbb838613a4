# yaml-language-server: $schema=recipe.schema.json
schema: 1
description: vLLM 0.19.1 for the NVIDIA A800, on Debian; needs no image registry
tried: simulated

base:
  debian: bookworm
accelerator:
  kind: cuda
  vendor: nvidia
  card: a800-sxm4-80gb
  architectures: [sm_80]

# Until the image is sealed, Triton compiles its launchers with gcc and Python's headers.
system_packages: [gcc, libc6-dev, python3-dev]
packages:
  - vllm==0.19.1
prune:
  - "**/*.a"
  - "!nvidia/nvshmem/lib/libnvshmem_device.a" # linked into Triton kernels at run time
  - nvidia_cutlass_dsl/cu13
  - nvidia_cutlass_dsl/**/*.cu13.*.so

patches:
  - xgrammar-prebuilt-loader
  - xgrammar-cuda-default
  - xgrammar-slim-headers
  - vllm-mla-marlin-context
prebuild:
  modules: [xgrammar.kernels.apply_token_bitmask_inplace_cuda]
  toolchain:
    - cuda-version=12.8
    - cuda-nvcc-impl=12.8.93
    - cuda-cudart-dev=12.8.90
    - cuda-cccl=12.8.90
  system_packages: [g++]

env:
  NVIDIA_VISIBLE_DEVICES: all
  NVIDIA_DRIVER_CAPABILITIES: compute,utility
  # Where Kubernetes device plugins mount the driver.
  LD_LIBRARY_PATH: /usr/local/nvidia/lib64
entrypoint: [vllm, serve]
command: [/model]

checks:
  imports: [vllm.entrypoints.openai.api_server]
  # FlashAttention 3 and FlashMLA are for sm_90 and later, so they are not listed.
  libraries:
    - vllm/_C*.so
    - vllm/_moe_C*.so
    - vllm/cumem_allocator*.so
    - vllm/vllm_flash_attn/*fa2*.so
    - triton/_C/libtriton*.so
    - xgrammar/**/*.so

host:
  driver: 525.60.13
  build_disk_gb: 25

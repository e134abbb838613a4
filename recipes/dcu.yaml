# yaml-language-server: $schema=recipe.schema.json
schema: 1
description: Guided JSON on Hygon DCUs, on the vendor's DTK 25.04 image with vLLM 0.7.2
tried: stand-in

# Any DTK image will do. Nothing is installed, so the build needs no network.
base:
  image: image.sourcefind.cn:5000/dcu/admin/base/custom:ray-2.42.1-ubuntu22.04-dtk25.04-rc6-das1.4-vllm0.7.2-py3.10-rocblas-86461
accelerator:
  kind: hip
  vendor: hygon
  # Z100, K100, K100_AI and BW1000.
  architectures: [gfx906, gfx926, gfx928, gfx936]
  omit_refused: true

sdk:
  script: /opt/dtk/env.sh # never /opt/dtk/cuda/env.sh, which makes vLLM see two platforms
  host_copies:
    /opt/hyhal: /opt/dtk/.hyhal
  paths:
    PATH: [/opt/hyhal/bin, /opt/dtk/bin, /opt/dtk/llvm/bin, /opt/dtk/hip/bin]
    LD_LIBRARY_PATH:
      - /opt/hyhal/lib
      - /opt/hyhal/lib64
      - /opt/dtk/lib
      - /opt/dtk/lib64
      - /opt/dtk/hip/lib
      - /opt/dtk/llvm/lib
      - /opt/dtk/dcc/lib
      - /opt/dtk/dcc/gcvm/lib
      - /opt/dtk/dushmem/lib
      - /opt/dtk/.hyhal/lib
      - /opt/dtk/.hyhal/lib64
      - /opt/dtk/.hyhal/hsa/lib
      - /opt/dtk/.hyhal/hydm/lib
      - /opt/dtk/.hyhal/rocm_smi/lib

# Each applies only to the versions that need it.
patches:
  - xgrammar-prebuilt-loader
  - xgrammar-hip-flags
  - xgrammar-hip-infinity
  - xgrammar-cuda-default
  - xgrammar-triton-wavefront
  - vllm-platform-exclusive
  - vllm-triton-attention-lengths
prebuild:
  modules: [xgrammar.kernels.apply_token_bitmask_inplace_cuda]
  only_with:
    xgrammar.kernels.apply_token_bitmask_inplace_cuda: xgrammar>=0.1.12 # the first with a C++ kernel

# The base starts only a shell, so `run` and `seal` give it this server's command.
server: vllm

checks:
  imports: [torch, vllm.entrypoints.openai.api_server]
  libraries: ["vllm/_C.*so"]

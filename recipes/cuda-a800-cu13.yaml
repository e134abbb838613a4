# yaml-language-server: $schema=recipe.schema.json
schema: 1
extends: cuda-a800
description: vLLM 0.36.0 and CUDA 13 for the NVIDIA A800; needs driver 580 or later
tried: simulated

packages:
  - vllm==0.36.0
# The wheels bring an nvcc, which stays, and so do the static libraries that it links.
prune: { replace: [] }

# This vLLM masks tokens with a Triton kernel of its own. The inherited xgrammar kernel serves
# plugins and other code that calls xgrammar directly.
prebuild:
  toolchain:
    replace:
      - cuda-version=13.0
      - cuda-nvcc-impl=13.0.88
      - cuda-cudart-dev=13.0.96
      - cuda-cccl=13.0.85

env:
  # FlashInfer's sampler is the default here, and would be compiled at each first start.
  VLLM_USE_FLASHINFER_SAMPLER: "0"

checks:
  imports: { replace: [vllm.entrypoints.launchers.api_server.entry] }

host:
  driver: 580.65.06

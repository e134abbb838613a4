# yaml-language-server: $schema=recipe.schema.json
schema: 1
description: Prebuilt guided decoding for AMD Instinct cards, on vLLM's own ROCm image
tried: stand-in

base:
  image: vllm/vllm-openai-rocm:v0.19.1
accelerator:
  kind: hip
  vendor: amd
  # MI200, MI300 and MI350 series.
  architectures: [gfx90a, gfx942, gfx950]
  omit_refused: true

patches:
  - xgrammar-prebuilt-loader
  - xgrammar-hip-flags
  - xgrammar-hip-infinity
  - xgrammar-cuda-default
  - xgrammar-triton-wavefront
prebuild:
  modules: [xgrammar.kernels.apply_token_bitmask_inplace_cuda]

server: vllm

checks:
  imports: [torch, vllm.entrypoints.openai.api_server]
  libraries: ["vllm/_C.*so", "vllm/_moe_C.*so", "vllm/_rocm_C.*so"]

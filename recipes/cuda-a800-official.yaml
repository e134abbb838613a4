# yaml-language-server: $schema=recipe.schema.json
schema: 1
extends: cuda-a800
description: The same patches and prebuilt kernel on vLLM's own image

base:
  image: vllm/vllm-openai:v0.19.1

# The base has vLLM, the compilers, an entry point and the driver's paths already.
system_packages: { replace: [] }
packages: { replace: [] }
prune: { replace: [] }
prebuild:
  toolchain: { replace: [] }
  system_packages: { replace: [] }
env: null
entrypoint: null

host:
  # The base's NVIDIA_REQUIRE_CUDA admits no older branch, though CUDA 12 itself runs on 525.
  driver: "535"

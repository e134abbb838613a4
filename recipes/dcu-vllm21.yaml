# yaml-language-server: $schema=recipe.schema.json
schema: 1
extends: dcu
description: Guided JSON on Hygon DCUs, on the vendor's DTK 26.04 image with vLLM 0.21

# Its platform is the plugin `vllm_hcu`, whose entry points and libraries the checks find by themselves.
base:
  image: harbor.sourcefind.cn:5443/hcu/admin/base/vllm:0.21.0-ubuntu22.04-dtk2604-py3.10
accelerator:
  # K100_AI, BW1000 and BW1100: the cards that the vendor lists for this image.
  architectures: [gfx928, gfx936, gfx938]

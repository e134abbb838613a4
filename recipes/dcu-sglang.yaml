# yaml-language-server: $schema=recipe.schema.json
schema: 1
extends: dcu-vllm21
description: SGLang 0.5.12 on Hygon DCUs, on the vendor's DTK 26.04 image

base:
  image: harbor.sourcefind.cn:5443/hcu/admin/base/sglang:0.5.12-ubuntu22.04-dtk2604-py3.10
server: sglang

# SGLang masks tokens with a kernel of its own, so it needs none of xgrammar's.
patches: { replace: [] }
prebuild:
  modules: { replace: [] }

checks:
  libraries: { replace: ["sgl_kernel/**/common_ops*.so"] }

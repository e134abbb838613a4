# yaml-language-server: $schema=recipe.schema.json
schema: 1
extends: cuda-a800
description: SGLang 0.5.10.post1 for the NVIDIA A800; serves once it is sealed for a model
tried: simulated

server: sglang
system_packages: [libnuma1]
packages: { replace: [sglang==0.5.10.post1] }

# SGLang masks tokens with a Triton kernel of its own, so it needs none of xgrammar's.
patches: { replace: [] }
prebuild:
  modules: { replace: [] }

entrypoint: [python3, -m, sglang.launch_server]
command: [--model-path, /model, --host, 0.0.0.0, --port, "8000"]

checks:
  imports: { replace: [sglang.srt.entrypoints.http_server] }
  libraries:
    replace:
      - sgl_kernel/sm100/common_ops*.so # Despite its name, it is the one for all but sm_90.
      - triton/_C/libtriton*.so
      - xgrammar/**/*.so

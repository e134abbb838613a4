extends: dcu-dtk26
description: SGLang on the vendor's DTK 26.04 image

base:
  image: harbor.sourcefind.cn:5443/dcu/admin/base/sglang:0.5.10rc0-ubuntu22.04-dtk26.04-py3.10

# This brings SGLang's checks, and drops the checks and patches that were inherited for vLLM.
server: sglang
entrypoint: [python3, -m, sglang.launch_server]
command: [--model-path, /model, --host, 0.0.0.0, --port, "8000"]

#!/bin/bash
source /opt/dtk/env.sh
exec python3 -m vllm.entrypoints.openai.api_server --served-model-name chat --model "$@"

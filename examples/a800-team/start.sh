#!/bin/sh
set -eu
echo "starting as $(id -un 2>/dev/null || id -u)" >&2
exec vllm serve "$@" --served-model-name "${MODEL_NAME:-chat}"

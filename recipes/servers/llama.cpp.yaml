schema: 1
title: llama.cpp
path_flags: [--chat-template-file, --lora, --mmproj, --model-draft, -md]

starts:
  - program: [llama-server]
    model_flag: --model
aliases:
  -m: --model
  -hft: --hf-token
default_port: 8080
key_flag: --api-key
secret_flags: [--api-key, --hf-token]
template_flag: --chat-template-file
template_switches: [--jinja]
gguf_only: true

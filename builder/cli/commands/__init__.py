"""Build, patch and verify LLM serving images for NVIDIA, Hygon DCU and RDK accelerators.

Exit status: 0 fine, 1 a check failed, 2 bad input, 3 something is missing on this machine,
4 a build step failed.

Examples:
  builder list
  builder make --target dcu
  builder verify vllm/vllm-openai:v0.19.1 --target cuda-a800
"""

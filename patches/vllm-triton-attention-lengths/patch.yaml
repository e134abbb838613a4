schema: 1
why: >-
  On HIP, vLLM's Triton attention takes the longest prompt of a step as a constant, which it never
  reads. Each new prompt length then compiles the kernel again, so no seal could be complete.
package: vllm
versions: "==0.7.*"
optional: true
edits:
  - file: vllm/attention/ops/triton_flash_attention.py
    regex: '^(    MAX_SEQLENS_[QK]): tl\.constexpr,'
    with: '\1,'
    count: 2

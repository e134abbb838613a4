schema: 1
why: >-
  On a card with no FP8, Marlin packs FP8 weights into integers, and MLA then casts its activations
  to that type. The server dies at the first prompt that continues a cached or split one
  (vllm-project/vllm#47522).
package: vllm
versions: "==0.19.*"
optional: true
edits:
  - file: vllm/model_executor/layers/attention/mla_attention.py
    regex: '^( +)if hasattr\(self\.kv_b_proj, "weight"\)$'
    with: '\g<0>\n\1and self.kv_b_proj.weight.dtype.is_floating_point'

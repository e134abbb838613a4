"""Replaces vLLM's compiled operators, which return nothing, with functions that do nothing."""

import torch

OPERATORS = {
    "_C": (
        "rms_norm",
        "fused_add_rms_norm",
        "rotary_embedding",
        "silu_and_mul",
        "paged_attention_v1",
        "paged_attention_v2",
    ),
    "_C_cache_ops": ("reshape_and_cache", "copy_blocks"),
    "_rocm_C": ("paged_attention",),
}

for namespace, names in OPERATORS.items():
    for name in names:
        setattr(getattr(torch.ops, namespace), name, lambda *arguments: None)
# This one only lets a captured graph's output be freed early.
torch.ops._C.weak_ref_tensor = lambda tensor: tensor

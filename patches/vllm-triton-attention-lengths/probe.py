"""Finds the constants of the attention kernel, as Triton does when it is given the function."""

from probe_kit import fault, import_alone, stub

stub("torch").autograd.Function = type("Function", (), {"apply": None})
triton = stub("triton", "triton.language")
module = import_alone("vllm.attention.ops.triton_flash_attention")

kernels = {call.args[0].__name__: call.args[0] for call in triton.jit.call_args_list if call.args}
for name, annotation in kernels["attn_fwd"].__annotations__.items():
    if name.startswith("MAX_SEQLENS") and annotation is module.tl.constexpr:
        fault(f"{name} is a constant, so each prompt length is compiled")

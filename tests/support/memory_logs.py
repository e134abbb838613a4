"""Logs with memory figures, in the words of vLLM 0.19.1 and 0.36.0 and of SGLang 1.0.1."""

LOAD_FAILED = (
    "ERROR torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 924.00 MiB. GPU 0 has a "
    "total capacity of 79.18 GiB of which 120.00 MiB is free. Of the allocated memory 78.50 GiB"
)
SGLANG = """
Load weight begin. avail mem=78.58 GB
Load weight end. elapsed=1.20 s, type=LlamaForCausalLM, avail mem=63.50 GB, mem usage=15.08 GB.
KV Cache is allocated. dtype: torch.bfloat16, #tokens: 409600, K size: 25.00 GB, V size: 25.00 GB
Capture target decode CUDA graph end. elapsed=9.00 s, mem usage=0.70 GB, avail mem=12.1 GB.
max_total_num_tokens=409600, chunked_prefill_size=8192, max_running_requests=2048, context_len=8192,
"""


def profile_run(weights, activations, *, release="0.19.1", total=79.18, share=0.95, other=0.25):
    """Return what one worker logs as it profiles its memory."""
    budget, taken = total * share, weights + activations + other
    return f"""
INFO Initializing a V1 LLM engine (v{release}) with config: model='/model'
INFO Model loading took {weights} GiB memory and 1.000000 seconds
DEBUG Initial free memory: {total - 0.51:.2f} GiB; \
Requested memory: {share} (util), {budget:.2f} GiB
DEBUG Memory profiling takes 3.00 seconds. Total non KV cache memory: {taken:.2f}GiB; \
torch peak memory increase: {activations}GiB; non-torch forward increase memory: {other}GiB; \
weights memory: {weights}GiB.
INFO Available KV cache memory: {budget - taken:.2f} GiB
"""


def capacity(tokens, length):
    return (
        f"INFO GPU KV cache size: {tokens:,} tokens\n"
        f"INFO Maximum concurrency for {length:,} tokens per request: {tokens / length:.2f}x\n"
    )


def too_long(length, needed, available, longest):
    return (
        f"ValueError: To serve at least one request with the models's max seq len ({length}), "
        f"({needed} GiB KV cache is needed, which is larger than the available KV cache memory "
        f"({available} GiB). Based on the available memory, the estimated maximum model length is "
        f"{longest}. Try increasing `gpu_memory_utilization`\n"
    )

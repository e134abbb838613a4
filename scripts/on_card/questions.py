"""Asks whichever card this process has what servers and compilers ask, and prints it as JSON.

Usage: python -m scripts.on_card.questions FOLDER
"""

from __future__ import annotations

import ctypes
import json
import os
import subprocess
import sys
from collections.abc import Iterator
from ctypes import byref, c_int, c_size_t, c_uint, c_void_p
from pathlib import Path
from typing import Any

from builder.profiles.card_attributes import ATTRIBUTES

from .probes import NAMES, compile_probes

Answers = Iterator[tuple[str, Any]]

_FUNCTION_ATTRIBUTES = {
    "most threads": 0,
    "shared bytes": 1,
    "local bytes": 3,
    "registers": 4,
    "binary version": 6,
    "most dynamic shared bytes": 8,
}
_DYNAMIC_SHARED_BYTES = 8
# The grid's height, the block's threads, and the bytes of dynamic shared memory.
_LAUNCHES = ((1, 128, 0), (65536, 32, 0), (1, 256, 0), (1, 1024, 0), (1, 1025, 0), (1, 32, 49152))
_TORCH_PROPERTIES = (
    *("name", "major", "minor", "multi_processor_count", "L2_cache_size", "warp_size"),
    *("max_threads_per_multi_processor", "regs_per_multiprocessor", "shared_memory_per_block"),
    *("shared_memory_per_block_optin", "shared_memory_per_multiprocessor"),
)
_driver = ctypes.CDLL("libcuda.so.1")


def _call(name: str, *arguments: Any) -> None:
    if status := _driver[name](*arguments):
        sys.exit(f"{name} failed with CUDA error {status}")


def _number(name: str, *arguments: Any, kind: Any = c_int) -> int | str:
    """Return the call's first parameter, or its error."""
    answer = kind()
    status = _driver[name](byref(answer), *arguments)
    return f"error {status}" if status else int(answer.value)


def device() -> Answers:
    _call("cuInit", 0)
    name, context, memory = ctypes.create_string_buffer(256), c_void_p(), c_size_t()
    _call("cuDeviceGetName", name, len(name), 0)
    _call("cuDeviceTotalMem_v2", byref(memory), 0)
    _call("cuDevicePrimaryCtxRetain", byref(context), 0)
    _call("cuCtxSetCurrent", context)
    yield from {"title": name.value.decode(), "memory_mib": memory.value >> 20}.items()
    for attribute, number in ATTRIBUTES.items():
        yield attribute, _number("cuDeviceGetAttribute", number, 0)
    yield "a card that is not there", _number("cuDeviceGet", 99)
    yield "too much memory", _number("cuMemAlloc_v2", c_size_t(2 * memory.value), kind=c_size_t)
    pinned_on_device = (c_int * 8)(1, 0, 1, 0)  # CUmemAllocationProp
    yield (
        "granularity",
        _number("cuMemGetAllocationGranularity", pinned_on_device, 0, kind=c_size_t),
    )
    if not (child := os.fork()):
        os._exit(_driver.cuInit(0))
    yield "a forked child's start", os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def kernels(folder: Path, major: int, minor: int) -> Answers:
    module, kernel = c_void_p(), c_void_p()
    foreign = bytes(compile_probes(folder, "sm_75" if major > 7 else "sm_80"))
    yield "code for another card", _driver.cuModuleLoad(byref(module), foreign)
    _call("cuModuleLoad", byref(module), bytes(compile_probes(folder, f"sm_{major}{minor}")))
    yield "a kernel that is not there", _driver.cuModuleGetFunction(byref(kernel), module, b"none")
    for name in NAMES:
        _call("cuModuleGetFunction", byref(kernel), module, name.encode())
        yield from ((f"{name}: {question}", answer) for question, answer in _limits(kernel))
    _call("cuCtxSynchronize")


def _limits(kernel: c_void_p) -> Answers:
    for attribute, number in _FUNCTION_ATTRIBUTES.items():
        yield attribute, _number("cuFuncGetAttribute", number, kernel)
    for threads, shared in ((32, 0), (128, 0), (128, 40000)):
        blocks = _number(
            "cuOccupancyMaxActiveBlocksPerMultiprocessor", kernel, threads, c_size_t(shared)
        )
        yield f"blocks of {threads} threads and {shared} bytes", blocks
    no_values = c_void_p()
    parameters = (c_void_p * 1)(ctypes.addressof(no_values))
    for height, threads, shared in _LAUNCHES:
        sizes = (1, height, 1, threads, 1, 1, shared)
        status = _driver.cuLaunchKernel(kernel, *sizes, None, parameters, None)
        yield f"a launch of {height} blocks, {threads} threads and {shared} bytes", status
    for shared in (90000, 200000, 300000):
        status = _driver.cuFuncSetAttribute(kernel, _DYNAMIC_SHARED_BYTES, shared)
        yield f"an opt-in to {shared} bytes", status


def management() -> Answers:
    nvml, handle = ctypes.CDLL("libnvidia-ml.so.1"), c_void_p()
    name, major, minor = ctypes.create_string_buffer(96), c_int(), c_int()
    nvml.nvmlInit_v2()
    address = ctypes.create_string_buffer(32)
    _call("cuDeviceGetPCIBusId", address, len(address), 0)
    yield "NVML: by address", nvml.nvmlDeviceGetHandleByPciBusId_v2(address, byref(handle))
    nvml.nvmlDeviceGetName(handle, name, c_uint(len(name)))
    nvml.nvmlDeviceGetCudaComputeCapability(handle, byref(major), byref(minor))
    yield from {"NVML: name": name.value.decode(), "NVML: SM": [major.value, minor.value]}.items()
    query = ["nvidia-smi", "--query-gpu=name,compute_cap", "--format=csv,noheader"]
    yield "nvidia-smi", subprocess.check_output(query, text=True).splitlines()[0]


def libraries() -> Answers:
    import torch
    from triton.runtime import driver

    properties = torch.cuda.get_device_properties(0)
    for name in _TORCH_PROPERTIES:
        yield f"torch: {name}", getattr(properties, name, None)
    yield "torch: stream priorities", list(torch.cuda.Stream.priority_range())
    yield "torch: bfloat16", torch.cuda.is_bf16_supported()
    yield "Triton: target", str(driver.active.get_current_target())
    for name, value in driver.active.utils.get_device_properties(0).items():
        yield f"Triton: {name}", value


if __name__ == "__main__":
    found = dict(device())
    capability = (found[f"compute_capability_{part}"] for part in ("major", "minor"))
    found.update([*kernels(Path(sys.argv[1]), *capability), *management(), *libraries()])
    print(json.dumps(found))

"""The JIT sites: one record for each library that compiles at run time.

The guard, the seal, the receipt and the checks all read this table. A sealed image loads it at
every interpreter start, so it imports next to nothing.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Literal, NamedTuple


class Hook(NamedTuple):
    """A place where the guard steps into a library."""

    module: str
    attribute: str
    """A name in `module`, or `Class.method`."""
    handler: str
    """`module.function` in the guard. It is called with a `hooking.HookTarget` after the import."""
    since: str = ""
    """The first release that must have `attribute`. An earlier one that has it is hooked too."""
    before: str = ""
    """The first release that the hook no longer fits."""
    when: Literal["always", "cached", "sealed", "simulated"] = "always"
    """`cached` is during a seal and in a sealed image."""
    required: bool = True
    """Whether a seal's proof depends on it. The others only save time."""
    package: str = ""
    """The distribution that `since` and `before` refer to, if that is not the site's."""

    @property
    def name(self) -> str:
        return f"{self.module}:{self.attribute}"


class Site(NamedTuple):
    """A library that compiles at run time. File patterns are relative to the kernels directory."""

    id: str
    packages: tuple[str, ...]
    """The site exists if any of these distributions is installed."""
    compiles: str = ""
    """What it compiles, for receipts and reports. A site without this text is not listed there."""
    needs: tuple[str, ...] = ()
    """The tools that it compiles with, as tools.py names them."""
    closed_by: tuple[str, ...] = ()
    """Distributions that ship what it would compile."""
    caches: Mapping[str, str] = {}
    """The variables that move its caches, each with its directory in a seal. Main one first."""
    default_cache_below: tuple[str, ...] = ()
    """If the main variable is unset, the cache is below the first of these that is set."""
    settings: Mapping[str, str] = {}
    """Further variables that a seal sets, so that the site keeps its results."""
    never_keep: tuple[str, ...] = ()
    measured: tuple[str, ...] = ()
    """Files with timings or choices made by them. A simulated card makes those up."""
    host_code: tuple[str, ...] = ()
    """Files compiled for the sealing host's own CPU, under a key that does not name that CPU."""
    traces: tuple[str, ...] = ()
    """Traced graphs, whose keys leave out some of what shapes them."""
    unhooked: tuple[str, ...] = ()
    """Globs of what it compiles in native code, where only the new file shows a compile."""
    hooks: tuple[Hook, ...] = ()


_TORCH_EXTENSIONS = Site(
    "torch-extensions",
    ("torch",),
    "`load` and `load_inline` calls that were not prebuilt; GPU sources need nvcc or hipcc too",
    needs=("C++ compiler", "Python.h", "ninja"),
    caches={"TORCH_EXTENSIONS_DIR": "scratch"},
    default_cache_below=("XDG_CACHE_HOME", "HOME"),
    never_keep=("scratch/*",),  # The hook keeps each finished extension itself.
    hooks=(
        Hook("torch.utils.cpp_extension", "load", "torch_extensions.load_prebuilt"),
        Hook("torch.utils.cpp_extension", "load_inline", "torch_extensions.load_prebuilt"),
    ),
)

_TRITON = Site(
    "triton",
    ("triton", "pytorch-triton", "pytorch-triton-rocm", "triton-rocm"),
    "a launcher and each kernel, at its first use with given types and constants",
    needs=("C compiler", "Python.h"),
    caches={"TRITON_CACHE_DIR": "triton"},
    default_cache_below=("TRITON_HOME", "HOME"),
    # Tuning again might choose otherwise, and loads every candidate.
    settings={"TRITON_CACHE_AUTOTUNING": "1"},
    measured=("*.autotune.json",),
    hooks=(
        Hook("triton.compiler.compiler", "ASTSource.make_ir", "triton_kernels.report_kernel", "3"),
        Hook("triton.compiler.compiler", "IRSource.make_ir", "triton_kernels.report_kernel", "3"),
        Hook("triton.runtime.build", "_build", "triton_kernels.report_c_module", since="3"),
        Hook(
            "triton.runtime.build",
            "_get_cache_manager",
            "triton_kernels.drop_library_directories_from_key",
            since="3.8",
            when="cached",
        ),
        Hook(
            "triton.runtime.autotuner",
            "Autotuner.run",
            "triton_kernels.compile_every_candidate",
            since="3",
            when="cached",
        ),
        Hook(
            "triton.runtime.autotuner",
            "Autotuner._bench",
            "triton_kernels.report_autotuning",
            when="simulated",
            required=False,
        ),
    ),
)

_TORCH_COMPILE = Site(
    "torch-compile",
    ("torch",),
    "the model's graphs at start-up: C++ for a CPU, Triton for a GPU",
    needs=("C++ compiler", "Python.h"),
    caches={"TORCHINDUCTOR_CACHE_DIR": "torch-compile"},
    # Servers move Inductor's cache to an `inductor_cache` directory beside their own.
    measured=("*.best_config", "torch-compile/cache/*", "*/inductor_cache/cache/*"),
    host_code=("torch-compile/*.so", "*/inductor_cache/*.so"),
    hooks=(
        Hook("torch._inductor.cpp_builder", "CppBuilder.build", "inductor.report_build", "2.4"),
        Hook(
            "torch._inductor.codecache", "compile_file", "inductor.report_file", "2.4", before="2.5"
        ),
        Hook(
            "torch._inductor.codecache",
            "FxGraphCache._lookup_graph",
            "inductor.report_graph",
            since="2.4",
            before="2.6",
            when="cached",
        ),
        Hook(
            "torch._inductor.codecache",
            "FxGraphCache.load_with_key",
            "inductor.report_graph",
            since="2.6",
            when="cached",
        ),
        Hook(
            "torch.fx.experimental._config",
            "use_duck_shape",
            "inductor.turn_off_duck_shapes",
            since="2.5",
            when="cached",
        ),
        Hook(
            "torch._inductor.cpu_vec_isa",
            "VecISA.check_build",
            "inductor.remember_instruction_sets",
            since="2.5",
            when="cached",
            required=False,
        ),
        Hook(
            "torch._inductor.codecache",
            "_precompile_header",
            "inductor.skip_precompiled_header",
            since="2.8",
            when="sealed",
            required=False,
        ),
        Hook(
            "torch._inductor.runtime.autotune_cache",
            "AutotuneCache.save",
            "simulation.discard_winner",
            since="2.5",
            when="simulated",
        ),
        Hook(
            "torch._inductor.scheduler",
            "Scheduler.speedup_by_combo_kernel",
            "simulation.always_combine",
            since="2.5",
            when="simulated",
        ),
        Hook(
            "torch._inductor.scheduler",
            "Scheduler.__init__",
            "simulation.report_tuning",
            when="simulated",
        ),
        Hook(
            "torch._inductor.fx_passes.pad_mm",
            "should_pad_bench",
            "simulation.never_pad",
            since="2.4",
            before="2.11",
            when="simulated",
        ),
        Hook(
            "torch._inductor.fx_passes.pad_mm",
            "_should_pad",
            "simulation.never_pad",
            since="2.11",
            when="simulated",
        ),
    ),
)

_FLASHINFER = Site(
    "flashinfer",
    ("flashinfer", "flashinfer-python"),
    "attention and sampling kernels, when a FlashInfer back end is chosen",
    needs=("C++ compiler", "ninja", "nvcc"),
    closed_by=("flashinfer-jit-cache",),
    caches={"FLASHINFER_WORKSPACE_BASE": "flashinfer"},
    default_cache_below=("HOME",),
    never_keep=("flashinfer/*.o", "flashinfer/*.log", "*/.ninja_*"),
    measured=("*autotune_cache*",),
    host_code=("flashinfer/*_cute_dsl/*.o",),
    hooks=(
        Hook(
            "flashinfer.jit.core",
            "JitSpec.build",
            "ninja_modules.reuse_flashinfer_module",
            since="0.5",
            before="0.6.16",
        ),
        Hook(
            "flashinfer.jit.core",
            "JitSpecNvcc.build",
            "ninja_modules.reuse_flashinfer_module",
            since="0.6.16",
        ),
    ),
)

_TVM_FFI = Site(
    "tvm-ffi",
    ("apache-tvm-ffi",),
    "a DLPack bridge to torch, at import",
    needs=("C++ compiler", "Python.h"),
    closed_by=("torch-c-dlpack-ext",),
    caches={"TVM_FFI_CACHE_DIR": "tvm-ffi"},
    default_cache_below=("HOME",),
    never_keep=("tvm-ffi/*.o",),
    hooks=(
        Hook("tvm_ffi.cpp.extension", "_build_impl", "ninja_modules.reuse_tvm_ffi_module", "0.1.2"),
    ),
)

_DEEP_GEMM = Site(
    "deep-gemm",
    ("deep-gemm",),
    "FP8 matrix kernels, on sm_90 and later",
    needs=("nvcc",),
    caches={"DG_JIT_CACHE_DIR": "deep-gemm"},
    default_cache_below=("HOME",),
    unhooked=("deep-gemm/**/*.cubin", "deep-gemm/**/*.so"),
)

_CUTE_DSL = Site(
    "cute-dsl",
    ("nvidia-cutlass-dsl",),
    "kernels written in the CuTe DSL, with its own compiler",
    # `cute.compile` keeps nothing on disk, so FlashAttention 4 and QuACK have caches of their own.
    caches={
        "CUTE_DSL_CACHE_DIR": "cute-dsl",
        "FLASH_ATTENTION_CUTE_DSL_CACHE_DIR": "cute-dsl/flash-attention",
        "QUACK_CACHE_DIR": "cute-dsl/quack",
    },
    settings={"FLASH_ATTENTION_CUTE_DSL_CACHE_ENABLED": "1"},
    host_code=("cute-dsl/*.o", "cute-dsl/*.so"),
    hooks=(Hook("cutlass.base_dsl.compiler", "Compiler.compile", "kernel_compilers.report_cute"),),
)

_TILELANG = Site(
    "tilelang",
    ("tilelang",),
    "kernels written in TileLang, at their first use",
    needs=("C++ compiler",),
    caches={"TILELANG_CACHE_DIR": "tilelang"},
    default_cache_below=("HOME",),
    never_keep=("tilelang/tmp/*",),
    measured=("tilelang/*autotuner/*",),
    hooks=(
        Hook(
            "tilelang.jit.kernel",
            "JITKernel._compile_and_create_adapter",
            "kernel_compilers.report_tilelang",
            since="0.1.3",
        ),
    ),
)

_NVRTC = Site(
    "nvrtc",
    ("nvidia-cuda-nvrtc", "nvidia-cuda-nvrtc-cu12", "nvidia-cuda-nvrtc-cu11"),
    "torch's rarer element-wise operators and CUDA source given as text, inside the process",
    caches={"PYTORCH_KERNEL_CACHE_PATH": "nvrtc"},
    unhooked=("nvrtc/*",),
    hooks=(
        Hook(
            "torch.cuda._utils",
            "_nvrtc_compile",
            "kernel_compilers.report_torch_nvrtc",
            since="2.8",
            package="torch",
        ),
        Hook(
            "cuda.bindings.nvrtc",
            "nvrtcCompileProgram",
            "kernel_compilers.report_nvrtc",
            package="cuda-bindings",
        ),
    ),
)

_AITER = Site(
    "aiter",
    ("amd-aiter", "aiter"),
    "each operator's module that its package does not ship, at first use",
    needs=("C++ compiler", "Python.h", "ninja", "hipcc"),
    caches={"AITER_JIT_DIR": "aiter/jit", "AITER_ROOT_DIR": "aiter/templates"},
    default_cache_below=("HOME",),
    never_keep=("aiter/jit/build/*", "aiter/*.o", "aiter/templates/*/include/*"),
    hooks=(
        Hook("aiter.jit.core", "build_module", "aiter_modules.report_module"),
        Hook("aiter.jit.core", "get_user_jit_dir", "aiter_modules.link_shipped", when="cached"),
    ),
)

_NUMBA = Site(
    "numba",
    ("numba",),
    "decorated functions, with its own LLVM",
    caches={"NUMBA_CACHE_DIR": "numba"},
    unhooked=("numba/**/*.nbc",),
)

_CUDA_DRIVER = Site(
    "cuda-driver", (), caches={"CUDA_CACHE_PATH": "cuda-driver"}, unhooked=("cuda-driver/*/*/*",)
)

# The servers keep what the sites above compile. Their profiles name their cache variables.
_VLLM = Site(
    "vllm",
    ("vllm",),
    # The plan is a figure for the free memory of one host, and P2P access is a fact of its cards.
    never_keep=("vllm/startup_plan/*", "vllm/gpu_p2p_access_cache_*"),
    traces=("vllm/torch_compile_cache/*",),
    hooks=(
        Hook(
            "vllm.envs",
            "compile_factors",
            "vllm_cache.drop_deployment_variables_from_key",
            since="0.12",
            when="cached",
        ),
        Hook(
            "vllm.compilation.caching",
            "aot_compile_hash_factors",
            "vllm_cache.add_card_to_key",
            since="0.15",
            when="cached",
        ),
        Hook(
            "uvicorn.lifespan.on",
            "LifespanOn.startup",
            "first_request.send_before_listening",
            when="sealed",
            required=False,
            package="uvicorn",
        ),
    ),
)

_SGLANG = Site("sglang", ("sglang",), traces=("sglang/torch_compile_cache/*",))

SITES = (
    _TORCH_EXTENSIONS,
    _TRITON,
    _TORCH_COMPILE,
    _FLASHINFER,
    _TVM_FFI,
    _DEEP_GEMM,
    _CUTE_DSL,
    _TILELANG,
    _NVRTC,
    _AITER,
    _NUMBA,
    _CUDA_DRIVER,
    _VLLM,
    _SGLANG,
)


def watched_modules() -> list[str]:
    """Lists the hooked modules and their top-level packages, whose import the guard waits for."""
    modules = {hook.module for site in SITES for hook in site.hooks}
    return sorted(modules | {module.partition(".")[0] for module in modules})

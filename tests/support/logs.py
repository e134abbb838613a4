"""Short logs in the wordings of the programs that print them. Model-composed and model-labelled."""

FAULTY = {
    "no-fabric-manager": [
        "Unexpected error from cudaGetDeviceCount(). Error 802: system not yet initialized"
    ],
    "driver-broken": [
        "nvidia-container-cli: initialization error: nvml error: driver/library version mismatch"
    ],
    "late-system-dropped": [
        "jinja2.exceptions.TemplateError: System message must be at the beginning."
    ],
    "disk-full": [
        "OSError: [Errno 28] No space left on device: '/var/log/server.log'",
        "OSError: [Errno 28] No space left on device: '/root/.cache/huggingface/hub/a.incomplete'",
    ],
    "address-unavailable": [
        "OSError: [Errno 98] Address already in use",
        "Bind for 0.0.0.0:8000 failed: port is already allocated",
    ],
    "developer-role-dropped": ["jinja2.exceptions.TemplateError: Unexpected message role."],
    "tool-arguments-garbled": [
        'File "<template>", line 120\nTypeError: Can only get item pairs from a mapping.'
    ],
    "model-file-encoding": [
        'File "/v/transformers/a.py", line 9\nJSONDecodeError: Unexpected UTF-8 BOM'
    ],
    "mistral-formats-mixed": [
        "ValueError: There is no module or parameter named 'layers' in Mistral3ForConditionalGen",
        "param = params_dict[name]\nKeyError: 'layers.0.attention.wk.weight'",
    ],
    "library-damaged": ["ImportError: /v/torch/lib/libtorch_cpu.so: file too short"],
    "pull-failed": [
        "Error response from daemon: pull access denied for serve, repository does not exist"
    ],
    "engine-flag-mismatch": [
        "vllm: error: unrecognized arguments: --disable-log-requests",
        "launch_server.py: error: unrecognized arguments: 4 --enable-ep-moe",
        "KeyError: 'invalid tool call parser: glm47 (chose from { hermes,mistral })'",
        "vllm serve: error: argument --task: invalid choice: 'embedding' (choose from 'auto')",
        "error: invalid argument: --jinja",
    ],
    "source-folder-shadows-package": [
        "ImportError: cannot import name 'LLM' from 'vllm' (unknown location)",
        "ImportError: It appears that PyTorch has loaded the `torch/_C` folder",
    ],
    "python-version-mismatch": [
        "ERROR: Package 'vllm' requires a different Python: 3.8.10 not in '>=3.9'",
        "TypeError: unsupported operand type(s) for |: 'type' and 'NoneType'",
    ],
    "fips-host": ["fips.c:154: OpenSSL internal error: FATAL FIPS SELFTEST FAILURE"],
    "cuda-build-in-cpu-image": [
        "/app/server: error while loading shared libraries: libcuda.so.1: cannot open shared object"
    ],
    "build-needs-libcuda-stub": [
        "/usr/bin/ld: libggml-cuda.so: undefined reference to `cuMemCreate'",
        "ImportError: libcuda.so.1: cannot open shared object file\nERROR: failed to solve",
    ],
    "entry-point-missing": ['runc create failed: exec: "vllm": executable file not found in $PATH'],
    "file-not-readable": [
        "PermissionError: [Errno 13] Permission denied: '/model/config.json'",
        "ImportError: /v/_C.so: cannot open shared object file: Permission denied",
    ],
    "attention-backend-unsupported-on-gpu": [
        "RuntimeError: FlashAttention only supports Ampere GPUs or newer.",
        "ValueError: Selected backend FLASHMLA is not valid for this configuration. Reason: "
        "['compute capability not supported']",
    ],
    "gpu-p2p-broken": [
        "Cuda failure 217 'peer access is not supported between these two devices'",
        "Watchdog caught collective operation timeout: WorkNCCL(SeqNum=2, OpType=ALLREDUCE)",
    ],
    "bpu-wrong-march": ["[BPU_PLAT]Incompatible Platform!!"],
    "container-toolkit-cdi-mode": [
        "Auto-detected mode as 'csv'\ninvoking the NVIDIA Container Runtime Hook directly"
    ],
    "no-container-toolkit": [
        'Error response from daemon: could not select device driver "" with capabilities: [[gpu]]',
        "docker: Error response from daemon: failed to discover GPU vendor from CDI",
    ],
    "no-driver": ["nvidia-container-cli: initialization error: nvml error: driver not loaded"],
    "index-unreachable": [
        "WARNING: Retrying (Retry(total=4)) after connection broken by 'ProxyError': /simple/a/\n"
        "ERROR: No matching distribution found for vllm",
        "error: Failed to fetch: `https://index.example/simple/torch/`",
    ],
    "model-file-missing": [
        "OSError: /m does not appear to have a file named preprocessor_config.json.",
        "ValueError: Could not detect config format for no config file found.",
    ],
    "model-file-invalid": [
        "It looks like the config file at '/m/c.json' is not a valid JSON file."
    ],
    "model-format-unsupported": [
        "gguf_init_from_file: invalid magic characters 'tjgg'",
        "KeyError: 'layers.0.mlp.down_proj.weight.absmax'",
    ],
    "weights-renamed": [
        "param = params_dict[name]\nKeyError: 'language_model.embed_tokens.weight'",
        'File "/v/qwen2_5_vl.py", line 9\nKeyError: language_model.embed_tokens.weight',
    ],
    "jit-no-nvcc": [
        "RuntimeError: Assertion error (compiler.hpp:150): std::filesystem::exists(nvcc_path_)",
        "/bin/sh: 1: /usr/local/cuda/bin/nvcc: not found",
        "OSError: CUDA_HOME environment variable is not set. Please set it to your CUDA root.",
        "PermissionError: [Errno 13] Permission denied: 'nvcc'",
        '  File "/v/deep_gemm/__init__.py", line 9, in _find_cuda_home\nAssertionError',
        "RuntimeError: Cannot find the CUDA toolkit; set CUDA_HOME",
    ],
    "jit-no-cc": [
        "RuntimeError: Failed to find C compiler. Please specify via CC environment variable.",
        "InvalidCxxCompiler: No working C++ compiler found in torch._inductor.config.cpp.cxx",
        "gcc: fatal error: cannot execute 'cc1plus': execvp: No such file or directory",
        '  File "/v/subprocess.py", line 9, in _execute_child\n'
        "FileNotFoundError: [Errno 2] No such file or directory: 'cc'",
    ],
    "jit-no-ninja": [
        "FileNotFoundError: [Errno 2] No such file or directory: 'ninja'",
        "ModuleNotFoundError: No module named 'ninja'",
    ],
    "jit-no-python-h": [
        "/tmp/t/cuda_utils.c:6:10: fatal error: Python.h: No such file or directory\n"
        "CalledProcessError: Command '['/usr/bin/gcc', '/tmp/t/cuda_utils.c']' returned non-zero "
        "exit status 1.",
        "/usr/bin/ld: cannot find -lpython3.12: No such file or directory",
    ],
    "jit-missing-dev-files": [
        "a.cu:1:10: fatal error: curand_kernel.h: No such file or directory",
        "/usr/bin/ld: cannot find -lstdc++: No such file or directory",
        "RuntimeError: Cannot find CUTLASS headers required for JIT compilation.",
        "a.cu:2:10: fatal error: cuda/std/__utility/pair: No such file or directory",
    ],
    "jit-stale-lock": [
        "Using /root/.cache/torch_extensions/py310_cu121 as PyTorch extensions root...",
        '  File "/v/torch/utils/file_baton.py", line 50, in wait\nKeyboardInterrupt',
        "[aiter] finish build [a]\n[aiter] waiting for baton release at /b/lock_module_b",
        "    acquire (/v/filelock/_api.py:344)\n    build_and_load (/v/flashinfer/jit/core.py:9)",
    ],
    "jit-nvcc-flags-on-hip": [
        "/src/kernel.hip:3:10: fatal error: 'cuda_fp16.h' file not found",
        "dcc: error: unsupported option '--threads'; did you mean '-mthreads'?",
        "clang++: error: unknown argument: '--expt-relaxed-constexpr'",
        "clang++: error: no such file or directory: 'arch=compute_80,code=sm_80'",
    ],
    "jit-unsupported-arch": [
        "'sm_120' is not a recognized processor for this target",
        "nvcc fatal   : Unsupported gpu architecture 'compute_120'",
        "ptxas fatal   : Value 'sm_121a' is not defined for option 'gpu-name'",
        "RuntimeError: SM120a compilation requires CUDA 12.9 or newer",
    ],
    "jit-oom": [
        "c++: fatal error: Killed signal terminated program cc1plus",
        "FAILED: moe.cuda.o\nKilled\nninja: build stopped: subcommand failed.",
        "nvcc error   : 'cicc' died with status 0x89",
        "[aiter] start build [module_moe] under /b\nllm-1 exited with code 137",
    ],
    "jit-not-prebuilt": ["JitError: xgrammar was not prebuilt, and BUILDER_JIT=deny forbids it."],
    "jit-hip-half-ops": ["a.hip:9:3: error: invalid argument type '__half' to unary expression"],
    "triton-out-of-resources": ["OutOfResources: out of resource: threads, Required: 2048"],
    "stale-compile-cache": [
        "OSError: [Errno 16] Device or resource busy: '/root/.triton/cache/a/cuda_utils.so'",
        "RuntimeError: vLLM failed to compile the model. The most likely reason for this is that a "
        "previous compilation failed, leading to a corrupted compilation artifact.",
        '  File "/c/inductor_cache/bx/cbx.py", line 370, in call\n'
        "    a, b = args\nValueError: too many values to unpack (expected 2)",
        "RuntimeError: Compile package was created with a different PyTorch version: 2.9",
        "ImportError: /r/.triton/cache/A/launcher.so: cannot read file data: Stale file handle",
        "KeyError: \"Unknown key: 'cubin'\"",
        "InductorError: ValueError: @jit functions should be defined in a Python file",
    ],
    "cache-not-writable": [
        "Error: mkdir /root/.ollama: permission denied",
        "PermissionError: [Errno 13] Permission denied: '/.triton'",
        "RuntimeError: cannot cache function 'walk': no locator available for file '/v/regex.py'",
        "mkdir: cannot create directory '/.nv': Permission denied",
        "filesystem error: cannot create directories: Read-only file system [/srv/kernels]",
    ],
    "uid-no-passwd": [
        "KeyError: 'getpwuid(): uid not found: 1000120000'",
        "AssertionError: Artifact of type=precompile already registered in mega-cache "
        "artifact factory",
    ],
    "offline-download": [
        "openai_harmony.HarmonyError: error downloading or loading vocab file",
        "HTTPSConnectionPool(host='huggingface.co'): Max retries exceeded with url",
        "RuntimeError: Failed to fetch the cubin artifact index a/b after 3 attempts",
        "common_download_file: curl_easy_perform() failed: Couldn't resolve host name",
        "httpx.ConnectError: [Errno 101] Network is unreachable",
    ],
    "torch-abi": [
        "ImportError: /v/_C.abi3.so: undefined symbol: _ZNK3c106SymInt6sym_neERKS0_",
        "RuntimeError: operator torchvision::nms does not exist",
        "WARNING Failed to import from vllm._C with ImportError('_C.so: undefined symbol: "
        "_ZN3c105ErrorC2E')\n"
        "RuntimeError: Failed to infer device type",
    ],
    "vendor-torch-replaced": [
        "AssertionError: Torch not compiled with CUDA enabled",
        "+ source /opt/dtk/env.sh\nRuntimeError: Found no NVIDIA driver on your system.",
        "lmslim 0.3 requires torch==2.5.1+das.opt1, but you have torch 2.8.0 which is "
        "incompatible.",
    ],
    "cuda-wheel-on-hip": [
        "INFO Automatically detected platform rocm.\n"
        "ImportError: libcudart.so.12: cannot open shared object file: No such file or directory",
        "[W326 11:03:17 HIPAllocatorConfig.h:29] Warning: not supported\n"
        "ImportError: libcuda.so.1: cannot open shared object file",
        "[aiter] import [module_core]\nModuleNotFoundError: No module named 'cuda'",
        "Automatically detected platform rocm.\nCUDARuntimeError: cudaErrorInsufficientDriver",
    ],
    "cuda-major-mismatch": [
        "ImportError: libnvrtc.so.13: cannot open shared object file: No such file or directory",
        'DynamicLibNotFoundError: Failure finding "libnvrtc.so.12"',
    ],
    "numpy-abi": [
        "ValueError: numpy.dtype size changed, may indicate binary incompatibility.",
        "ImportError: cannot import name 'ComplexWarning' from 'numpy.core.numeric'",
    ],
    "glibc-too-old": [
        "ImportError: /lib64/libc.so.6: version `GLIBC_2.32' not found",
        "llama-server: symbol _ZSt4cout version GLIBCXX_3.4.30 not defined in file libstdc++.so.6",
    ],
    "missing-shared-lib": [
        "ImportError: libGL.so.1: cannot open shared object file: No such file or directory",
        "    libnuma.so.1 => not found",
        "torch 2.9.0+rocm6.4\nImportError: libhipblas.so.2: cannot open shared object file",
    ],
    "undefined-symbol": ["ImportError: /v/libcairo.so.2: undefined symbol: FT_Get_Transform"],
    "missing-python-package": [
        "ModuleNotFoundError: No module named 'timm'",
        "INFO:     Application startup complete.\nImportError: Please install vllm[audio]",
        "ModuleNotFoundError: nvidia-ml-py does not seem to be installed or it can't be imported.",
        "08:22:18 [INFO ] W-1-stdout a.Worker - ModuleNotFoundError: No module named 'cv2'",
    ],
    "companion-version-skew": [
        "ModuleNotFoundError: No module named 'vllm.model_executor.input_metadata'",
        "AttributeError: type object 'TokenizerInfo' has no attribute 'from_huggingface'",
        "TypeError: GrammarMatcher.__init__() got an unexpected keyword argument 'vocab_size'",
        '  File "/v/nvidia_cutlass_dsl/a.py", line 9\n'
        "TypeError: dtors() missing 1 required positional argument: 'data'",
    ],
    "transformers-too-old": [
        "ImportError: cannot import name 'Qwen3Config' from 'transformers' (/v/__init__.py)",
        "Exception: data did not match any variant of untagged enum ModelWrapper at line 7",
        "ImportError: cannot import name 'auto_docstring' from 'transformers.utils'",
        "ImportError: transformers>=4.51 is required for a normal functioning of this "
        "module, but found transformers==4.46.1",
    ],
    "transformers-too-new": [
        "ValueError: 'aimv2' is already used by a Transformers config, pick another name.",
        "ImportError: cannot import name 'AutoModelForVision2Seq' from 'transformers'",
        "AttributeError: module 'transformers.modeling_utils' has no attribute 'Conv1D'",
        "ImportError: cannot import name 'SinkCache' from 'transformers.cache_utils'",
        "TypeError: DemoAttention.forward() got an unexpected keyword argument 'cache_position'",
    ],
    "engine-too-old": [
        "error loading model architecture: unknown model architecture: 'qwen35'",
        "ValueError: Model architectures ['NewForCausalLM'] are not supported for now.",
        "ValueError: Model architecture 'NewForCausalLM' is not supported yet",
        '    assert "factor" in rope_scaling\nAssertionError',
    ],
    "gpu-arch-missing": [
        "RuntimeError: HIP error: invalid device function",
        "CUDA error: no kernel image is available for execution on the device",
        "ValueError: the kernel is not built for compute capability 8.0",
    ],
    "driver-too-old": [
        "RuntimeError: The NVIDIA driver on your system is too old (found 11080).",
        "UserWarning: CUDA initialization: The NVIDIA driver on your system is too old\n"
        "RuntimeError: No CUDA GPUs are available",
        "ERROR: This container was built for NVIDIA Driver Release 560 or later, but\n"
        "compatibility mode is UNAVAILABLE.\n"
        "[[System has unsupported display driver / cuda driver combination]]",
    ],
    "cuda-compat-shadow": [
        "Error 804: forward compatibility was attempted on non supported HW",
        "UserWarning: Error 803: system has unsupported display driver / cuda driver "
        "combination\n"
        "RuntimeError: Failed to infer device type",
        "libcuda.so.1 => /usr/local/cuda/compat/libcuda.so.1\n"
        "Error: CUDA driver version is insufficient for CUDA runtime version",
    ],
    "two-platforms": ["RuntimeError: Only one platform plugin can be activated, but got: ['a']"],
    "no-platform": [
        '  File "/v/vllm/utils.py", line 9, in resolve_obj_by_qualname\n'
        "ValueError: not enough values to unpack (expected 2, got 1)",
        "RuntimeError: Failed to infer device type",
    ],
    "device-not-accessible": [
        "WARNING: The NVIDIA Driver was not detected.  GPU functionality will not be available.\n"
        "   Use the NVIDIA Container Toolkit to start this container with GPU support; see\n"
        "Error: CUDA driver version is insufficient for CUDA runtime version",
        "Unable to open /dev/kfd read-write: Permission denied",
        "rocBLAS error: Could not initialize Tensile host: No devices found",
    ],
    "dtk-libs-not-found": [
        "ImportError: libhydmi.so: cannot open shared object file: No such file",
        "    libgalaxyhip.so.5 => not found",
    ],
    "dtk-wrong-env": [
        "ROCm compiler /opt/dtk/.hyhal/llvm/bin/clang not found.",
        "sh: 1: /opt/dtk/.hyhal/llvm/bin/clang++: not found",
        "ImportError: /opt/hyhal/lib/libhydmi.so: undefined symbol: dmiGetVersion",
    ],
    "shm-too-small": [
        "Internal: Failed to increase the shared memory pool size for key 'region_1'",
        "NCCL WARN Error: failed to extend /dev/shm/nccl-Ab12 to 9637892 bytes",
        '  File "/v/a.py", line 9, in _share_fd_cpu_\nRuntimeError: No space left on device (28)',
    ],
    "old-docker-seccomp": [
        "Operation not permitted (src/thread.cpp:241)",
        "runtime/cgo: pthread_create failed: Operation not permitted",
        "clone3({flags=CLONE_VM}, 88) = -1 EPERM",
    ],
    "wrong-cpu-arch": [
        "no matching manifest for linux/arm64/v8 in the manifest list entries",
        "ERROR: a-1.0-cp312-cp312-linux_x86_64.whl is not a supported wheel on this platform.",
        "The library was compiled to use AVX instructions\nqemu: uncaught target signal 6",
    ],
    "cpu-isa-unsupported": [
        "FATAL: UCX library was compiled with avx but CPU does not support it.",
        "Illegal instruction (core dumped)",
        "llm-1 exited with code 132",
        "llama.service: Main process exited, code=dumped, status=4/ILL",
    ],
    "quant-unsupported-on-gpu": [
        "ValueError: The quantization method fp8 is not supported for the current GPU. Minimum",
        "NotImplementedError: Current platform does not support w4a4 nvfp4 quantization.",
        "ValueError: NVFP4 dense GEMM backends require SM100+.",
    ],
    "bpu-memory": [
        "[Model] Can not open /m/a.hbm\nCannot malloc bpu memory with length 5703561320 bytes",
        "Fail to do ION_IOC_ALLOC(ret=-12)!",
    ],
    "bpu-input-size": ["input index 0 's sys mem size is not enough, required: 9, given: 4"],
    "path-not-in-container": [
        "OSError: Incorrect path_or_model_id: '/data/m'. Please provide either the path",
        "gguf_init_from_file: failed to open GGUF file '/models/m.gguf'",
        "ValueError: Path /app/models/demo not found",
        "OSError: We couldn't connect to the hub, and it looks like /m/demo is not the path "
        "to a directory",
    ],
    "lfs-pointer": [
        "SafetensorError: Error while deserializing header: header too large",
        "_pickle.UnpicklingError: invalid load key, 'v'.",
        "OSError: /m/model.safetensors is a Git LFS pointer",
    ],
    "truncated-weights": [
        "Error while deserializing header: incomplete metadata, file not fully covered",
        "error loading model: tensor 'blk.9.ffn_up.weight' data is not within the file bounds",
        "RuntimeError: Downloaded model files are still corrupted for demo after 3 attempts.",
    ],
    "missing-shard": [
        'FileNotFoundError: No such file or directory: "/m/model-00002-of-00004.safetensors"',
        "RuntimeError: model.safetensors.index.json references 2 shard file(s) missing from /m",
    ],
    "tokenizer-saved-by-v5": [
        "ValueError: Tokenizer class TokenizersBackend does not exist or",
        "ImportError: cannot import name 'TokenizersBackend' from 'transformers'",
    ],
    "chat-template-missing": [
        "ValueError: No chat template available. Provide `chat_template` explicitly.",
        "ValueError: tokenizer.chat_template is not set and no template",
        "ValueError: the tokenizer has no chat_template",
    ],
    "chat-template-invalid": [
        "jinja2.exceptions.UndefinedError: 'strftime_now' is undefined",
        "jinja2.exceptions.TemplateSyntaxError: unexpected '}'",
        "While executing FilterExpression at line 18\n"
        "Error: Unknown (built-in) filter 'upper' for type Array",
        'Error: Cannot apply filter "string" to type: NullValue',
    ],
}

_NO_LIBRARY = "cannot open shared object file: No such file or directory"

# Healthy servers, and failures that are no fault of the image or the model.
SOUND = [
    "",
    "TypeError: 'NoneType' object is not subscriptable",
    "TypeError: unsupported operand type(s) for +: 'NoneType' and 'int'",
    "Watchdog caught collective operation timeout: WorkNCCL(SeqNum=48211, OpType=ALLREDUCE)",
    "WARNING: Retrying (Retry(total=4)) after connection broken by 'ReadTimeout': /simple/a/\n"
    "Successfully installed a-1.0",
    "WARNING Custom allreduce is disabled because your platform lacks GPU P2P capability",
    "DEBUG 03-09 10:12:41 [a.py:1] TPU platform is not available because: No module named 'libtpu'",
    "DEBUG CUDA platform is not available because: NVML Shared Library Not Found\n"
    "DEBUG ROCm platform is not available because: No module named 'amdsmi'\n"
    "INFO Automatically detected platform cpu.",
    "WARNING Failed to import from vllm._C with ModuleNotFoundError(\"No module named 'vllm._C'\")",
    f"node:7:7 [0] NCCL INFO NET/Plugin : dlerror=libnccl-net.so: {_NO_LIBRARY}",
    f"Could not load dynamic library 'libcudart.so.11'; dlerror: libcudart.so.11: {_NO_LIBRARY}",
    "UserWarning: Failed to load image Python extension: image.so: undefined symbol: _ZN3c1017Regi",
    "ERROR Failed to import Triton kernels. Error: No module named 'triton_kernels.routing'",
    "WARNING FlashInfer version >= 0.2.3 required. Falling back to default sampling.",
    "WARNING Your GPU does not have native support for FP8 computation. Marlin will be used.",
    "WARNING The object store is using /tmp instead of /dev/shm because /dev/shm has only 67108864",
    "/usr/bin/ld: cannot find -laio: No such file or directory",
    "ModuleNotFoundError: No module named 'deep_ep'\nINFO:     Application startup complete.",
    "WARNING: The requested image's platform (linux/amd64) does not match the detected host\n"
    "main: server is listening on http://0.0.0.0:8080",
    "[aiter] waiting for baton release at /b/lock_a\n[aiter] finish build [a], cost 7.1s",
    "INFO Received request 7: prompt: 'Why does it say Ninja is required to load C++ extensions?'",
    '│   2401 │   │   raise RuntimeError("Ninja is required to load C++ extensions")   │',
    "UserWarning: Failed to initialize NumPy: _ARRAY_API not found\n"
    "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB",
    "RuntimeError: CUDA error: an illegal instruction was encountered",
    "OutOfResources: out of resource: shared memory, Required: 131072, Hardware limit: 101376",
    "OpenBLAS: pthread_create failed for thread 9: Resource temporarily unavailable",
    '  File "/v/hermes_tool_parser.py", line 9\n'
    "JSONDecodeError: Expecting value: line 1 column 1 (char 0)",
    "ConnectionError: HTTPConnectionPool(host='localhost'): Max retries exceeded with url: /health",
    "RuntimeError: Engine core initialization failed. See root cause above.",
    "ValueError: Model architectures ['LlamaForCausalLM'] failed to be inspected.",
    "Loading safetensors checkpoint shards:  50% Completed\nKilled",
    "Error code: 404 - The model `/models/demo` does not exist.",
    "[DNN] Allocate memory failed, size: 317520\nFail to share ion memory(Too many open files).",
    "worker exited with exit code 1320",
    "Using /root/.cache/torch_extensions/py310_cu121 as PyTorch extensions root...\n"
    "Loading extension module xgrammar...",
    "INFO flashinfer.jit: Loading JIT ops: sampling\nValueError: temperature must be non-negative",
    "Template error: syntax error: Conversation roles must alternate user/assistant",
    "NotImplementedError: AMXMLAImpl does not support one of the following: alibi_slopes",
    "set_mempolicy: Operation not permitted in thread 3",
    "UserWarning: Can't initialize NVML\nValueError: top_p must be in (0, 1]",
    "nccl-test: dbus error while talking to systemd",
    "answer: a skilled engineer\nninja: build stopped: subcommand failed.",
    "RuntimeError: session alloc failed",
    "403 Client Error: Forbidden for url\nLocalEntryNotFoundError: An error happened on the Hub",
    "429 Client Error: Too Many Requests\nOSError: We couldn't connect to the hub",
    "ERROR: ld.so: object 'libtcmalloc.so.4' from LD_PRELOAD cannot be preloaded (cannot "
    "open shared object file): ignored.",
    "ImportError: libz.so.1: cannot open shared object file: Too many open files",
    "ValueError: Model architecture 'DemoForCausalLM' is not supported by ROCm for now.",
    "Automatically detected platform rocm.\n"
    "DEBUG Exception happens when checking CUDA platform: NVML Shared Library Not Found",
    "ncclSystemError: System call failed.\n"
    "socketStartConnect: Connect to 192.0.2.7<4001> failed : Connection refused",
    "ncclUnhandledCudaError: Call to CUDA function failed.\nCuda failure 2 'out of memory'",
    "Triton Error [CUDA]: an illegal instruction was encountered",
    "RuntimeError: Worker proc died unexpectedly, exit code: -9",
    "worker exited with exit code -75",
    "OpenBLAS blas_thread_init: pthread_create failed for thread 9: Resource temporarily "
    "unavailable",
    "WARNING Failed to import from vllm._C with ImportError('libcuda.so.1: cannot open "
    "shared object file')\n"
    "VLLMValidationError: max_tokens must be at least 1",
    "system_info: n_threads = 8 | CPU : AVX = 1 | AVX512 = 0\n"
    'error while handling argument "-c": stoi',
    "Error 404: The model `/data/demo` does not exist.",
    "ERROR Failed to connect to 192.0.2.9:6379: Connection timed out",
    "ValueError: The output_size of gate's weight = 192 is not divisible by weight "
    "quantization block_n = 128.",
    "AttributeError: 'NoneType' object has no attribute 'shape'",
    "json.decoder.JSONDecodeError: Expecting value: line 1 column 1 (char 0)",
    "ValueError: FP8 scales require a block size of 128",
    "RuntimeError: [xgrammar] Check failed: the token does not match the grammar",
    "404 Client Error. Repository Not Found for url\n"
    "OSError: demo/x is not a local folder and is not a valid model identifier",
    '  File "/v/vllm/multimodal/utils.py", line 9\nConnectError: Network is unreachable',
    "find_compiler: note: nvcc not found on $PATH\n"
    "find_compiler: note: /opt/cuda/bin/nvcc does not exist",
    "nvidia-container-cli: initialization error: cuda error: unknown error",
]

# What `diagnose` knows about logs apart from the faults. Phrases are written as in topics/.

# A line with one of these shows no fault, whatever else it says.
harmless:
  - "platform is not available because: No module named"
  - "{TPU|XPU|HPU|Neuron|OpenVINO|CPU|ROCm} platform is not available"
  - "{NET|TUNER|PROFILER|ENV|GIN}/Plugin"
  - "{libnccl|librccl}-{net|tuner|profiler|env|gin}"
  - Failed to open libibverbs
  - Could not load dynamic library
  - Failed to load image Python extension
  - Failed to import from amdsmi
  - Ignore import error when loading
  - Failed to import Triton kernels
  - Skipping import of cpp extensions
  - "{Unable to|Could not} import torchao"
  - Could not load this library...torchao
  - Compiling model again due to a load failure
  - Could not write compile cache metadata
  - "{Could not cache|Ignored error while writing} {non-existence|commit hash}"
  - "{Matplotlib created a temporary|mkdir -p failed for path}"
  - "{ - is not a writable directory|disable cache|The cache has been disabled}"
  - "{usage_stats.json|stats.vllm.ai}"
  - "{Failed to get device capability|Cannot connect to Hugging Face Hub. Skipping}"
  - "compiler_compat/ld: warning"
  - "nvcc warning"
  - "{Triton not installed or not compatible|Triton is not installed. Using dummy}"
  - "Exception happens when checking * platform"
  - "{Unable to|Failed to} register {cuDNN|cuFFT|cuBLAS} factory"
  - "{TF-TRT Warning|Could not find cuda drivers on your machine|Cannot dlopen some}"
  - "from LD_PRELOAD cannot be preloaded"
  - "{Triton is installed but # active driver|Disabling Triton to prevent}"
  - "{Xformers|Flash Attn|Sage Attn|Apex} is not installed!"
  - "Could not import {Flash Attention enabled models|Mamba}"
  - "{no version information available|groups: cannot find name for group}"
  - ": note: * {not found|does not exist}"
  - ": note: /...does not exist"
  - "link_cuda_dso: warning"
  - Error retrieving safetensors

# From one of these on, a line quotes a client's request or the model's answer.
requests:
  - "{Received request|Generated response}"
  - "{Request|request} * details: prompt"
  - "{Receive|Finish}: obj="
  - "{role: user|role: assistant|Generated text:}"

# A warning with one of these says that the program found another way.
worked_around:
  - "{falling back|fall back|falls back|fallback to}"
  - "{disabling|will be disabled|is disabled|skipping|will be skipped|ignoring|can ignore|be ignored}"
  - "{will not be available|wont be available|not going to be used|optional}"

# The server came up, so the warnings before this line did it no harm.
ready:
  - Application startup complete
  - The server is fired up and ready to roll
  - "{server is listening on http|HTTP server listening}"
  - "Starting vLLM API server {on|# on} http"
  - Uvicorn running on http
  - "Avg generation throughput"
  - "/v1/{chat/|}completions HTTP/1.1 200"
  - "Processed prompts: 100%"

# Python's words for an exception that arose from the one before it.
chains:
  - "{During handling of the above exception|The above exception was the direct cause}"

# Errors that only say that something else failed. One is the root error only if it is alone.
wrappers:
  - "{Engine core initialization failed|EngineCore failed to start|EngineCore encountered}"
  - "{Engine process failed to start|EngineDeadError|AsyncEngineDeadError|MQEngineDeadError}"
  - "WorkerProc {failed to start|initialization failed|hit an exception|failed}"
  - "{Worker proc * died|Worker failed with error|Error executing method|Exception in worker}"
  - "{Scheduler|TpModelWorkerClient|DetokenizerManager} hit an exception"
  - "{Initialization failed. controller|Received sigquit from a child|scheduler is dead}"
  - "{failed to be inspected|Error in inspecting model|Error raised in subprocess}"
  - "See {root cause|stack trace|the stack trace|above for}"
  - "{During handling of the above exception|The above exception was the direct cause}"
  - "{Exception in ASGI application|Exception in thread|Exception ignored in|Internal Server Error}"
  - "{returned non-zero exit status|did not complete successfully|subprocess-exited-with-error}"
  - "{ChildFailedError|RayTaskError|ActorDiedError|CancelledError|ShardCannotStart}"
  - "{Ninja build failed|ninja: build stopped|Error building extension|Error compiling objects}"
  - "{Failed building wheel|Failed to build installable|FAILED: [code=}"
  - "validation error{|s} for"

# Failures that are no fault of the image or the model. Beside one, warnings are not blamed.
other_failures:
  - "{CUDA|HIP} {out of memory|error: out of memory}"
  - torch.OutOfMemoryError
  - larger than the maximum number of tokens that can be stored in KV cache
  - KV cache is needed, which is larger than the available
  - No available memory for the cache blocks
  - is less than desired GPU memory utilization
  - is greater than the derived max_model_len
  - Address already in use
  - must be divisible by tensor parallel size
  - "{error: unrecognized arguments|Watchdog caught collective operation timeout}"
  - "{GatedRepoError|Cannot access gated repo|You are trying to access a gated repo}"
  - an illegal memory access was encountered
  - device-side assert triggered
  - "Error 802: system not yet initialized"
  - Too many open files
  - appears to be a URI
  - "contains custom code which must be executed"
  - "{maximum context length is|is longer than the maximum model length|exceeds the available context size}"
  - "{Not enough memory. Please try to increase|cudaMalloc failed: out of memory|CUBLAS_STATUS_ALLOC_FAILED}"
  - "{401 Client Error|429 Client Error|Invalid user token}"
  - "{error: argument -|error: the following arguments are required}"
  - "{The number of required GPUs exceeds|is larger than the number of available GPUs|invalid device ordinal}"
  - "{uncorrectable ECC error|GPU has fallen off the bus|Driver/library version mismatch}"
  - "{The client socket has timed out|Gloo connectFullMesh failed}"
  - "roles must alternate"
  - "{ErrorOutOfDeviceMemory|hipErrorOutOfMemory|cudaErrorMemoryAllocation|unable to allocate CUDA# buffer|failed to allocate buffer for kv cache}"
  - "{DefaultCPUAllocator: cant allocate memory|Too large swap space|due to the node running low on memory}"
  - "{out of resource: shared memory|Error in memory profiling}"
  - "{must be divisible by|is not divisible by} {tensor|the tensor|pipeline|weight quantization}"
  - "{VLLMValidationError|No user query found in messages}"
  - "{port is already allocated|EADDRINUSE|Disk quota exceeded}"
  - "{Invalid credentials in Authorization header|403 Client Error}"
  - "{error while handling argument|error: invalid argument:}"
  - "{Waiting for creating a placement group|exceeds the total number of available GPUs}"
  - "{Duplicate GPU detected|ibv_reg_mr failed|ibv_modify_qp failed}"
  - "{CUDA-capable device(s) is/are busy or unavailable|Cannot re-initialize CUDA in forked subprocess}"

# Clues to the kind of card, which serve where no target is given.
accelerators:
  hip:
    - "/opt/{dtk|rocm|hyhal}"
    - "{+rocm#|+das.opt|hy-smi|rocm-smi|rocminfo|[aiter]|Hygon DCU}"
    - detected platform rocm
    - "AMD {Radeon RX|Radeon PRO|Instinct}"
    - "{gfx90|gfx92|gfx93|gfx94|gfx95|gfx10#|gfx11#|gfx12#}"
    - "{HIPAllocatorConfig|libtorch_hip|c10::hip|rocm/vllm|rocm/pytorch|vllm-openai-rocm|sourcefind}"
    - "{ROCM_HOME=/|HIP_VISIBLE_DEVICES=#|ROCR_VISIBLE_DEVICES=#|ROCm version: #|dtk2#|dtk-2#|/dev/kfd}"
    - "{K100_AI|K100AI|Z100L|BW1000|MI210|MI250|MI300|MI325|MI355|AMD Radeon Graphics|Radeon 8060S}"
  cuda:
    - detected platform cuda
    - "NVIDIA {GeForce|RTX|A100|A800|H100|H800|H20|L40}"
    - nvidia-container-cli

# What glibc, bash and gcc print under a Chinese locale.
translations:
  "：": ":"
  没有那个文件或目录: No such file or directory
  无法打开共享对象文件: cannot open shared object file
  无法打开共享目标文件: cannot open shared object file
  加载共享库时出错: error while loading shared libraries
  未定义的符号: undefined symbol
  未找到命令: command not found
  致命错误: fatal error
  编译器内部错误: internal compiler error
  已杀死: Killed
  非法指令: Illegal instruction
  总线错误: Bus error
  核心已转储: core dumped
  权限不够: Permission denied
  不允许的操作: Operation not permitted
  只读文件系统: Read-only file system
  设备上没有空间: No space left on device
  无法分配内存: Cannot allocate memory
  无法执行二进制文件: cannot execute binary file
  可执行文件格式错误: Exec format error
  网络不可达: Network is unreachable
  域名解析暂时失败: Temporary failure in name resolution
  未知的名称或服务: Name or service not known
  找不到 -l: cannot find -l
  未找到: not found
  找不到命令: command not found
  符号查找错误: symbol lookup error
  文件过短: file too short
  无效的 ELF 头: invalid ELF header
  错误的 ELF 类: wrong ELF class
  虚拟内存耗尽: virtual memory exhausted
  连接超时: Connection timed out
  拒绝连接: Connection refused
  没有到主机的路由: No route to host
  资源暂时不可用: Resource temporarily unavailable
  打开的文件过多: Too many open files
  地址已在使用: Address already in use

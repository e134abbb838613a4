title: Cards and their toolkits
faults:
  gpu-arch-missing:
    meaning: A library holds no machine code for this card's architecture.
    fix: >-
      Name the card in the recipe's `accelerator.architectures`, take packages that were built for
      it, and run `builder make`. `builder verify IMAGE --target T` shows what each library holds.
    check: "`builder verify IMAGE --target T` shows what each library holds, and `builder detect` the card."
    signs:
      - text:
          - "no kernel image is available for execution"
          - "{cudaErrorNoKernelImageForDevice|CUDA_ERROR_NO_BINARY_FOR_GPU|hipErrorNoBinaryForGpu|hipErrorInvalidDeviceFunction}"
          - "invalid device function"
          - "{HIP|ROCm} error: device kernel image is invalid"
          - "Unable to find code object for all current devices"
          - "No compatible code objects found for"
          - "is not compatible with the current PyTorch installation"
          - "PyTorch no longer supports this GPU because it is too old"
          - "Minimum and Maximum cuda capability supported by this version of PyTorch"
          - "Found GPU#...which is of {cuda|compute} capability"
          - "{Cannot read|Could not load|Unable to load}...TensileLibrary"
          - "rocBLAS error: Could not initialize Tensile"
          - "has no device code compatible with CUDA arch"
          - "compiled without support for the current GPU architecture"
          - "{was not|is not|not} {built|compiled} for {this|your|the current} {GPU|device|architecture}"
          - "no kernel image for"
          - "No compiled * for {a compute capability|CUDA device capability}"
          - "HSA_STATUS_ERROR_INVALID_ISA"
          - "is for sm#-sm#, but was built for sm"
          - "Arch conditional MMA instruction used without targeting"
          - "Cannot find CO in the bundle"
          - "CUBLAS_STATUS_ARCH_MISMATCH"
          - "no {rocblas support|compatible rocblas support} for gpu target"
          - "amdgpu is not supported"
          - "GPU, which is not yet supported in this version of the container"
          - "does not include kernels for this GPU"
          - "{is not|not} {built|compiled} for compute capability"
          - "{No|Cannot find a} {code object|device code} for {GPU|this GPU|the current|gfx|sm_}"
          - "No kernel {|image }{is |}available for {sm_|gfx|this GPU}"
          - "{Cannot read|Could not load|Unable to load|No such file}...Kernels.so-#-gfx"
          - "Cannot find Symbol with name"
          - "{SGLang|vLLM} only supports sm# and above"
          - "rocblaslt error: {Cannot read|Could not load}"
        unless: "No devices found"
        weight: 85
        confirmed_by: ["CUDA error:", "HIP error:"]
        certain: true
        doubted_by: ["invalid device function", "InvalidDeviceFunction", "Cannot find Symbol", "Could not initialize Tensile", "rocblaslt error"]
      - text: "device kernel image is invalid"
        weight: 55
      - text: "Unsupported CUDA architecture: sm"
        weight: 86
      - text:
          - "{CUDA|HIP|ROCm} error: {named symbol not found|invalid kernel file|shared object initialization failed}"
          - "hipError{InvalidImage|InvalidKernelFile|SharedObjectInitFailed}"
          - "only supports Ampere GPUs or newer"
          - "but your GPU has capability...too {old|new}"
          - "{Unsupported|unknown} compute capability"
        weight: 57
      - text: "Could not load any common_ops library"
        near: "found files: []"
        generic: true
        weight: 49
    cases:
      - when: '(?:CUDA capability |GPU arch ?: ?|gpu target\W+)(?P<arch>sm_\d+|gfx\w+)'
        near: true
        meaning: A library holds no machine code for $arch.
        fix: Name $arch in the recipe's `accelerator.architectures`, take a torch and a server that were built for it, and run `builder make`.
  dtk-libs-not-found:
    meaning: The Hygon toolkit's libraries are not on the search path. Only interactive shells source /opt/dtk/env.sh.
    fix: >-
      Run `builder make --target dcu`, which puts the paths in the image's ENV, and mount the host's
      /opt/hyhal, as `builder run IMAGE --model DIR` does.
    check: "`find /opt/dtk/ /opt/hyhal/ -name 'LIBRARY*'` in the container, compared with its LD_LIBRARY_PATH."
    on_load:
      rank: 70
      pattern: '\blib(galaxyhip|amdhip64|hip|roc|rccl|MIOpen|hsa|hydmi|amd_smi|amd_comgr)[\w.+-]*: cannot open shared object file: No such file'
      accelerator: hip
    signs:
      - text: "lib{galaxyhip|hydmi|hyhal|hy_smi|hycu|hydm}*: cannot open shared object file"
        weight: 90
        certain: true
      - text: "lib{rocm_smi64|hsa-runtime64|hsakmt|amdhip64|amd_comgr|amd_smi|MIOpen|rccl|rocblas|hipblas|hipfft|hiprand|hipsparse|hipsolver|hiprtc|hipnn|roctx64|roctracer|rocrand|rocsolver|rocsparse|rocfft|rocm-core|rocprofiler|hipdnn|hipblaslt|rocm_smi|hsa-|amdocl|hipcub|rocalution|hiptensor|hipsparselt|aotriton|miopen|roctx|dcu}*: cannot open shared object file"
        weight: 75
        weight_on: {hip: 85, cuda: 0}
        unless_near: ["/opt/rocm-", "+rocm#", "Radeon", "AMD Instinct", "gfx1#"]
      - text: "lib{omp|gcvm|LLVM}*: cannot open shared object file"
        near: ["dtk", "hyhal"]
        weight: 70
      - text: "cannot open shared object file"
        near: ["/opt/dtk", "hyhal"]
        unless: ["libcuda", "libcublas", "libnv"]
        generic: true
        weight: 63
      - text: "{hy-smi|hipconfig}: {command not found|not found}"
        weight: 50
      - text: "lib{galaxyhip|hydmi|hyhal|amdhip64|hsa-runtime64|rocm_smi64|MIOpen|rccl|rocblas|hipblas}*{ => not found| not found|) that Paddle depends on is not configured}"
        weight: 75
      - text: "{not find|not load|to find|to load} *lib{galaxyhip|hydmi|amdhip64|hsa-runtime64|rocm_smi64|amd_smi}"
        weight: 72
    cases:
      - when: '(?P<library>lib[\w+.-]+?\.so(?:\.\d+)*)(?:: cannot open| => not found)'
        meaning: The Hygon toolkit's $library is not on the search path. Only interactive shells source /opt/dtk/env.sh.
        fix: >-
          Add the folder of $library to LD_LIBRARY_PATH in the image's ENV, as `builder make --target dcu`
          does, and mount the host's /opt/hyhal, as `builder run IMAGE --model DIR` does.
        check: "`find /opt/dtk/ /opt/hyhal/ -name '$library*'` in the container."
    proved_by: [path /opt/dtk and not library $library]
    ruled_out_by: [library $library, path /opt/rocm and not path /opt/dtk]
  dtk-wrong-env:
    meaning: A variable or script from elsewhere points the Hygon toolkit at the wrong folder, so another compiler or older libraries are used.
    fix: >-
      Unset ROCM_PATH and HIP_PATH if the host or a scheduler sets them, and source no env.sh but
      the image's. `builder make --target dcu` fixes the order, and `builder verify IMAGE` checks it.
    check: "`env | grep -E 'ROCM|HIP|HSA|LD_LIBRARY'` in the container, compared with the same in a plain run of its image."
    signs:
      - text:
          - "/opt/{dtk|hyhal|hygon}...{clang++|clang|hipcc|dcc|hipconfig|rocm_agent_enumerator|rocminfo}: {not found|No such file}"
          - "No such file or directory: /opt/{dtk|hyhal|hygon}"
          - "ROCm compiler /opt/{dtk|hyhal|hygon}...not found"
          - "Use of uninitialized value $HIP_CLANG_VERSION"
          - "Cant exec /opt/{dtk|hyhal}"
        weight: 88
      - text: "{libtorch_hip.so|libgalaxyhip*|librccl*|libc10_hip.so|libhsa-runtime64*|librocm_smi64*|libMIOpen*|librocblas*}: undefined symbol"
        weight: 70
        weight_on: {cuda: 0}
      - text:
          - "undefined symbol: {nccl|hip|hsa_|rsmi_|rocblas|miopen|amd_comgr}"
          - "version {hip|ROCR|HSAKMT}_* not found"
          - "cannot find ROCm device library"
        near: ["/opt/dtk", "hyhal", "hygon", "galaxyhip"]
        weight: 82
      - text: ["ROCM_HOME environment variable is not set", "Could not find ROCm installation"]
        weight: 60
      - text: "NoneType object has no attribute"
        near: "get_dtk_version"
        weight: 70
      - text:
          - "cannot find {ROCm device library|HIP runtime}"
          - "/opt/rocm...{clang++|hipcc|hipconfig|rocm_agent_enumerator}: {not found|No such file}"
          - "No such file or directory: /opt/rocm...{hipcc|hipconfig|rocminfo|.info/version}"
          - "{ROCM_PATH|HIP_PATH|DTKROOT|DTK_HOME} {is not set|not set|environment variable is not set}"
        generic: true
        weight: 55
      - text: "/opt/{dtk|hyhal|hygon}...{: undefined symbol|: symbol lookup error|: version * not found}"
        unless: "{GLIBC|GLIBCXX|CXXABI}_"
        weight: 72
      - text: "/opt/{dtk|hyhal|hygon}...{env.sh|.info/*|/llvm/*|/llvm/*/*|/bin/*}{: No such file| does not exist|: not found}"
        weight: 70
      - text: ["Invalid HSA_OVERRIDE_GFX_VERSION", "HSA_OVERRIDE_GFX_VERSION * is invalid", "Conflicting visibility of agent", "HIP_VISIBLE_DEVICES contains more devices than ROCR"]
        weight: 76
      # A wrong HSA_OVERRIDE_GFX_VERSION, or two lists of visible devices, hides every card.
      - text: ["no ROCm-capable device is detected", "No HIP GPUs are available"]
        weight: 45
    cases:
      - when: 'capable device|HIP GPUs|HSA_OVERRIDE|VISIBLE_DEVICES|visibility'
        meaning: A variable hides the cards from the runtime. HSA_OVERRIDE_GFX_VERSION may be malformed, or two lists of visible devices cancel out.
        fix: Unset HSA_OVERRIDE_GFX_VERSION, and set only one of HIP_VISIBLE_DEVICES, ROCR_VISIBLE_DEVICES and CUDA_VISIBLE_DEVICES.
    ruled_out_by: [host cuda]
  quant-unsupported-on-gpu:
    meaning: The model's quantisation or number format needs a newer card than this one. An A800 has no FP8 or FP4 units.
    fix: >-
      Serve an AWQ, GPTQ or unquantised checkpoint, or use a newer vLLM, which loads most FP8 and FP4 weights through Marlin. `builder model check DIR --target T` compares a model's
      quantisation with the card.
    check: "`builder model check DIR --target T` compares the model's quantisation with the card."
    signs:
      - text:
          - "type fp8* not supported in this architecture"
          - "fp8e4nv data type is not supported on CUDA arch"
          - "Conversion from/to f8e4m3nv is only supported on compute capability"
          - "{is not supported for|not supported on} the current GPU. {Min|Required}"
          - "Quantization scheme is not supported for"
          - "{quantized models|quantized model|MXFP4 quantization|Bfloat16} is only supported on GPUs with compute capability"
          - "torch._scaled_mm is only supported on"
          - "quantization is currently not supported in {rocm|cpu|cuda}"
          - "{FP8|FP4|NVFP4|MXFP4} {|quantization |KV cache }{is not supported on|requires compute capability|requires SM|requires Blackwell}"
          - "Current platform does not support {NVFP4|FP8|MXFP4}"
          - "No {FP8|NvFp4|MXFP4} MoE backend supports the deployment configuration"
          - "Marlin does not support...device_capability"
          - "Feature {cvt with .e4m3x2|.e2m1x2|.bf16|cvt.e4m3}...requires .target"
          - "FlashAttention does not support fp8 kv-cache on this device"
          - "{addmm|bmm|mul}_cuda not implemented for Float8"
          - "{FP8|FP4|bfloat16|BF16} is not supported {on|by} {this|your|the current} {GPU|device}"
          - "{GPU|device|Device} {does not|doesnt} support {FP8|FP4|NVFP4|MXFP4|bfloat16|BF16}"
          - "{FP8|FP4} {|execution }requires {|a GPU with |device }compute capability"
          - "{FP8|FP4} *{require|requires} SM#"
        weight: 86
        certain: true
        doubted_by: ["MoE backend supports"]
      - text:
          - "{not supported|unsupported|not available|only supported|only available} {on|for|by|in} {this|your|the current|current|the|} {device|GPU|platform|architecture|hardware|SM|CUDA arch|compute capability|Ampere|Turing|Volta|Hopper|Blackwell}"
          - "{platform|device|GPU|hardware|architecture} {does not|doesnt} support"
          - "requires {compute capability|SM#|sm_#|a GPU with|Hopper|Blackwell|Ada}"
          - "Failed to find a kernel that can implement"
          - "arch_major == #"
          - "requires {GPU compute capability|capability #|CUDA SM#|{a|an|the} {Blackwell|Hopper|SM#}}"
          - "only supported on {CUDA GPUs|GPUs|SM#|sm_#}"
          - "compute capability {>=|of at least|#.# or}"
          - "needs native"
          - "{on|in} pre-{Hopper|Ada|Ampere|Blackwell}"
          - "Unsupported conversion from"
          - "Min{|imum} capability"
          - "{require|requires|needs|need} {|at least |a device with |an NVIDIA }{SM#|sm_#|compute capability|CUDA arch|CUDA capability|Ampere|Hopper}"
          - "{only support|only supports|supports only} {SM#|sm_#|Hopper|Blackwell|Ampere|MI3|gfx}"
          - "{does not|doesnt} support {compute capability|SM#|sm_#|gfx}"
          - "supported only on"
          - "{not implemented|NOT_IMPLEMENTED|unimplemented} {for|on} {CUDA_ARCH|sm|SM|gfx}"
        also: ["fp8", "fp4", "float8", "e4m3", "marlin", "awq", "gptq", "w8a8", "w4a", "wNa16", "ScaledMM", "quantiz", "bfloat16", "f8E"]
        unless: "only supported on GPU. Please"
        generic: true
        weight: 68
      - text: ["No compiled cutlass_scaled_{mm|fp4_mm} for", "No compiled nvfp4", "Rowwise scaling is not currently supported on your device"]
        weight: 75
      - text: "No valid {weight only|SQ} ...GEMM tactic"
        weight: 55
      - text: "requires .target sm_# or higher"
        generic: true
        weight: 58
      - text: ["CUBLAS_STATUS_NOT_SUPPORTED", "Unsupported architecture", "Unknown recipe", "does not support {|backend * with }{|compute }capability"]
        near: ["_scaled_mm", "fp8_gemm", "deep_gemm", "deepgemm", "fp4_gemm", "mm_fp4", "bmm_fp8"]
        generic: true
        weight: 56
      - text: "Failed to {run|initialize} cutlass {FP4|FP8} gemm"
        weight: 55
    cases:
      - when: '(?i)bfloat16 is|support bf(?:loat)?16'
        meaning: This card has no bfloat16, which needs compute capability 8.0.
        fix: Start the server with `--dtype half`.
      - when: '(?i)fp8 kv.cache'
        meaning: This card's attention kernels have no FP8 KV cache.
        fix: Start the server without `--kv-cache-dtype`.
      - when: 'method (?P<method>[\w-]+) is not supported.*Minimum capability: (?P<least>\d+)\. Current capability: (?P<has>\d+)'
        meaning: The model's quantisation, $method, needs sm_$least, and this card is sm_$has.
        fix: Serve an unquantised or GPTQ checkpoint, or use a card from sm_$least on.
  attention-backend-unsupported-on-gpu:
    meaning: The attention backend that was chosen needs another card than this one, or lacks what the model needs on it.
    fix: >-
      Choose Triton's: `--attention-backend TRITON_ATTN` for vLLM (VLLM_ATTENTION_BACKEND in older
      ones) or `--attention-backend triton` for SGLang. If this server has none for the model, take a newer one.
    check: "`builder detect` shows the card's architecture. FlashAttention 2 needs sm_80, and 3 and FlashMLA need sm_90."
    signs:
      - text:
          - "Sinks are only supported in FlashAttention"
          - "FA{2|3|4} is {only supported on devices|unsupported on}"
          - "Flash{|-}Attention{|-# | # }only supports {Ampere|Turing|Hopper}"
          - "Cannot use FA version # is not supported due to FA# is only"
          - "FlashAttention v3 Backend requires SM"
          - "{FlashAttnMLA|FlashMLA|FlashMLA Dense|FlashMLA Sparse} is {not supported on this device|only supported on Hopper}"
          - "does not support attention sinks"
          - "backend is only supported on {Blackwell|Hopper|SM#}"
          - "is not valid for this configuration. Reason:...{compute capability|sink}"
          - "{attention-backend|fa3 backend}...{needs an SM#|requires SM#}"
          - "{Sparse Attention Forward|Dense decode MLA|Sparse MLA} {|Kernel }is only supported on SM"
        weight: 87
        certain: true
      - text: ["No valid attention backend found for", "is not valid for this configuration. Reason:", "No operator found for memory_efficient_attention", "FA2 does not support", "Invalid attention backend for"]
        weight: 70
    cases:
      - when: 'Sinks are only'
        meaning: The model has attention sinks, which FlashAttention has only in version 3, on Hopper cards.
        fix: Set VLLM_ATTENTION_BACKEND=TRITON_ATTN_VLLM_V1 (`--attention-backend TRITON_ATTN` in newer releases), or take a later image, which chooses it by itself.
  gpu-p2p-broken:
    meaning: Direct transfers between the cards hang or fail, as with PCIe ACS, an IOMMU or NVIDIA's driver 545.
    fix: >-
      Set NCCL_P2P_DISABLE=1, and give vLLM or SGLang `--disable-custom-all-reduce`. To keep the
      speed, turn ACS off or boot with iommu=pt, and update the driver.
    check: "Start it once with NCCL_P2P_DISABLE=1 and `--disable-custom-all-reduce`. If it then serves, this is the cause."
    signs:
      - text: ["peer access is not supported between these two devices", "cudaErrorPeerAccessUnsupported", "peer mapping resources exhausted", "testing peer-to-peer access from"]
        weight: 76
      - text: ["custom_all_reduce.cuh:# {invalid argument|invalid device ordinal}", "hipIpc{Get|Open}MemHandle failed", "failed to {open CUDA IPC handle|peer with device}", "p2p.cc:# NCCL WARN Cuda failure"]
        unless: "out of memory"
        weight: 60
      # When one of the first transfers hangs, the link is at fault more often than the server.
      - text: "Watchdog caught collective operation timeout: WorkNCCL(SeqNum={1|2|3|4|5},"
        weight: 58
    ruled_out_by: [not several-cards]
  bpu-memory:
    meaning: The board's ION pool, which the BPU takes its memory from, has no room for the model. The errors after this one are misleading.
    fix: >-
      On the board, run `hb_switch_ion.sh balanced` and reboot; a reboot also clears a fragmented
      pool. Otherwise compile a smaller model with `builder model bpu`.
    check: "`cat /sys/kernel/debug/ion/heaps/*` on the board shows the pools, to compare with the model's size."
    signs:
      - text:
          - "Cannot malloc bpu memory"
          - "ION_IOC_ALLOC...Cannot allocate memory"
          - "HBRT4_STATUS_RESOURCE_EXHAUSTED"
          - "{ION_ALLOCATOR|MEM_ALLOCATOR}...{Insufficient memory|Cannot allocate memory|Out of memory}"
          - "{hbSysAllocMem|hbSysAllocCachedMem|hbUCPMalloc|hbUCPMallocCached|bpu_mem_alloc|bpu_cpumem_alloc} {failed|fail|error}"
          - "HB_{SYS|UCP|DNN}_{OUT_OF_MEMORY|MEM_ALLOC_FAIL}"
          - "{HB_MEM_ERR_INSUFFICIENT_MEM|hbrtErrorMemoryAllocationFailed}"
          - "{Fail to|Failed to|Cannot|Cant} {alloc|allocate|malloc} {bpu|ion} {mem|buffer}"
          - "{ion_alloc|hb_mem_alloc_com_buf|hbDNNAllocMem} {failed|fail|error}"
          - "{alloc bpu mem|bpu mem alloc|bpu memory alloc|ion alloc} failed"
          - "Fail to do ION_IOC_ALLOC"
          - "{bpu|ion|hbmem} {|heap |pool }{memory|mem} {is not enough|not enough|insufficient|is insufficient|exhausted}"
          - "{Insufficient|Not enough|Out of} {bpu|ion} {memory|mem}"
          - "{ion_carveout|ion_cma|ion_heap|ion_reserved}...{alloc failed|allocate failed|fail to alloc|no memory}"
          - "{hbDNN|hbSys}...-6000007"
        unless_near: "Too many open"
        weight: 88
        certain: true
      - text: "Allocate memory failed, size"
        near: ["hb_sys", "hb_ucp", "[DNN]", "[UCP]"]
        unless_near: "Too many open"
        weight: 65
  bpu-input-size:
    meaning: The program's buffer is smaller than the BPU model's tensor, whose rows may be padded. This is not a shortage of ION memory.
    arithmetic: bpu-input-size
    fix: >-
      Take the strides from the model and copy the input row by row, as the runner of `builder make
      --target rdk-s100` does. A larger buffer alone ends the error and leaves the values in the wrong places.
    check: "`hrt_model_exec model_info --model_file FILE` prints the strides."
    signs:
      - text: ["{sys mem|sysMem|mem|memory} size is not enough, required", "{sys mem|sysMem|sysMem[#]} {size|memSize} is not enough", "index #...mem size is not enough"]
        weight: 90
        certain: true
      - text: ["{memSize|alignedByteSize|aligned byte size|stride}...{less than|smaller than|not enough|is invalid|not match}", "Validate input[#] failed", "input...size {mismatch|not match|is not equal|does not match}"]
        near: ["[DNN]", "[UCP]", "hbDNN"]
        weight: 45
  bpu-wrong-march:
    meaning: The model was compiled for another BPU than this board's, or for another generation of its runtime.
    fix: >-
      Compile it again with this board's `march` and number of cores: bernoulli2 for an X3, bayes-e
      for an X5, nash-e for an S100 and nash-m for an S100P. `builder model bpu` does so for an S100.
    check: "`hrt_model_exec model_info --model_file FILE` on the board. If that loads it, update the board's system."
    signs:
      - text: ["Make sure inst {Suport|Support} (*) Platform", "BPU_PLAT]Incompatible Platform"]
        weight: 85
      - text: ["march...{not match|mismatch|incompatible|not compatible|not support}", "{incompatible|unsupported|invalid|mismatched} {|bpu |model }march", "hbrtErrorIllegalMarch"]
        near: ["[DNN]", "HBRT", "hbm", "BPU"]
        weight: 80
    cases:
      - when: 'Sup+ort \((?P<board>\w+)\) Platform'
        near: true
        meaning: The model was compiled for another BPU than this $board's, or for another generation of its runtime.

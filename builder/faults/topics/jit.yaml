title: Compiling at run time
faults:
  jit-no-nvcc:
    meaning: A library compiles a CUDA kernel at run time, and the image has no nvcc.
    fix: >-
      For FlashInfer or tvm-ffi (an FP8 KV cache, SGLang), run `builder seal IMAGE --model DIR
      --simulate CARD -- ARGS` on an image of `builder make`. Add a torch extension to the recipe's
      `prebuild.modules`. In another image, point CUDA_HOME at a toolkit, or for vLLM's sampler set
      VLLM_USE_FLASHINFER_SAMPLER=0.
    check: "`command -v nvcc; ls $CUDA_HOME/bin/nvcc` in the container."
    signs:
      - text:
          - "nvcc: {not found|command not found|No such file or directory}"
          - "Could not find nvcc"
          - "nvcc {not found|is not found|was not found|not available|is not installed}"
          - "{Cannot|Unable to|Failed to} {find|locate} {nvcc|the CUDA compiler}"
          - "Could not find CUDA installation"
          - "{CUDA_HOME|CUDA_PATH}...must be set"
          - "Could not find {CUDA_HOME|the CUDA toolkit}"
          - "No CUDA toolkit found"
          - "Cannot find CUDA {path|installation}"
          - "CUDA toolkit {not found|was not found|is not installed}"
          - "No CMAKE_CUDA_COMPILER could be found"
          - "requires nvcc {CUDA compiler|to be installed}"
          - "CUDA_HOME {environment variable is not set|is not set|does not exist|not found}"
          - "Assertion...{not cuda_home.empty()|exists(nvcc_path}"
          - "assert cuda_home is not None"
          - "[which, nvcc] returned non-zero"
          - "nvcc {executable|binary|compiler|command} {not found|was not found|is missing|could not be found}"
          - "nvcc{| executable} {could not be found|does not exist|is missing|is not on PATH|is not in PATH}"
          - "{No|Couldnt find|Cant find|Could not locate} nvcc"
          - "Failed to {identify|run|execute|invoke} nvcc"
          - "{Cannot|Could not|Unable to|Failed to} {find|locate} {|the }CUDA {home|toolkit|root|install}"
          - "Could not {find|locate} CUDA_PATH"
          - "No CUDA installation {found|was found|detected}"
          - "Please set {the |}CUDA_HOME"
          - "Command {nvcc|/usr/local/cuda/bin/nvcc} not found"
          - "exec: nvcc: executable file not found"
        unless: ["--version output", "No nvcc_"]
        weight_on: {hip: 50}
        certain: true
        doubted_by: ["CUDA_HOME{ environment variable|} {is not set|must be set}", "Please set {the |}CUDA_HOME"]
      - text: "{No such file or directory|Permission denied|Not a directory}: {nvcc|...bin/nvcc}"
        weight_on: {hip: 50}
        certain: true
        doubted_by: ["Permission denied"]
      - text: ["{Cannot|Could not} find {ptxas|cuobjdump}", "{ptxas|cuobjdump|cicc|cudafe++|fatbinary|nvdisasm}: {not found|No such file}", "nvcc is required", "CUDA_HOME is None"]
        generic: true
        weight: 60
      # DeepGEMM's assertions and torch's paths fail on the toolkit's absence without naming it.
      - text: ["AssertionError", "expected str, bytes or os.PathLike object, not NoneType", "unsupported operand type(s) for +: NoneType and str"]
        near: ["in {_|}find_cuda_home", "in get_nvcc_compiler", "join(CUDA_HOME", "CUDA_HOME +", "cuda_dir + /bin/nvcc"]
        weight: 65
      - text: "FAILED: [code=127]...cuda.o"
        weight: 50
    proved_by: ["not program nvcc and not path /usr/local/cuda/bin/nvcc and not program $$CUDA_HOME/bin/nvcc"]
    ruled_out_by: ["program $$CUDA_HOME/bin/nvcc"]
  jit-no-cc:
    meaning: Triton or torch compiles a launcher or a kernel at run time, and the image has no C or C++ compiler.
    fix: >-
      Add gcc and libc6-dev (g++ for torch.compile on a CPU) to the recipe's `system_packages` and
      run `builder make`, or compile everything ahead with `builder seal IMAGE --model DIR`.
    check: "`command -v gcc g++; ls /usr/include/stdlib.h` in the container."
    signs:
      - text:
          - "Failed to find {C|C++|a C} compiler"
          - "No working C++ compiler found"
          - "InvalidCxxCompiler"
          - "Compiler: {cl|g++|gcc|clang++} is not found"
          - "[which, {c++|g++|gcc|cc}] returned non-zero"
          - "No such file or directory: {gcc|g++|c++|clang|/usr/bin/gcc|/usr/bin/g++|/usr/bin/c++|/usr/bin/cc|x86_64-linux-gnu-g}"
          - "{sh: #|line #|bash|sh}: {gcc|g++|c++|cc|clang|/usr/bin/gcc|/usr/bin/g++|/usr/bin/c++|/usr/bin/cc}: {not found|command not found}"
          - "{gcc|g++|c++}: No such file or directory"
          - "command {gcc|g++|cc|c++|*-linux-gnu-gcc|*-linux-gnu-g++} failed: No such file"
          - "{cannot execute|error trying to exec} cc1"
          - "Failed to preprocess host compiler properties"
          - "Command {gcc|g++|cc|c++} not found"
          - "{No|Could not find a|Cannot find a} {C|C++|host} compiler"
          - "no acceptable C compiler found"
          - "{C|C++} compiler {not found|is not installed|is required|was not found}"
          - "{gcc|g++} {not found|is not installed|is required}"
          - "{cannot execute|error trying to exec} as: execvp"
          - "collect2: fatal error: cannot find ld"
          - "Permission denied: {gcc|g++|c++}"
          - "linker cc not found"
          - "No such file or directory: *-linux-gnu-{cc|c++|gcc|g++}"
          - "{Unable to|Could not|Cannot|Failed to} find {|a |a working |a suitable }{C|C++} compiler"
          - "{Unable to|Could not|Cannot|Failed to} {find|locate} {gcc|g++|cc1plus}"
          - "No {suitable|usable|working|available} {C|C++|C/C++} compiler"
          - "unable to execute {gcc|g++|cc|c++|*-linux-gnu-gcc}: No such file"
          - "exec: {gcc|g++|cc}: executable file not found"
          - "C++ compiler...does not work or cannot be found"
          - "Could not find compiler set in environment variable {CC|CXX}"
          - "No CMAKE_{C|CXX}_COMPILER could be found"
        unless: ["hipcc", "llvm/bin", "clang-offload", "cannot find -l"]
        certain: true
      - text: "No such file or directory: {cc|...-cc|...-c++|...-gcc|...bin/gcc|...bin/g++|...bin/cc}"
        near: ["triton/{runtime|common}/build.py", "cpp_builder.py", "cpp_extension.py", "InductorError", "subprocess.py", "_execute_child"]
        unless: "{ccache|ccl|cc_}"
        certain: true
      - text: "fatal error: {stdlib|stdio|string|assert|errno|features|bits/*|sys/*}.h: No such file"
        weight: 50
    proved_by: ["not program gcc and not program cc and not program clang"]
    ruled_out_by: ["program gcc and program g++ and path /usr/include/stdlib.h"]
  jit-no-ninja:
    meaning: An extension is compiled at run time, and ninja is not on the server's PATH.
    fix: >-
      Add the module to the recipe's `prebuild.modules` and run `builder make`, so that nothing is
      compiled. Otherwise add ninja to `packages`, and keep its bin folder on PATH.
    check: "`command -v ninja` in the container."
    signs:
      - text:
          - "Ninja is required to load C++ extensions"
          - "{No such file or directory|Permission denied}: {ninja|bninja}"
          - "ninja: {not found|command not found}"
          - "ninja {is not installed|executable not found|not found in PATH|is not available}"
          - "{Could not|Cannot|Unable to|Failed to} find ninja"
          - "{ninja is required|requires ninja}"
          - "ninja: No such file or directory"
          - "ninja --version failed with: no such file"
          - "Unable to JIT load...due to ninja not being installed"
          - "unable to find a build program corresponding to Ninja"
          - "[ninja, --version] returned non-zero"
          - "No such file or directory: ...bin/ninja"
          - "ninja {|binary |command |executable |build system }{not found|was not found|is not found|is missing|could not be found|is not on PATH}"
          - "{No module named ninja|Command ninja not found}"
          - "exec: ninja: executable file not found"
        unless: ["build.ninja", "rules.ninja", "Falling back to using the slow distutils"]
        certain: true
    proved_by: [not program ninja]
    ruled_out_by: [program ninja]
  jit-no-python-h:
    meaning: Triton or torch compiles against Python's headers at run time, and the image lacks them.
    fix: >-
      Add python3-dev, for the server's Python version, to the recipe's `system_packages` and run
      `builder make`, or compile everything ahead with `builder seal IMAGE --model DIR`.
    check: "`ls /usr/include/python3*/Python.h` in the container."
    signs:
      - text:
          - "{Python.h|pyconfig.h}{: No such file| file not found}"
          - "{cannot open source file|Cannot open include file:|include file} Python.h"
          - "Python.h {not found|was not found|is missing}"
          - "{Cannot|Could not|Cant|Unable to} {find|locate} Python.h"
          - "Python {development |dev |C |}headers {not found|are missing|are not installed|were not found}"
          - "Could NOT find Python*(missing:...{Development|INCLUDE_DIR}"
          - "cannot find -lpython"
        weight: 90
        certain: true
      - text: "Command [{/usr/bin/gcc|/bin/gcc|gcc|/usr/bin/cc}, /tmp/*/{main|cuda_utils|hip_utils|__triton_launcher}.c"
        near: "returned non-zero exit status"
        weight: 39
    cases:
      - when: 'python(?P<version>3\.\d+)'
        near: true
        fix: >-
          Add python$version-dev to the recipe's `system_packages` and run `builder make`, or compile
          everything ahead with `builder seal IMAGE --model DIR`.
    proved_by: [not path PYTHON_INCLUDE/Python.h]
    ruled_out_by: [path PYTHON_INCLUDE/Python.h]
  jit-missing-dev-files:
    meaning: A run-time compile needs a header or a library's link name that only a development package has.
    fix: >-
      Add the module to the recipe's `prebuild.modules`, its development package to
      `prebuild.toolchain` or `prebuild.system_packages`, and run `builder make`. For Triton, add the
      package to `system_packages`.
    check: "Run the failed compiler command by hand in the container: it names the missing file."
    signs:
      - text:
          - "{fatal error|error}: {*|*/*|*/*/*|*/*/*/*}.{h|hpp|cuh}{: No such file| file not found}"
          - "fatal error: {nv/target|cuda/std/*|cuda/*|cmath|cstdlib|cstdint|cstddef|vector}{: No such file| file not found}"
          - "{catastrophic error: cannot open|could not open} source file"
          - "ld{|.lld|.bfd|.gold}: {cannot find|error: unable to find library} {-l|crt|Scrt}"
          - "cannot find -l{cuda|nvrtc|cublas|curand|amdhip|stdc++}"
          - "libcuda.so cannot found"
          - "error: cannot open source file"
          - "Failed to find CUDA headers"
          - "fatal error: {cub|thrust|cuda|cooperative_groups|cutlass|cute|nv|crt|hip|rocprim|hipcub}/...{: No such file| file not found}"
          - "fatal error: {*/*/*/*/*.h|*.inl|*.inc|iostream|string|memory|array|algorithm|type_traits|cassert|cstring|utility|limits|new}{: No such file| file not found}"
          - "{Cannot|Could not|Unable to} find {CUTLASS|CUDA|CCCL|NCCL|HIP} headers"
          - "headers {not found under|required for JIT compilation}"
          - "Required {|FlashInfer NVFP4 }header path...not found"
          - "ld{|.lld|.bfd|.gold}: cannot find ...{.so|.a}: No such file"
          - "Cannot open include file:"
          - "libcuda.so{| is} not found"
        unless: ["Python.h", "pyconfig.h", "-lpython", "libaio.h", "-laio", "-lcufile"]
        certain: true
        doubted_by: ["libcuda.so", "-lcuda"]
      - text: "Command [{/usr/bin/gcc|/bin/gcc|gcc|/usr/bin/cc}, /tmp/*/{main|cuda_utils|hip_utils|__triton_launcher}.c"
        near: "returned non-zero exit status"
        weight: 38
    cases:
      - when: '(?:error: .?|-l)(?P<library>cublas|curand|cusparse|cusolver|cufft)'
        meaning: A run-time compile needs the headers or the link name of $library, which only its development package has.
        fix: Add lib$library-dev, of the image's CUDA version, to the recipe's `system_packages` and run `builder make`; or add the module to `prebuild.modules`.
      - when: '(?:error: .?|-l)(?P<library>nvrtc|cudart)'
        meaning: A run-time compile needs the headers or the link name of $library, which only its development package has.
        fix: Add cuda-$library-dev, of the image's CUDA version, to the recipe's `system_packages` and run `builder make`; or add the module to `prebuild.modules`.
      - when: 'error: .?(?P<file>[\w/+-]+\.(?:h|hpp|cuh))\b'
        meaning: A run-time compile needs $file, which only a development package has.
        fix: Add the package that `apt-file search $file` names to the recipe's `system_packages` and run `builder make`; or add the module to `prebuild.modules`.
      - when: 'cannot find -l(?P<library>[\w+-]+)'
        meaning: A run-time compile needs lib$library.so, a link name that only a development package has.
        fix: Add the package that holds lib$library.so to the recipe's `system_packages`, or its folder to LIBRARY_PATH under `env`, and run `builder make`.
  jit-nvcc-flags-on-hip:
    meaning: An extension that was written for nvcc is compiled by hipcc, which refuses its flags or its CUDA-only code.
    fix: >-
      For xgrammar, run `builder make --target dcu`, or in the container `builder patch apply
      --target dcu` and then `builder prebuild --target dcu`. Do not source /opt/dtk/cuda/env.sh.
    check: "`builder verify IMAGE --target dcu` lists what would be compiled, and with what."
    signs:
      - text: "{unsupported option|unknown argument:|unknown argument|unrecognized option|unrecognized command-line option} {--threads|-use_fast_math|--use_fast_math|--expt-|-gencode|--generate-code|-Xptxas|--ptxas-options|-Xcompiler|-Xfatbin|-Xcudafe|-lineinfo|--generate-line-info|--extended-lambda|-maxrregcount|--maxrregcount|-ccbin|--compiler-options|-arch=sm_|-rdc=|--ftz|--fmad|-allow-unsupported-compiler|--allow-unsupported-compiler|-forward-unknown|-diag-suppress|--diag-suppress|-static-global-template-stub|--extra-device-vec|-compress-mode|--prec-|--resource-usage|--default-stream|--relocatable-device-code|--device-debug|-Wno-deprecated-gpu-targets|--use-local-env|-arch=compute_|-code=sm_|--gpu-architecture|-Xnvlink|--compress-mode|-t=|--split-compile}"
        unless: ["nvcc fatal", "gcc: error", "g++: error: unrecognized", "c++: error: unrecognized"]
        weight: 90
        weight_on: {cuda: 0}
        certain: true
      - text: "use of undeclared identifier {CUDART_INF|__ushort_as_bfloat16|__nv_bfloat16}"
        near: ["hipcc", ".hip", "dcc", "gfx"]
      - text:
          - "{clang++|clang|clang-#|dcc|hipcc}: error: {unknown argument|unsupported option}"
          - "invalid {input|output} constraint * in asm"
        near: ["hipcc", "/opt/{dtk|rocm}", ".hip", "offload-arch", "dcc:"]
        weight: 72
        weight_on: {cuda: 0}
      - text: "{cuda|cuda_runtime|cuda_runtime_api|cuda_fp16|cuda_bf16|cuda_fp8|mma}.h file not found"
        near: ["hipcc", "/opt/{dtk|rocm}", ".hip", "offload-arch"]
        weight: 82
        weight_on: {cuda: 0}
      - text: "no such file or directory: arch=compute_"
        weight_on: {cuda: 0}
      - text: "{use of undeclared identifier|unknown type name|no template named} {cuda|CUDA|__nv_|nv_bfloat|nvcuda|__shfl*_sync|__ldg|__syncwarp}"
        near: ["hipcc", ".hip:", "dcc:", "when compiling for gfx"]
        weight: 65
        weight_on: {cuda: 0}
    cases:
      - when: '(?:option|argument):? .(?P<flag>--?[\w-]+)'
        meaning: An extension that was written for nvcc is compiled by hipcc, which refuses $flag.
        fix: >-
          For xgrammar, run `builder make --target dcu`, or in the container `builder patch apply
          --target dcu` and then `builder prebuild --target dcu`. In another extension, pass $flag only
          where torch.version.hip is None. Do not source /opt/dtk/cuda/env.sh.
    ruled_out_by: [host cuda]
  jit-unsupported-arch:
    meaning: The compiler that was found is too old for the kernel, or does not know the GPU architecture that it is asked to compile for.
    fix: >-
      Name a newer compiler in the recipe's `prebuild.toolchain`, or only architectures that it
      knows in `accelerator.architectures`, and run `builder make`.
    check: "`nvcc --list-gpu-arch` in the container, compared with the card that `builder detect` shows."
    signs:
      - text:
          - "Unsupported gpu architecture"
          - "is not defined for option {gpu-name|gpu-architecture|gpu-code|arch}"
          - "Unknown CUDA arch ("
          - "{unsupported|invalid|unknown} {offload|GPU|AMDGPU} {arch|target}{|itecture}{|:} {gfx|sm_|compute_}"
          - "Cannot select: intrinsic %llvm.nvvm"
          - "invalid value for --gpu-architecture"
          - "{invalid target ID|unsupported HIP gpu architecture:|unsupported CUDA gpu architecture:|unknown target CPU} {gfx|sm_}"
          - "unsupported target: gfx"
          - "No supported CUDA architectures found"
          - "FlashInfer requires {GPUs with sm75|sm75+}"
          - "SM #.x requires CUDA >="
          - "One of GPU archs of...is invalid or not supported"
          - "Unsupported .version...current version is"
          - "PTX .version...does not support .target"
          - "{Unsupported|Unknown} {CUDA arch|.target}"
          - "Triton only support CUDA 10.0 or higher"
          - "__builtin_amdgcn_* needs target feature"
          - "{sm_|gfx}* is not a recognized processor"
          - "computeCapability not supported"
          - "SM#* {compilation |}requires CUDA #"
          - "{CUDA|NVCC|nvcc|ptxas} {version |}#.# {does not support|is too old for} {sm|compute|SM}"
          - "{NVCC|nvcc|ptxas} {|version }is too old"
          - "{Unknown|Unsupported|Invalid} {CUDA architecture|cuda arch}{| Name} {#|compute_}"
          - "Unsupported {gpu|GPU|cuda} {code|target} {sm_|compute_}"
          - "invalid value for {-arch|--arch}"
          - "{unknown|unsupported|invalid} {processor|target|GPU arch|arch}{|:} gfx"
          - "Target SM ARCH unknown is not compatible"
          - "nvcc fatal: Value c++# is not defined for option std"
          - "{Instruction|Feature}...not supported on .target"
          - "{Instruction|Feature}...requires PTX ISA .version"
          - "{NVCC|NVRTC} version should be >="
          - "nvcc fatal: Unknown option {-|--}{generate-dependencies-with-compile|static-global-template-stub|compress-mode}"
        weight: 85
        certain: true
        doubted_by: ["FlashInfer requires", "No supported CUDA arch", "Cannot select", "not supported on .target", "Triton only support", "not a recognized processor", "computeCapability", "needs target feature", "One of GPU archs", "Target SM ARCH"]
    cases:
      - when: 'ptxas.*Value .(?P<arch>sm_\w+)'
        meaning: The ptxas that was found is older than $arch. Triton brings its own.
        fix: Set TRITON_PTXAS_PATH to the ptxas of a CUDA toolkit that knows $arch, or build with a newer torch and Triton in the recipe's `packages`.
      - when: '\b(?P<arch>(?:sm_|compute_|gfx)\d\w+)'
        meaning: The compiler that was found does not know $arch.
        fix: Name a compiler that knows $arch in the recipe's `prebuild.toolchain`, or take $arch out of `accelerator.architectures`, and run `builder make`. By hand, point CUDA_HOME or ROCM_HOME at such a toolkit.
  jit-oom:
    meaning: A compiler was killed for lack of memory. ninja starts one for each core, and each can take several GiB.
    fix: >-
      Set MAX_JOBS=4 or lower, or give the container more memory. Better, add the module to the
      recipe's `prebuild.modules` and run `builder make`, so that the server compiles nothing.
    check: "`dmesg | grep -i 'killed process'` on the host names what was killed."
    signs:
      - text:
          - "FAILED: [code={137|9|247}]"
          - "Killed signal terminated program"
          - "internal compiler error: Killed"
          - "{cicc|ptxas|cc1plus|cudafe++|nvcc|fatbinary|gcc|cicc_PATH/cicc} died {due to signal 9|with status 0x9|with status 0x89}"
          - "{cc1plus|cc1|cicc}: out of memory"
          - "virtual memory exhausted"
          - "unable to execute command: Killed"
          - "{Killed process # (|task=}{cicc|cc1plus|ptxas|nvcc|cudafe++}"
          - "{cicc|cc1plus|ptxas|nvcc|cudafe++} invoked oom-killer"
          - "ld terminated with signal 9"
          - "{LLVM ERROR|Catastrophic error}: out of memory"
          - "ptxas fatal: Memory allocation failure"
          - "Command [ninja...{died with <Signals.SIGKILL|exit status 137}"
          - "ptxas failed with error code {-9|137}"
          - "{line #:|sh: #:} # Killed ...{nvcc|cicc|ptxas|hipcc|cc1plus|ninja}"
          - "{cc1plus|cicc|ptxas|nvcc|c++|g++|clang++}{|: error:|: fatal error:} {|was }{Killed|OOM-killed}"
          - "{cc1plus|cicc|ptxas|nvcc}: {memory exhausted|Cannot allocate memory}"
          - "{Error|exit code|exit status} 137...ninja: build stopped"
          - "{clang|amdgcn-link|lld}* command failed due to signal...Killed"
        weight: 85
        certain: true
      - text: "Killed"
        near: ["ninja: build stopped", "Ninja build failed", "Error building extension", "FAILED:...cuda.o", "Error compiling objects", "NVCC compilation failed", "bin/nvcc"]
        weight: 65
      - text: ["OOMKilled", "{exited with code|exit code|exit code:|exit status} 137", "Killed", "exit code{|:} -9"]
        near: ["Loading JIT ops", "Building JIT module", "Building extension module", "Compiling objects", "Building CUDA object", "start build [", "flashinfer.jit: {Compiling|Building}", "in run_ninja"]
        unless_near: ["Finished loading JIT ops", "Loading extension module", "finish build ["]
        weight: 50
      - text: ["{code|status|code:|code=}{ 137|-9}", "signal 9", "SIGKILL", "Cannot allocate memory", "std::bad_alloc"]
        also: ["ninja", "nvcc", "cicc", "ptxas", "cc1plus", "hipcc"]
        generic: true
        weight: 65
  jit-not-prebuilt:
    meaning: The server needs a kernel that was not built ahead, so it compiles it now, or fails if compiling is forbidden.
    fix: >-
      Add the extension's module to the recipe's `prebuild.modules` and run `builder make`. For
      Triton and torch.compile, run `builder seal IMAGE --model DIR` with the same server arguments.
    check: "`builder verify IMAGE` lists what is still compiled at run time."
    on_load:
      rank: 150
      pattern: 'was not prebuilt|^CompileStopped'
    signs:
      - text: ["was not prebuilt, and", "JIT compilation is disabled via FLASHINFER_DISABLE_JIT"]
        weight: 90
        certain: true

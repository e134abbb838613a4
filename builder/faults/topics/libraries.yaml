title: Native libraries
phrases:
  # What follows when vLLM or SGLang has warned that its kernels did not load.
  - &no-kernels ["_OpNamespace * object has no attribute", "Could not load any common_ops", "Failed to infer device type", "Could not import module", "failed to be inspected"]
faults:
  torch-abi:
    meaning: A native extension was built against another torch than the one installed.
    fix: >-
      Install the torch that it requires, or a build of it for this torch. `builder lock` and
      `builder make` resolve both together; `builder verify IMAGE` lists every file that is affected.
    check: "`builder verify IMAGE` loads each extension against the installed torch."
    on_load:
      rank: 30
      pattern: 'undefined symbol: (_Z[A-Z]*(2at|3c10|5torch|6caffe2)|aoti_torch_|torch_)|operator torchvision::\w+ does not exist'
    signs:
      - text:
          - "{undefined symbol|Symbol not found}: {_|__}Z{N|NK|NR|NKR|TIN|TVN|TSN|THN|GVN}{2at|3c10|5torch|6caffe2|8pybind116detail11type_casterIN2at|4c10d}"
          - "undefined symbol: {aoti_torch_|torch_|THPVariable|THPDtype|_Z16THPVariable|c10::|at::|torch::}"
          - "operator {torchvision|torchaudio}::* does not exist"
          - "Couldnt load custom C++ ops"
          - "{was|is} {compiled|built} {against|with|for} {a different|an incompatible} {version of PyTorch|PyTorch|torch}"
          - "partially initialized module torchvision has no attribute extension"
          - "undefined symbol: _Z...{N3c10|N2at6Tensor|N5torch}"
          - "{compiled|built} {against|with|for} {PyTorch|torch} {|version }#...but"
          - "PyTorch version mismatch"
        # A vendor's plugin brings its own kernels, so vLLM's need not load.
        unless_near: "Platform plugin * is activated...Failed to import from vllm._C"
        weight: 90
        confirmed_by: *no-kernels
        certain: true
      - text: "libtorch_cuda_{cu|cpp}.so: cannot open shared object file"
        weight: 85
      - text: "Could not load this library:...{libtorchaudio|_torchaudio}"
        weight: 50
      - text: "_OpNamespace _{C|moe_C|C_cache_ops} object has no attribute"
        weight: 30
      - text: "xFormers cant load C++/CUDA extensions. xFormers was built for"
        passing: true
        weight: 60
    cases:
      - when: '(?:-packages/|operator )(?P<package>(?!torch\b)[A-Za-z]\w*)(?:[\w./+-]*: undefined|::)'
        meaning: $package was built against another torch than the one installed.
        fix: >-
          Install the torch that $package requires, from the same index, or a build of $package for this
          torch. `builder lock` and `builder make` resolve both together.
  vendor-torch-replaced:
    meaning: The installed torch is not the build for this card. pip replaces a vendor's torch when any package asks for another version.
    fix: >-
      Start again from the vendor's image with `builder make --target dcu --base REF`, which holds
      torch at the base's version. By hand, install with pip's --no-deps and --no-build-isolation.
    check: "`python3 -c 'import torch; print(torch.version.cuda, torch.version.hip)'` in the container shows what it is built for."
    on_load:
      rank: 60
      pattern: '\blib(c10|torch)_(hip|cuda)[\w.+-]*: cannot open shared object file: No such file'
    signs:
      - text: ["Found no NVIDIA driver on your system", "No NVIDIA driver found on your system"]
        weight: 60
        weight_on: {hip: 95, cuda: 0}
        certain: true
      - text: "Torch not compiled with {CUDA|ROCm|HIP} enabled"
        weight: 75
        weight_on: {cpu: 0}
        certain: true
      - text: "CUDA_HOME {environment variable is not set|is not set}"
        weight: 0
        weight_on: {hip: 90}
      - text: "No ROCm runtime is found, using ROCM_HOME"
        near: ["Error", "failed"]
        passing: true
        weight: 60
      - text: "lib{torch_hip|c10_hip}.so: cannot open shared object file"
        weight: 88
      - text: "undefined symbol: _ZN{3c10|2at|K3c10}3hip"
        weight: 85
      - text: "lib{torch_cuda|c10_cuda}*: cannot open shared object file"
        weight: 70
        weight_on: {hip: 0}
      - text: "Uninstalling torch-*+{das|rocm|git}"
        weight: 70
      - text: ["PyTorch is not linked with support for {cuda|hip} devices", "Cannot initialize CUDA without ATen_cuda library", "Cannot access accelerator device when none is available", "module torch._C has no attribute _cuda_"]
        weight: 60
        weight_on: {hip: 80, cpu: 0}
      - text: ["{torch version|torch.__version__}{|:|=} #.#.#+{cu#|cpu}", "Successfully installed...nvidia-{cublas|cudnn|nccl}-cu"]
        passing: true
        weight: 0
        weight_on: {hip: 68}
      - text: ["requires torch==*+{das|rocm|dtk|git}...but you have torch", "torch.version.hip is None", "{not a|is not the} {ROCm|HIP|DTK} build of {torch|PyTorch}", "{torch|PyTorch} {is|was} not {built|compiled} {with|for} {ROCm|HIP}"]
        weight: 75
      - text: ["Unknown runtime environment", "NoneType object has no attribute {split|startswith}"]
        near: ["torch.version.hip", "ROCM_HOME="]
        unless_near: "get_dtk_version"
        weight: 55
    proved_by:
      - host hip and not torch hip
      - host cuda and not torch cuda
      - path /opt/dtk and not torch hip
      - path /opt/rocm and not torch hip
    ruled_out_by: [torch hip and not host cuda, torch cuda and host cuda]
  cuda-wheel-on-hip:
    meaning: A package that was built for NVIDIA cards is installed on a Hygon or AMD machine.
    fix: >-
      Remove it, or install the vendor's build. `builder verify IMAGE --target dcu` lists such
      packages, and `builder make --target dcu` installs none.
    check: "`builder detect` shows the host's card, and `builder verify IMAGE --target dcu` the packages for NVIDIA's."
    on_load:
      rank: 50
      pattern: '\blib(cu(da|blas|dnn|sparse|pti|fft)|nvrtc|c10_cuda|torch_cuda)[\w.+-]*: cannot open shared object file: No such file'
      accelerator: hip
    signs:
      - text: "lib{cudart|cuda.so|cublas|cudnn|nvrtc|cusparse|cupti|nvidia-ml|torch_cuda|c10_cuda|nvJitLink|nvshmem}*: cannot open shared object file"
        weight: 50
        weight_on: {hip: 97, cuda: 0, cpu: 0, bpu: 0}
        certain: true
      - text: ["No usable nixl_ep CUDA backend", "libcuda.so.1: cannot open shared object file"]
        near: "nixl"
        weight: 82
        weight_on: {cuda: 0}
        certain: true
      - text:
          - "undefined symbol: _ZN{3c10|2at}4cuda"
          - "{NVMLError_LibraryNotFound|NVML Shared Library Not Found|cudaErrorInsufficientDriver|CUDA driver version is insufficient}"
          - "{libcuda.so cannot found|Could not find nvcc|Failed to dlopen libcuda|CUDA driver library cannot be found}"
          - "xFormers wasnt {built|build} with CUDA support"
        unless: "{platform is not available|when checking CUDA platform}"
        weight: 0
        weight_on: {hip: 92}
      - text: ["No module named vllm._rocm_C", "No module named cuda", "_OpNamespace _rocm_C object has no attribute"]
        unless: "No module named cuda_"
        weight: 0
        weight_on: {hip: 85}
      - text: ["Requested CUDA version: {5|6|7}.", "{binary not found at|Could not find the bitsandbytes}...libbitsandbytes_rocm"]
        weight: 70
        weight_on: {cuda: 0}
    cases:
      - when: '(?s)\A.*-packages/(?P<package>[A-Za-z]\w*)/'
        near: true
        meaning: $package, or a package that it loads, was built for NVIDIA cards, and this is a Hygon or AMD machine.
        fix: Uninstall it, or install the vendor's build of $package. `builder verify IMAGE --target dcu` lists such packages, and `builder make --target dcu` installs none.
    proved_by: [torch hip]
    ruled_out_by: [host cuda]
  cuda-major-mismatch:
    meaning: A package was built for another major version of CUDA than torch and the image have.
    fix: >-
      Install all CUDA packages for one major version: `builder make --target cuda-a800` for CUDA
      12, or `builder make --target cuda-a800-cu13` for 13. `builder verify IMAGE` names the packages that differ.
    check: "`python3 -c 'import torch; print(torch.version.cuda)'` in the container, compared with the version in the error."
    on_load:
      rank: 80
      pattern: '\blib(cudart|cublas|cublasLt|nvrtc)\.so\.\d[\w.+-]*: cannot open shared object file: No such file'
      accelerator: cuda
    signs:
      - text:
          - "lib{cudart|cublas|cublasLt|nvrtc|nvrtc-builtins|nvJitLink|cusparse|cufft|curand|cusolver|cupti|nppicc}.so.#*: cannot open shared object file"
          - "failed to open libnvrtc-builtins.so"
          - "Library libcublas.so.# is not found"
          - "lib{cudart|cublas|nvrtc}.so...not found in the system path"
          - "{Failure finding|Failed to load|Could not load library|Failed to dlopen} lib{cudart|cublas|cublasLt|nvrtc|nvJitLink}.so.#"
          - "lib{cudart|cublas|cublasLt|nvrtc|nvJitLink}.so.#* => not found"
        weight_on: {hip: 0}
        confirmed_by: ["_OpNamespace * object has no attribute", "Could not load any common_ops"]
      - text:
          - "were compiled with different CUDA {major versions|versions}"
          - "The detected CUDA version (...mismatches the version that was used to compile"
          - "CUDA compiler and CUDA toolkit headers are incompatible"
          - "version libcudart.so.#*not found"
          - "{compiled|built} {for|with|against} CUDA #*{,|} but...CUDA {|version }#"
          - "Installed CUDA version...does not match the version torch was compiled with"
          - "Cuda extensions are being compiled with a version of Cuda that does not match"
          - "{torch|PyTorch} has CUDA Version=...has CUDA Version="
          - "version lib{cublas|cublasLt|nvrtc|cusparse|nvJitLink}.so.# not {found|defined}"
        certain: true
      - text: ["undefined symbol: {__nvJitLink|cudaGetDriverEntryPointByVersion|cudaGraphDebugDotPrint}", "CUDA VERSION MISMATCH"]
        weight: 60
    cases:
      - when: '(?P<library>lib(?:cudart|cublas|cublasLt|nvrtc|nvJitLink|cupti)\.so\.(?P<major>\d+)[\d.]*)(?:: cannot open| is not found| => not found)'
        meaning: A package was built for CUDA $major, and the image has another CUDA or none; $library is missing.
        fix: >-
          Install torch for CUDA $major, or that package's build for torch's CUDA. `builder make --target
          cuda-a800` has all for CUDA 12, and `builder make --target cuda-a800-cu13` for 13.
    proved_by: [not cuda-major $major and not library $library]
    ruled_out_by: [cuda-major $major, library $library, torch hip]
  numpy-abi:
    meaning: A package was compiled for one major version of NumPy, and another is installed.
    fix: >-
      Pin numpy in the recipe's `packages` (`numpy<2` for an older torch, with `may_replace:
      [numpy]` on a vendor's base) and run `builder make`.
    check: "`python3 -c 'import torch; torch.zeros(1).numpy()'` in the container prints both versions if they clash."
    on_load:
      rank: 40
      pattern: 'compiled using NumPy 1\.x|numpy\.dtype size changed|_ARRAY_API not found|numpy\._?core\.multiarray failed to import'
    signs:
      - text:
          - "compiled using NumPy 1.x cannot be run in"
          - "numpy.{dtype|ndarray|ufunc} size changed, may indicate"
          - "_ARRAY_API not found"
          - "numpy.{core|_core}.{multiarray|umath|_multiarray_umath} failed to import"
          - "RuntimeError: Numpy is not available"
          - "module compiled against {API|ABI} version"
          - "No module named numpy.{_core|lib.function_base|core._multiarray_umath}"
          - "was removed in the NumPy 2.0 release"
          - "Could not infer dtype of numpy."
          - "expected np.ndarray (got numpy.ndarray)"
          - "Failed to initialize NumPy: {module compiled|numpy.}"
          - "compiled using NumPy #.x"
          - "{compiled|built} {against|with|for} NumPy {|C-API |ABI }{|version }#...{but|running}"
          - "NumPy {#.x |}ABI {mismatch|incompatib}"
          - "numpy.{broadcast|flatiter|random.*} {size changed|has the wrong size}"
          - "module numpy has no attribute {_no_nep50_warning|dtypes|_core|exceptions}"
          - "cannot import name {ComplexWarning|BUFSIZE|Inf|NaN} from numpy"
        unless: "RuntimeWarning"
        weight: 85
        certain: true
        doubted_by: ["Numpy is not available", "Could not infer", "expected np.ndarray", "No module named"]
      - text: "Numba needs NumPy"
        weight: 70
      - text: ["module numpy has no attribute", "cannot import name * from numpy"]
        unless: "circular import"
        generic: true
        weight: 60
      - text: ["VersionConflict: (numpy", "A NumPy version >=...is required for this version of"]
        weight: 70
        unless: "UserWarning"
      - text: "unpack_from requires a buffer of at least"
        near: ["pybind11::error_already_set", "deserialize_bytes_tensor"]
        weight: 55
  glibc-too-old:
    meaning: A program or library needs a newer glibc or libstdc++ than the one that it finds.
    fix: >-
      Build on a newer base with `builder make --target T --base REF`, or take a build that is made
      for this one. If the path in the error is conda's, its older libstdc++ hides the system's.
    check: "`ldd --version` in the container."
    on_load:
      rank: 20
      pattern: 'version .(GLIBC|GLIBCXX|CXXABI)_[\w.]+'' not found'
    signs:
      - text: "{GLIBC|GLIBCXX|CXXABI|GCC|GOMP}_{#|ABI}* not found"
        weight: 88
        confirmed_by: *no-kernels
        certain: true
      - text: "undefined symbol: {__libc_single_threaded|__isoc23_|_ZSt28__throw_bad_array_new_length|_ZNSt15__exception_ptr|__cxa_call_terminate|_ZSt21ios_base_library_init}"
        weight: 70
      - text:
          - "version {GLIBC|GLIBCXX|CXXABI}_* not defined in file"
          - "{requires|needs|requiring} {glibc|GLIBC|libstdc++} {>=|version #|#.#}"
          - "{glibc|libstdc++} {|version }{|#.# }is too old"
          - "{libc.so.6|libm.so.6|libstdc++.so.6}({GLIBC|GLIBCXX|CXXABI}_*)(64bit) is needed"
          - "undefined symbol: ...version {GLIBC|GLIBCXX|CXXABI}_#"
        weight: 78
    cases:
      - when: 'GLIBC_(?P<version>[\d.]+\d).{0,2} not found'
        meaning: A program or library needs glibc $version, and the image's is older.
        fix: Build on a base with glibc $version or later, with `builder make --target T --base REF`, or take a build that is made for this one, or compile it here.
      - when: '(?P<path>/[\w./+-]*conda[\w./+-]*libstdc\+\+\.so\.6): version .(?P<needed>\w+_[\d.]+\d)'
        meaning: conda's $path has no $needed, and hides the system's libstdc++.
        fix: Run `conda install -c conda-forge libstdcxx-ng`, or put the system's libstdc++.so.6 in LD_PRELOAD.
      - when: '(?P<needed>(?:GLIBCXX|CXXABI)_[\d.]+\d)'
        meaning: A program or library needs $needed, which the image's libstdc++ does not have.
        fix: Install a libstdc++6 that has $needed, build on a newer base with `builder make --target T --base REF`, or compile the package here.
    proved_by: [not version glibc $version]
    ruled_out_by: [version glibc $version]
  missing-shared-lib:
    meaning: A program or extension needs a shared library that is not in the image, or not on its search path.
    fix: >-
      Add the library's package to the recipe's `system_packages`, or its folder to LD_LIBRARY_PATH
      under `env`, and run `builder make`. `builder verify IMAGE` lists all that are missing.
    check: "`builder verify IMAGE` lists the libraries that are missing."
    on_load:
      rank: 90
      pattern: '[\w.+-]*: cannot open shared object file: No such file'
    signs:
      - text:
          - "cannot open shared object file"
          - "Error loading shared library"
          - "{dyld|]}: Library not loaded:"
          - "lib*.so* => not found"
          - "{Could not|Cannot|Unable to|Failed to} {find|locate|load|dlopen} {|library }lib*.so"
          - "sndfile library not found"
          - "lib*.so* not found in the system path"
          - "lib*.so*: No such file or directory"
        unless: ["Permission denied", "(deleted)", "Operation not permitted", "Too many open files", "Cannot allocate memory", "from LD_PRELOAD cannot be preloaded", "undefined symbol"]
        generic: true
        weight: 62
        certain: true
        doubted_by: ["lib{cu|nv|nccl|torch|c10|hip|roc|amd|python}", "{cpython-#|abi3.so}", "{Could not|Cannot|Unable to|Failed to} {find|locate|load|dlopen}"]
      - text: "Failed to import from vllm._C...cannot open shared object file"
        unless: "{libcuda|libcublas|libnv|libtorch|libc10|libgalaxyhip}"
        unless_near: ["ascend", "MindIE"]
        weight: 64
        confirmed_by: *no-kernels
      - text: ["Unable to load any of...libcudnn", "Could not load library libcudnn", "libcudnn*not found in the system path", "Could not load libtorchcodec", "Failed to load NCCL library"]
        weight: 64
      - text: "lib{cudart|cublas|nvrtc|cusparse|cufft|curand|cupti}*: cannot open shared object file"
        weight: 45
        weight_on: {hip: 0}
    cases:
      # Debian names these packages after the library and its number.
      - when: '(?P<library>(?P<stem>lib(?:gomp|numa|ibverbs|rdmacm|curl|xcb|sndfile|ssl|vulkan|atomic|elf|drm))\.so\.(?P<number>\d+))'
        meaning: The image has no $library on its search path.
        fix: Add $stem$number to the recipe's `system_packages` and run `builder make`.
      - when: '(?P<library>libGL\.so\.1|libg(?:lib|thread)-2\.0\.so\.0)'
        meaning: The image has no $library, which OpenCV's desktop build needs.
        fix: Take opencv-python-headless in place of opencv-python, or add libgl1 and libglib2.0-0 to the recipe's `system_packages`, and run `builder make`.
      - when: '(?P<library>lib(?:llama|ggml|mtmd)[\w+-]*\.so(?:\.\d+)*)'
        meaning: llama.cpp's own $library was not copied into the image, or is not on its search path.
        fix: Put the folder that holds $library (often /app) in LD_LIBRARY_PATH. If the image has none, take an earlier tag, or build with -DBUILD_SHARED_LIBS=OFF.
      - when: '(?P<library>lib[\w+.-]+?\.so(?:\.\d+)*)(?:: cannot open| => not found|: No such)'
        meaning: The image has no $library on its search path.
        fix: >-
          If `find / -name '$library*'` finds it, add its folder to LD_LIBRARY_PATH under the recipe's
          `env`. Otherwise add its package to `system_packages`. Then run `builder make`.
        check: "`find / -name '$library*'` in the container."
    proved_by: [not library $library]
    ruled_out_by: [library $library]
  undefined-symbol:
    meaning: A library was built against another version of one that it loads.
    fix: Install versions that were built for each other. `builder verify IMAGE` names the file and the symbol.
    check: "`builder verify IMAGE` names the file and the symbol."
    on_load:
      rank: 100
      pattern: 'undefined symbol: '
    signs:
      - text: ["undefined symbol:", "symbol lookup error", "cuDNN version incompatibility"]
        generic: true
        weight: 52
    cases:
      - when: '(?P<file>/[\w./+-]+): undefined symbol: (?P<symbol>\w+)'
        meaning: $file needs $symbol, which the version of a library that it finds does not have.
        fix: Install the version of that library that it was built for, and take any other copy out of LD_LIBRARY_PATH.
        check: "`ldd -r $file` in the container shows which copies it loads."

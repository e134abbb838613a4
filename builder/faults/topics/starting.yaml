title: Starting the server
faults:
  engine-flag-mismatch:
    meaning: The server was started with a flag that this version of it does not have.
    fix: Drop the flag, or use an image whose server has it. The server's `--help` lists its flags.
    check: "`docker run --rm IMAGE --help` lists what this server takes."
    signs:
      - text: ["unrecognized arguments: ...--", "error: {invalid|unknown} argument: --", "error: unexpected argument --* found", "No such option: --", "Removed server argument(s):", "was removed in SGLang", "error: ambiguous option: --"]
        unless: ["{clang|clang++|clang-#|dcc|hipcc|gcc|nvcc}: error"]
        unless_near: ["pip install [options]", "when compiling for", "ninja: build stopped"]
        weight: 90
        certain: true
        # An entry point that is given its own command again refuses the flags after it.
        doubted_by: "unrecognized arguments: {python|vllm|serve|bash|sh|/|./|env|exec|*.sh|*.py|-c|-m}"
      - text: ["invalid {tool call|reasoning} parser:", "{Reasoning|Tool} parser * not found", "{reasoning|tool} helper: * not found in", "error: argument --...: invalid choice:", "Invalid value * for VLLM_", "{Unknown|Invalid} attention backend{:| *. Available}"]
        weight: 76
        certain: true
      - text: ["unrecognized arguments:", "error: the following arguments are required: {model_tag|--model}", "error: argument {subparser|subcommand}: invalid choice"]
        weight: 60
      - text: "{EngineArgs|ServerArgs|ModelConfig}.__init__() got an unexpected keyword argument"
        weight: 58
    cases:
      - when: 'unrecognized arguments: (?:[^-\s]\S* |-- )*?(?:\S*/)?(?:python[\d.]*|vllm|serve|bash|sh|-c|-m|[\w.-]+\.(?:sh|py))(?: |$)'
        meaning: The container's command repeats what the image's entry point already runs, so the server takes it for arguments.
        fix: Give only the server's arguments, or replace the entry point with `--entrypoint` (a pod's `command`).
        check: "`docker image inspect -f '{{.Config.Entrypoint}}' IMAGE` shows what it runs."
      - when: 'argument (?P<flag>--[\w-]+)\S*: invalid choice: .(?P<value>[\w.-]+)'
        meaning: The server was started with $flag $value, and this version of it has no such choice.
        fix: Give $flag one of the choices that the error lists, or use an image whose server has $value.
      - when: '(?i)(?P<kind>tool|reasoning)(?: call)? (?:parser|helper):? .?(?P<value>[\w.-]+)'
        meaning: The server was started with the $kind parser $value, which this version of it does not have.
        fix: Name a $kind parser that the server's `--help` lists, or use an image whose server has $value.
      - when: '(?<![\w-])(?P<flag>--[A-Za-z][\w.-]*)'
        each: true
        meaning: The server was started with $flag, which this version of it does not have.
        fix: Drop $flag, or use an image whose server has it. The server's `--help` lists its flags.
  source-folder-shadows-package:
    meaning: A folder with a package's name, such as its source checkout, hides the installed package from Python.
    fix: Start the server from another working folder, or rename that folder. Take its parent out of PYTHONPATH.
    check: "`python3 -c 'import NAME; print(NAME.__path__)'`, in the server's working folder, shows which is imported."
    signs:
      - text: "cannot import name * from {vllm|sglang|torch|transformers|flashinfer|triton|xgrammar|aiter|lmdeploy|flash_attn|sgl_kernel|lmcache|vllm_ascend} (unknown location)"
        weight: 74
      - text: ["loaded the torch/_C folder", "{should not|not} try to import * from its source directory", "import * from within its source"]
        weight: 85
        certain: true
      - text: ["module {vllm|sglang} has no attribute {__version__|LLM|Engine|SamplingParams}", "No module named ...; {vllm|sglang|torch|transformers|triton} is not a package"]
        weight: 66
      - text: ["cannot import name * from {vllm|sglang} (/{workspace|vllm-workspace|sgl-workspace|home|root|app|data|mnt}", "No module named vllm.{_C|_version|_core_C}"]
        unless: ["-packages/", "Failed to import from", "RuntimeWarning", "vllm._version"]
        weight: 64
    cases:
      - when: '(?:from|module|named) \W(?P<package>\w+)'
        meaning: A folder named $package, such as its source checkout, hides the installed package from Python.
        fix: Start the server from a working folder that holds no $package folder, or rename that folder. Take its parent out of PYTHONPATH.
        check: "`python3 -c 'import $package; print($package.__path__)'`, in the server's working folder, shows which is imported."
    proved_by: ["path ./$package and version $package 0"]
  python-version-mismatch:
    meaning: A package is written or compiled for another version of Python than the image's.
    fix: Use a base with a Python that the package supports, with `builder make --target T --base REF`, or pin a release of it for this Python in the recipe's `packages`.
    check: "`python3 -V` in the image, compared with the package's Requires-Python."
    signs:
      - text: ["requires a different Python:", "does not satisfy Python{>|<|=}", "Python version mismatch: module was compiled for"]
        certain: true
      - text: ["unsupported operand type(s)...: {type|types.GenericAlias|_GenericAlias} and", "type object is not subscriptable", "cannot import name * from typing (", "cannot import name {StrEnum|UTC} from {enum|datetime}", "No module named {tomllib|imp}", "undefined symbol: {Py|_Py}", "dataclass() got an unexpected keyword argument {slots|kw_only}", "zip() takes no keyword arguments"]
        unless: ["No module named imp*{o|a|l}", "NoneType {and|object}"]
        weight: 64
      - text: "Ignored the following versions that require a different python"
        near: "No matching distribution"
        weight: 58
  fips-host:
    meaning: The host runs in FIPS mode, and a library in the image brings an OpenSSL, or uses a hash, that fails there.
    fix: >-
      Pin a release without its own OpenSSL in the recipe's `packages` and run `builder make`. In
      vLLM's images it is OpenCV 4.13: take `opencv-python-headless==4.12.0.88`.
    check: "`cat /proc/sys/crypto/fips_enabled` prints 1 on such a host."
    signs:
      - text: ["FATAL FIPS SELFTEST FAILURE", "{disabled|not allowed|forbidden} {for|in|by} FIPS", "FIPS {self test|selftest|self-test|integrity} {failed|failure|verification test failed}", "FIPS routines:"]
        weight: 90
        certain: true
      - text: ["digital envelope routines{]|::} unsupported", "UnsupportedDigestmodError", "unsupported hash type md5"]
        weight: 62
  cuda-build-in-cpu-image:
    meaning: A program that was built for CUDA runs where there is no NVIDIA driver, as in an image that is meant for a CPU.
    fix: Take its CPU build, or compile it with CUDA off (-DGGML_CUDA=OFF for llama.cpp); `builder make --target cpu` makes such an image.
    check: "`builder detect` on the host. If it shows an NVIDIA card, the container was only not given it."
    signs:
      # The loader's own words: a native program, which cannot start without the driver.
      - text: "error while loading shared libraries: libcuda.so.1: cannot open"
        unless_near: ["--gpus", "runtime nvidia", "NVIDIA Driver was not detected", "cuda:#", "-cuda"]
        weight: 67
        weight_on: {cpu: 90, cuda: 0, hip: 0}
        certain: true
      - text: ["lib{cuda|nvidia-ml}.so.1: cannot open shared object file", "Found no NVIDIA driver on your system", "Failed to infer device type"]
        weight: 44
        weight_on: {cpu: 90, cuda: 0, hip: 0}
    proved_by: ["host cpu and not devices"]
    ruled_out_by: ["host cuda"]
  build-needs-libcuda-stub:
    meaning: A build links against the NVIDIA driver's library, which no image build has.
    fix: >-
      Link against the toolkit's stub: set LIBRARY_PATH=/usr/local/cuda/lib64/stubs, link libcuda.so.1
      to the libcuda.so there, and pass -Wl,-rpath-link with that folder. Or pass
      -Wl,--allow-shlib-undefined. Keep the stubs off the server's LD_LIBRARY_PATH.
    check: "`ls /usr/local/cuda/lib64/stubs` in the build stage shows the stub."
    signs:
      - text: ["libcuda.so.1, needed by...not found", "undefined {reference to|symbol:} cu{Mem|Device|Ctx|GetError|Init|Module|Launch|Stream|TensorMap|Pointer|Func|Driver}"]
        near: ["ld:", "collect2", "ld.lld", "ld.gold"]
        unless_near: "ImportError"
        weight: 88
        certain: true
      - text: ["cannot find -lcuda{:| collect2| /usr}", "CUDA::cuda_driver but the target was not found", "CUDA_{CUDA|cuda_driver}_LIBRARY...NOTFOUND"]
        near: ["CMake", "make[#]", "make: ", "Building wheel", "failed to solve"]
        weight: 84
      - text: "libcuda.so.1: cannot open shared object file"
        near: ["failed to solve", "did not complete successfully", "error building at STEP", "returned a non-zero code"]
        weight: 72

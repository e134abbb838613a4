title: Caches, users and downloads
faults:
  jit-stale-lock:
    meaning: A process waits for a compile's lock file, which a killed process may have left behind.
    fix: >-
      Stop the server and delete the lock file. So that nothing waits again, add the module to the
      recipe's `prebuild.modules` and run `builder make`; `builder verify IMAGE` finds locks left in an image.
    check: "`pgrep -a 'ninja|nvcc|hipcc'` in the container. If no compiler runs, the lock is stale."
    signs:
      - text: "waiting for baton release"
        cleared_by: ["finish build", "Capturing CUDA graph", "Graph capturing finished"]
        passing: true
        weight: 65
      - text:
          - "file_baton.py{, line|:}#{,|} in wait"
          - "wait (...file_baton.py"
          - "Waited on lock file"
          - "baton.wait()"
          - "time.sleep(self.wait_seconds)"
          - "Failed to acquire lock for...within"
          - "{stale|leftover} {JIT|build|baton} lock"
          - "{Timed out|Timeout} {waiting for|acquiring|while waiting for} {the |}{JIT|build|compile|compilation|baton} lock"
          - "lock {file |}is stale"
          - "FileBaton.wait"
          - "Waiting {for|on} {|the }{JIT|JIT build|build|compile|compilation} lock"
          - "{Found|Removing|Detected} {|a }stale {lock|baton}"
      - text:
          - "The file lock...could not be acquired"
          - "filelock/_api.py{, line|:}#{,|} in {acquire|__enter__}"
          - "acquire (...filelock/_api.py"
          - "{fcntl.flock(|poll_interval)}...KeyboardInterrupt"
          - "{filelock._error.Timeout|Timeout: The file lock}"
          - "Waiting for {lock|file lock|the lock}"
          - "Lock # not acquired on"
        near: ["flashinfer", "torch_extensions", "aiter", "triton", "torchinductor", "deep_gemm", "tvm_ffi", "/jit/"]
        unless_near: ["Permission denied", "Read-only file system", "No locks available", "Stale file handle"]
        passing: true
        weight: 65
      - text: "Acquired lock for...cubin"
        cleared_by: ["File downloaded successfully", "Finished loading JIT ops", "Autotuning process ends", "Graph capturing finished"]
        passing: true
        weight: 45
      # A log that ends here is all that a silent wait leaves.
      - text: ["as PyTorch extensions root", "jit: Loading JIT ops"]
        cleared_by: ["Finished loading JIT ops", "extension module", "Emitting ninja", "Traceback", "Error:", "Killed"]
        passing: true
        weight: 39
    cases:
      - when: '(?P<path>/[\w./+-]*lock[\w.+-]*)(?<!\.py)(?<!filelock)(?![\w./])'
        meaning: A process waits for $path, a compile's lock that a killed process may have left behind.
        fix: Stop the server, delete $path, and start it again. So that nothing waits again, add the module to the recipe's `prebuild.modules` and run `builder make`.
  stale-compile-cache:
    meaning: A compile cache from another version, another configuration or an interrupted run was reused, and no longer fits.
    fix: >-
      Delete the cache (~/.cache/vllm/torch_compile_cache, ~/.triton, /tmp/torchinductor_*,
      ~/.cache/flashinfer or ~/.cache/torch_extensions) and start again. `builder seal IMAGE --model
      DIR` keeps caches in the image that they belong to, in place of a shared volume.
    check: "Start it once with empty caches: set VLLM_CACHE_ROOT, TRITON_CACHE_DIR and TORCHINDUCTOR_CACHE_DIR to new folders."
    signs:
      - text:
          - "failed to get the {hash|file path} of the compiled graph"
          - "corrupted compilation artifact"
          - "Inductor cache lookup failed"
          - "Expected tensors only, but got"
          - "increment_version expects each element of the iterable to be a tensor"
          - "value is potentially corrupted (value is not un-pickle-able)"
          - "Cubin file saved by TritonBundler not found"
          - "Failed to reload cubin file"
          - "Bytes object is corrupted, checksum does not match"
          - "Compile package was created with a different"
          - "Source code changes detected for"
          - "{remove|delete|clear|removing|deleting|clearing} ...{torch_compile_cache|.triton/cache|.cache/flashinfer} and {try|rerun|retry|restart}"
          - "Corrupted JIT cache directory"
      - text:
          - "{too many|not enough} values to unpack"
          - "JSONDecodeError"
          - "UnpicklingError"
          - "EOFError: Ran out of input"
          - "Stale file handle"
          - "source code string cannot contain null bytes"
          - "{file too short|invalid ELF header}"
          - "takes # positional arguments but"
          - "{pickle data was truncated|UnicodeDecodeError|PytorchStreamReader failed|BadZipFile|struct.error}"
          - "Cant get attribute * on <module"
        near:
          - "/{inductor_cache|torchinductor_*}/*/*.py...= args"
          - "{triton/runtime/cache.py|triton/compiler/compiler.py|_inductor/codecache.py|_inductor/remote_cache.py|autotune_cache.py|standalone_compile.py|compilation/caching.py|aot_compile.py|autograd_cache.py|compiler/_cache.py|compile_tasks.py|flashinfer/autotuner.py}"
          - "{.triton|torch_extensions|cached_ops|triton_cache}/...{file too short|invalid ELF}"
          - "/{inductor_cache|torchinductor_*}/*/*.py, line #, in call"
        weight: 72
      - text: "{No such file or directory|Stale file handle|Device or resource busy|Directory not empty|File exists}: ...{torch_compile_cache|torchinductor_|.triton/cache|triton_cache}"
        weight: 70
      - text:
          - "{/.triton/cache|/triton_cache|/torch_extensions|/cached_ops|/torchinductor_|/torch_compile_cache}...so: undefined symbol"
          - "version GLIBC*not found (required by ...{/.triton/|/triton_cache|/torchinductor_|/torch_compile_cache|/cached_ops|/torch_extensions}"
        weight: 92
        certain: true
      - text: "{/torch_extensions|/cached_ops}/...so: cannot open shared object file"
        weight: 55
      - text: "{ninja: error:|error:}...needed by...missing and no known rule to make it"
        near: ["cached_ops", "torch_extensions"]
        weight: 70
      - text: "DLL load failed while importing {__triton_launcher|cuda_utils}"
        weight: 60
      - text: "{__triton_launcher|cuda_utils|hip_utils}*.so: {undefined symbol: {Py|_Py}|cannot open shared object file|file too short}"
        weight: 70
      - text: ["expected size #==#, stride", "{tuple|list} index out of range", "wrong number of dimensions", "CUDA driver error: file not found", "KeyError:", "NameError:"]
        near: ["/{inductor_cache|torchinductor_*}/*/*.py, line #, in", "Directly load {the compiled graph|AOT compilation}", "{load_compiled_function|deserialize_compile_artifacts|static_cuda_launcher}"]
        generic: true
        weight: 50
      - text: "KeyError: {|Unknown key: }{cubin|hsaco}"
        weight: 60
      - text: ["corrupt", "stale", "out of date", "mismatch"]
        also: ["{compile|compilation|compiled|JIT|Triton|Inductor|kernel} cache", "torch_compile_cache", "cached {artifact|graph|kernel}"]
        generic: true
        weight: 52
      # A file in a cache is at fault, whatever is wrong with it.
      - text: "{.triton/|triton_cache|torch_extensions|cached_ops|torchinductor_|torch_compile_cache|.cache/flashinfer|deep_gemm/cache|tvm-ffi/}...{: file too short|: invalid ELF header|: cannot read file data|Stale file handle|ELF load command}"
        weight: 78
      - text: ["SyntaxError", "has no attribute {call|triton_}", "Failed to import /", "No module named {torch._inductor.runtime.compile_tasks.|__triton_launcher}", "GuardManager check failed", "Guard check failed"]
        near: ["/{inductor_cache|torchinductor_*}/*/*.py", "aot_compile.py", "compile_tasks.py"]
        weight: 60
      - text: ["NoneType object has no attribute size", "IndexError:", "expected at most # argument(s)", "missing value for argument", "_OpNamespace * object has no attribute"]
        near: ["Directly load {|the compiled graph|AOT compilation}...from {the cache|path}", "torch_aot_compile/", "_dynamo/aot_compile.py", "compilation/caching.py...in {optimized_call|deserialize}"]
        generic: true
        weight: 49
      - text: ["ninja: error: {loading|build.ninja:#:|opening build log|rebuilding}", "ninja: warning: {premature end of file|bad deps log}"]
        near: ["cached_ops", "torch_extensions"]
        unless: ["Permission denied", "Read-only"]
        generic: true
        weight: 52
      - text: ["@jit functions should be defined in a Python file", "could not get source code", "source code not available"]
        near: ["InductorError", "torchinductor_", "inductor_cache"]
        weight: 60
    cases:
      - when: '(?P<path>/[\w./+-]*?(?:torch_compile_cache|\.triton|torchinductor_\w+|torch_extensions|\.cache/flashinfer))/'
        near: true
        fix: Delete $path and start again. `builder seal IMAGE --model DIR` keeps caches in the image that they belong to, in place of a shared volume.
  cache-not-writable:
    meaning: A cache or configuration folder cannot be written, as this user has no home or the root is read-only.
    fix: >-
      Start the server with `builder run IMAGE --model DIR`, from an image of `builder make`, which
      keeps HOME and all caches under /tmp. In another image, set HOME=/tmp and mount `--tmpfs /tmp:exec`.
    check: "`id; touch $HOME/x` in the container."
    on_load:
      rank: 130
      pattern: 'Read-only file system|\[Errno 13\] Permission denied'
    signs:
      - text:
          - "{Permission denied|Read-only file system}{:| (os error #)}...{/.cache|/.config|/.triton|/.local|/.nv|/.aiter|/.tilelang|/.deep_gemm|/.cupy|/.humming|torchinductor|torch_extensions|_cache|/cache|/nonexistent|/flashinfer|/huggingface|/aiter/jit|.outlines|/.locks|/.vllm|/.sglang|/.modelscope|/.ollama|/.tvm|/.cutlass|/.nccl|/.miopen|/.numba|/.paddle|/.lmdeploy|/triton|cached_ops|/jit/build|/hub/models--|/data/models--|/data/hub}"
          - "cannot create directory...{cache|.triton|.config}...{Permission denied|Read-only file system}"
          - "PermissionError at...when downloading"
          - "No usable temporary directory found"
          - "cannot cache function...no locator available"
          - "Could not create or locate cache dir"
          - "Cache directory...does not exist and could not be created"
          - "{/.cache|/.config|/.triton|/.local|/.nv|cached_ops|torch_extensions|torchinductor}...: {Permission denied|Read-only file system}"
          - "filesystem error: cannot create director...{Permission denied|Read-only file system}"
          - "{Read-only HF cache|Cannot secure the FlashInfer cache directory}"
          - "FlashInfer cache directory...is owned by"
          - "{failed|unable|could not} {|to }create {|the }cache {directory|dir|folder}"
        unless: ["/dev/kfd", "/dev/dri", "nvcc", "docker.sock", "No space left", "quota exceeded", "/bin/ptxas", "/bin/ninja"]
        certain: true
      - text: "{sqlite3.OperationalError|OperationalError}: {unable to open database file|attempt to write a readonly database}"
        near: ["diskcache", "outlines"]
      - text: ["[Errno 13] Permission denied", "Read-only file system", "Permission denied (os error 13)"]
        near: ["makedirs", "mkdir", "filelock", "/.cache", "cache_dir", "tempfile", "hf_hub", "hf-hub"]
        unless: ["/dev/", ".sock", "bind"]
        generic: true
        weight: 60
      - text: "[Errno 30] Read-only file system"
        generic: true
        weight: 55
      - text: "{/tmp/|.triton/|.cache/}...failed to map segment from shared object"
        weight: 65
      - text: "{Permission denied|Read-only file system}: {/home/|/root|/.}"
        unless: ["nvcc", "ninja", ".safetensors", ".gguf", "config.json"]
        generic: true
        weight: 55
      - text: "{mkdir|open|create directory} ...{/.|/cache|/root/|/home/}...: {permission denied|read-only file system}"
        unless: ["/dev/", ".sock", ".gguf", ".safetensors"]
        generic: true
        weight: 58
      - text: ["problem when trying to write in your cache folder", "cache {directory|folder|dir}...is not writable"]
        passing: true
        weight: 50
      - text: "{Permission denied|Read-only file system}: ...{site|dist}-packages/"
        unless: ["{.py|.so|.pth}"]
        weight: 64
    cases:
      - when: '(?P<path>/[\w./+-]*-packages/flashinfer_cubin[\w./+-]*)'
        meaning: FlashInfer writes kernels into $path, which this user cannot write.
        fix: Make $path writable by the server's user when you build the image, or run the container as root.
      - when: '(?:denied|system):\s+\W?(?P<path>/[\w./+-]+)'
        meaning: The server cannot write $path, as this user has no home, does not own it, or the root is read-only.
        fix: >-
          Mount a writable volume at $path, or set HOME=/tmp with `--tmpfs /tmp:exec` if it is in the
          home folder. Images of `builder make` keep HOME and all caches under /tmp.
        check: "`id; mkdir -p $path` in the container."
    proved_by: [container and not writable $path]
    ruled_out_by: [container and writable $path]
  uid-no-passwd:
    meaning: The container runs under a user id that /etc/passwd does not list, and a library asks for the user's name.
    fix: >-
      Start the container with `--env USER=app` (any name). Images of `builder make` set it, and
      `builder verify IMAGE` tries any image as an unknown user.
    check: "`id -un` in the container fails for such a user."
    on_load:
      rank: 10
      pattern: 'getpwuid\(\): uid not found|No username set in the environment'
    signs:
      - text:
          - "getpwuid(): uid not found"
          - "No username set in the environment"
          - "{No user exists for uid|user: unknown userid}"
          - "uid not found: #"
          - "uv_os_get_passwd returned ENOENT"
          - "{Cannot|Could not|Unable to|Failed to} {determine|get} {|the }username for {uid|user id}"
        weight: 90
        certain: true
      - text: ["cannot find name for user ID", "Could not determine home directory", "no matching entries in {passwd file|/etc/passwd}", "getpwuid...{cant find user|failed}", "Cannot find User * in passwd file", "no passwd entry for"]
        weight: 60
      # torch's half-finished import is tried again, and the second error hides the first.
      - text: "already registered in mega-cache artifact factory"
        weight: 55
    proved_by: [container and not user]
  offline-download:
    meaning: The server downloads something as it starts (kernels, a vocabulary or model files), and cannot reach the host.
    fix: >-
      Put it in the image: add flashinfer-cubin to the recipe's `packages`, or set
      TIKTOKEN_ENCODINGS_BASE and HF_HUB_OFFLINE=1 under `env`, and run `builder make`. Give the
      model as a folder, with `builder run IMAGE --model DIR`.
    check: "`curl -I URL` in the container, with the address that the log names."
    on_load:
      rank: 140
      pattern: 'Temporary failure in name resolution|Network is unreachable|Name or service not known'
    signs:
      - text:
          - "{error downloading or loading|failed to download or load} vocab file"
          - "We couldnt connect to"
          - "LocalEntryNotFoundError"
          - "OfflineModeIsEnabled"
          - "offline mode is enabled"
          - "outgoing traffic has been disabled"
          - "Cannot find an appropriate cached snapshot folder"
          - "{Failed to download|Failed to load|Failed to get} {cubin|checksums|header}"
          - "Max retries reached. Download failed"
          - "Failed to connect to NVIDIA artifactory"
          - "Failed to fetch the cubin artifact"
          - "FLASHINFER_NO_DOWNLOAD is set"
          - "{cannot find the requested files|cannot find the appropriate snapshot folder} {in the local cache|in the disk cache|for the specified revision}"
          - "{Failed to download|Could not download|Unable to download} ...{.cubin|.tiktoken|vocab file}"
          - "{Couldnt reach|Cannot reach|Could not reach} {the Hugging Face Hub|https://huggingface.co|huggingface.co}"
          - "Resource {punkt|averaged_perceptron_tagger}* not found"
        unless_near: ["{401|403|404|429} {Client Error|Forbidden|Unauthorized|Too Many Requests}", "gated repo"]
        certain: true
        doubted_by: ["LocalEntryNotFoundError", "We couldnt connect", "cannot find the", "Cannot find an appropriate", "Failed to {load|get}", "offline mode", "OfflineMode"]
      - text: "AssertionError: {*|*/*|Failed to get *}.{h|cuh|cubin|txt}{ not found| from}"
        near: ["flashinfer", "trtllm"]
      - text:
          - "Max retries exceeded with url"
          - "Temporary failure in name resolution"
          - "Name or service not known"
          - "Network is unreachable"
          - "Failed to resolve"
          - "{Could not resolve host|no such host|No route to host|i/o timeout|Connection refused|Connection reset by peer|ProxyError|SSLError|ReadTimeout|urlopen error}"
          - "{ConnectTimeout|ConnectError|ConnectionError|URLError|error sending request|dns error|Connection timed out|NameResolutionError|gaierror|CERTIFICATE_VERIFY_FAILED|Could not establish connection|Couldnt resolve host|Couldnt connect to server|Cannot connect to host|No address associated with hostname|Failed to connect to|Network unreachable|RepositoryConnectionError}"
        near: ["huggingface.co", "huggingface_hub", "hf-mirror", "hf.co", "modelscope", "openaipublic", "tiktoken", "edge.urm.nvidia.com", "cubin", "download.pytorch.org", "githubusercontent", "torch/hub.py", "nltk", "registry.ollama.ai", "snapshot_download", "hf_hub_download", "hf_hub", "hf-hub", "artifactory", "bcebos.com", "github.com/...releases/download", "common_download", "get_hf_file", "openai_harmony", "Error retrieving {file list|safetensors}", "get_kernel", "cas-bridge", "xethub"]
        unless: ["localhost", "127.0.0.1", "0.0.0.0", "pypi", "/simple/"]
        passing: true
        weight: 70
        certain: true
      - text: ["{Fetching|Downloading} cubin", "Downloading...attempt # failed"]
        near: ["flashinfer", "cubin"]
        cleared_by: ["File downloaded successfully", "Finished loading JIT ops", "Autotuning process ends", "Graph capturing finished"]
        passing: true
        weight: 60
      - text: ["{ConnectError|ConnectionError|URLError|gaierror}...{Network is unreachable|Temporary failure in name resolution}"]
        unless_near: ["localhost", "pypi", "/simple/", "image_url", "multimodal", "fetch_image", "{.jpg|.png|.mp4|.wav}", "torch/distributed", "openai/_base_client", "port=8#"]
        generic: true
        weight: 45
      # Some packages fetch a library or a wheel as they are installed, past any mirror of the index.
      - text: ["urlopen error", "URLError", "ConnectionError", "Connection timed out", "FileNotFoundError"]
        near: ["Guessing wheel URL", "vllm{-|_}nccl{-|_}cu#...setup.py", "setup.py...{urlretrieve|urlopen|download}"]
        unless_near: ["HTTP Error 404", "nvcc", "cmake"]
        weight: 62
    cases:
      - when: '/(?P<package>[A-Za-z0-9-]+)_\w+/setup\.py'
        near: true
        meaning: The setup.py of $package downloads a file as it is installed, and cannot reach the host.
        fix: Pin a release that does not need $package, or install a wheel of it that was built on a machine with network.
      - when: '(?i)vocab file|tiktoken|openaipublic'
        meaning: The server downloads a tiktoken vocabulary as it starts, and cannot reach the host. For gpt-oss that is o200k_base.tiktoken.
        fix: >-
          Save https://openaipublic.blob.core.windows.net/encodings/o200k_base.tiktoken beside the
          recipe, and add `files: {o200k_base.tiktoken: /opt/tiktoken/o200k_base.tiktoken}` and
          `env: {TIKTOKEN_ENCODINGS_BASE: /opt/tiktoken}`. The tiktoken package itself reads
          TIKTOKEN_CACHE_DIR instead.
      - when: '(?i)cubin|flashinfer/jit'
        near: true
        meaning: FlashInfer downloads kernels or headers as the server starts, and cannot reach the host.
        fix: Add flashinfer-cubin, at FlashInfer's own version, to the recipe's `packages` and run `builder make`.
      - when: '(?i)huggingface|hf_hub|hf-mirror|LocalEntryNotFound'
        near: true
        meaning: The server asks the Hugging Face hub for files that are not on disk, and cannot reach it.
        fix: Download the model elsewhere and give it as a folder, with `builder run IMAGE --model DIR`; or set HF_ENDPOINT or HTTPS_PROXY in the container.

title: Hosts and their engines
faults:
  shm-too-small:
    meaning: The container's /dev/shm, 64 MB by default, is too small for the server's processes.
    fix: >-
      Start it with `builder run IMAGE --model DIR`, which sets the recipe's `run.shared_memory`.
      By hand, give the engine --shm-size or --ipc=host, or the pod a memory emptyDir at /dev/shm.
    check: "`df -h /dev/shm` in the container."
    signs:
      - text:
          - "Error while creating shared memory segment"
          - "{failed to extend|Error while attaching to shared memory segment} /dev/shm/"
          - "/dev/shm...No space left on device"
          - "No space left on device: {/dev/shm|/psm_}"
          - "posix_fallocate failed: No space left"
          - "unable to {write to file|allocate shared memory(shm) for file} </torch_"
          - "insufficient shared memory (shm)"
          - "workers are out of shared memory"
          - "{Insufficient|Not enough} space in /dev/shm"
          - "exceeds /dev/shm size"
          - "ncclShmOpen"
          - "Failed to increase the shared memory pool size"
          - "too little space for /dev/shm"
          - "{shm_open|ftruncate}...No space left on device"
          - "{/dev/shm|shm size|shm-size} {|is }{too small|full|exhausted}"
          - "{unable to|failed to|could not|cannot} {allocate|create|map|mmap|resize|grow} {|a |the }shared memory...No space left"
          - "{Please|please|Try|try} {increase|increasing|raise} {|the |your }{--shm-size|shm size|shm-size|shared memory size of}"
          - "posix_fallocate...{/dev/shm|shm_}"
        weight: 95
        certain: true
        doubted_by: ["attaching", "ncclShmOpen", "{Please|Try}"]
      - text: ["Bus error", "SIGBUS", "No space left on device"]
        near: ["shm_broadcast", "/dev/shm", "shared_memory", "multiprocessing/synchronize", "SemLock", "nccl", "SharedMemory", "_share_fd_cpu_", "_new_shared", "share_memory_", "ShmRingBuffer"]
        weight: 65
      - text: ["Bus error (core dumped)", "Fatal Python error: Bus error", "killed by signal: Bus error", "signal 7 (SIGBUS)", "Caught signal 7 (Bus error", "{terminated with signal|died with <Signals.|received signal }SIGBUS", "{exit code|exitcode}{|:} -7"]
        weight: 45
        unless: "-7#"
      - text: ["not enough", "insufficient", "too small", "out of space", "No space left"]
        also: ["/dev/shm", "shm{-|_}size", "shared memory {segment|region|pool|file|object}"]
        generic: true
        weight: 62
    proved_by: [not shm]
    ruled_out_by: [shm]
  old-docker-seccomp:
    meaning: An old Docker's seccomp profile refuses clone3, which a newer glibc uses to start threads. A limit on processes can look the same.
    fix: >-
      Update Docker to 20.10.10 or later, or put `seccomp=unconfined` in the recipe's
      `run.security_options` and start it with `builder run IMAGE --model DIR`.
    check: "Start it once with `--security-opt seccomp=unconfined`. If it then works, this is the cause."
    signs:
      - text:
          - "pthread_create failed...Operation not permitted"
          - "{pthread_create|clone3|thread constructor failed|failed to spawn thread|cant spawn worker thread|Thread creation failed|error starting thread}{:|(): |: Os...}Operation not permitted"
          - "getaddrinfo() thread failed to start"
          - "Problem executing scripts APT::Update::Post-Invoke"
          - "ThreadPoolBuildError...Operation not permitted"
          - "std::system_error what(): Operation not permitted"
          - "{Failed to start thread|Cannot create GC thread}...EPERM"
          - "arena 0 background thread creation failed (1)"
          - "Operation not permitted (...thread.cpp"
          - "for OMP thread...Operation not permitted"
          - "{cannot read realtime clock|cant initialize time}...Operation not permitted"
          - "seccomp filter rule for syscall clone3"
          - "clone3(...{EPERM|Operation not permitted}"
          - "{clone3|close_range|faccessat2}{|:| failed:| syscall} {Operation not permitted|EPERM|not permitted}"
          - "Failed to close file descriptor for child process (Operation not permitted)"
          - "Assertion...(0) == (uv_thread_create("
          - "{spawn|create|start} {|a |new |a new }{|worker }thread...Operation not permitted"
        weight: 90
        certain: true
        doubted_by: ["getaddrinfo", "Post-Invoke", "uv_thread"]
      - text: "cant start new thread"
        unless_near: "Resource temporarily unavailable"
        weight: 60
      - text: ["Operation not permitted", "(EPERM)"]
        also: ["thread", "clone3"]
        unless: ["affinity", "priority", "setsched", "mempolicy", "mbind", "ptrace", "Exception in thread"]
        generic: true
        weight: 62
      - text: ["OpenBLAS blas_thread_init: pthread_create failed", "Could not create thread", "pthread_create() failed"]
        unless_near: ["Resource temporarily unavailable", "Cannot allocate memory", "EAGAIN", "Invalid argument"]
        generic: true
        weight: 45
      - text: ["OS call failed or operation not supported on this OS", "{cudaErrorOperatingSystem|CUDA_ERROR_OPERATING_SYSTEM}"]
        weight: 60
    cases:
      - when: '(?i)OS call failed|Operating_?System'
        meaning: The container's seccomp profile, or another sandbox, refuses a system call that CUDA makes.
    ruled_out_by: [not seccomp]
  wrong-cpu-arch:
    meaning: The image, or a file in it, is built for another CPU type than the host's.
    fix: >-
      Set the recipe's `platform` to the host's and run `builder make`, or let `builder pull
      --registry R` choose. `builder detect` shows the host's CPU type.
    check: "`docker image inspect -f '{{.Architecture}}' IMAGE`, compared with `uname -m`. A script with no #! line fails in the same way."
    signs:
      - text:
          - "exec format error"
          - "no matching manifest for linux/"
          - "no match for platform in manifest"
          - "no image found in {manifest list|image index} for architecture"
          - "was found but {does not match|its platform...does not match} the specified platform"
          - "wrong ELF class"
          - "is an incompatible architecture (have"
          - "Relocations in generic ELF"
          - "cant load *-bit .so on a"
          - "qemu-*: Could not open /lib"
          - "cannot execute binary file"
          - "rosetta error: failed to open elf"
          - "Dynamic loader not found: /lib"
          - "{does not provide|does not support} the specified platform (linux/"
          - "{aarch64|x86_64|arm64|amd64}.whl is not a supported wheel on this platform"
          - "package architecture (*) does not match system"
          - "{x86_64|aarch64}-binfmt-P: Could not open"
        unless: ["modprobe", "insmod"]
        weight: 85
        certain: true
        doubted_by: [".sh", "ELF class"]
      - text: ["image platform (...does not match the", "requested images platform (...does not match the"]
        passing: true
        weight: 60
        confirmed_by: ["qemu: uncaught target signal", "rosetta error"]
      # An emulator lacks instructions that the image's own CPU type has.
      - text: "qemu: uncaught target signal"
        near: ["AVX", "Illegal instruction"]
    cases:
      - when: 'platform \((?P<image>linux/\w+)[\w/]*\) does not match the [\w ]+\((?P<host>linux/\w+)'
        near: true
        meaning: The image is for $image, and the host is $host.
        fix: Pull its build for $host, or set the recipe's `platform` to $host and run `builder make`.
      - when: 'manifest for (?P<host>linux/\w+)'
        meaning: The image is not published for $host.
        fix: Take a tag that is, or set the recipe's `platform` to $host and run `builder make`.
    proved_by: [not native]
  cpu-isa-unsupported:
    meaning: The code uses CPU instructions, such as AVX-512 or AMX, that this host lacks.
    fix: >-
      Take a build for this CPU, or compile on this host with `builder make --target cpu`. `builder
      detect` shows the host's CPU.
    check: "`grep -o -w -E 'avx2|avx512f|amx_tile' /proc/cpuinfo | sort -u` on the host, compared with what the build needs."
    on_load:
      rank: 180
      pattern: '^the process ended: Illegal instruction'
    signs:
      - text:
          - "Illegal instruction"
          - "SIGILL"
          - "{exit code|exitcode|return code|returncode|exit status}{|:|=} -4"
          - "{signal|signal:} 4 ("
          - "{exited with code|exit code|Exit Code:|exit status|Exited (}132"
          - "trap invalid opcode"
          - "CPU does not support {x86-64-v|AVX}"
          - "{compiled to use|built using} AVX* instructions"
          - "0xc000001d"
          - "WinError -1073741795"
          - "{avx|avx2|avx512*|amx} but {the |this |your |}CPU does not support"
          - "built with baseline optimizations...your machine doesnt support"
          - "Missing required CPU features"
          - "instruction sets equal or newer than AVX"
          - "status=4/ILL"
          - "{CPU|processor} {does not|doesnt} {support|have} {AVX|AMX|SSE4|FMA|F16C|SVE}"
          - "{exit code|exit status|code} {3221225501|-1073741795}"
          - "CPU ISA level is lower than required"
          - "invalid opcode...in lib{ggml|torch|llama}"
        unless: ["{CUDA|cuda|HIP}...illegal instruction", "illegal instruction was encountered", "IllegalInstruction...Xid", "cudaErrorIllegalInstruction", "CUDA_ERROR_ILLEGAL", "HSA_STATUS", "-4#", "132#", "Xid", "Warp", "CUDA_EXCEPTION", "{Triton|NCCL|GPU|kernel launch}...illegal instruction", "ILLEGAL_INSTRUCTION", "SIGILL...{SIGABRT|SIGSEGV|SIGTERM}"]
        weight: 78
        certain: true
        doubted_by: ["Illegal instruction", "SIGILL", "{code|status|signal|Exited}"]
      - text: ["{does not|doesnt} {support|have}", "not supported", "unsupported", "requires", "is required", "lacks"]
        also: ["AVX", "AMX{-|_| instruction}", "x86-64-v#", "SSE4", "vector extensions"]
        unless: ["File ...line", "option", "-mavx", "-mamx"]
        generic: true
        weight: 55

title: Drivers and access to the card
phrases:
  # What follows when torch has warned that CUDA did not start.
  - &no-cuda ["No CUDA GPUs are available", "is_available() is False", "Failed to infer device type", "no GPUs found", "CUDA is not available", "No accelerator", "0 active drivers"]
faults:
  driver-too-old:
    meaning: The host's NVIDIA driver is older than the image's CUDA needs.
    fix: >-
      Update the driver, or take an image for an older CUDA: `builder detect` shows the driver, and
      `builder pull --registry R` chooses an image that it can run.
    check: "`nvidia-smi` in the container shows the newest CUDA that the driver runs. If it fails, the card was not passed in."
    signs:
      - text:
          - "unsatisfied condition: cuda>="
          - "unsatisfied condition: driver>="
          - "cudaErrorCallRequiresNewerDriver"
          - "{NVIDIA|CUDA|GPU} driver too old"
          - "update your {|GPU |NVIDIA }driver to a newer version"
          - "The NVIDIA driver on your system is too old"
          - "CUDA driver version is insufficient for CUDA runtime version"
          - "{cudaErrorInsufficientDriver|CUDA_ERROR_UNSUPPORTED_PTX_VERSION|cudaErrorUnsupportedPtxVersion}"
          - "PTX was compiled with an unsupported toolchain"
          - "API call is not supported in the installed CUDA driver"
          - "This container was built for NVIDIA Driver Release...compatibility mode is UNAVAILABLE"
          - "{NVIDIA|CUDA} driver {is too old|version is too old|does not support CUDA}"
          - "{requires|needs} {NVIDIA driver|a newer NVIDIA driver|a newer driver}"
          - "{CUDA_ERROR_INSUFFICIENT_DRIVER|CUDA_ERROR_CALL_REQUIRES_NEWER_DRIVER}"
          - "{Unsupported PTX version|unsupported PTX toolchain}"
          - "{Insufficient|Outdated} {|CUDA |NVIDIA }driver{ version|:}"
          - "driver {|version }{|#.# |#.#.# }{is too old|is older than|is below the minimum|does not meet}"
          - "driver {only supports|supports only|supports up to} CUDA"
          - "minimum required {|NVIDIA |Nvidia }driver"
          - "undefined symbol: {cuTensorMapEncode|cuGetProcAddress_v2|cuLaunchKernelEx|cuModuleGetFunction|cuLibrary|cuGreenCtx|cuMulticast}"
        # With no driver at all, CUDA calls its version insufficient.
        unless_near: "NVIDIA Driver was not detected"
        weight: 85
        confirmed_by: *no-cuda
        certain: true
        doubted_by: ["driver version is insufficient", "{cudaErrorInsufficientDriver|CUDA_ERROR_INSUFFICIENT}", "undefined symbol"]
      - text: ["forward compatibility was attempted on non supported HW", "device kernel image is invalid"]
        unless: "{HIP|ROCm} error"
        weight: 60
      - text: ["undefined symbol: nvml", "NVMLError_FunctionNotFound", "Cant find nvmlDevice"]
        weight: 62
    cases:
      - when: 'cuda>=(?P<cuda>\d+\.\d+)'
        meaning: The image requires CUDA $cuda, and the host's NVIDIA driver is older.
        fix: Update the driver until `nvidia-smi` shows CUDA $cuda, or take an image for an older CUDA; `builder pull --registry R` chooses one that the host can run.
      - when: 'found version (?P<major>\d\d)0(?P<minor>\d)0'
        meaning: The host's NVIDIA driver runs CUDA up to $major.$minor, and torch is built for a newer one.
        fix: Update the driver, or install a torch and a server that are built for CUDA $major.$minor or older.
    proved_by: [not driver-knows $cuda, not driver-runs-torch]
    ruled_out_by: [driver-knows $cuda]
  cuda-compat-shadow:
    meaning: The image's cuda-compat copy of the driver library is loaded in place of the host's, and does not fit the host's driver or card.
    fix: >-
      Take /usr/local/cuda/compat out of LD_LIBRARY_PATH and /etc/ld.so.conf.d, or use an image of
      `builder make --target cuda-a800`, which has none. `builder verify IMAGE` shows the order.
    check: "`ldconfig -p | grep libcuda.so.1; echo $LD_LIBRARY_PATH` in the container shows whether a compat folder comes first."
    signs:
      - text:
          - "unsupported display driver / cuda driver combination"
          - "{cuda-compat|cuda/compat|compat/libcuda}...{does not match|mismatch|older than the host}"
          - "forward compatibility was attempted on non supported HW"
          - "{CUDA_ERROR_SYSTEM_DRIVER_MISMATCH|cudaErrorSystemDriverMismatch|CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE|cudaErrorCompatNotSupportedOnDevice}"
          - "{cuInit|cudaGetDeviceCount|CUDA driver library}{ failed:| err:| returned| failed with error| init failure:|:} {803|804}"
        weight: 90
        confirmed_by: *no-cuda
        unless_near: "compatibility mode is UNAVAILABLE"
      - text: "{error|error code|failure|status|result|returned|err}{|:|=} {803|804}"
        also: ["cuda", "cuInit"]
        unless: "{803|804}#"
        generic: true
        weight: 65
      - text: ["CUDA driver version is insufficient", "driver on your system is too old", "PTX was compiled with an unsupported toolchain", "undefined symbol: cu", "kernel version...does not match DSO version", "Driver/library version mismatch"]
        near: "/compat/{|lib/|lib.real/}lib{cuda|nvidia}"
        weight: 88
        certain: true
    ruled_out_by: ["not path /usr/local/cuda*/compat"]
  two-platforms:
    meaning: vLLM finds two kinds of accelerator and will not choose. On a Hygon card, DTK's CUDA layer makes the NVIDIA probe answer too.
    fix: >-
      Do not source /opt/dtk/cuda/env.sh. Run `builder make --target dcu`, or in the container
      `builder patch apply vllm-platform-exclusive --target dcu`.
    check: "Start it with VLLM_LOGGING_LEVEL=DEBUG, which prints each platform's probe."
    signs:
      - text: ["Only one platform plugin can be activated", "Multiple platform plugins {activated|are active|detected}"]
        weight: 95
        certain: true
      - text: "{2|3} active drivers (...There should only be one"
        weight: 60
  no-platform:
    meaning: vLLM finds no accelerator. The container was not given the card and its driver, or this vLLM is built for another kind.
    fix: >-
      Start it with `builder run IMAGE --model DIR`, which passes the devices; `builder detect`
      shows what stops that. With no card, use `builder make --target cpu`.
    check: "Start it with VLLM_LOGGING_LEVEL=DEBUG, which prints why each platform was refused."
    signs:
      - text:
          - "Failed to infer device type"
          - "Device string must not be empty"
          - "No supported device detected"
          - "No accelerator (CUDA, XPU...is available"
          - "UnspecifiedPlatform object has no attribute"
          - "No supported accelerator ("
          - "{Unknown|Unsupported|Invalid} device type: {None|unspecified}"
        weight: 69
      - text: ["No platform detected, vLLM is running on UnspecifiedPlatform"]
        weight: 78
      - text: "NotImplementedError"
        near: ["in is_async_output_supported", "UnspecifiedPlatform", "vllm/platforms/interface.py"]
        weight: 60
      - text: "CUDA platform is not available because: {NVML Shared Library Not Found|Driver Not Loaded|Unknown Error|Insufficient Permissions}"
        cleared_by: ["detected platform", "Confirmed * platform is available", "Platform plugin * is activated"]
        near: "ROCm platform is not available"
        weight: 55
      - text: "not enough values to unpack (expected 2, got 1)"
        near: "resolve_obj_by_qualname"
        weight: 60
  device-not-accessible:
    meaning: The container cannot use the card. Its device files or driver were not passed in, or this user may not open them.
    fix: >-
      Start it with `builder run IMAGE --model DIR`, which passes the devices, mounts and the host's
      group ids; `builder run IMAGE --model DIR --print` shows them, and `builder detect` checks the host.
    check: "`nvidia-smi` or `hy-smi` on the host and then in the container, and `id; ls -l /dev/kfd /dev/dri /dev/nvidia*` there."
    on_load:
      rank: 0
      pattern: 'No (CUDA|HIP) GPUs are available|Found no NVIDIA driver|no (CUDA|ROCm)-capable device|CUDA driver is a stub library|CUDA driver version is insufficient|hipErrorNoDevice|Failed to infer device type|NVML Shared Library Not Found|0 active drivers'
    signs:
      - text:
          - "No {HIP GPUs|CUDA GPUs|XPU devices} are available"
          - "no {ROCm|CUDA|HIP}-capable device is detected"
          - "{hipErrorNoDevice|CUDA_ERROR_NO_DEVICE|cudaErrorNoDevice}"
          - "{Unable to open|Failed to open|Cannot open|Could not open|Cant open} {|device }/dev/{kfd|mkfd|dri|nvidia|bpu|ion}"
          - "/dev/{kfd|mkfd|dri|dri/*|nvidia*|bpu*|ion}{:| read-write:} {Permission denied|No such file|Operation not permitted}"
          - "Permission denied: /dev/{kfd|mkfd|dri|nvidia|bpu|ion}"
          - "Failed to initialize NVML: {Unknown Error|Insufficient Permissions|GPU access blocked}"
          - "nvidia-container-cli: initialization error"
          - "is not member of {video|render} group"
          - "ROCk module is NOT loaded"
          - "{kfd driver not loaded|permission problems block access}"
          - "RSMI_STATUS_{INIT_ERROR|PERMISSION}"
          - "NVIDIA-SMI has failed because it couldnt communicate"
          - "{open|opening} bpu {device|core} {failed|error}"
          - "Could not initialize Tensile host: No devices found"
          - "no device found or initialization failed"
          - "{Open|Opening} {mkfd|kfd} failed"
          - "Driver not initialized (amdgpu not found"
          - "AMDSMI_STATUS_{DRIVER_NOT_LOADED|NO_PERM}"
          - "only supported with GPUs, no GPUs found"
          - "error gathering device information while adding custom device"
          - "{hsa_init|hipInit} failed"
          - "{No|Not found any} {DCU|hycu|hydcu} {device|driver}"
          - "{Unable|Failed} to {open|access} {|the }{KFD|kfd|DRM render|render node}"
          - "{/dev/kfd|/dev/mkfd|/dev/nvidiactl|/dev/nvidia-uvm} {|is }{not found|does not exist|not accessible|missing}"
          - "No {AMD|ROCm|HIP|DCU|NVIDIA} {GPU|GPUs|devices} {found|were found|detected|available}"
          - "No {CUDA|HIP} devices {|were |are }{found|detected|visible}"
          - "hsa_init...HSA_STATUS_ERROR_{OUT_OF_RESOURCES|NOT_INITIALIZED}"
          - "hsa api call failure at...rocminfo"
          - "nvidia-container-cli: device error"
          - "{amdsmi_init|rsmi_init|hsaKmtOpenKFD}{|()} {failed|fail|error}"
          - "{bpu_core_open|hb_bpu_core_open|hb_mem_module_open}...fail"
        unless: ["version mismatch", "cuda error: unknown error"]
        weight: 74
      - text: ["Found no NVIDIA driver on your system", "No NVIDIA driver found on your system"]
        weight: 72
        weight_on: {hip: 30, cpu: 0}
      - text: ["lib{cuda|nvidia-ml}.so.1: cannot open shared object file", "NVMLError_{LibraryNotFound|DriverNotLoaded|NoPermission}", "0 active drivers ([])"]
        weight: 66
        weight_on: {hip: 30, cpu: 0}
      - text:
          - "{NVIDIA Container Toolkit|nvidia-docker run} to start this container"
          - "no compatible GPUs were discovered"
          - "nvidia-smi{: command not found|: not found|: executable file not found}"
          - "lib{cuda|nvidia-ml}.so.1: file too short"
        passing: true
        weight: 56
        weight_on: {cpu: 0}
      - text:
          - "torch.cuda.is_available() is False"
          - "{Error|Exception}: {CUDA|GPU|ROCm} is {not available|required but not available}"
          - "{Error|Exception}: No {GPU|CUDA device|CUDA GPU}{|s} {found|available|detected}"
          - "CUDA unknown error - this may be due to an incorrectly set up environment"
          - "hsa api call failure"
          - "{cuda|amdsmi} driver cant be loaded"
          - "No GPU memory values found"
          - "No devices were found"
          - "{Cannot|Could not|Unable to|Failed to} {find|detect} {|any |a }{GPU|CUDA device|CUDA-capable}"
        generic: true
        weight: 50
      - text: ["/dev/{kfd|mkfd|dri/*|nvidia*|bpu*|ion}{:| read-write:} Permission denied", "Permission denied: /dev/{kfd|mkfd|dri|nvidia|bpu|ion}", "is not member of {video|render} group"]
        weight: 80
        certain: true
    cases:
      - when: '(?i)/dev/m?kfd|/dev/dri|HIP GPUs|ROCm-capable|hipErrorNoDevice|render group'
        fix: >-
          Give the container `--device /dev/kfd --device /dev/dri` (and /dev/mkfd and a mount of
          /opt/hyhal on a Hygon host), and `--group-add` with the host's numeric ids of video and render.
          `builder run IMAGE --model DIR` does all that.
      - when: 'NVML: Unknown Error'
        meaning: The container has lost the card, as happens when systemd reloads under Docker's systemd cgroup driver.
        fix: Restart the container. To prevent it, pass the cards through CDI, or add `--device` for each /dev/nvidia* file.
      - when: '(?i)CUDA|NVIDIA|NVML'
        fix: >-
          Give the container `--gpus all`, or the pod a limit of nvidia.com/gpu and the nvidia runtime
          class, and check CUDA_VISIBLE_DEVICES. `builder run IMAGE --model DIR` passes the cards, and
          `builder detect` checks the host.
    proved_by: [not devices and not host cpu]
  container-toolkit-cdi-mode:
    meaning: The NVIDIA Container Toolkit runs in CDI or CSV mode, where its hook refuses Docker's `--gpus`.
    fix: In place of `--gpus all`, pass `--runtime nvidia --env NVIDIA_VISIBLE_DEVICES=all`, or `--device nvidia.com/gpu=all`.
    check: "`grep mode /etc/nvidia-container-runtime/config.toml` on the host."
    signs:
      - text: "invoking the NVIDIA Container Runtime Hook directly"
        weight: 95
        certain: true

title: Delivery
not_in_logs: builder's own commands report these; no server meets them.
faults:
  registry-unreachable:
    meaning: The registry does not answer, or kept answering with a temporary error.
    fix: Check its address and your proxy, and repeat the command; finished work is kept.
  registry-login:
    meaning: The registry refused the credentials, or the account may not use that repository.
    fix: Log in with `docker login HOST` or `podman login HOST`, and check the account's permissions.
  registry-tls:
    meaning: The registry's certificate is not trusted, or the registry has no TLS.
    fix: Put its CA in /etc/docker/certs.d/HOST/ca.crt, or use `builder pull --registry HOST --insecure`.
  registry-refused:
    meaning: The registry refused a request, or its answer is not an OCI registry's.
    fix: Check the address, and that the project exists and is writable.
  not-verified:
    meaning: The image has no receipt, or is not what the registry describes it as.
    fix: Build it with `builder make --target T`, and push that image.
  stand-in-image:
    meaning: The image was built on a stand-in for the vendor's software, and cannot serve.
    fix: Build it on the real base. For a test, use `builder push IMAGE --allow-stand-in`.
  immutable-tag-taken:
    meaning: The registry holds another build with the same inputs and package versions under the immutable tag.
    fix: Use that image, as `builder make --target T --push` does, or add `--no-cache` to that command to publish a fresh build.
  not-signed:
    meaning: The chosen image has no signature that the given key accepts.
    fix: Check the key. If you trust the image, sign it with `builder push IMAGE --key KEY`.
  signing-failed:
    meaning: cosign could not sign or check the image.
    fix: Check the key (private to sign, public to check), and that cosign is version 3.
  no-image-fits:
    meaning: None of the registry's images can run on this host.
    fix: Read why each was rejected, and push a target that fits what `builder detect` shows.
  no-driver:
    meaning: The host has an accelerator, but its driver is not loaded, or is incomplete.
    fix: Install the vendor's driver, and reboot.
    check: "`builder detect` on the host."
    signs:
      - text: ["nvidia-container-cli: initialization error: {nvml error: driver not loaded|load library failed: libnvidia-ml|WSL environment detected but no adapters}", "NVIDIA-SMI has failed because it couldnt communicate", "ROCk module is NOT loaded"]
        weight: 75
    proved_by: [host-fault no-driver]
    ruled_out_by: [not host-fault no-driver]
  driver-broken:
    meaning: NVIDIA's driver is loaded, but nvidia-smi fails.
    fix: Reboot if the driver was upgraded while it was loaded; otherwise see `dmesg`.
    check: "`nvidia-smi` on the host fails in the same way."
    signs:
      - text: "Driver/library version mismatch"
        weight: 85
  no-container-toolkit:
    meaning: The host lacks the NVIDIA Container Toolkit, so containers cannot use the cards.
    fix: >-
      Install nvidia-container-toolkit, run `nvidia-ctk runtime configure --runtime=docker` and
      restart Docker. For Podman, run `nvidia-ctk cdi generate --output=/etc/cdi/nvidia.yaml`.
    check: "`nvidia-ctk --version; docker info | grep -i runtimes` on the host."
    signs:
      - text:
          - "could not select device driver...with capabilities"
          - "unknown {or invalid runtime name:|runtime specified} nvidia"
          - "unresolvable CDI devices nvidia"
          - "failed to discover GPU vendor from CDI"
          - "nvidia-container-{runtime-hook|runtime|toolkit|cli}: {executable file not found|no such file}"
          - "couldnt find binary nvidia-container-cli"
          - "no runtime for nvidia is configured"
          - "RuntimeHandler nvidia not supported"
        weight: 85
        certain: true
        # A host with no NVIDIA card, or with a stale CDI file, says these too.
        doubted_by: ["CDI"]
    proved_by: [host-fault no-container-toolkit]
    ruled_out_by: [host hip]
  no-fabric-manager:
    meaning: The cards are joined by NVSwitches, and no fabric manager was seen running.
    fix: Install the nvidia-fabricmanager of the driver's exact version, and start it.
    check: "`systemctl status nvidia-fabricmanager` on the host."
    signs:
      - text: "Error 802: system not yet initialized"
        weight: 70
  mixed-accelerators:
    meaning: The host has accelerators of several vendors, and only one vendor's are described.
    fix: To choose for the other, edit the description and use `builder pull --registry HOST --host FILE`.
  bundle-damaged:
    meaning: The bundle is truncated, or differs from its checksums.
    fix: Copy the file again, and try the copy with `builder load FILE --check`.
  bundle-unsafe:
    meaning: The archive holds a link or a path that no bundle has.
    fix: Do not load it. Make the bundle again with `builder bundle IMAGE --out FILE`.
  base-missing:
    meaning: The bundle leaves out layers that no image in this engine has.
    fix: Load the image that the message names first, or bundle the whole image.
  nothing-left-out:
    meaning: The image to leave out shares no layer with the bundled one, so the bundle is whole.
    fix: Name the image's base, or an earlier build that was made from the same build cache.

title: Sealing and running
faults:
  seal-incomplete:
    meaning: The sealed image still compiled a kernel in the last round of its proof.
    fix: Choose server arguments that avoid that kernel, or serve the image unsealed.
    not_in_logs: Only a seal's proof shows it.
  seal-mismatch:
    meaning: A sealed image was started with another model, device, arguments or variables.
    fix: Run `builder seal` on the unsealed image, with what you serve and where you serve it.
    check: "The same line names what differs from the seal."
    signs:
      - text: "builder: this image was sealed for"
        certain: true
  seal-does-not-fit:
    meaning: A seal file was made with another torch, Triton, server, patch or SDK than the image has.
    fix: Seal this image itself, or build the one that the seal was made for.
    not_in_logs: builder reports it itself.
  warm-up-refused:
    meaning: The server refused one kind of warm-up request, so the seal may lack its kernels.
    fix: If you serve such requests, run `builder seal` with server arguments that allow them.
    not_in_logs: Only a seal's warm-up shows it.
  server-failed:
    meaning: The server ended, hung or failed a request, and no known fault fits its log.
    fix: Look for the first error in the saved log.
    not_in_logs: It stands for an error that no rule fits.
  server-stalled:
    meaning: The server is healthy, and answered no request for two minutes while it compiled nothing.
    fix: Start it with `builder run`, and read its log.
    not_in_logs: The server logs nothing.
  address-unavailable:
    meaning: The server's port is taken, or its address is not one of this host's.
    fix: Stop what uses the port, or give `builder run` another `--port` or `--host`. If VLLM_PORT is set, it must differ from the server's port.
    check: "`ss -ltnp` shows what listens on the port. vLLM also takes the port in VLLM_PORT for itself."
    signs:
      - text: ["Address already in use", "EADDRINUSE", "port is already allocated", "bind...Cannot assign requested address", "could not bind on any address"]
        certain: true
  not-simulated:
    meaning: The server made a call that the simulated card does not model.
    fix: Choose server arguments that avoid the call, or leave out `--simulate` and use a real card.
    check: "Start it on a real card."
    signs:
      - text: "simulated card: ...is not modelled"
        certain: true
  simulated-answers:
    meaning: The server runs on a simulated card, so its answers and its speed mean nothing.
    fix: Use it only to see what your requests compile.
    not_in_logs: builder reports it itself.
  driver-compiles-ptx:
    meaning: A kernel has only PTX for the card, and a simulated driver cannot compile that ahead.
    fix: Run `builder seal` on the real card, which keeps the driver's cache.
    not_in_logs: Only a seal's proof shows it.
  kv-blocks-pinned:
    meaning: A kernel holds the number of KV blocks, so the sealed command fixes that number.
    fix: For another number, give it among the server's arguments to `builder seal`.
    not_in_logs: It describes a sealed command, and is no failure.
  must-be-sealed:
    meaning: The server compiles with nvcc for each model, and an image keeps no nvcc.
    fix: Run `builder seal IMAGE --model DIR --simulate CARD`, and serve the result.
    not_in_logs: A server that is started anyway reports the missing nvcc, which has its own rule.

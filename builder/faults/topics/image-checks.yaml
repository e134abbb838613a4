title: Checks of an image
faults:
  load-failed:
    meaning: A module or library does not load, and its error fits no known fault.
    fix: Load it by hand in the image to see the whole error.
    not_in_logs: It stands for an error that no rule fits.
  load-hangs:
    meaning: Loading a module or library did not end.
    fix: Load it by hand in the image, with no network, to see what it waits for.
    on_load:
      rank: 190
      pattern: '^the process hung'
    not_in_logs: A hang leaves no line in a log.
  load-crashes:
    meaning: Loading a module or library killed the process.
    fix: Load it by hand in the image with `python3 -X faulthandler` to see where it stops.
    on_load:
      rank: 200
      pattern: '^the process ended'
    not_in_logs: A crash's line does not say that a load caused it.
  file-not-readable:
    meaning: A file that the server loads can be read only by its owner.
    fix: Make the file and its folders readable by all users.
    check: "`namei -l PATH` in the container shows the folder or link that this user cannot access."
    signs:
      - text:
          - "Permission denied{:| (os error 13):} /...{.safetensors|.gguf|config.json|tokenizer.json|tokenizer.model|.jinja|.bin|.py|.so|.pth}"
          - "{.safetensors|.gguf|.json|.jinja}{:|: [Errno 13]| (}Permission denied"
          - "cannot open shared object file: Permission denied"
          - "cant open file ...Permission denied"
          - "Permission denied: /.../bin/{ptxas|python}"
          - "bad interpreter: Permission denied"
          - "{exec|exec:} ...: permission denied"
          - "{sh: #|line #|bash}: ...{/python|/python3|/vllm|.sh}: Permission denied"
        unless: ["{.lock|.tmp|.incomplete|.pyc}", "/{.cache|.config|.triton|cubins|jit|dev|proc|sys}/", "docker.sock"]
        unless_near: ["makedirs", "mkdir", ", {w|wb|a})"]
        weight: 82
        certain: true
      - text: ["Permission denied: /{model|root/.local/share/uv|mnt/model}", "failed to get the Python codec of the filesystem encoding"]
        unless_near: ["makedirs", "mkdir", "filelock"]
        weight: 61
      # Few serving images lack python3. A venv's link into /root is dead to any other user.
      - text: "exec: python3: executable file not found"
        weight: 63
    cases:
      - when: 'exec: \W*python3\W*: executable'
        meaning: The image's python3 may be a link into a folder that this user cannot enter, as uv's Python under /root is.
        fix: Install Python outside /root (UV_PYTHON_INSTALL_DIR=/opt/python) and build again, or run the container as root.
        check: "`docker run --rm --user 0 --entrypoint sh IMAGE -c 'readlink -f $$(command -v python3)'` shows where it leads."
      - when: '(?P<path>/[\w./+-]+)'
        meaning: The container's user may not read or run $path.
        fix: Run `chmod a+rX` on $path and its folders (`a+rx` for a program), or start the container as its owner. Under SELinux, mount it with `:z`.
        check: "`namei -l $path` in the container shows the folder or link that this user cannot access."
    proved_by: ["path $path and not readable $path"]
    on_load:
      rank: 110
      pattern: 'shared object file: Permission denied'
  library-not-found:
    meaning: A pattern in the recipe's `checks.libraries` matches no file.
    fix: Install the package that holds it, or correct the pattern.
    not_in_logs: It describes builder's own check, and no server meets it.
  library-damaged:
    meaning: A native library is truncated or malformed.
    fix: Install its package again, with `builder make --target T --no-cache`.
    on_load:
      rank: 120
      pattern: 'invalid ELF header|file too short|ELF load command|^the process ended: Bus error'
    check: "`builder verify IMAGE` loads the image's libraries."
    signs:
      # Below the rules for a compile cache and for the driver, whose files fail in the same words.
      - text: ".so{|.*}: {file too short|invalid ELF header}"
        weight: 58
  entry-point-missing:
    meaning: The image's entry point is not in the image, or is not a program.
    fix: Correct the recipe's `entrypoint`, or the `outputs` of the component that makes it.
    check: "`docker run --rm --entrypoint sh IMAGE -c 'command -v PROGRAM'` shows whether it is on PATH."
    signs:
      - text: ["exec: ...: executable file not found in", "executable file ... not found in $PATH", "exec: ...: stat ...: no such file or directory", "exec /...: no such file or directory", "{sh: #|line #|bash}: {|exec: }{vllm|sglang|python|python3|llama-server|lmdeploy}: {not found|command not found}", "/usr/bin/env: ...: No such file or directory", "bad interpreter: No such file", "exec: --: invalid option"]
        unless: ["nvidia-", "exec: {gcc|g++|cc|nvcc|ninja}:"]
        weight: 62
    cases:
      - when: '(?:exec:? |file |: )[\\"`]{0,3}(?P<program>[\w./-][\w./+-]*)[\\"`]{0,3}:? (?:executable file |command )?(?:not found|stat|no such file)'
        meaning: The container's command, $program, is not on the image's PATH, or is a script whose interpreter is not.
        fix: Give the program's full path, or correct the command, which replaces or follows the image's entry point. If $program is a script, give it Unix line ends.
        check: "`docker run --rm --entrypoint sh IMAGE -c 'command -v $program'` shows whether it is on PATH."
    proved_by: ["not program $program"]
  bad-package-metadata:
    meaning: An installed package states a version or requirement that cannot be read.
    fix: Install a build of the package with valid metadata.
    not_in_logs: It describes builder's own check, and no server meets it.
  gpu-ptx-only:
    meaning: A library has only PTX for this card. The driver compiles it at every start, if it is new enough.
    fix: Take a build with machine code for the recipe's `accelerator.architectures`.
    not_in_logs: It only slows the start, or shows as `driver-too-old`.
  kernel-mismatch:
    meaning: On the card, a prebuilt kernel gives another result than its CPU reference.
    fix: Do not serve from this image. Check that the recipe's `accelerator.architectures` names this card, and run `builder make`.
    not_in_logs: The server logs no error, and its answers are wrong.
  receipt-outdated:
    meaning: Packages were changed after builder wrote the image's receipt.
    fix: Put the change in the recipe and run `builder make`.
    not_in_logs: It describes builder's own check, and no server meets it.
  waiver-unused:
    meaning: A waiver in the recipe matches no finding.
    fix: Remove it from `checks.waive`.
    not_in_logs: It describes builder's own check, and no server meets it.
  check-broken:
    meaning: A check could not finish.
    fix: Look for damaged or unreadable files in the image; if there are none, report a bug.
    not_in_logs: It describes builder's own check, and no server meets it.
  kernels-left:
    meaning: The server compiles kernels at its start or on its first requests.
    fix: Compile them ahead with `builder seal IMAGE --model DIR --simulate CARD`.
    not_in_logs: It only slows the server, or shows as a fault of the compile.
  server-not-tried:
    meaning: This machine could not start the image's server, so the gate does not know that it serves.
    fix: Fix the problem that the message names, and run `builder verify IMAGE`.
    not_in_logs: It describes builder's own check, and no server meets it.

title: Running builder
not_in_logs: builder's own commands report these; no server meets them.
faults:
  bad-input:
    meaning: A file, flag or argument is wrong.
    fix: Correct what the message names.
  missing-on-host:
    meaning: This machine lacks something that the command needs, or a path cannot be used.
    fix: Provide what the message names.
  check-failed:
    meaning: A check failed, so the command stopped.
    fix: Fix the problems that the check reports.
  build-step-failed:
    meaning: A step of the build failed. Where its log shows a known fault, that is listed first.
    fix: Read the step's last lines; the message names the file with the whole log.
  source-build-failed:
    meaning: An entry of `source_packages` did not build. The message has the compiler's first error.
    fix: Fix the source, or give the entry `patches`, `env` or `build_requires`.
  no-engine:
    meaning: Neither Docker nor Podman answers.
    fix: Start one, or choose with `builder make --target T --engine podman`.
  disk-full:
    meaning: The disk is full, or has too little room for this build.
    fix: Free some space and repeat the command; finished steps are cached.
    check: "`df -h`, on the host and in the container."
    signs:
      # Below the rules for /dev/shm, which fails in the same words.
      - text: "No space left on device"
        weight: 55
  bootstrap-failed:
    meaning: The Debian base could not be made from the package mirror.
    fix: Set BUILDER_DEBIAN_MIRROR to a mirror that you can reach, or use `builder make --target T --base REF`.
  pull-failed:
    meaning: An image could not be pulled.
    fix: Check its name and your credentials, name a copy with `builder make --target T --base REF`, or bring one with `builder load FILE`.
    check: "`docker pull IMAGE` on the same host shows the registry's answer."
    signs:
      - text: ["pull access denied for", "manifest for...not found", "ErrImagePull", "ImagePullBackOff"]
        weight: 60
  push-failed:
    meaning: An image could not be pushed.
    fix: Check the registry and your credentials, and repeat `builder push IMAGE`; finished layers are kept.
  index-unreachable:
    meaning: The package index, or the host of a source archive, cannot be reached.
    fix: >-
      Point pip at an index that answers, with PIP_INDEX_URL or pip.conf, and remove any that the
      base image sets. Behind a proxy, set HTTPS_PROXY and PIP_CERT.
    check: "`pip config list; pip index versions pip` in the base image shows the index, and whether it answers."
    signs:
      - text:
          - "Retrying (Retry(total=...after connection broken by"
          - "Could not fetch URL"
          - "Could not install packages due to an {OSError|EnvironmentError}: HTTP"
          - "pip._vendor.urllib3.exceptions.{ReadTimeout|Protocol|MaxRetry|SSL}Error"
        near: ["/simple/", "pip._vendor", "No matching distribution", "Could not install packages", "Looking in indexes"]
        cleared_by: ["Successfully installed"]
        confirmed_by: ["No matching distribution", "Could not find a version"]
        weight: 85
        certain: true
      - text:
          - "Failed to fetch{:|} http...{/simple|.whl|InRelease|.deb|Packages}"
          - "error sending request for url (...{/simple|.whl}"
          - "Failed to download distribution due to network timeout"
          - "could not be queried due to a lack of valid authentication"
          - "CondaHTTPError: HTTP 000"
          - "Failed to download metadata for repo"
          - "HTTP error # while getting"
          - "fatal: unable to access http"
          - "Failed to clone repository: http"
          - "Temporary failure resolving"
        weight: 74
      # pip says the same of a package with no wheel for this Python or CPU type.
      - text: "(from versions: none)"
        weight: 55
    cases:
      - when: 'Looking in indexes: \w+://(?:\S*@)?(?P<host>[\w.-]+)'
        near: true
        meaning: pip gets no answer, or no such package, from the index at $host.
        fix: Set PIP_INDEX_URL to an index that answers, and take $host out of the image's pip.conf and variables if it is gone.
      - when: '(?:host=.|https?://(?:\S*@)?)(?P<host>[\w.-]+)'
        meaning: $host, which the build downloads from, cannot be reached or refuses.
        fix: Name a mirror in place of $host, or give the build HTTPS_PROXY, credentials or your CA certificate.
        check: "`curl -I https://$host/` in a container of the base image."
  checksum-mismatch:
    meaning: A download differs from the checksum that is pinned for it.
    fix: If you changed its version, check the new file and update the pin. Otherwise download it again.
  fetched-file-damaged:
    meaning: A file in the folder of `builder fetch` is missing, or is not the one that was fetched.
    fix: Copy the named files again, or repeat `builder fetch --target T --out DIR`.
  not-fetched:
    meaning: The recipe asks for a package, base or source that the fetched folder does not have.
    fix: Repeat `builder fetch --target T --out DIR` for the changed recipe, where there is a network.
  stale-lock:
    meaning: The lock was made for another recipe or another base.
    fix: Run `builder lock --target T`.
  agent-failed:
    meaning: The image's Python cannot run builder's agent.
    fix: "Put Python 3.9 or later on the image's PATH as python3, or set `python: none` in the recipe."
  interrupted:
    meaning: The command was stopped by Ctrl-C or a signal.
    fix: Run it again; finished work is kept.
  internal-error:
    meaning: builder itself went wrong.
    fix: Run the command again with --debug, and report what that prints.

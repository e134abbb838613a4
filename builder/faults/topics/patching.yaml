title: Patches and prebuilds
not_in_logs: builder reports these while it patches or checks an image.
faults:
  patch-missing:
    meaning: A package has a fault that a known patch fixes, and the patch is not applied.
    fix: Add it to the recipe's `patches` and run `builder make`, or run `builder patch apply --target T` in place.
  patch-left-out:
    meaning: A patch's edits fit, but its probe passes without them, so it was not applied.
    fix: If the fault is there, make the probe call fault() on it. If not, narrow the patch's `versions`.
  patch-drifted:
    meaning: A patch does not fit this release of its package.
    fix: Adapt it (a copy in ./patches replaces the shipped one), or leave it out.
  patch-out-of-range:
    meaning: The lock has a release of a package that some of the recipe's patches are not for.
    fix: Choose a release in their range, or take them out of the recipe's `patches`. Then run `builder lock --target T`.
  patch-needs-build:
    meaning: A diff changes a source that is compiled when its package is built.
    fix: List the changed source under the recipe's `source_packages`, or import the rest with `--exclude`.
  patch-no-original:
    meaning: No available wheel or image has the original of a file that was edited by hand.
    fix: Give `builder patch capture` the installed wheel with `--wheel FILE`.
  patch-probe-failed:
    meaning: A patch fits, but its probe still shows the fault, so nothing was changed.
    fix: Adapt it (a copy in ./patches replaces the shipped one), or leave it out.
  probe-failed:
    meaning: An applied patch's probe fails in the finished image.
    fix: Make the patched code work for any user, on a read-only root, with no network.
  patch-not-intact:
    meaning: A patched file in the image was changed afterwards.
    fix: Remove the step that changes it, and run `builder make`.
  patched-file-changed:
    meaning: A patched file was edited since, and continuing would lose that edit.
    fix: Undo the edit, or reinstall the package and run `builder patch apply --target T`.
  patch-not-writable:
    meaning: The environment's files cannot be written. Nothing was changed.
    fix: Run as the owner of the environment, with free space there.
  patch-interrupted:
    meaning: A patch run was killed while it moved files into place.
    fix: Run `builder patch apply` or `builder patch revert`; each first undoes that run.
  patch-state-damaged:
    meaning: The record or the backups of applied patches are missing or damaged.
    fix: Reinstall the patched packages, remove the state's patches folder, and run `builder patch apply`.
  patch-state-too-new:
    meaning: A newer builder applied the patches in this environment.
    fix: Upgrade builder.
  jit-hip-half-ops:
    meaning: A CUDA kernel uses half-precision operators that torch's flags turn off under hipcc.
    fix: For xgrammar, run `builder make --target dcu`, or `builder patch apply xgrammar-hip-infinity` in place.
    check: "`builder verify IMAGE --target dcu` tries the image's kernels."
    signs:
      - text:
          - "invalid argument type __{half|hip_bfloat16} to unary expression"
          - "use of undeclared identifier {CUDART_INF_FP16|CUDART_INF_BF16|HIPRT_INF_}"
        weight: 75
  triton-out-of-resources:
    meaning: A Triton kernel asks for more threads than the card allows, as it assumes warps of 32.
    fix: For xgrammar, add xgrammar-triton-wavefront to the recipe's `patches`, or run `builder patch apply xgrammar-triton-wavefront`.
    check: "`builder patch list` shows whether a patch covers the kernel in the traceback."
    signs:
      - text: "out of resource: threads, Required"
  prebuild-failed:
    meaning: An extension did not compile.
    fix: Fix the errors in the compiler's output; `builder diagnose FILE` reads them.
  prebuild-empty:
    meaning: Importing a module of `prebuild.modules` asked torch to compile nothing.
    fix: Name the module that calls `load` or `load_inline` on import, or patch out the condition that it waits for.
  prebuild-left-out:
    meaning: A module was not prebuilt, for the reason given.
    fix: No action is needed if the server does not use that module.
  prebuilt-damaged:
    meaning: A prebuilt extension is missing, or changed after it was built.
    fix: Run `builder make --target T --no-cache`.
  prebuilt-not-loaded:
    meaning: A module imports, but does not load its prebuilt extension.
    fix: Patch the module so that it neither skips the load nor swallows its error.
  prebuilt-unreadable:
    meaning: The record of a prebuilt extension is damaged, or from a newer builder.
    fix: Upgrade builder, or delete that folder and run `builder prebuild --target T`.
  guard-not-installed:
    meaning: The hook that loads prebuilt extensions cannot be written into the environment.
    fix: Run `builder prebuild --target T` as the owner of the environment.

title: Boards with a BPU
not_in_logs: builder reports these while it prepares an image or a model.
faults:
  sdk-missing:
    meaning: The build needs the vendor's SDK, and could not get it from the vendor's package repository.
    fix: >-
      Run `apt-get download hobot-dnn` on the board, then `builder make --target rdk-s100 --sdk FILE`.
    check: "`curl -I URL` on this machine, with the repository that the log names."
    signs:
      - text: "cannot get the vendor...s SDK"
        weight: 97
        certain: true
  sdk-unusable:
    meaning: What was given as the SDK is damaged, is for another CPU type, or lacks a file that the recipe names.
    fix: Give `--sdk` the vendor's arm64 package, or a root folder that has it installed.
  export-missing:
    meaning: A file that the recipe's `export.files` names is not in the image.
    fix: Correct the path, or the `outputs` of the component that makes it.
  bpu-runtime-missing:
    meaning: The runner cannot use the board's BPU libraries. They are not mounted, or it was built on a stand-in SDK.
    fix: >-
      Give the container the flags of `builder run IMAGE --print`, and build with the board's own
      package: `builder make --target rdk-s100 --sdk FILE`.
    check: "`builder run IMAGE --print` shows the mounts that the container needs."
    signs:
      - text: ["cannot load the BPU runtime", "built on a stand-in SDK, and cannot use the real runtime"]
        weight: 97
        certain: true
  bpu-graph-mismatch:
    meaning: The encoder's inputs or outputs are not those of Qwen2.5-VL's vision encoder at one fixed picture size.
    fix: >-
      Export it with one float32 input of [1, 3, patches, 392] or [patches, 1176] and one output of
      [patches / 4, width], then run `builder model bpu` again.
  bpu-graph-unchecked:
    meaning: The ONNX file does not state its output's shape, so only the board can check it.
    fix: Run onnx's shape inference on the file.
  bpu-opset:
    meaning: The ONNX file's opset or IR version is outside what the vendor's toolchain documents.
    fix: Export it with an opset from 10 to 19, and an IR version up to 9.
  bpu-calibration-thin:
    meaning: The encoder is calibrated on too few pictures, or some files were left out. Values beyond the measured ranges are clipped.
    fix: Give `builder model bpu` 20 to 100 JPEG, PNG or BMP pictures like those that the board will see.
  bpu-compile-failed:
    meaning: The vendor's hb_compile failed, or wrote no model.
    fix: Read compile.log in the output folder. `--optimize O0` reaches the same failure sooner.

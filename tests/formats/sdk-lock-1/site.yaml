base: {image: registry.example.com/base:1}
accelerator: {kind: cpu}
python: none
build_sdk:
  package: vendor-dnn
  repository: http://apt.example.com/board jammy main
  files: [usr/include/vendor]
components:
  runner: {script: rdk-runner/build.sh, uses_sdk: true}

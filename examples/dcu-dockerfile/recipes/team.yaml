extends: dcu
description: A team's own Dockerfile, with the DCU patches and the prebuilt kernel on top

base:
  dockerfile: ../Dockerfile
  args:
    BASE: image.sourcefind.cn:5000/dcu/admin/base/custom:ray-2.42.1-ubuntu22.04-dtk25.04-rc6-das1.4-vllm0.7.2-py3.10-rocblas-86461
    TEAM: search

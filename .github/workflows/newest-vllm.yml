# Shows early that a new vLLM release breaks a patch, a hook or the seal. It pushes nothing.
name: newest vLLM

on:
  schedule:
    - cron: "17 3 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  try:
    # It needs Docker with buildx, mmdebstrap, and 25 GB of free disk.
    runs-on: [self-hosted, linux]
    timeout-minutes: 180
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: pip install .
      - id: try
        run: python scripts/try_newest_vllm.py
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: newest-vllm
          path: build/newest-vllm/*/recipes

# Builds the recipes in ./recipes. A pull request builds and verifies the targets that it touches.
# main pushes each target that the registry lacks. A target with a config and a tokenizer in
# models/NAME is also sealed for that model, on a simulated card. See docs/ci.md for ci/requirements.txt.
name: images

on:
  pull_request:
  push:
    branches: [main]
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: images-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  targets:
    runs-on: ubuntu-latest
    timeout-minutes: 10
    outputs:
      matrix: ${{ steps.matrix.outputs.matrix }}
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: pip install --requirement ci/requirements.txt
      - id: matrix
        env:
          # Empty outside a pull request, which keeps every target.
          SINCE: ${{ github.event.pull_request.base.sha }}
        run: |
          matrix=$(builder matrix --changed-since "$SINCE" --watch ci --watch .github)
          echo "matrix=$matrix" >>"$GITHUB_OUTPUT"

  make:
    needs: targets
    # GitHub refuses an empty matrix. A fork's pull request is not built.
    if: ${{ fromJSON(needs.targets.outputs.matrix).include[0] && !github.event.pull_request.head.repo.fork }}
    name: make ${{ matrix.name }}
    # It needs Docker with buildx, mmdebstrap, and free disk: 25 GB for a CUDA target, 15 GB for
    # `cpu`. `matrix.disk_gb` has the figure from each recipe.
    runs-on: [self-hosted, linux]
    timeout-minutes: 180
    permissions:
      contents: read
      packages: write
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(needs.targets.outputs.matrix) }}
    env:
      TARGET: ${{ matrix.target }}
      MODEL: models/${{ matrix.name }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: pip install --requirement ci/requirements.txt
      - name: Name the registry
        run: echo "REGISTRY=ghcr.io/${GITHUB_REPOSITORY,,}" >>"$GITHUB_ENV"
      - uses: docker/login-action@v3
        with:
          registry: ghcr.io
          username: ${{ github.actor }}
          password: ${{ github.token }}
      - id: make
        name: Build, verify and seal; on main, push
        run: |
          set -- --target "$TARGET" --locked --cache-from "$REGISTRY/cache"
          if [ -d "$MODEL" ]; then
            set -- "$@" --model "$MODEL" --seal
          fi
          if [ "$GITHUB_REF" = refs/heads/main ]; then
            set -- "$@" --cache-to "$REGISTRY/cache" --push --registry "$REGISTRY"
          fi
          builder make "$@" --json >report.json
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: report-${{ matrix.name }}
          path: report.json

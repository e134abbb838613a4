# Builds, verifies and pushes the shipped targets as ghcr.io/OWNER/REPOSITORY/TARGET:VERSION.
name: release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+"]

permissions:
  contents: read

jobs:
  targets:
    runs-on: ubuntu-latest
    timeout-minutes: 10
    outputs:
      matrix: ${{ steps.matrix.outputs.matrix }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: pip install .
      - id: version
        name: Check that the tag is builder's version
        run: |
          version=$(builder --version)
          if [ "$version" != "builder ${GITHUB_REF_NAME#v}" ]; then
            echo "The tag is $GITHUB_REF_NAME, but this commit is $version." >&2
            exit 1
          fi
      - id: matrix
        env:
          # Names separated by spaces, in the place of the default ones.
          TARGETS: ${{ vars.RELEASE_TARGETS }}
          # The other shipped targets need a vendor's image or SDK, which no shipped lock pins.
          DEFAULT_TARGETS: cpu cuda-a800 cuda-a800-cu13 cuda-a800-sglang
        run: |
          set --
          for target in ${TARGETS:-$DEFAULT_TARGETS}; do
            set -- "$@" --target "$target"
          done
          matrix=$(builder matrix "$@")
          echo "matrix=$matrix" >>"$GITHUB_OUTPUT"

  make:
    needs: targets
    name: make ${{ matrix.name }}
    # It needs Docker with buildx, mmdebstrap, and free disk: 25 GB for a CUDA target, 15 GB for `cpu`.
    runs-on: [self-hosted, linux]
    timeout-minutes: 180
    permissions:
      contents: read
      packages: write
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(needs.targets.outputs.matrix) }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: pip install .
      - name: Name the registry
        run: echo "REGISTRY=ghcr.io/${GITHUB_REPOSITORY,,}" >>"$GITHUB_ENV"
      - uses: docker/login-action@v3
        with:
          registry: ghcr.io
          username: ${{ github.actor }}
          password: ${{ github.token }}
      - id: make
        name: Build, verify and push
        env:
          TARGET: ${{ matrix.target }}
        # --no-cache: a self-hosted runner keeps its cache, and a release needs Debian's updates.
        run: |
          builder make --target "$TARGET" --locked --no-cache \
            --tag "builder-{target}:${GITHUB_REF_NAME#v}" --push --registry "$REGISTRY" \
            --json >report.json
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: report-${{ matrix.name }}
          path: report.json

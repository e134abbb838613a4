# The job of each target. The default branch pushes what the registry lacks; a merge request only
# builds and verifies. A target with a config and a tokenizer in models/NAME is also sealed for that
# model, on a simulated card. The engine is a Docker service, so the runner must be a privileged one.
# It needs free disk: 25 GB for a CUDA target, 15 GB for `cpu`. TARGET_DISK_GB has each recipe's figure.
.make:
  image: python:3.13-trixie
  services:
    - docker:28-dind
  timeout: 3h
  variables:
    DOCKER_HOST: tcp://docker:2376
    DOCKER_TLS_CERTDIR: /certs
    DOCKER_TLS_VERIFY: "1"
    DOCKER_CERT_PATH: /certs/client
    # The simulated card and the model are mounted, so they must be where the service sees them too.
    BUILDER_CACHE: $CI_PROJECT_DIR/.builder/cache
    TMPDIR: $CI_PROJECT_DIR/.builder
  before_script:
    - mkdir -p "$TMPDIR"
    - apt-get update
    - apt-get install --yes --no-install-recommends docker-cli docker-buildx mmdebstrap
    - pip install --requirement ci/requirements.txt
    - echo "$CI_REGISTRY_PASSWORD" | docker login --username "$CI_REGISTRY_USER" --password-stdin "$CI_REGISTRY"
  script:
    - |
      set -- --target "$TARGET" --locked --cache-from "$CI_REGISTRY_IMAGE/cache"
      if [ -d "models/$TARGET_NAME" ]; then
        set -- "$@" --model "models/$TARGET_NAME" --seal
      fi
      if [ "${CI_COMMIT_BRANCH:-}" = "$CI_DEFAULT_BRANCH" ]; then
        set -- "$@" --cache-to "$CI_REGISTRY_IMAGE/cache" --push --registry "$CI_REGISTRY_IMAGE"
      fi
      builder make "$@" --json >report.json
  artifacts:
    when: always
    paths: [report.json]

# Usage: run-steps.sh FIRST_NUMBER 'PROTECTED_PACKAGE...' STEP...
# Runs a recipe's own steps. They get the user's mirrors, proxies and CA bundle. Unlike our steps,
# they keep the image's home directory and its settings for pip, as a Dockerfile's RUN does.
set -eu

here=${0%/*} number=$1 protected=$2
shift 2
# capture-changes.sh has its own temporary directory, which the image does not keep.
[ "${TMPDIR:-}" != /run/builder ] || unset TMPDIR
temporary=${TMPDIR:-/tmp}
scratch=$(mktemp -d -p /tmp)
trap 'rm -rf "$scratch"' EXIT

export HOME="$BUILDER_HOME" PIP_NO_CACHE_DIR=1 UV_NO_CACHE=1
# A base that builder made may forbid compiling, which is meant for its server.
export BUILDER_JIT=allow
[ ! -f /run/builder/env ] || . /run/builder/env

# An earlier step may have added a CA of its own to the image's bundle.
trust_both_bundles() {
    bundle=$scratch/ca.pem
    cat /run/builder/ca.pem "$image_bundle" >"$bundle" 2>/dev/null || true
    export SSL_CERT_FILE="$bundle" PIP_CERT="$bundle" REQUESTS_CA_BUNDLE="$bundle"
    export CURL_CA_BUNDLE="$bundle" GIT_SSL_CAINFO="$bundle"
}

run_step() {
    script=$1
    if command -v bash >/dev/null; then
        set -- bash -e -o pipefail -c -- "$script"
    else
        set -- sh -e -c -- "$script"
    fi
    if ! command -v apt-get >/dev/null; then
        "$@"
        return
    fi
    # The names of apt's lists may hold a mirror's token, so no layer keeps them for a later step.
    case $script in
    *apt*update*) ;;
    *apt*install*) TMPDIR=$scratch sh "$here/install-system.sh" --run apt-get -q update || true ;;
    esac
    TMPDIR=$scratch sh "$here/install-system.sh" --run env TMPDIR="$temporary" "$@"
}

check_packages() {
    [ -z "$protected" ] || python3 "$here/protect_packages.py" "$1" "$scratch/packages" "$protected" "$number"
}

# The server's user must still be able to write to its home, where root has just made directories.
return_home() {
    [ -d "$HOME" ] || return 0
    owner=$(stat -c %u:%g "$HOME")
    [ "${owner%:*}" = 0 ] || find "$HOME" -xdev -user 0 -newer "$scratch/start" -exec chown -h "$owner" {} +
}

touch -d @$(($(date +%s) - 1)) "$scratch/start"
image_bundle=${SSL_CERT_FILE:-/etc/ssl/certs/ca-certificates.crt}
for step in "$@"; do
    [ ! -s /run/builder/ca.pem ] || trust_both_bundles
    check_packages record
    status=0
    run_step "$step" </dev/null || status=$?
    if [ "$status" != 0 ]; then
        printf '\n{"error": {"id": "build-step-failed", "where": "steps", "message": "%s", "fix": "%s"}}\n' \
            "step $number exited with status $status" "Fix the cause that its output shows."
        exit "$status"
    fi
    check_packages compare
    return_home
    number=$((number + 1))
done

# Usage: build-component.sh PLATFORM SCRIPT OUTPUT...
set -eu

export TARGET_PLATFORM="$1" FILES=/build/files NEEDS=/build/needs OUT=/build/out
export SOURCE=/build/unpacked
# A base that builder made may forbid compiling, which is meant for its server.
export BUILDER_JIT=allow
script=$2
shift 2

mkdir -p "$OUT" "$SOURCE"
if [ -f /build/source ]; then
    tar -xf /build/source -C "$SOURCE" --strip-components=1 --no-same-owner
fi
# A private mode would follow a copied file into the image, which any user must be able to read.
chmod -R a+rX "$FILES"
cd "$SOURCE"
bash -euo pipefail "$FILES/$script"

for output in "$@"; do
    if [ ! -e "$OUT/$output" ]; then
        echo "$script did not write \$OUT/$output, which the recipe lists in outputs." >&2
        exit 1
    fi
done
cd /
rm -rf "$SOURCE"

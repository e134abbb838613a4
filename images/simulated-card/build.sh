# Usage: build.sh LIBRARY
# The library needs glibc 2.34 or later, and nothing else.
set -eu

source=$(dirname "$0")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export LC_ALL=C

compile() {
    gcc -std=gnu11 -D_GNU_SOURCE -Wall -Wextra -Wno-unused-parameter -Werror -I"$source" \
        -fPIC -fvisibility=hidden -fno-strict-aliasing "$@"
}
exported() {
    readelf --wide --syms "$1" | awk '$5 == "GLOBAL" && $6 == "DEFAULT" && $7 != "UND" {print $8}'
}

compile -O1 -r -o "$work/modelled.o" "$source"/*.c
exported "$work/modelled.o" >"$work/names"

# Each call that is not modelled becomes a function that fails with its own name.
{
    echo '#include "simulated.h"'
    for name in $(grep -v '^#' "$source/unmodelled.txt"); do
        echo "API int $name(void) { return unmodelled_call(\"$name\"); }"
        echo "$name" >>"$work/names"
    done
} >"$work/unmodelled.c"

# Code that is compiled for per-thread default streams calls the same functions by these names.
awk '/^(__)?cu(da)?[A-Z]/ {print $1 "_ptsz = " $1 ";", $1 "_ptds = " $1 ";"}' \
    "$work/names" >"$work/aliases.ld"

# Code that the CuTe DSL compiles calls them with a leading underscore.
awk '/^cu(da)?[A-Z]/ {print "_" $1 " = " $1 ";"}' "$work/names" >>"$work/aliases.ld"
echo '_cudaLaunchKernelEx = cudaLaunchKernelExC;' >>"$work/aliases.ld"

compile -shared -Wl,-soname,libcuda.so.1,-Bsymbolic,--no-undefined -o "$1" \
    "$work/modelled.o" "$work/unmodelled.c" "$work/aliases.ld"

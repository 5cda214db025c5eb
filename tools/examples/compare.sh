#!/bin/bash
# Builds the examples with CMake against an installed prefix, runs them on the GPU, and checks that the three
# ways give the same bits at the same speed. The pack runs with NVRTC out of reach.
#   compare.sh PREFIX [ARCH]
set -euo pipefail

prefix=$(realpath "${1:?usage: compare.sh PREFIX [ARCH]}") arch=${2:-sm_90}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

if ! {
    cmake -S "$(dirname "$0")" -B "$work" -G Ninja -DCMAKE_BUILD_TYPE=Release -DCMAKE_PREFIX_PATH="$prefix" \
        -DARCH="$arch" -DPACK_ARCH="$arch" && cmake --build "$work"
} &>"$work/log"; then
    cat "$work/log" >&2
    exit 1
fi
cd "$work"

./first | grep -x 'X\[1\] = 0-1i'
./build_tree --time | sed 's/^/build_tree /' | tee results
./jit --time | sed 's/^/jit /' | tee -a results
CBGEN_NVRTC=$work/absent CBGEN_CACHE_MIB=0 ./pack --time | sed 's/^/pack /' | tee -a results

awk '$1 == "build_tree" { hash[$2] = $4 ""; time[$2] = $5 }
     $4 != hash[$2] { print $1, $2, "gives other bits than build_tree"; failed = 1 }
     $5 > 1.05 * time[$2] || time[$2] > 1.05 * $5 { print $1, $2, "differs in speed by over 5%"; failed = 1 }
     END { exit failed || NR != 9 }' results
echo "The three ways agree."

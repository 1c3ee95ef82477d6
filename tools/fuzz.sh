#!/bin/sh
# Fuzzes the parsers, one after another: tools/fuzz.sh [SECONDS [TARGET...]]. It needs clang and its libFuzzer.
# What it finds, and the inputs that it grows, stay in build-fuzz.
set -eu
cd "$(dirname "$0")/.."
seconds=${1:-600}
[ $# -eq 0 ] || shift
targets=${*:-$(ls tests/fuzz/corpus)}

cmake -S . -B build-fuzz -G Ninja --log-level=WARNING -DMUSTER_FUZZ=ON -DMUSTER_SANITIZE=ON \
    -DCMAKE_C_COMPILER=clang -DCMAKE_CXX_COMPILER=clang++
export G_SLICE=always-malloc G_DEBUG=fatal-criticals
for target in $targets; do
    cmake --build build-fuzz --target "fuzz_$target"
    mkdir -p "build-fuzz/corpus/$target"
    "build-fuzz/tests/fuzz/fuzz_$target" -max_total_time="$seconds" -print_final_stats=1 \
        -artifact_prefix="build-fuzz/$target-" "build-fuzz/corpus/$target" "tests/fuzz/corpus/$target"
done

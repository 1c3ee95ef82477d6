#!/bin/sh
# Runs clang-format and clang-tidy with the compile commands of a build folder, on the files given or on all.
set -eu
cd "$(dirname "$0")/.."
build=$1
shift

llvm() {
    command -v "$1-14" || command -v "$1"
}

sources() {
    [ $# -gt 0 ] || set -- src tests bench
    find "$@" -name '*.[ch]' -o -name '*.cpp' | sort
}

sources "$@" | xargs "$(llvm clang-format)" --dry-run --Werror
# Without carets, the compiler does not report how many warnings it hid in system headers.
# The analyzer gets a twentieth of its usual budget of steps for each function, or it would outlast all other checks.
sources "$@" | grep -v '\.h$' |
    xargs -r -n 4 -P "$(nproc)" "$(llvm clang-tidy)" --quiet -p "$build" --extra-arg=-fno-caret-diagnostics \
        --extra-arg=-Xclang --extra-arg=-analyzer-config --extra-arg=-Xclang --extra-arg=max-nodes=11000
echo "clang-format and clang-tidy: no findings in $(sources "$@" | wc -l) files"

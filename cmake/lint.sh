#!/usr/bin/env bash
# Runs every linter, also after one has complained. Run by ./dev, which has put the pinned tools on PATH.
set -uo pipefail

build_dir=build/lint
failed=()

check() {
    echo "== $1"
    "${@:2}" || failed+=("$1")
}

# with_sources 'PATTERN...' COMMAND...: appends the project's files that match.
with_sources() {
    local patterns
    read -ra patterns <<<"$1"
    git ls-files -z --cached --others --exclude-standard -- "${patterns[@]}" | xargs -0 --no-run-if-empty "${@:2}"
}

# Two headers that clang-tidy lacks: OpenMP's, and one of cuRAND that Clang includes unasked.
stand_ins=$PWD/$build_dir/stand-ins
mkdir -p "$stand_ins"
ln -sf "$("${CXX:-c++}" -print-file-name=include/omp.h)" "$stand_ins"
touch "$stand_ins/curand_mtgp32_kernel.h"

# mypy and clang-tidy read files that the build makes.
generate() {
    cmake --preset release -B $build_dir -DGRIDD_CUDA=OFF -DGRIDD_FORTRAN=OFF -DGRIDD_TESTS=ON --log-level=WARNING &&
        cmake --build $build_dir --target generated_files python_package
}

tidy_c_and_cxx() {
    run-clang-tidy.py -quiet -hide-progress -p $build_dir -extra-arg=-Wno-unknown-warning-option \
        -extra-arg="-idirafter$stand_ins"
}

# Clang cannot read nvcc's command lines, so these files get flags of their own.
tidy_cuda() {
    local toolkit headers
    toolkit=$(dirname "$(dirname "$(readlink -f "$(command -v nvcc)")")")
    headers=$(echo "$toolkit"/targets/*/include)
    with_sources '*.cu' -P "$(nproc)" -I{} clang-tidy --quiet {} -- -std=c++17 -Iinclude -Ikernels \
        --cuda-host-only --cuda-path="$toolkit" -Wno-unknown-cuda-version -isystem "$headers" -isystem "$headers/cccl" \
        -idirafter "$stand_ins"
}

check clang-format with_sources '*.c *.h *.cpp *.hpp *.cu *.cuh' clang-format --dry-run --Werror
check ruff ruff check
check 'ruff format' ruff format --check
check generating generate
check mypy mypy
check shellcheck with_sources 'dev .ci/run *.sh *.bash' shellcheck
check clang-tidy tidy_c_and_cxx
if command -v nvcc >/dev/null; then
    check 'clang-tidy, CUDA' tidy_cuda
else
    echo "== clang-tidy, CUDA: skipped, as there is no nvcc"
fi

if ((${#failed[@]})); then
    printf 'lint: %s failed\n' "${failed[@]}" >&2
    exit 1
fi

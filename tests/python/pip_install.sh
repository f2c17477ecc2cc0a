#!/usr/bin/env bash
# Installs the committed state with pip, as users do, and tests it where no checkout or build folder is left.
#
# usage: pip_install.sh [git] [wheel]
#   git     pip install git+file://..., with no dependencies set up and without CUDA, which would double the time
#   wheel   pip wheel, with CUDA if nvcc is there, then pip install of that file
set -euo pipefail

checkout=$(readlink -f "$(dirname "$0")/../..")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
mkdir tmp
(($#)) || set -- git wheel

# Nothing that ./dev has set up may help.
python=$(python3 -c 'import sys; print(sys.base_prefix)')/bin/python3
nvcc=$(PATH=$PATH:$checkout/.deps/conda/bin command -v nvcc || true)
PATH=$(tr : '\n' <<<"$PATH" | grep -v '/\.deps/' | paste -sd:)
unset CMAKE_PREFIX_PATH PKG_CONFIG_PATH PYTHONPATH LD_LIBRARY_PATH "${!GRIDD_@}"
export PIP_DISABLE_PIP_VERSION_CHECK=1

from_git() {
    "$python" -m venv git
    TMPDIR=$work/tmp CMAKE_ARGS=-DGRIDD_CUDA=OFF git/bin/pip install --quiet "git+file://$checkout"
}

from_wheel() {
    "$python" -m venv wheel
    git clone --quiet "$checkout" clone
    TMPDIR=$work/tmp CUDAARCHS=90-real env ${nvcc:+"CUDACXX=$nvcc"} wheel/bin/pip wheel --quiet --no-deps ./clone
    rm -rf clone
    wheel/bin/pip install --quiet gridd-*-cp311-abi3-linux_*.whl
    [[ -z $nvcc ]] || export GRIDD_EXPECT_CUDA=1
}

for way; do
    echo "==== pip install from $way (at $SECONDS s)"
    "from_$way"
    rm -rf tmp/*
    "$way/bin/python" "$checkout/tests/python/check_installed.py"
    unset GRIDD_EXPECT_CUDA
done
echo "==== done (at $SECONDS s)"

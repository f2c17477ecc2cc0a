#!/usr/bin/env bash
# Makes the tarball, and uses it while the checkout's build/ and .deps/ are gone. Nothing else may be using those.
set -euo pipefail
cd "$(dirname "$(readlink -f "$0")")/../.."

scratch=$(mktemp -d /tmp/gridd-test-XXXXXX)
./dev package
tar -xzf build/gridd-*-linux-*.tar.gz -C "$scratch" --strip-components=1

put_back() {
    mv .hidden-build build
    mv .hidden-deps .deps
    rm -rf "$scratch"
}
mv build .hidden-build
mv .deps .hidden-deps
trap put_back EXIT

lib=$(echo "$scratch"/lib*/libgridd.so)
lib=${lib%/*}
if ldd "$scratch"/bin/* "$lib"/gridd/*.so* | grep 'not found'; then
    exit 1
fi
"${CC:-cc}" client/examples/hamiltonian.c -I"$scratch/include" -L"$lib" -Wl,-rpath,"$lib" -lgridd -lm \
    -o "$scratch/example"
tests/with-daemon.sh "$scratch/bin" "$scratch/example"
grep -lF '"compare"' tests/conformance/cases/*/expect.json | sed 's/expect.json$/job.json/' |
    tests/with-daemon.sh "$scratch/bin" xargs -n1 "$scratch/bin/gridctl" run --out-dir "$scratch/results"

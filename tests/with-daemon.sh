#!/usr/bin/env bash
# Runs a command beside a daemon of its own: with-daemon.sh BIN_DIR COMMAND...
set -euo pipefail

folder=$(mktemp -d /tmp/gridd-test-XXXXXX)
export GRIDD_URL=ipc://$folder/socket
export GRIDD_DEVICE=${GRIDD_DEVICE:-cpu}
devices=auto
[[ $GRIDD_DEVICE != cpu ]] || devices=cpu
"$1/gridd" --listen "$GRIDD_URL" --devices $devices &
daemon=$!
trap 'kill $daemon 2>/dev/null || true; wait; rm -rf "$folder"' EXIT
until "$1/gridctl" --device cpu status >/dev/null 2>&1; do
    kill -0 $daemon
    sleep 0.05
done
"${@:2}"

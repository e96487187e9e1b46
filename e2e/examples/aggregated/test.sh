#!/bin/sh
# Starts an aggregated API server in a cell and checks the type that it serves. See README.md.
# Usage: watchmatrix run --backend process --exec 'test.sh SERVER [FLAG]...'
set -eu

log=${WATCHMATRIX_LOG_DIR:?run this through watchmatrix run --exec}/my-server.log
scratch=$(mktemp -d)

"$@" --kubeconfig="$KUBECONFIG" --ready-file="$scratch/ready" >"$log" 2>&1 &
server=$!
trap 'kill "$server" 2>/dev/null && wait; rm -rf "$scratch"' EXIT
trap 'exit 130' INT TERM

until [ -e "$scratch/ready" ]; do
	if ! kill -0 "$server" 2>/dev/null; then
		echo "the server ended before it was ready:" >&2
		tail "$log" >&2
		exit 1
	fi
	sleep 0.2
done

"$WATCHMATRIX" check --write --resource notes.aggregated.watchmatrix.test --out "$WATCHMATRIX_LOG_DIR/check"

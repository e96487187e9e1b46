#!/usr/bin/env bash
# Fails if a Go name that the docs promise was removed or changed since a release, whose commit must be in the clone.
# golang.org/x/exp/cmd/apidiff cannot do this: it takes a type that moved behind an alias for another, and skips its fields.
set -euo pipefail
cd "$(dirname "$0")/.."

release=$1 list=tools/stableapi/stableapi.go
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

fail() {
	echo "$*" >&2
	exit 1
}

names() { grep -ohE '\b(scenarios|specs|framework|e2e|binaries|matrix|report)\.[A-Z]\w*' "$@" | sort -u; }

unlisted=$(comm -23 <(names docs/library.md e2e/examples/library/*.go) <(names "$list"))
[ -z "$unlisted" ] || fail "docs/library.md or its examples use names that $list lacks:"$'\n'"$unlisted"

go build "./$(dirname "$list")" || fail "a name in $list was removed or changed"

git archive "$release" | tar -x -C "$work"
mkdir -p "$work/$(dirname "$list")"
grep -v '// unreleased$' "$list" >"$work/$list"
go build -C "$work" "./$(dirname "$list")" || fail "$list is not what $release has: undo the change, or mark a new name as unreleased"

echo "the documented Go API is compatible with $release"

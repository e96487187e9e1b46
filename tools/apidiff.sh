#!/usr/bin/env bash
# Fails if a program written against a release would no longer compile. It needs the release's commit in the clone.
set -euo pipefail
cd "$(dirname "$0")/.."

release=$1 apidiff=$2 module=$(go list -m)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

GOBIN=$work go install "$apidiff"
mkdir "$work/release"
git archive "$release" | tar -x -C "$work/release"
(cd "$work/release" && "$work/apidiff" -m -w "$work/release.api" "$module")
# apidiff exits 0 whatever it finds, and names each internal package that it leaves out.
broken=$("$work/apidiff" -m -incompatible "$work/release.api" "$module" 2> >(grep -v '^Ignoring internal package' >&2))
if [ -n "$broken" ]; then
	printf 'incompatible with %s:\n%s\n' "$release" "$broken" >&2
	exit 1
fi
echo "the Go API is compatible with $release"

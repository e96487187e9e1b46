#!/usr/bin/env bash
# Builds the release archives and their checksums.
#
#   VERSION    what "watchmatrix version" prints (default: git describe)
#   PLATFORMS  OS/ARCH pairs, separated by spaces (default: Linux and macOS, amd64 and arm64)
#   DIST       the output folder (default: dist in the checkout)
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
version=${VERSION:-$(git -C "$root" describe --tags --always --dirty 2>/dev/null || echo devel)}
platforms=${PLATFORMS:-linux/amd64 linux/arm64 darwin/amd64 darwin/arm64}
dist=${DIST:-$root/dist}

refuse() {
	echo "dist: $1" >&2
	exit 2
}

[[ $version =~ ^[A-Za-z0-9][A-Za-z0-9.+_-]*$ ]] || refuse "VERSION \"$version\" cannot be part of a file name: give one such as v1.2.3"
for platform in $platforms; do
	[[ $platform =~ ^(linux|darwin)/(amd64|arm64)$ ]] || refuse "PLATFORMS has \"$platform\": give linux or darwin, a slash, and amd64 or arm64"
done

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir "$work/files" "$work/archives"

contents=(watchmatrix)
for name in README.md LICENSE; do
	if [[ -f $root/$name ]]; then
		cp "$root/$name" "$work/files"
		contents+=("$name")
	fi
done

for platform in $platforms; do
	archive=watchmatrix_${version#v}_${platform/\//_}.tar.gz
	echo "dist: building $archive" >&2
	CGO_ENABLED=0 GOOS=${platform%/*} GOARCH=${platform#*/} \
		go -C "$root" build -trimpath -ldflags "-s -w -X main.version=$version" -o "$work/files/watchmatrix" ./tools/watchmatrix
	# COPYFILE_DISABLE keeps the tar of macOS from adding "._" files.
	COPYFILE_DISABLE=1 tar -C "$work/files" --numeric-owner -czf "$work/archives/$archive" "${contents[@]}"
done

checksum=(sha256sum)
command -v sha256sum >/dev/null || checksum=(shasum -a 256)
(cd "$work/archives" && "${checksum[@]}" watchmatrix_*.tar.gz >SHA256SUMS)

# Only now that every build has worked do earlier archives go, so that SHA256SUMS covers all that is there.
mkdir -p "$dist"
rm -f "$dist"/watchmatrix_*.tar.gz
mv "$work/archives"/* "$dist"
cat "$dist/SHA256SUMS"

#!/bin/sh
# Installs into $CLIENTS each release that a matrix file names as $CLIENTS/LIBRARY-VERSION. It needs Go and micromamba.
# Usage: CLIENTS=DIR install.sh MATRIX
set -eu

matrix=${1:?name a matrix file}
releases=$(grep -o '[$]CLIENTS/[a-z0-9-]*-[0-9][a-z0-9.-]*' "$matrix" | cut -d / -f 2 | sort -u)
here=$(cd "$(dirname "$0")" && pwd)
case ${CLIENTS:-} in
/*) ;;
*) echo "install.sh: set CLIENTS to the absolute path of a folder to install into" >&2 && exit 2 ;;
esac

# once runs a command that makes the release's folder, unless it has succeeded before.
once() {
	if [ ! -e "$folder/.installed" ]; then
		rm -rf "$folder"
		"$@"
		touch "$folder/.installed"
	fi
}

from_conda() { micromamba create --yes --quiet --override-channels --channel conda-forge --prefix "$folder" "$@"; }

from_npm() {
	from_conda nodejs=22
	PATH=$folder/bin:$PATH npm install --prefix "$folder" --ignore-scripts --no-audit --no-fund --loglevel error "$1"
}

# from_go builds a program in a module of its own, so that the release need not be the one in this project's go.mod.
from_go() (
	mkdir -p "$folder" && cd "$folder"
	export GOWORK=off
	rm -f ./*.go
	cp "$here/$1"/*.go .
	[ -e go.mod ] || go mod init example
	go get "$2@v$version"
	go build -mod=mod -buildvcs=false -o "$3" .
)

for release in $releases; do
	echo "installing $release"
	folder=$CLIENTS/$release
	library=${release%%-[0-9]*}
	version=${release#"$library"-}
	case $library in
	client-go) from_go client-go k8s.io/client-go informer ;;
	controller-runtime) from_go controller-runtime sigs.k8s.io/controller-runtime manager ;;
	js)
		once from_npm "@kubernetes/client-node@$version"
		cp "$here/javascript/informer.mjs" "$folder" # Node.js looks for a package beside the file that imports it
		;;
	python) once from_conda python=3.11 "python-kubernetes==$version" ;;
	kr8s) once from_conda python=3.11 "kr8s==$version" ;;
	kubectl) once from_conda "kubernetes-client==$version" ;;
	*) echo "install.sh: $matrix names $release, and there is no recipe for $library" >&2 && exit 2 ;;
	esac
done

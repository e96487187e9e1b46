#!/usr/bin/env bash
# Runs a command beside a Podman of its own, on a Debian host, as root:
#
#   tools/with-podman.sh [--k8s VERSIONS] COMMAND [ARGUMENT]...
#
# --k8s first builds node images for those Kubernetes versions and loads them.
#
# Podman and the command share new network, mount and process namespaces. The network has loopback and no way out, so
# get modules and servers beforehand. When the command ends, all containers, images and processes go with it.
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
packages=(podman netavark aardvark-dns runc iptables iproute2 mmdebstrap)

refuse() {
	echo "with-podman: $1" >&2
	exit 2
}

install_packages() {
	local installed
	installed=$(dpkg-query --show --showformat '${db:Status-Status}\n' "${packages[@]}" 2>/dev/null | grep -cx installed || true)
	((installed < ${#packages[@]})) || return 0
	echo "with-podman: installing ${packages[*]}" >&2
	# A source that has nothing to do with Podman may be out of reach.
	apt-get -qq update >&2 || true
	DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 install --no-install-recommends "${packages[@]}" >&2
}

# Podman's defaults raise limits, which a root without CAP_SYS_RESOURCE cannot.
configure() {
	local files processes pid_max
	files=$(ulimit -Hn) processes=$(ulimit -Hu) pid_max=$(</proc/sys/kernel/pid_max)
	if [[ $processes == unlimited ]] || ((processes > pid_max)); then
		processes=$pid_max
	fi
	# Each node asks for that name when it boots, and would wait five seconds for an answer from outside.
	echo "127.0.0.1 localhost host.docker.internal" >"$work/hosts"
	cat >"$work/containers.conf" <<-CONF
		[containers]
		default_ulimits = ["nofile=$files:$files", "nproc=$processes:$processes"]
		base_hosts_file = "$work/hosts"
		log_driver = "k8s-file"
		[engine]
		cgroup_manager = "cgroupfs"
		events_logger = "file"
		runtime = "runc"
		image_copy_tmp_dir = "$work"
		[network]
		network_backend = "netavark"
		network_config_dir = "$work/networks"
	CONF
	cat >"$work/storage.conf" <<-CONF
		[storage]
		driver = "overlay"
		graphroot = "$work/storage"
		runroot = "/run/containers/storage"
	CONF
}

# runc freezes a pod for a moment as it starts. If its node is removed just then, on cgroup v1, no signal ends the
# frozen process, and the namespaces wait for it for ever. /proc shows only their own processes.
thaw() {
	local group
	for group in $(sed -n 's/^[0-9]*:freezer:\(.*\/libpod-\)/\1/p' /proc/[0-9]*/cgroup 2>/dev/null | sort -u); do
		echo THAWED 2>/dev/null >"/sys/fs/cgroup/freezer$group/freezer.state" || true
	done
}

# inside is the first process of the namespaces.
inside() {
	local resolver
	resolver=$(realpath -m /etc/resolv.conf)
	# Podman keeps its locks and sockets in these, and any engine of the host's has its socket there.
	mount -t tmpfs -o mode=755 tmpfs /run
	mount -t tmpfs tmpfs /dev/shm
	[[ $resolver != /run/* ]] || install -D /dev/null "$resolver"
	ip link set lo up
	export CONTAINERS_CONF=$work/containers.conf CONTAINERS_STORAGE_CONF=$work/storage.conf
	export KIND_EXPERIMENTAL_PROVIDER=podman WATCHMATRIX_SOURCE=build WATCHMATRIX_OWN_PODMAN=1
	unset CONTAINER_HOST CONTAINER_CONNECTION DOCKER_HOST

	# The command alone answers Ctrl-C.
	trap : INT
	trap 'podman rm --all --force --time=0 >/dev/null || true; thaw' EXIT
	if [[ -f $work/images.tar ]]; then
		podman load --quiet --input "$work/images.tar" >&2
		rm "$work/images.tar"
	fi
	"$@"
}

remove_traces() {
	rm -rf --one-file-system "$work"
	# The kernel refuses this while another Podman uses them.
	rmdir /sys/fs/cgroup/{,*/}libpod_parent{/conmon,} 2>/dev/null || true
}

if [[ ${1-} == --inside ]]; then
	work=$2
	inside "${@:3}"
	exit
fi

versions=
if [[ ${1-} == --k8s ]]; then
	versions=${2-}
	shift 2 || refuse "--k8s needs versions, such as 1.35,1.36"
fi
(($# > 0)) || refuse "usage: $0 [--k8s VERSIONS] COMMAND [ARGUMENT]..."
((EUID == 0)) || refuse "it makes namespaces and installs packages, so run it as root"
command -v apt-get >/dev/null || refuse "it needs a Debian host; elsewhere, use an engine of your own"

install_packages
work=$(mktemp -d /var/tmp/watchmatrix-podman.XXXXXX)
trap remove_traces EXIT
configure
# kind mounts this into each node, and a machine whose kernel has no modules lacks it.
mkdir -p /lib/modules
if [[ -n $versions ]]; then
	go -C "$root" run ./tools/nodeimage --k8s "$versions" --out "$work/images.tar" >&2
fi

# In the background, so that SIGTERM is heard. The end of unshare ends every process in the namespaces.
env --default-signal=INT setpriv --pdeathsig KILL \
	unshare --net --mount --pid --mount-proc --fork --kill-child "$BASH" "$0" --inside "$work" "$@" <&0 &
namespaces=$!
trap : INT
trap 'kill -KILL "$namespaces"' TERM HUP
while :; do
	wait "$namespaces" && status=0 || status=$?
	kill -0 "$namespaces" 2>/dev/null || exit "$status"
done

package binaries

import (
	"fmt"
	"path"
	"strings"

	"github.com/watchmatrix/watchmatrix/internal/pin"
)

// asset is where a project publishes a program. Addresses are HOST/PATH, without a scheme.
type asset struct {
	file      string
	checksums string
	// member is the program's path in the file, if that is an archive.
	member string
}

func (r release) asset(system, arch string) (asset, error) {
	switch r.program.project() {
	case pin.Etcd, pin.Etcdutl:
		base := fmt.Sprintf("github.com/etcd-io/etcd/releases/download/v%s/", r.version)
		folder, extension := fmt.Sprintf("etcd-v%s-%s-%s", r.version, system, arch), ".tar.gz"
		if system == "darwin" {
			extension = ".zip"
		}
		return asset{file: base + folder + extension, checksums: base + "SHA256SUMS", member: folder + "/" + string(r.program)}, nil
	case pin.KCP:
		base := fmt.Sprintf("github.com/kcp-dev/kcp/releases/download/v%[1]s/kcp_%[1]s_", r.version)
		return asset{file: base + system + "_" + arch + ".tar.gz", checksums: base + "checksums.txt", member: "bin/kcp"}, nil
	}
	if system != "linux" {
		return asset{}, fmt.Errorf("%s is published for Linux only: use --source build", r.program)
	}
	if r.program == Kine {
		base := fmt.Sprintf("github.com/k3s-io/kine/releases/download/v%s/", r.version)
		return asset{file: base + "kine-" + arch, checksums: base + "sha256sum-" + arch + ".txt"}, nil
	}
	file := fmt.Sprintf("dl.k8s.io/release/v%s/bin/linux/%s/%s", r.version, arch, r.program)
	return asset{file: file, checksums: file + ".sha256"}, nil
}

// checksumIn finds the asset's checksum in its checksum file: the output of sha256sum, or a lone checksum.
func (a asset) checksumIn(text string) (string, error) {
	const hexDigits = 64
	if fields := strings.Fields(text); len(fields) == 1 && len(fields[0]) == hexDigits {
		return strings.ToLower(fields[0]), nil
	}
	for line := range strings.Lines(text) {
		fields := strings.Fields(line)
		if len(fields) == 2 && len(fields[0]) == hexDigits && path.Base(strings.TrimPrefix(fields[1], "*")) == path.Base(a.file) {
			return strings.ToLower(fields[0]), nil
		}
	}
	return "", fmt.Errorf("%s holds no checksum for %s", a.checksums, path.Base(a.file))
}

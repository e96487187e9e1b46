package e2e

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/watchmatrix/watchmatrix/e2e/binaries"
	"github.com/watchmatrix/watchmatrix/e2e/internal/cluster"
	"github.com/watchmatrix/watchmatrix/matrix"
)

// enoughDisk holds five API servers, or five node images, and the data of the cells that run.
const enoughDisk = 5 << 30

// inotifyFindings holds Linux's limits to those that kind advises for several nodes. Only nodes need them.
func inotifyFindings(root fs.FS, forNodes bool) []Finding {
	var states, raises []string
	for _, limit := range []struct {
		name    string
		advised int
	}{{"max_user_instances", 512}, {"max_user_watches", 524288}} {
		value, err := inotifyLimit(root, limit.name)
		if err != nil {
			return nil
		}
		states = append(states, fmt.Sprintf("%s %d", limit.name, value))
		if value < limit.advised {
			raises = append(raises, fmt.Sprintf("fs.inotify.%s=%d", limit.name, limit.advised))
		}
	}
	finding := Finding{Topic: "inotify", State: strings.Join(states, ", ")}
	if forNodes && len(raises) > 0 {
		finding.State += `: several nodes at once may fail with "too many open files"`
		finding.Fix = "sudo sysctl " + strings.Join(raises, " ")
	}
	return []Finding{finding}
}

func inotifyLimit(root fs.FS, name string) (int, error) {
	text, _ := fs.ReadFile(root, "proc/sys/fs/inotify/"+name)
	return strconv.Atoi(strings.TrimSpace(string(text)))
}

func diskFinding(dir, fix string) Finding {
	var disk unix.Statfs_t
	if err := unix.Statfs(dir, &disk); err != nil {
		return Finding{Topic: "disk", State: fmt.Sprintf("the free space in %s is unknown: %v", dir, err)}
	}
	free := float64(disk.Bavail) * float64(disk.Bsize)
	finding := Finding{Topic: "disk", State: fmt.Sprintf("%.1f GiB free in %s", free/(1<<30), dir)}
	if free < enoughDisk {
		finding.State += fmt.Sprintf(", and a whole matrix may need %d", enoughDisk>>30)
		finding.Fix = fix
	}
	return finding
}

func cacheFindings(store *binaries.Store, onProcess []matrix.Cell) []Finding {
	const elsewhere = "set WATCHMATRIX_CACHE to another folder"
	if err := tryWriting(store.Dir()); err != nil {
		return []Finding{{Topic: "cache", State: fmt.Sprintf("%s cannot be written to: %v", store.Dir(), err), Fix: elsewhere, Blocks: true}}
	}
	findings := []Finding{diskFinding(store.Dir(), "free some space, or "+elsewhere), {Topic: "cache", State: store.Dir()}}
	if len(onProcess) > 0 {
		findings = append(findings, serversFinding(store, onProcess))
	}
	if names, _ := cluster.Names(store.Dir()); len(names) > 0 {
		findings = append(findings, Finding{Topic: "clusters",
			State: fmt.Sprintf(`%d running, kept or left over; "watchmatrix clean" removes all but those of live runs`, len(names))})
	}
	return findings
}

func tryWriting(dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	probe, err := os.MkdirTemp(dir, "doctor-")
	if err != nil {
		return err
	}
	return os.Remove(probe)
}

func serversFinding(store *binaries.Store, cells []matrix.Cell) Finding {
	var missing []string
	need := func(program binaries.Program, version matrix.Version) {
		if name := fmt.Sprintf("%s %s", program, version); !version.IsZero() && !store.Has(program, version) && !slices.Contains(missing, name) {
			missing = append(missing, name)
		}
	}
	for _, cell := range cells {
		need(binaries.KubeAPIServer, cell.Kubernetes)
		need(binaries.KCP, cell.KCP)
		need(binaries.Etcd, cell.Etcd)
		need(binaries.Kine, cell.Kine)
	}
	if len(missing) == 0 {
		return Finding{Topic: "servers", State: "all are cached"}
	}
	slices.Sort(missing)
	finding := Finding{Topic: "servers", State: fmt.Sprintf("to get from the source %q: %s", store.Source(), strings.Join(missing, ", "))}
	if _, err := exec.LookPath("go"); err != nil && store.Source() == binaries.Build {
		finding.State += "; there is no Go to build them with"
		finding.Fix, finding.Blocks = "install Go, or pass --source download", true
	}
	return finding
}

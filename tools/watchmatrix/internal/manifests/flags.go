package manifests

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/watchmatrix/watchmatrix/e2e"
	"github.com/watchmatrix/watchmatrix/matrix"
	"github.com/watchmatrix/watchmatrix/tools/watchmatrix/internal/runner"
)

// A flag is kept only if it is known to bear on LIST and WATCH. The others include all that would keep a cell from
// starting, send it to the real cluster's neighbours, or carry a secret, and no list of those could be whole.

func apiServerFlagsThatMatter() []string {
	return []string{
		"feature-gates", "runtime-config", "emulated-version", "min-compatibility-version",
		"emulation-forward-compatible", "runtime-config-emulation-forward-compatible",
		"watch-cache", "watch-cache-sizes", "default-watch-cache-size", "storage-initialization-timeout",
		"storage-media-type", "etcd-compaction-interval", "lease-reuse-duration-seconds",
		"request-timeout", "min-request-timeout", "goaway-chance", "http2-max-streams-per-connection", "disable-http2-serving",
		"enable-priority-and-fairness", "max-requests-inflight", "max-mutating-requests-inflight",
		"shutdown-send-retry-after", "shutdown-watch-termination-grace-period",
	}
}

// etcdFlagsThatMatter go by their names in 3.6. Some were "experimental-" before.
func etcdFlagsThatMatter() []string {
	return []string{
		"feature-gates", progressFlag,
		"auto-compaction-mode", "auto-compaction-retention", "compaction-batch-limit", "compaction-sleep-interval",
		"snapshot-count", "snapshot-catchup-entries", "quota-backend-bytes", "backend-batch-interval", "backend-batch-limit",
		"max-request-bytes", "max-txn-ops", "max-concurrent-streams", "heartbeat-interval", "election-timeout",
		"grpc-keepalive-min-time", "grpc-keepalive-interval", "grpc-keepalive-timeout",
	}
}

const progressFlag = "watch-progress-notify-interval"

// plainValue is all that the flags that matter take: numbers, durations, names and lists of them.
var plainValue = regexp.MustCompile(`^[\w.,=#/:+ µ-]*$`)

// maxValueBytes keeps the matrix file under its own limit.
const maxValueBytes = 2000

func (f flag) plainName() string { return strings.TrimPrefix(f.name, "experimental-") }

// reasonToDrop is empty for a flag that the cell takes.
func (f flag) reasonToDrop(program string) string {
	matter, alone := apiServerFlagsThatMatter(), matrix.Cell{APIServerArgs: []string{f.String()}}
	if program == etcdProgram {
		matter, alone = etcdFlagsThatMatter(), matrix.Cell{EtcdArgs: []string{f.String()}}
	}
	if slices.Contains(matter, f.plainName()) {
		switch {
		case strings.Contains(f.value, "$("), f.value == "=" && program == etcdProgram:
			return "MATTERS, but its value is set outside the manifest. Add it by hand"
		case !plainValue.MatchString(f.value), strings.Contains(f.value, "--"), len(f.value) > maxValueBytes:
			return "MATTERS, but its value is not a short, plain one. Add it by hand"
		}
		return ""
	}
	switch {
	case f.name == "etcd-servers-overrides":
		return "MATTERS: some types live in another etcd. Add that one's version to etcd above"
	case f.name == "config-file" && program == etcdProgram:
		return "MATTERS: etcd then ignores its flags, and that file was not read. Set progressNotify and etcdArgs from it"
	case e2e.Validate(alone, e2e.Process) != nil:
		return "a cell joins its own servers this way"
	case runner.ReadsFile("--" + f.name):
		return "names a file on the node"
	default:
		return "not known to bear on LIST or WATCH"
	}
}

// progressInterval is what etcd makes of the value of its flag.
func progressInterval(value string) (matrix.ProgressInterval, error) {
	const shortest = 100 * time.Millisecond
	interval, err := time.ParseDuration(strings.TrimPrefix(value, "="))
	if err != nil || interval <= 0 {
		return matrix.ProgressOff, err
	}
	return matrix.ProgressInterval(max(interval, shortest)), nil
}

package runner

import (
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"
)

type byteCount int64

const (
	kibibyte byteCount = 1 << 10
	mebibyte byteCount = 1 << 20
	// assumedMemory stands in where the system does not say.
	assumedMemory = 4096 * mebibyte
)

// cgroupLayout is where a version of cgroups keeps its memory figures.
type cgroupLayout struct{ mount, limit, usage, reclaimable string }

// linuxMemory is what the machine has free, or less if this process's cgroup or one above it leaves less.
func linuxMemory(root fs.FS) byteCount {
	free := assumedMemory
	if available, ok := readFigure(root, "proc/meminfo", "MemAvailable:"); ok {
		free = available * kibibyte
	}
	memberships, _ := fs.ReadFile(root, "proc/self/cgroup")
	for line := range strings.Lines(string(memberships)) {
		_, rest, _ := strings.Cut(strings.TrimSpace(line), ":")
		controllers, group, _ := strings.Cut(rest, ":")
		var layout cgroupLayout
		switch {
		case controllers == "":
			layout = cgroupLayout{"sys/fs/cgroup", "memory.max", "memory.current", "inactive_file"}
		case slices.Contains(strings.Split(controllers, ","), "memory"):
			layout = cgroupLayout{"sys/fs/cgroup/memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"}
		default:
			continue
		}
		// In a container only the top of this path may exist, and it then holds the container's limit.
		for group = path.Clean("/" + group); ; group = path.Dir(group) {
			if room, limited := layout.room(root, group); limited {
				free = min(free, room)
			}
			if group == "/" {
				break
			}
		}
	}
	return free
}

func (l cgroupLayout) room(root fs.FS, group string) (room byteCount, limited bool) {
	dir := path.Join(l.mount, group)
	limit, limited := readFigure(root, path.Join(dir, l.limit), "")
	usage, _ := readFigure(root, path.Join(dir, l.usage), "")
	reclaimable, _ := readFigure(root, path.Join(dir, "memory.stat"), l.reclaimable)
	return max(0, limit-max(0, usage-reclaimable)), limited
}

// readFigure reads the number that follows key in a file, or with no key the first word.
func readFigure(root fs.FS, file, key string) (byteCount, bool) {
	data, _ := fs.ReadFile(root, file)
	words := append([]string{""}, strings.Fields(string(data))...)
	i := slices.Index(words, key)
	if i < 0 || i+1 == len(words) {
		return 0, false
	}
	figure, err := strconv.ParseInt(words[i+1], 10, 64)
	return byteCount(figure), err == nil
}

package runner

import (
	"testing"
	"testing/fstest"
)

func TestLinuxMemory(t *testing.T) {
	const meminfo = "MemTotal: 16777216 kB\nMemFree: 1024 kB\nMemAvailable: 8388608 kB\n"
	for name, test := range map[string]struct {
		files map[string]string
		want  byteCount
	}{
		"nothing to read": {want: assumedMemory},
		"no limit on cgroup v2": {want: 8192 * mebibyte, files: map[string]string{
			"proc/meminfo":                  meminfo,
			"proc/self/cgroup":              "0::/user\n",
			"sys/fs/cgroup/user/memory.max": "max\n",
		}},
		"a limit on a parent, less what is in use and cannot be reclaimed": {want: 1536 * mebibyte, files: map[string]string{
			"proc/meminfo":                    meminfo,
			"proc/self/cgroup":                "0::/ci/job\n",
			"sys/fs/cgroup/ci/job/memory.max": "max\n",
			"sys/fs/cgroup/ci/memory.max":     "2147483648\n",
			"sys/fs/cgroup/ci/memory.current": "1073741824\n",
			"sys/fs/cgroup/ci/memory.stat":    "anon 536870912\ninactive_file 536870912\n",
		}},
		"a container on cgroup v1, which sees its own group at the top": {want: 1024 * mebibyte, files: map[string]string{
			"proc/meminfo":     meminfo,
			"proc/self/cgroup": "5:cpu,cpuacct:/docker/abc\n4:memory:/docker/abc\n",
			"sys/fs/cgroup/memory/memory.limit_in_bytes": "1073741824\n",
		}},
		"no limit on cgroup v1": {want: 8192 * mebibyte, files: map[string]string{
			"proc/meminfo":     meminfo,
			"proc/self/cgroup": "4:memory:/\n",
			"sys/fs/cgroup/memory/memory.limit_in_bytes": "9223372036854771712\n",
		}},
	} {
		t.Run(name, func(t *testing.T) {
			root := fstest.MapFS{}
			for path, text := range test.files {
				root[path] = &fstest.MapFile{Data: []byte(text)}
			}
			if got := linuxMemory(root); got != test.want {
				t.Errorf("got %d MiB, want %d MiB", got/mebibyte, test.want/mebibyte)
			}
		})
	}
}

package child

import (
	"bytes"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"time"
)

// markVariable is inherited by all that a shell line starts, also by what leaves its process group.
const markVariable = "WATCHMATRIX_PROCESS"

// markOf starts the mark of every program of a cluster.
func markOf(stateDir string) string { return markVariable + "=" + filepath.Base(stateDir) + "/" }

// killMarked ends the processes that have the mark among their variables. Only Linux shows those.
func killMarked(mark string) {
	// One may fork while the others are being ended.
	for range 100 {
		paths, _ := filepath.Glob("/proc/[0-9]*/environ")
		found := false
		for _, path := range paths {
			variables, _ := os.ReadFile(path)
			if bytes.Contains(variables, []byte(mark)) {
				pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(path)))
				found = syscall.Kill(pid, syscall.SIGKILL) == nil || found
			}
		}
		if !found {
			return
		}
		time.Sleep(fastestPoll)
	}
}

// killHolders ends the processes that have inherited a group's record, and so a server that has left its group to
// become a daemon. Its variables would not give it away: nginx writes its title over them. Only Linux shows this.
func killHolders(record string) {
	record, err := filepath.Abs(record)
	if err == nil {
		record, err = filepath.EvalSymlinks(record)
	}
	// One may fork while the others are being ended, but not for ever.
	for round, found := 0, err == nil; found && round < 10; round++ {
		found = false
		processes, _ := filepath.Glob("/proc/[0-9]*")
		for _, process := range processes {
			pid, _ := strconv.Atoi(filepath.Base(process))
			if file, _ := os.Readlink(process + "/fd/3"); file == record && pid != os.Getpid() {
				found = syscall.Kill(pid, syscall.SIGKILL) == nil || found
			}
		}
	}
}

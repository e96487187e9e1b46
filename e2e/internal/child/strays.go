package child

import (
	"os"
	"path/filepath"
	"strconv"
	"syscall"
)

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

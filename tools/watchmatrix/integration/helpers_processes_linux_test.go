//go:build slow

package integration

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// process is one that a user's commands started, directly or not.
type process struct {
	pid  int
	args []string
}

// role is the program's name, or "worker".
func (p process) role() string {
	if slices.Equal(p.args[1:], []string{"worker"}) {
		return "worker"
	}
	return filepath.Base(p.args[0])
}

func (p process) isStopped() bool {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.pid))
	return bytes.Contains(status, []byte("T (stopped)"))
}

// processes finds them by the mark in their environment, which those that have ended no longer have.
func (u *user) processes() []process {
	entries, _ := os.ReadDir("/proc")
	var found []process
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		environment, _ := os.ReadFile(fmt.Sprintf("/proc/%d/environ", pid))
		if !bytes.Contains(environment, []byte(markVariable+"="+u.home+"\x00")) {
			continue
		}
		if line, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid)); len(line) > 0 {
			found = append(found, process{pid, strings.Split(strings.TrimSuffix(string(line), "\x00"), "\x00")})
		}
	}
	return found
}

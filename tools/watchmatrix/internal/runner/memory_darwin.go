package runner

import "golang.org/x/sys/unix"

// freeMemory counts on half of the machine: macOS keeps little memory free, and gives it up on demand.
func freeMemory() byteCount {
	total, err := unix.SysctlUint64("hw.memsize")
	if err != nil {
		return assumedMemory
	}
	return byteCount(total / 2)
}

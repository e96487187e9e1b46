//go:build !darwin

package runner

import "os"

func freeMemory() byteCount { return linuxMemory(os.DirFS("/")) }

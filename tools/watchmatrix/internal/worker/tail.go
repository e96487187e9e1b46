package worker

import (
	"io"
	"os"
	"strings"
)

const (
	tailLines = 10
	tailBytes = 2048
)

// LogTail gives the last lines of a log, worded to follow a sentence, or nothing if there are none.
func LogTail(path string) string {
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	_, _ = file.Seek(-tailBytes, io.SeekEnd) // a shorter file stays at its start
	data, _ := io.ReadAll(io.LimitReader(file, tailBytes))
	text := strings.TrimSpace(strings.ToValidUTF8(string(data), ""))
	if text == "" {
		return ""
	}
	lines := strings.Split(text, "\n")
	return "; its last lines:\n" + strings.Join(lines[max(0, len(lines)-tailLines):], "\n")
}

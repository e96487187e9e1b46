package child

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const (
	tailBytes  = 64 << 10
	shownLines = 8
	lineWidth  = 400
)

// logFile is the part of a log that one run of a server wrote.
type logFile struct {
	path  string
	start int64
	// written is where the server writes: the path, or a private file if there is something to conceal.
	// A pipe through this process would end a server that is to outlive it.
	written string
	conceal *strings.Replacer
}

func openLog(path, privateDir string, conceal *strings.Replacer) (*os.File, logFile, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, logFile{}, fmt.Errorf("making the folder for its log: %w", err)
	}
	var file *os.File
	var err error
	if conceal != nil {
		file, err = os.CreateTemp(privateDir, "*-"+filepath.Base(path))
	} else {
		file, err = appendTo(path)
	}
	if err != nil {
		return nil, logFile{}, fmt.Errorf("opening its log: %w", err)
	}
	start, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		file.Close()
		return nil, logFile{}, fmt.Errorf("finding the end of its log: %w", err)
	}
	return file, logFile{path: path, start: start, written: file.Name(), conceal: conceal}, nil
}

func appendTo(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
}

// publish copies a private log to its path. One that cannot be copied is lost, which changes no verdict.
func (l logFile) publish() {
	if l.conceal == nil {
		return
	}
	text, err := os.ReadFile(l.written)
	if err != nil {
		return
	}
	if file, err := appendTo(l.path); err == nil {
		defer file.Close()
		_, _ = file.WriteString(l.conceal.Replace(string(text)))
	}
}

func (l logFile) tail() string {
	file, err := os.Open(l.written)
	if err != nil {
		return err.Error()
	}
	defer file.Close()
	end, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return err.Error()
	}
	start := max(l.start, end-tailBytes)
	text, err := io.ReadAll(io.NewSectionReader(file, start, end-start))
	if err != nil {
		return err.Error()
	}
	if l.conceal != nil {
		return l.conceal.Replace(string(text))
	}
	return string(text)
}

func (l logFile) lastLines() string {
	return LastLines(l.path, l.tail())
}

// LastLines is the end of a log, for a message. A usage text or a stack trace would bury the cause,
// so indented lines are left out and the last complaint is kept however far back it is.
func LastLines(title, log string) string {
	var lines []string
	for line := range strings.Lines(log) {
		if line = strings.TrimRight(line, "\r\n"); line != "" && line[0] != ' ' && line[0] != '\t' {
			lines = append(lines, line)
		}
	}
	if len(lines) == 0 {
		return "it logged nothing"
	}
	cut := max(0, len(lines)-shownLines)
	shown := lines[cut:]
	for _, line := range slices.Backward(lines[:cut]) {
		if isComplaint(line) {
			shown = append([]string{line, "…"}, shown...)
			break
		}
	}
	text := "the end of " + title + ":"
	for _, line := range shown {
		if len(line) > lineWidth {
			line = strings.ToValidUTF8(line[:lineWidth/2]+" … "+line[len(line)-lineWidth/2:], "")
		}
		text += "\n  " + line
	}
	return text
}

func isComplaint(line string) bool {
	return slices.ContainsFunc([]string{"flag provided but not defined", "invalid value", "Error:", "panic:", "fatal error:"},
		func(prefix string) bool { return strings.HasPrefix(line, prefix) })
}

// Package logtail quotes the end of a log in a message.
package logtail

import (
	"io"
	"os"
	"slices"
	"strings"
)

const (
	readBytes  = 64 << 10
	shownLines = 10
	lineWidth  = 400
)

// Read gives the end of a file, but nothing before the offset. What cannot be read is left out.
func Read(path string, offset int64) string {
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	end, _ := file.Seek(0, io.SeekEnd)
	text, _ := io.ReadAll(io.NewSectionReader(file, max(offset, end-readBytes), readBytes))
	return string(text)
}

// Quote gives the last lines of a log under its title. The last fatal error is kept however far back it is.
func Quote(title, log string) string {
	lines := strings.FieldsFunc(log, func(r rune) bool { return r == '\n' || r == '\r' })
	if len(lines) == 0 {
		return "it logged nothing"
	}
	cut := max(0, len(lines)-shownLines)
	shown := lines[cut:]
	for _, line := range slices.Backward(lines[:cut]) {
		if isFatal(line) {
			shown = append([]string{line, "…"}, shown...)
			break
		}
	}
	text := "the end of " + title + ":"
	for _, line := range shown {
		if len(line) > lineWidth {
			// The ellipsis tells the redactor where a secret may have been cut.
			line = line[:lineWidth/2] + " … " + line[len(line)-lineWidth/2:]
		}
		text += "\n  " + line
	}
	return strings.ToValidUTF8(text, "")
}

// QuoteServer is Quote without the indented lines. A server's are a usage text or a stack trace, which bury the cause.
func QuoteServer(title, log string) string {
	isIndented := func(line string) bool { return line[0] == ' ' || line[0] == '\t' }
	return Quote(title, strings.Join(slices.DeleteFunc(slices.Collect(strings.Lines(log)), isIndented), ""))
}

func isFatal(line string) bool {
	return slices.ContainsFunc([]string{"flag provided but not defined", "invalid value", "Error:", "panic:", "fatal error:", `{"level":"fatal"`},
		func(prefix string) bool { return strings.HasPrefix(line, prefix) })
}

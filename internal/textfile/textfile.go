// Package textfile reads a text file of the user's.
package textfile

import (
	"fmt"
	"io"
	"io/fs"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Read is os.ReadFile with a limit on size, which also ends a file that has no end. It honours a byte order mark:
// Windows tools write one, and PowerShell writes UTF-16. Every error is an *fs.PathError.
func Read(path string, limitMiB int) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text := transform.NewReader(file, unicode.BOMOverride(transform.Nop))
	data, err := io.ReadAll(io.LimitReader(text, int64(limitMiB)<<20+1))
	if err != nil {
		return nil, err
	}
	if len(data) > limitMiB<<20 {
		return nil, &fs.PathError{Op: "read", Path: path, Err: fmt.Errorf("it is larger than the limit of %d MiB", limitMiB)}
	}
	return data, nil
}

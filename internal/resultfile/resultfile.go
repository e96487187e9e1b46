// Package resultfile has the names and the headers of the files in a result folder, which the package report reads
// and the command writes.
package resultfile

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	// Signature stands at the top of every file. A new run replaces no file that lacks it.
	Signature = "written by watchmatrix"
	// SchemaVersion is that of the files that this release writes.
	SchemaVersion = 1
	// maxBytes is above the report of the largest matrix with every scenario failing.
	maxBytes = 256 << 20
)

// The contents of a result folder. The four reports derive from the plan and the cells.
const (
	Plan     = "plan.json"
	JSON     = "report.json"
	Markdown = "report.md"
	HTML     = "report.html"
	JUnit    = "junit.xml"
	CellsDir = "cells"
	LogsDir  = "logs"
	// AsideDir takes results that must not replace the folder's own, such as a rerun's.
	AsideDir = "aside"
)

// CellPath is the file of a cell in a folder.
func CellPath[ID ~string](dir string, id ID) string {
	return filepath.Join(dir, CellsDir, string(id)+".json")
}

// Header starts each JSON file.
type Header struct {
	Origin        string `json:"origin"`
	SchemaVersion int    `json:"schemaVersion"`
	// Merged marks the plan of a merge, whose parts may lie below it.
	Merged bool `json:"merged,omitempty"`
	// PlanDigest ties a cell's file to its plan, wherever it is copied to.
	PlanDigest string `json:"planDigest,omitempty"`
}

// File is a pointer to a struct that embeds a Header.
type File interface{ header() *Header }

func (h *Header) header() *Header { return h }

// Read is Load and Decode.
func Read(path string, into File) error {
	var data bytes.Buffer
	if err := Load(path, &data); err != nil {
		return err
	}
	return Decode(path, data.Bytes(), into)
}

// Load replaces the buffer's contents with a file's text, which Windows tools save with a byte order mark.
func Load(path string, into *bytes.Buffer) error {
	file, err := os.Open(path)
	if err != nil {
		return fmt.Errorf("reading results: %w", err)
	}
	defer file.Close()
	into.Reset()
	// A pipe has no size, and is read up to the limit.
	info, err := file.Stat()
	if err == nil && info.Size() <= maxBytes {
		_, err = into.ReadFrom(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxBytes+1))
	}
	switch {
	case err != nil:
		return fmt.Errorf("reading results: %w", err)
	case max(info.Size(), int64(into.Len())) > maxBytes:
		return fmt.Errorf("%s is larger than the limit of %d MiB", path, maxBytes>>20)
	}
	return nil
}

// Decode blames the version before the shape, as a newer file may have another.
func Decode(path string, data []byte, into File) error {
	err := json.Unmarshal(data, into)
	switch version := into.header().SchemaVersion; {
	case version > SchemaVersion:
		return fmt.Errorf("%s has schema version %d, and this watchmatrix reads up to %d: use a newer one", path, version, SchemaVersion)
	case err != nil:
		return fmt.Errorf("%s is cut off or damaged: %w", path, err)
	case version < 1:
		return fmt.Errorf("%s is not a watchmatrix result: it has no schemaVersion", path)
	}
	return nil
}

// Write signs a file and writes it atomically.
func Write(path string, file File) error {
	file.header().Origin, file.header().SchemaVersion = Signature, SchemaVersion
	data, err := json.MarshalIndent(file, "", "  ")
	if err == nil {
		err = renameio.WriteFile(path, append(data, '\n'), 0o644, renameio.WithTempDir(filepath.Dir(path)))
	}
	if err != nil {
		return fmt.Errorf("writing %s: %w", path, err)
	}
	return nil
}

// Exists tells whether there is such a file.
func Exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// Same tells whether two paths lead to one file or folder.
func Same(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

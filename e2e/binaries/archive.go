package binaries

import (
	"archive/tar"
	"archive/zip"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
)

var errNoSuchFile = errors.New("the archive holds no regular file of that name")

// extract copies one regular file out of a .zip or .tar.gz. No name in the archive ever becomes a path on disk,
// so it cannot write anywhere else.
func extract(archive, member string, to io.Writer) error {
	read := extractTar
	if filepath.Ext(archive) == ".zip" {
		read = extractZip
	}
	if err := read(archive, member, to); err != nil {
		return fmt.Errorf("take %s from %s: %w", member, filepath.Base(archive), err)
	}
	return nil
}

func extractTar(archive, member string, to io.Writer) error {
	file, err := os.Open(archive)
	if err != nil {
		return err
	}
	defer file.Close()
	unzipped, err := gzip.NewReader(file)
	if err != nil {
		return err
	}
	files := tar.NewReader(unzipped)
	for {
		header, err := files.Next()
		if errors.Is(err, io.EOF) {
			return errNoSuchFile
		}
		if err != nil {
			return err
		}
		if path.Clean(header.Name) == member && header.Typeflag == tar.TypeReg {
			return copyAtMost(to, files, maxFileBytes)
		}
	}
}

func extractZip(archive, member string, to io.Writer) error {
	files, err := zip.OpenReader(archive)
	if err != nil {
		return err
	}
	defer files.Close()
	for _, file := range files.File {
		if path.Clean(file.Name) == member && file.Mode().IsRegular() {
			content, err := file.Open()
			if err != nil {
				return err
			}
			defer content.Close()
			return copyAtMost(to, content, maxFileBytes)
		}
	}
	return errNoSuchFile
}

package redact

import (
	"archive/tar"
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const (
	// maxArchiveNesting ends an archive that holds itself.
	maxArchiveNesting = 8
	// noteSuffix names the note that stands in place of a file.
	noteSuffix = ".left-out.txt"
	// A file's first headBytes tell its format.
	headBytes, tarMagicAt = 512, 257
)

// CopyDir copies a folder's regular files, redacted, over those of another. Links are left out, as they lead to
// what has not been redacted.
func (r *Redactor) CopyDir(to, from string) error {
	var problems []error
	_ = fs.WalkDir(os.DirFS(from), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			err = os.MkdirAll(filepath.Join(to, path), 0o755)
		} else if err == nil && entry.Type().IsRegular() {
			err = r.copyFile(filepath.Join(to, path), filepath.Join(from, path))
		}
		// A program that still runs may remove its files.
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			problems = append(problems, fmt.Errorf("copying %s: %w", path, err))
		}
		return nil
	})
	return errors.Join(problems...)
}

func (r *Redactor) copyFile(to, from string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	info, err := source.Stat()
	if err != nil {
		return err
	}
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, info.Mode().Perm()|0o600)
	if err != nil {
		return err
	}
	// One that still grows is copied as it was.
	leftOut, err := r.copyOrNote(target, io.LimitReader(source, info.Size()), from, maxArchiveNesting)
	if err = errors.Join(err, target.Close()); leftOut {
		return errors.Join(err, os.Rename(to, to+noteSuffix))
	}
	return err
}

// copyOrNote writes a note in place of what it cannot read.
func (r *Redactor) copyOrNote(to *os.File, from io.Reader, name string, nesting int) (leftOut bool, err error) {
	cause := r.copyContent(to, from, name, nesting)
	if _, isDiskError := errors.AsType[*fs.PathError](cause); cause == nil || isDiskError {
		return false, cause
	}
	note := fmt.Sprintf("This file was left out, as it could not be searched for secrets: %v.\nWrite it uncompressed, or with gzip or tar.\n", cause)
	_, err = to.WriteAt([]byte(note), 0)
	return true, errors.Join(err, to.Truncate(int64(len(note))))
}

func (r *Redactor) copyContent(to io.Writer, from io.Reader, name string, nesting int) error {
	reader, writer := bufio.NewReaderSize(from, maxBuffered), r.Writer(to)
	head, err := reader.Peek(headBytes)
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return err
	case nesting < 0:
		return errors.New("its archives are nested too deeply")
	case bytes.HasPrefix(head, []byte("\x1f\x8b")):
		return r.copyGzip(to, reader, nesting-1)
	case len(head) == headBytes && bytes.HasPrefix(head[tarMagicAt:], []byte("ustar")) && slices.Contains(head, 0):
		return r.copyTar(to, reader, nesting-1)
	case hasUnsupportedCompression(name, string(head)):
		return errors.New("it is compressed, and not with gzip")
	case slices.Contains(head, 0):
		writer = r.binaryWriter(to)
	}
	_, err = reader.WriteTo(writer)
	return errors.Join(err, writer.Close())
}

func hasUnsupportedCompression(name, head string) bool {
	// zip, zstd (two), xz, lzma, lzip, lzop, lz4 (two), 7z, rar, compress, snappy, zlib (three)
	magics := []string{
		"PK\x03\x04", "\x28\xb5\x2f\xfd", "\x50\x2a\x4d\x18", "\xfd7zXZ\x00", "\x5d\x00\x00", "LZIP\x01", "\x89LZO", "\x04\x22\x4d\x18", "\x02\x21\x4c\x18",
		"7z\xbc\xaf", "Rar!\x1a", "\x1f\x9d", "\xff\x06\x00\x00", "\x78\x01", "\x78\x9c", "\x78\xda",
	}
	isBzip2 := strings.HasPrefix(head, "BZh") && strings.Index(head, "1AY&SY") == len("BZh9")
	// Brotli has no magic number.
	return isBzip2 || filepath.Ext(name) == ".br" || slices.ContainsFunc(magics, func(magic string) bool { return strings.HasPrefix(head, magic) })
}

func (r *Redactor) copyGzip(to io.Writer, from io.Reader, nesting int) error {
	reader, err := gzip.NewReader(from)
	if err != nil {
		return err
	}
	writer := gzip.NewWriter(to)
	return errors.Join(r.copyContent(writer, truncatedReader{reader}, "", nesting), writer.Close())
}

// truncatedReader reads what there is of a stream whose writer was killed.
type truncatedReader struct{ io.Reader }

func (u truncatedReader) Read(data []byte) (int, error) {
	n, err := u.Reader.Read(data)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = io.EOF
	}
	return n, err
}

func (r *Redactor) copyTar(to io.Writer, from io.Reader, nesting int) error {
	reader, writer := tar.NewReader(from), tar.NewWriter(to)
	for {
		header, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return writer.Close()
		}
		if err == nil {
			err = r.copyMember(writer, reader, header, nesting)
		}
		if err != nil {
			return err
		}
	}
}

// copyMember goes through a file, as the header must give the redacted size.
func (r *Redactor) copyMember(to *tar.Writer, from io.Reader, header *tar.Header, nesting int) error {
	if header.Typeflag == tar.TypeXGlobalHeader {
		return nil
	}
	redacted, err := os.CreateTemp("", "watchmatrix-tar-")
	if err != nil {
		return err
	}
	defer func() { _, _ = redacted.Close(), os.Remove(redacted.Name()) }()
	leftOut, err := r.copyOrNote(redacted, truncatedReader{from}, header.Name, nesting)
	if err != nil {
		return err
	}
	public := tar.Header{Typeflag: header.Typeflag, Name: r.String(header.Name), Linkname: r.String(header.Linkname), Mode: header.Mode, ModTime: header.ModTime}
	if leftOut {
		public.Name += noteSuffix
	}
	if public.Typeflag == tar.TypeGNUSparse {
		public.Typeflag = tar.TypeReg
	}
	if public.Size, err = redacted.Seek(0, io.SeekEnd); err != nil {
		return err
	}
	if err := to.WriteHeader(&public); err != nil {
		return err
	}
	_, err = io.Copy(to, io.NewSectionReader(redacted, 0, public.Size))
	return err
}

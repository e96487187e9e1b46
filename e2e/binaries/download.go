package binaries

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"time"
)

const (
	// defaultStall is how long a server may send nothing. A slow download that moves is never cut off.
	defaultStall = 15 * time.Second
	// The largest published file is about 150 MiB.
	maxFileBytes     = 1 << 30
	maxChecksumBytes = 1 << 20
)

func (s *Store) download(ctx context.Context, wanted release, workDir, out string) error {
	published, err := wanted.asset(runtime.GOOS, runtime.GOARCH)
	if err != nil {
		return err
	}
	s.progressf("downloading %s from %s", wanted, s.url(published.file))
	var checksums strings.Builder
	if err := s.fetch(ctx, published.checksums, &checksums, maxChecksumBytes); err != nil {
		return err
	}
	expected, err := published.checksumIn(checksums.String())
	if err != nil {
		return err
	}
	downloaded := filepath.Join(workDir, path.Base(published.file))
	if err := writeFile(downloaded, func(file io.Writer) error { return s.fetch(ctx, published.file, file, maxFileBytes) }); err != nil {
		return err
	}
	found, err := measure(downloaded)
	if err != nil {
		return err
	}
	if found.SHA256 != expected {
		return fmt.Errorf("%s has the checksum %s, but %s was published: the download is damaged or was tampered with",
			s.url(published.file), found.SHA256, expected)
	}
	if published.member == "" {
		return os.Rename(downloaded, out)
	}
	return writeFile(out, func(file io.Writer) error { return extract(downloaded, published.member, file) })
}

func (s *Store) url(address string) string {
	if s.mirror != nil {
		return s.mirror.JoinPath(address).Redacted()
	}
	return "https://" + address
}

func (s *Store) fetch(ctx context.Context, address string, to io.Writer, limit int64) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	meter := &meter{stall: s.stall}
	meter.watchdog = time.AfterFunc(s.stall, func() { cancel(fmt.Errorf("the server sent nothing for %s", s.stall)) })
	defer meter.watchdog.Stop()
	defer s.beat(func() string {
		return fmt.Sprintf("still downloading %s (%d MiB)", path.Base(address), meter.bytes.Load()>>20)
	})()

	request, err := http.NewRequestWithContext(ctx, http.MethodGet, s.url(address), nil)
	if err != nil {
		return err
	}
	if s.mirror != nil {
		request.URL.User = s.mirror.User
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answered %s", s.url(address), response.Status)
	}
	if err := copyAtMost(io.MultiWriter(to, meter), response.Body, limit); err != nil {
		return fmt.Errorf("the download of %s broke off after %d bytes: %w", s.url(address), meter.bytes.Load(), err)
	}
	return nil
}

// meter counts a download's bytes and holds off its watchdog while they come.
type meter struct {
	bytes    atomic.Int64
	stall    time.Duration
	watchdog *time.Timer
}

func (m *meter) Write(data []byte) (int, error) {
	m.bytes.Add(int64(len(data)))
	m.watchdog.Reset(m.stall)
	return len(data), nil
}

func copyAtMost(to io.Writer, from io.Reader, limit int64) error {
	copied, err := io.Copy(to, io.LimitReader(from, limit+1))
	if err == nil && copied > limit {
		return fmt.Errorf("it is larger than the limit of %d MiB", limit>>20)
	}
	return err
}

func writeFile(path string, write func(io.Writer) error) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := write(file); err != nil {
		return err
	}
	return file.Close()
}

package binaries

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"

	"github.com/watchmatrix/watchmatrix/matrix"
)

const (
	// asGetter makes the test binary another process that wants the same etcd.
	asGetter = "WATCHMATRIX_TEST_GET_ETCD"
	patience = 2 * time.Minute
)

func TestMain(m *testing.M) {
	if wanted := os.Getenv(asGetter); wanted == "" {
		m.Run()
	} else if err := getEtcd(wanted); err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
}

func getEtcd(text string) error {
	wanted, err := matrix.ParseVersion(text)
	if err != nil {
		return err
	}
	store, err := New(Options{Progress: os.Stdout})
	if err == nil {
		_, err = store.Get(context.Background(), Etcd, wanted)
	}
	return err
}

func (s *site) startGetter() (*exec.Cmd, *gbytes.Buffer) {
	output := gbytes.NewBuffer()
	getter := exec.CommandContext(s.t.Context(), os.Args[0])
	getter.Env = append(os.Environ(), asGetter+"="+s.etcd.version.String(),
		"WATCHMATRIX_CACHE="+s.cache, "WATCHMATRIX_MIRROR="+s.url, "WATCHMATRIX_SOURCE=download")
	getter.Stdout, getter.Stderr = output, output
	s.Expect(getter.Start()).To(Succeed())
	return getter, output
}

// publishSlowly stops each download half way, until finish is called.
func (s *site) publishSlowly() (finish func()) {
	archive, finished := s.publish(), make(chan struct{})
	s.handle(s.asset.file, func(w http.ResponseWriter, r *http.Request) {
		_, _ = w.Write(archive[:20])
		w.(http.Flusher).Flush()
		select {
		case <-finished:
			_, _ = w.Write(archive[20:])
		case <-r.Context().Done():
		}
	})
	return func() { close(finished) }
}

func TestTwoProcessesShareOneDownload(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	finish := s.publishSlowly()
	first, _ := s.startGetter()
	s.Eventually(s.downloads.Load, patience).Should(BeEquivalentTo(1))
	second, says := s.startGetter()
	s.Eventually(says, patience).Should(gbytes.Say("waiting for another run that is getting etcd-3.5.99"))

	finish()

	s.Expect(first.Wait()).To(Succeed())
	s.Expect(second.Wait()).To(Succeed())
	s.expectGenuine()
	s.Expect(s.downloads.Load()).To(BeEquivalentTo(1))
}

func TestKilledProcessLeavesNoLockAndNoHalfFile(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	finish := s.publishSlowly()
	killed, _ := s.startGetter()
	s.Eventually(s.downloads.Load, patience).Should(BeEquivalentTo(1))
	s.Expect(killed.Process.Kill()).To(Succeed())
	s.Expect(killed.Wait()).NotTo(Succeed())
	s.Expect(s.files()).To(ConsistOf("lock", filepath.Base(s.asset.file)))

	finish()

	s.expectGenuine()
	s.Expect(s.files()).To(ConsistOf("etcd", "checksum.json", "lock"))
}

func TestDamagedEntryIsReplaced(t *testing.T) {
	t.Parallel()
	for name, damage := range map[string]func(binary string) error{
		"cut off":        func(binary string) error { return os.Truncate(binary, 3) },
		"deleted":        os.Remove,
		"not executable": func(binary string) error { return os.Chmod(binary, 0o644) },
		"its record cut off": func(binary string) error {
			return os.Truncate(filepath.Join(filepath.Dir(binary), "checksum.json"), 3)
		},
		"changed, with its size and time kept": func(binary string) error {
			before, err := os.Stat(binary)
			if err != nil {
				return err
			}
			if err := os.WriteFile(binary, []byte(strings.ToUpper(genuine)), 0); err != nil {
				return err
			}
			return os.Chtimes(binary, before.ModTime(), before.ModTime())
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			s.publish()
			s.Expect(damage(s.expectGenuine().Path)).To(Succeed())
			s.Expect(s.store(Download).Has(Etcd, s.etcd.version)).To(BeFalse())
			s.expectGenuine()
			s.Expect(s.progress).To(gbytes.Say("is damaged and will be replaced"))
		})
	}
}

func TestCopiedCacheIsStillGood(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.publish()
	s.expectGenuine()
	original := os.DirFS(s.cache)
	s.cache = t.TempDir()
	s.Expect(os.CopyFS(s.cache, original)).To(Succeed())

	s.Expect(s.get(Download)).To(HaveField("SHA256", checksum([]byte(genuine))))
	s.Expect(s.downloads.Load()).To(BeEquivalentTo(1))
}

func TestCacheThatCannotBeWrittenNamesTheWayOut(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.Expect(os.WriteFile(s.cache, nil, 0o600)).To(Succeed())
	s.Expect(s.get(Download)).Error().To(MatchError(ContainSubstring("WATCHMATRIX_CACHE chooses another")))
}

func TestBadSettingsAreNamed(t *testing.T) {
	s := newSite(t)
	s.Expect(New(Options{Source: "banana"})).Error().To(MatchError(`unknown source "banana": use auto, download or build`))
	s.Expect(New(Options{Source: Auto, mirror: "me:sesame@mirror"})).Error().To(MatchError(And(ContainSubstring("must be a URL"), Not(ContainSubstring("sesame")))))
	s.Expect(s.store(Download).Get(t.Context(), "../etcd", s.etcd.version)).Error().To(MatchError(ContainSubstring("unknown program")))
	s.Expect(s.store(Download).Get(t.Context(), Etcd, matrix.Version{})).Error().To(MatchError("no version of etcd was named"))
	t.Setenv("WATCHMATRIX_SOURCE", "banana")
	s.Expect(New(Options{})).Error().To(MatchError(HavePrefix("WATCHMATRIX_SOURCE: ")))
}

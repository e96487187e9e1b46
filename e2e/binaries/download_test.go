package binaries

import (
	"context"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

func TestDownloadIsVerifiedAndThenCached(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.publish()
	s.Expect(s.store(Download).Has(Etcd, s.etcd.version)).To(BeFalse())

	first := s.expectGenuine()

	s.Expect(string(s.progress.Contents())).To(HavePrefix("downloading etcd 3.5.99 from " + s.url))
	s.Expect(s.get(Build)).To(Equal(first))
	s.Expect(s.store(Download).Has(Etcd, s.etcd.version)).To(BeTrue())
	s.Expect(s.downloads.Load()).To(BeEquivalentTo(1))
	s.Expect(s.files()).To(ConsistOf("etcd", "checksum.json", "lock"))
}

func TestBadDownloadLeavesNothingAndTheNextOneWorks(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		spoil func(s *site, archive []byte)
		want  string
	}{
		"tampered with": {want: "damaged or was tampered with", spoil: func(s *site, _ []byte) {
			s.serve(s.asset.file, pack(s.WithT, s.asset.file, []member{{name: s.asset.member, text: "another program"}}))
		}},
		"cut off": {want: "broke off after 20 bytes", spoil: func(s *site, archive []byte) {
			s.handle(s.asset.file, func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Content-Length", strconv.Itoa(len(archive)))
				_, _ = w.Write(archive[:20])
			})
		}},
		"cut off with no sign of it": {want: "damaged", spoil: func(s *site, archive []byte) { s.serve(s.asset.file, archive[:20]) }},
		"not published":              {want: "404 Not Found", spoil: func(s *site, _ []byte) { s.handle(s.asset.file, http.NotFound) }},
		"no checksum file":           {want: "SHA256SUMS answered 404", spoil: func(s *site, _ []byte) { s.handle(s.asset.checksums, http.NotFound) }},
		"a login page for a checksum": {want: "holds no checksum", spoil: func(s *site, _ []byte) {
			s.serve(s.asset.checksums, []byte("<html>Sign in</html>"))
		}},
		"a checksum file without end": {want: "larger than the limit", spoil: func(s *site, _ []byte) {
			s.serve(s.asset.checksums, make([]byte, maxChecksumBytes+1))
		}},
		"an archive without the program": {want: "holds no regular file", spoil: func(s *site, _ []byte) { s.publish(member{name: "etcd"}) }},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			test.spoil(s, s.publish())
			s.Expect(s.get(Download)).Error().To(MatchError(And(HavePrefix("get etcd 3.5.99: "), ContainSubstring(test.want))))
			s.Expect(s.files()).To(ConsistOf("lock"))
			s.publish()
			s.expectGenuine()
		})
	}
}

func TestSilentServerIsGivenUp(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.handle(s.asset.checksums, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	store := s.store(Download)
	store.stall = 50 * time.Millisecond
	s.Expect(store.Get(t.Context(), Etcd, s.etcd.version)).Error().To(MatchError(ContainSubstring("sent nothing for 50ms")))
}

func TestInterruptedDownloadDoesNotTurnIntoABuild(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	s.handle(s.asset.checksums, func(_ http.ResponseWriter, r *http.Request) {
		interrupt()
		<-r.Context().Done()
	})
	s.Expect(s.store(Auto).Get(ctx, Etcd, s.etcd.version)).Error().To(MatchError(context.Canceled))
	s.Expect(string(s.progress.Contents())).NotTo(ContainSubstring("built from source"))
}

func TestMirrorsPasswordIsSentButNeverShown(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.publish()
	s.url = strings.Replace(s.url, "://", "://me:sesame@", 1)
	s.handle(s.asset.file, func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password == "sesame" {
			w.WriteHeader(http.StatusTeapot)
		}
	})
	_, err := s.get(Download)
	s.Expect(err).To(MatchError(ContainSubstring("418")))
	s.Expect(err.Error() + string(s.progress.Contents())).NotTo(ContainSubstring("sesame"))
}

func TestArchiveWritesNothingButTheProgram(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	beside := filepath.Dir(s.cache)
	s.publish(
		member{name: "../../../../../climbed", text: "x"},
		member{name: filepath.Join(beside, "absolute"), text: "x"},
		member{name: "door", text: beside, link: true},
		member{name: "door/through-a-link", text: "x"},
		member{name: s.asset.member, text: genuine},
	)
	s.expectGenuine()
	s.Expect(s.files()).To(ConsistOf("etcd", "checksum.json", "lock"))
}

func TestOnlyARegularFileOfTheRightNameIsTaken(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"a.tar.gz", "a.zip"} {
		g, archive := NewWithT(t), filepath.Join(t.TempDir(), name)
		g.Expect(os.WriteFile(archive, pack(g, name, []member{
			{name: "../bin/kcp", text: "outside"}, {name: "./bin/kcp", text: genuine}, {name: "bin/link", text: "kcp", link: true},
		}), 0o600)).To(Succeed())
		var taken strings.Builder
		g.Expect(extract(archive, "bin/kcp", &taken)).To(Succeed())
		g.Expect(taken.String()).To(Equal(genuine))
		g.Expect(extract(archive, "bin/link", io.Discard)).To(MatchError(errNoSuchFile))
	}
}

func TestOfficialAddresses(t *testing.T) {
	t.Parallel()
	g := NewWithT(t)
	const etcd, kcp = "github.com/etcd-io/etcd/releases/download/v3.5.12/", "github.com/kcp-dev/kcp/releases/download/v0.26.0/"
	g.Expect(release{Etcdutl, version(t, "3.5.12")}.asset("darwin", "arm64")).To(Equal(
		asset{etcd + "etcd-v3.5.12-darwin-arm64.zip", etcd + "SHA256SUMS", "etcd-v3.5.12-darwin-arm64/etcdutl"}))
	g.Expect(release{KCP, version(t, "0.26.0")}.asset("linux", "amd64")).To(Equal(
		asset{kcp + "kcp_0.26.0_linux_amd64.tar.gz", kcp + "kcp_0.26.0_checksums.txt", "bin/kcp"}))

	const plain = "dl.k8s.io/release/v1.33.13/bin/linux/arm64/kube-apiserver"
	apiServer := release{KubeAPIServer, version(t, "1.33.13")}
	g.Expect(apiServer.asset("linux", "arm64")).To(Equal(asset{file: plain, checksums: plain + ".sha256"}))
	g.Expect(apiServer.asset("darwin", "arm64")).Error().To(MatchError(ContainSubstring("Linux only: use --source build")))
}

package child_test

import (
	"io"
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/e2e/internal/child"
)

// account is a user with a home folder and one cluster.
type account struct {
	*WithT
	t           *testing.T
	home, state string
}

func newAccount(t *testing.T) account {
	a := account{NewWithT(t), t, t.TempDir(), filepath.Join(t.TempDir(), "cluster")}
	a.write(a.state, "kubeconfig", "the cell's")
	return a
}

func (a account) write(dir, name, text string) {
	a.Expect(os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700)).To(Succeed())
	a.Expect(os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600)).To(Succeed())
}

func (a account) env() []string {
	return []string{"HOME=" + a.home, "REAL=" + a.home, "KUBECONFIG=" + filepath.Join(a.state, "kubeconfig")}
}

// run gives what is left beside the cluster's folder.
func (a account) run(line string) (left []string) {
	a.Expect(child.Shell{Line: "set -e; cd; " + line, StateDir: a.state}.Run(a.t.Context(), a.env(), io.Discard, nil)).To(Succeed())
	left, err := filepath.Glob(a.state + "?*")
	a.Expect(err).NotTo(HaveOccurred())
	a.Expect(child.KeptHomes(a.state)).To(Equal(left))
	return left
}

// filesIn gives each file's text, and where each link leads.
func (a account) filesIn(dir string) map[string]string {
	files := map[string]string{}
	a.Expect(filepath.WalkDir(dir, func(path string, entry os.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, _ := os.ReadFile(path)
		if target, err := os.Readlink(path); err == nil {
			text = []byte("-> " + target)
		}
		files[path[len(dir)+1:]] = string(text)
		return nil
	})).To(Succeed())
	return files
}

func TestWhatAProgramMakesInItsHomeIsMergedIntoTheUsers(t *testing.T) {
	homes := map[string]string{"the same file system": t.TempDir()}
	if other, err := os.MkdirTemp("/dev/shm", "home"); err == nil { //nolint:usetesting // it must be on another file system
		homes["another"] = other
		t.Cleanup(func() { _ = os.RemoveAll(other) })
	} else {
		t.Log("copying is not tried, for want of another file system:", err)
	}
	for name, home := range homes {
		t.Run(name, func(t *testing.T) {
			a := newAccount(t)
			a.home = home
			a.write(home, "out/old", "old")
			a.Expect(a.run(`mkdir -p results/deep "$REAL/results/deep"; printf a > results/deep/a; printf b > "$REAL/results/deep/b"
				printf same | tee same > "$REAL/same"
				rm -rf out; mkdir out; printf new > out/r
				mkdir bin; printf x > bin/tool; chmod 555 bin/tool bin; ln -s ~/bin/tool tool; mkfifo pipe`)).To(BeEmpty())
			a.Expect(a.filesIn(home)).To(Equal(map[string]string{
				"results/deep/a": "a", "results/deep/b": "b", "same": "same", "out/old": "old", "out/r": "new", "bin/tool": "x", "tool": "-> " + home + "/bin/tool",
			}))
			a.Expect(os.Stat(home + "/bin/tool")).To(HaveField("Mode()", os.FileMode(0o555)))
			a.Expect(os.Stat(home + "/bin")).To(HaveField("Mode()", os.ModeDir|0o555))
			a.Expect(os.Chmod(home+"/bin", 0o700)).To(Succeed())
		})
	}
}

func TestWhatCannotBePlacedInTheUsersHomeIsKept(t *testing.T) {
	a := newAccount(t)
	before := map[string]string{"out/r": "old", "file": "old", "untouched": "old"}
	for name, text := range before {
		a.write(a.home, name, text)
	}
	left := a.run(`rm out file; mkdir out file; printf new | tee out/r file/r > .kube/mine`)
	a.Expect(left).To(HaveLen(1))
	a.Expect(a.filesIn(left[0])).To(Equal(map[string]string{"out/r": "new", "file/r": "new", ".kube/mine": "new"}))
	a.Expect(a.filesIn(a.home)).To(Equal(before))
}

func TestTheCellsKubeconfigStaysOutOfTheUsersHome(t *testing.T) {
	a := newAccount(t)
	a.Expect(a.run(`mkdir d .kube/cache; touch .kube/cache/a; cp .kube/config d/copy; cp -P .kube/config d/link; ln -s ~/.kube/config other`)).To(BeEmpty())
	a.Expect(a.filesIn(a.home)).To(BeEmpty())
	a.Expect(a.home + "/.kube").NotTo(BeADirectory())
}

func TestSweepEmptiesTheHomeOfAProgramWhoseOwnerHasGone(t *testing.T) {
	a := newAccount(t)
	// The copy is what a killed owner leaves.
	a.run(`printf made > made; cp -a "$(dirname "$KUBECONFIG")/.." "$REAL/../left"; rm made`)
	a.Expect(os.RemoveAll(filepath.Dir(a.state))).To(Succeed())
	a.Expect(os.Rename(filepath.Join(a.home, "..", "left"), filepath.Dir(a.state))).To(Succeed())
	a.Expect(child.Sweep(t.Context(), a.state)).To(Succeed())
	a.Expect(a.filesIn(a.home)).To(Equal(map[string]string{"made": "made"}))
}

package cluster

import (
	"testing"
	"time"

	"github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/matrix"
)

func version(t *testing.T, text string) matrix.Version {
	t.Helper()
	v, err := matrix.ParseVersion(text)
	gomega.NewWithT(t).Expect(err).NotTo(gomega.HaveOccurred())
	return v
}

func TestIntervalIsSpelledForTheEtcdThatRuns(t *testing.T) {
	const old, plain = "--experimental-watch-progress-notify-interval", "--watch-progress-notify-interval"
	for name, c := range map[string]struct {
		etcd string
		cell matrix.Cell
		want []string
	}{
		"default on 3.5":   {"3.5.12", matrix.Cell{}, []string{old + "=5s"}},
		"default on 3.6":   {"3.6.18", matrix.Cell{}, []string{plain + "=5s"}},
		"the cell's":       {"3.7.5", matrix.Cell{ProgressNotify: matrix.ProgressInterval(time.Second)}, []string{plain + "=1s"}},
		"off":              {"3.6.18", matrix.Cell{ProgressNotify: matrix.ProgressOff, EtcdArgs: []string{"--x"}}, []string{"--x"}},
		"new name for 3.5": {"3.5.21", matrix.Cell{EtcdArgs: []string{plain + "=2s"}}, []string{old + "=2s"}},
		"old name for 3.6": {"3.6.18", matrix.Cell{EtcdArgs: []string{old[1:], "2s"}}, []string{plain, "2s"}},
	} {
		t.Run(name, func(t *testing.T) {
			gomega.NewWithT(t).Expect(EtcdSettings(c.cell, version(t, c.etcd))).To(gomega.Equal(c.want))
		})
	}
}

func TestUsersFlagsReplaceOurs(t *testing.T) {
	got := Override([]string{"--authorization-mode=RBAC", "--v=0"}, []string{"--authorization_mode=AlwaysAllow", "--x", "v"})
	gomega.NewWithT(t).Expect(got).To(gomega.Equal([]string{"--v=0", "--authorization_mode=AlwaysAllow", "--x", "v"}))
}

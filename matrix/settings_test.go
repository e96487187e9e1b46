package matrix

import (
	"testing"

	"github.com/onsi/gomega"

	"github.com/watchmatrix/watchmatrix/internal/redact"
)

func TestSettingsTellHowACellDiffersFromStock(t *testing.T) {
	g := gomega.NewWithT(t)
	g.Expect(cellsOf(t, oneCell+"progressNotify: 5s\nsuites: storage")[0].Settings()).To(gomega.BeEmpty())
	cells := cellsOf(t, read(t, "testdata/v1.yaml"))
	g.Expect(cells[3].Settings()).To(gomega.Equal([]string{
		"progress interval 1m0s", "API server flags --v=2 --feature-gates=WatchList=false", "etcd flags --snapshot-count=100",
		"etcd behind grpc-proxy", "aggregated API server strip",
	}))
	g.Expect(cells[4].Settings()).To(gomega.Equal([]string{
		"API server flags --v=2", "etcd members 3.5.12, 3.5.21 (advertised as etcd-2.invalid), 3.5.21",
		"upgrade to etcd 3.6", "no API server restart after the upgrade", "no revision bump on restore",
	}))
}

func TestPasswordsAreRedacted(t *testing.T) {
	for flag, public := range map[string]string{
		"--endpoint=postgres://u:hunter2@db:5432/k?sslmode=disable":  "--endpoint=postgres://u:***@db:5432/k?sslmode=disable",
		"--endpoint=postgres://u:hunter2/@x:y#@db/k":                 "--endpoint=postgres://u:***@db/k",
		"--endpoint=postgres://u:/hunter2@db/k":                      "--endpoint=postgres://u:***@db/k",
		"--endpoint=postgres://u://hunter2@db/k":                     "--endpoint=postgres://u:***@db/k",
		"--endpoint=postgres://me@corp:hunter2@db/k":                 "--endpoint=postgres://me@corp:***@db/k",
		"--endpoint=postgres://db:5432/k?user=u&password=hunter2@&a": "--endpoint=postgres://db:5432/k?user=u&password=***&a",
		"--endpoint=mysql://u:hunter2@tcp(db:3306)/k":                "--endpoint=mysql://u:***@tcp(db:3306)/k",
		"--endpoint=u:hunter2@tcp(db)/k":                             "--endpoint=u:***@tcp(db)/k",
		"--endpoint=nats://hunter2@a:4222":                           "--endpoint=nats://***@a:4222",
		"--s3-secret-key=hunter2":                                    "--s3-secret-key=***",
		"--endpoint=postgres://u@db:5432/k":                          "--endpoint=postgres://u@db:5432/k",
		"--endpoint=sqlite:///tmp/a@b/k.db":                          "--endpoint=sqlite:///tmp/a@b/k.db",
	} {
		g, cell := gomega.NewWithT(t), Cell{KineArgs: []string{flag}}
		g.Expect(cell.Settings()).To(gomega.Equal([]string{"kine flags " + public}))
		g.Expect(cell.KineArgs).To(gomega.Equal([]string{flag}), "kine still needs it")
		if flag != public {
			g.Expect(redact.New(nil, redact.Lines(cell)...).String("parse " + flag)).NotTo(gomega.ContainSubstring("hunter2"))
		}
		for _, mistyped := range []string{flag + " --debug", "!" + flag, flag + "\x01"} {
			if _, err := parseFlag(mistyped); err != nil {
				g.Expect(err.Error()).NotTo(gomega.ContainSubstring("hunter2"))
			}
		}
	}
}

func TestEveryFlagAndShellLineIsSearchedForSecrets(t *testing.T) {
	const flag, line = "--token=hunter2", "./start --token=hunter2"
	for _, cell := range []Cell{
		{APIServerArgs: []string{flag}}, {EtcdArgs: []string{flag}}, {KineArgs: []string{flag}},
		{Front: Front{Run: line}}, {Client: &Client{Run: line}}, {Client: &Client{Verify: line}},
	} {
		gomega.NewWithT(t).Expect(redact.New(nil, redact.Lines(cell)...).String("it was hunter2")).To(gomega.Equal("it was ***"), "%+v", cell)
	}
}

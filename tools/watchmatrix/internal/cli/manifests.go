package cli

import (
	"io"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/watchmatrix/watchmatrix/tools/watchmatrix/internal/manifests"
)

const fromManifests = "from-manifests"

func (a *app) planFromManifests(command *cobra.Command, dir string, flags versionFlags) error {
	var others []string
	command.Flags().Visit(func(flag *pflag.Flag) {
		if flag.Name != fromManifests && flag.Name != "k8s" && flag.Name != "etcd" {
			others = append(others, "--"+flag.Name)
		}
	})
	if len(others) > 0 {
		return usagef("--%s prints a matrix file, and has no use for %s", fromManifests, strings.Join(others, ", "))
	}
	if err := refuseBlank(command, fromManifests); err != nil {
		return usage(err)
	}
	asked, err := flags.parse()
	if err != nil {
		return usage(err)
	}
	if len(asked.Kubernetes) > 1 || len(asked.Etcd) > 1 {
		return usagef("--%s takes one version of each server: add more to the file that it prints", fromManifests)
	}
	var versions manifests.Versions
	if len(asked.Kubernetes) > 0 {
		versions.Kubernetes = asked.Kubernetes[0]
	}
	if len(asked.Etcd) > 0 {
		versions.Etcd = asked.Etcd[0]
	}
	text, err := manifests.MatrixFile(dir, versions)
	if err != nil {
		return usagef("--%s: %w", fromManifests, err)
	}
	_, err = io.WriteString(a.stdout, text)
	return err
}

package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/watchmatrix/watchmatrix/e2e/binaries"
	"github.com/watchmatrix/watchmatrix/internal/xslices"
	"github.com/watchmatrix/watchmatrix/matrix"
)

type fetchFlags struct {
	versions          versionFlags
	format, source    string
	controllerManager bool
}

func newFetchCommand(app *app) *cobra.Command {
	var f fetchFlags
	command := &cobra.Command{
		Use:   "fetch",
		Short: "Put servers into the cache and print their paths",
		Long:  "Put the named servers into the cache and print their paths. With none named, get those of the default matrix.",
		Example: `  watchmatrix fetch
  watchmatrix fetch --k8s 1.33 --etcd 3.5.12 --format json`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return app.fetch(command.Context(), f) },
	}
	f.versions.register(command)
	command.Flags().StringVar(&f.format, "format", "text", "the output `format`: text, or json for one version of each server")
	command.Flags().BoolVar(&f.controllerManager, "controller-manager", false, "also get kube-controller-manager, which client needs")
	completeWith(command, "format", "text", "json")
	registerSource(command, &f.source)
	return command
}

type server struct {
	program binaries.Program
	version matrix.Version
}

func (a *app) fetch(ctx context.Context, f fetchFlags) error {
	servers, err := f.servers()
	if err != nil {
		return usage(err)
	}
	store, err := newStore(f.source, a.stderr)
	if err != nil {
		return err
	}
	paths := map[binaries.Program]string{}
	for _, server := range servers {
		binary, err := store.Get(ctx, server.program, server.version)
		if err != nil {
			return err
		}
		paths[server.program] = binary.Path
		if f.format == "text" {
			fmt.Fprintf(a.stdout, "%-14s  %-7s  %s\n", server.program, binary.Version, binary.Path)
		}
	}
	if f.format == "json" {
		return writeJSON(a.stdout, paths)
	}
	return nil
}

func (f fetchFlags) servers() ([]server, error) {
	if f.format != "text" && f.format != "json" {
		return nil, fmt.Errorf("--format: unknown format %q: use text or json", f.format)
	}
	asked, err := f.versions.parse()
	if err != nil {
		return nil, err
	}
	if len(asked.Kubernetes)+len(asked.Etcd)+len(asked.KCP)+len(asked.Kine) == 0 {
		for _, cell := range matrix.Default() {
			asked.Kubernetes, asked.Etcd = append(asked.Kubernetes, cell.Kubernetes), append(asked.Etcd, cell.Etcd)
		}
	}
	if f.format == "json" && max(len(asked.Kubernetes), len(asked.Etcd), len(asked.KCP), len(asked.Kine)) > 1 {
		return nil, errors.New("--format json has room for one version of each server, such as --k8s 1.33 --etcd 3.5.12")
	}

	var servers []server
	add := func(program binaries.Program, versions []matrix.Version) {
		for _, version := range versions {
			servers = append(servers, server{program, version})
		}
	}
	add(binaries.Etcd, asked.Etcd)
	add(binaries.Kine, asked.Kine)
	add(binaries.KubeAPIServer, asked.Kubernetes)
	if f.controllerManager {
		add(binaries.KubeControllerManager, asked.Kubernetes)
	}
	add(binaries.KCP, asked.KCP)
	return xslices.Unique(servers), nil
}

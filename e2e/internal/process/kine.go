package process

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/watchmatrix/watchmatrix/e2e/binaries"
	"github.com/watchmatrix/watchmatrix/e2e/internal/child"
	"github.com/watchmatrix/watchmatrix/e2e/internal/cluster"
	"github.com/watchmatrix/watchmatrix/matrix"
	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios"
)

const (
	// sqliteOptions are those that kine takes when it is given no endpoint.
	sqliteOptions = "_journal=WAL&cache=shared&_busy_timeout=30000&_txlock=immediate"
	// kineProgressOff is etcd's default. kine's own is 5 s, and it has no "never".
	kineProgressOff = 10 * time.Minute
)

// kine serves etcd's API from a database.
type kine struct{ server }

func kineDefinition() definition {
	return definition{
		wanted:   func(cell matrix.Cell) bool { return !cell.Kine.IsZero() },
		settings: []report.Setting{"kine", "kineArgs", "binaries.kine"},
		prepare: func(ctx context.Context, spec cluster.Spec) error {
			_, err := kineProgram(ctx, spec)
			return err
		},
		start: startKine,
	}
}

// kineProgram has the version that the binary gives, as kine tells its clients only that of the etcd it emulates.
func kineProgram(ctx context.Context, spec cluster.Spec) (program binaries.Binary, err error) {
	if own := spec.Cell.Binaries.Kine; own != "" {
		program, err = ownProgram(own, spec.Cell.Kine)
	} else {
		program, err = spec.Binaries.Get(ctx, binaries.Kine, spec.Cell.Kine)
	}
	if err == nil {
		program.Version = printedVersion(ctx, program)
	}
	return program, err
}

func startKine(ctx context.Context, env *environment, _ endpoint) (component, error) {
	program, err := kineProgram(ctx, env.spec)
	if err != nil {
		return nil, err
	}
	k := &kine{server{environment: env, name: cluster.KineName, program: program}}
	var taken bool
	err = child.WithPorts(ctx, 1, func(ports []child.Port) error {
		k.port = ports[0]
		if err := k.spawn(k.args()); err != nil {
			return err
		}
		return k.process.Await(ctx, func(ctx context.Context) (err error) {
			taken, err = k.holdsCluster(ctx)
			return err
		})
	})
	if err == nil && taken {
		err = errors.New("kine's database may be that of a real cluster, as it holds namespaces under " + usualPrefix + ": give the cell a database of its own")
	}
	return k, err
}

// holdsCluster keeps a cell from loading and compacting a database that someone depends on.
func (k *kine) holdsCluster(ctx context.Context) (bool, error) {
	// etcd's client would wait a second before it tries again.
	if err := k.port.Listens(ctx); err != nil {
		return false, err
	}
	client, err := dialStore(k.keys.etcdTLS, k.port)
	if err != nil {
		return false, err
	}
	defer client.Close()
	found, err := client.Get(ctx, usualPrefix+"/namespaces/", clientv3.WithPrefix(), clientv3.WithLimit(1))
	if err != nil {
		return false, fmt.Errorf("reading from kine: %w", err)
	}
	return len(found.Kvs) > 0, nil
}

func (k *kine) args() []string {
	return cluster.Override([]string{
		// Both addresses are on every interface by default.
		"--listen-address=" + k.port.Address(), "--metrics-bind-address=0",
		"--server-cert-file=" + k.keys.etcdServer.CertFile, "--server-key-file=" + k.keys.etcdServer.KeyFile,
		"--endpoint=sqlite://" + filepath.Join(k.dir, "kine.db") + "?" + sqliteOptions,
	}, kineSettings(k.spec.Cell))
}

func kineSettings(cell matrix.Cell) []string {
	interval, on := cell.ProgressNotify.Duration()
	if !on {
		interval = kineProgressOff
	}
	return cluster.Override([]string{"--watch-progress-notify-interval=" + interval.String()}, cell.KineArgs)
}

func (k *kine) endpoint() endpoint { return endpoint{ports: []child.Port{k.port}} }

func (k *kine) describe() report.Component {
	return report.Component{
		Role: report.RoleStore, Name: k.name, Observed: k.program.Version.String(), Digest: k.digest(), Flags: kineSettings(k.spec.Cell),
	}
}

func (k *kine) addCapabilities(target *scenarios.Target) { target.Etcd = k.access(k.endpoint()) }

package process

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"go.etcd.io/etcd/client/v3/snapshot"

	"github.com/watchmatrix/watchmatrix/e2e/internal/child"
	"github.com/watchmatrix/watchmatrix/internal/logtail"
)

// revisionBump is far more than was written since the snapshot, as it has to be.
const revisionBump = "1000000000"

func (u *upgrade) snapshotFile() string { return filepath.Join(u.plane.dir, "snapshot.db") }

// Snapshot implements scenarios.Upgrade.
func (u *upgrade) Snapshot(ctx context.Context) (int64, error) {
	store := u.etcd
	source := store.oldest()
	// A member answers /health only once it has applied all that was acknowledged.
	if err := source.process.Await(ctx, child.Answers(store.http, source.port.URL()+"/health")); err != nil {
		return 0, err
	}
	config := storeConfig(store.keys.etcdRootTLS, source.port)
	if _, err := snapshot.SaveWithVersion(ctx, config.Logger, config, u.snapshotFile()); err != nil {
		return 0, fmt.Errorf("saving a snapshot of %s: %w", source.name, err)
	}
	return u.verifySnapshot(ctx)
}

// verifySnapshot restores the snapshot aside, as only a restore checks its checksum. It returns the revision.
func (u *upgrade) verifySnapshot(ctx context.Context) (int64, error) {
	aside, err := os.MkdirTemp(u.plane.dir, "verify-")
	if err != nil {
		return 0, fmt.Errorf("verifying the snapshot: %w", err)
	}
	defer os.RemoveAll(aside)
	if _, err := u.etcdutl(ctx, "restore", "--data-dir="+aside); err != nil {
		return 0, err
	}
	output, err := u.etcdutl(ctx, "status", "--write-out=json")
	if err != nil {
		return 0, err
	}
	var status struct{ Revision int64 }
	if err := json.Unmarshal(output, &status); err != nil {
		return 0, fmt.Errorf("reading the snapshot's status: %w", err)
	}
	return status.Revision, nil
}

// Restore implements scenarios.Upgrade.
func (u *upgrade) Restore(ctx context.Context) error {
	store := u.etcd
	if err := store.wipe(); err != nil {
		return err
	}
	for _, m := range store.members {
		flags := store.identity(m)
		if !store.spec.Cell.Upgrade.SkipRevisionBump {
			flags = append(flags, "--bump-revision="+revisionBump, "--mark-compacted")
		}
		if _, err := u.etcdutl(ctx, "restore", flags...); err != nil {
			return err
		}
	}
	return store.run(ctx, store.members...)
}

// etcdutl runs "etcdutl snapshot" on the snapshot.
func (u *upgrade) etcdutl(ctx context.Context, verb string, flags ...string) ([]byte, error) {
	program, err := etcdutlProgram(ctx, u.plane.spec)
	if err != nil {
		return nil, err
	}
	var log bytes.Buffer
	cmd := exec.CommandContext(ctx, program.Path, append([]string{"snapshot", verb, u.snapshotFile()}, flags...)...)
	cmd.Stderr = &log
	output, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("etcdutl snapshot %s: %w\n%s", verb, err, logtail.QuoteServer("its output", log.String()))
	}
	return output, nil
}

package process

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/watchmatrix/watchmatrix/e2e/internal/child"
	"github.com/watchmatrix/watchmatrix/matrix"
)

// etcdVersions is a member's answer at /version.
type etcdVersions struct {
	Server matrix.Version `json:"etcdserver"`
	// Cluster is the minor that the members have agreed to speak, and Storage that of the data. 3.5 gives no Storage.
	Cluster matrix.Version `json:"etcdcluster"`
	Storage matrix.Version `json:"storage"`
}

// awaitVersions returns once the store as a whole is at its oldest member's version. Until then upgraded members still
// act as old ones: they agree on the new minor and migrate their data only some seconds after the last has restarted.
func (e *etcd) awaitVersions(ctx context.Context) error {
	want := e.oldest().program.Version
	for _, m := range e.members {
		err := m.process.Await(ctx, func(ctx context.Context) error {
			body, err := child.Get(ctx, e.http, m.port.URL()+"/version")
			if err != nil {
				return err
			}
			var seen etcdVersions
			if err := json.Unmarshal(body, &seen); err != nil || !m.program.Version.Accepts(seen.Server) || !seen.reached(want) {
				return fmt.Errorf("the upgrade to %s is not complete: %s", want, body)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (v etcdVersions) reached(want matrix.Version) bool {
	sameMinor := func(seen matrix.Version) bool { return seen.Major() == want.Major() && seen.Minor() == want.Minor() }
	return sameMinor(v.Cluster) && (v.Storage.IsZero() || sameMinor(v.Storage))
}

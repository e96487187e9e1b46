package upgrade

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/Masterminds/semver/v3"

	"github.com/watchmatrix/watchmatrix/internal/etcdbugs"
	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/etcdcheck"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/history"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/suite"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/target"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/trial"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/violation"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/wire"
)

func rollingUpgrade() suite.Scenario {
	return suite.Scenario{
		ID:        "upgrade/rolling",
		Promise:   "Through an upgrade of etcd, a member at a time, every acknowledged write survives, watches stay exact and the members stay the same.",
		Needs:     []suite.Capability{suite.Write, suite.Members, suite.EtcdControl, suite.NewerEtcd, suite.Snapshots},
		Cost:      suite.Servers,
		Scope:     suite.OwnServers,
		OptIn:     true,
		Exercises: []report.Setting{"upgrade.to", "upgrade.skipRestart"},
		Run: func(t *suite.T) {
			u := startEtcdUpgrade(t)
			u.snapshot()
			from, to := u.upgradeMembers(u.steps[0].Etcd, func() {})
			u.finishUpgrade()
			// A server that has restarted knows only what etcd holds.
			u.clients.ExpectWritesSurvived()
			u.expectSameMembers()
			u.clients.ExpectCurrent()
			u.expectSupported(from, to)
		},
	}
}

func progressSupport() suite.Scenario {
	return suite.Scenario{
		ID:        "upgrade/progress-support",
		Promise:   "After an upgrade of etcd and a restart of the API server, streaming lists work.",
		Needs:     []suite.Capability{suite.Write, suite.Members, suite.EtcdControl, suite.NewerEtcd},
		Cost:      suite.Servers,
		Scope:     suite.OwnServers,
		OptIn:     true,
		Exercises: []report.Setting{"upgrade.to", "upgrade.skipRestart"},
		Run: func(t *suite.T) {
			u := startEtcdUpgrade(t)
			before := u.clients.View.Watch(wire.Query{Stream: true})
			before.Await(trial.WaitTimeout, trial.HasBookmark)
			before.Stop()
			if seen := before.Recording(); seen.Status == http.StatusUnprocessableEntity {
				u.Inapplicablef("the API server refuses streaming lists on any etcd, as its WatchList gate is off")
			} else if seen.Err != nil {
				u.Notef("before the upgrade, a streaming list ended in %v", seen.Err)
			}
			from, to := u.upgradeMembers(u.steps[0].Etcd, func() {})
			u.finishUpgrade()

			var stream *trial.Watch
			u.NoiseFor(u.clients.Objects).Twice(func(history.RV) { stream = u.clients.View.Stream(wire.Query{}) })
			u.clients.Objects.ExpectLive(stream)
			u.expectSupported(from, to)
		},
	}
}

func restore() suite.Scenario {
	return suite.Scenario{
		ID:        "upgrade/restore",
		Promise:   "After etcd is restored from a snapshot, the watches and informers that were open converge on what it holds.",
		Needs:     []suite.Capability{suite.Write, suite.Members, suite.EtcdControl, suite.Snapshots},
		Cost:      suite.Servers,
		Scope:     suite.OwnServers,
		OptIn:     true,
		Exercises: []report.Setting{"upgrade.skipRevisionBump"},
		Run: func(t *suite.T) {
			u := startEtcdUpgrade(t)
			u.snapshot()
			kept := len(u.clients.Objects.Writes())
			churn := u.clients.Objects.Churn(trial.Load{AllLocations: true})
			churn.Await(3 * suite.Burst)
			churn.Stop()
			u.clients.ExpectCurrent()
			newest := u.clients.Objects.Create().RV

			u.step("restoring etcd from the snapshot", u.plane.Restore)
			u.clients.Objects.Rewind(kept)
			if first := u.clients.Objects.Create().RV; first <= newest {
				// Clients that converge all the same are lucky: the resourceVersions that they have seen are given out again.
				clients := "resourceVersions are now given out twice"
				if !u.Wait(trial.InformerTimeout, u.clients.Informer.IsCurrent) {
					clients = fmt.Sprint("an open informer still holds what the restore undid, after ", trial.InformerTimeout)
				}
				u.Failf(u.clients.Informer.Seen(), violation.RevisionWentBack, "the revision went back from %s to %s, and %s", newest, first, clients)
			}
			u.clients.Watch.ExpectExpiry(trial.Recovery, "after the restore")
			u.clients.Objects.ExpectLive(u.clients.View.ListThenWatch())
			u.clients.Informer.ExpectCurrent(trial.Recovery)
		},
	}
}

func startEtcdUpgrade(t *suite.T) *upgradeTest {
	u := start(t, target.OfEtcd)
	u.members = u.EtcdMembers()
	return u
}

// snapshot makes sure that there is a backup, which holds every write so far.
func (u *upgradeTest) snapshot() {
	last := u.clients.Objects.Create().RV
	revision, err := u.plane.Snapshot(u.Context())
	u.Must(err, "taking a snapshot")
	if history.RV(revision) < last {
		u.Errorf("the snapshot ends at revision %d, before the write that was acknowledged at %s", revision, last)
	}
	u.Notef("a snapshot at revision %d was verified", revision)
}

func (u *upgradeTest) upgradeMembers(version string, judge func()) (from, to *semver.Version) {
	from = u.etcdVersion()
	upgrade := func(ctx context.Context, n int) error { return u.plane.UpgradeMember(ctx, n, version) }
	writes := u.takeSteps(u.plane.Members(), "upgrading etcd member", upgrade, func() {
		// A stray member would keep the others from agreeing on the new version.
		u.expectSameMembers()
		judge()
	})
	to = u.etcdVersion()
	if to.Equal(from) {
		u.Skipf("etcd runs %s both before and after, so nothing was upgraded: name another version", to)
	}
	u.Notef("the store went from etcd %s to %s, a member at a time, under %d acknowledged writes", from, to, writes)
	if bugs := etcdbugs.In(to); len(bugs) > 0 {
		u.Notef("etcd %s has known bugs (%s): go to %s instead", to, strings.Join(bugs, "; "), etcdbugs.Advice(to))
	}
	return from, to
}

// expectSupported comes last, so that it hides no fault that was seen. An empty cluster cannot show the harm.
func (u *upgradeTest) expectSupported(from, to *semver.Version) {
	if err := etcdbugs.CheckUpgrade(from, to); err != nil {
		u.Failf(trial.Exchange{Request: "etcd endpoint status", Sent: time.Now()}, violation.UnsupportedUpgrade, "%v", err)
	}
}

func (u *upgradeTest) finishUpgrade() {
	u.noteRelists()
	u.step("finishing the upgrade", func(ctx context.Context) error {
		if !u.steps[0].Restart {
			return nil
		}
		return u.plane.RestartAPIServer(ctx, 0, "")
	})
}

func (u *upgradeTest) etcdVersion() *semver.Version {
	oldest, err := etcdcheck.Oldest(u.Context(), u.Target.Etcd.ClientConfig())
	u.Must(err, "reading etcd's version")
	return oldest.Version
}

func (u *upgradeTest) expectSameMembers() {
	u.Check(trial.Exchange{Request: "etcd member list", Sent: time.Now()}, etcdcheck.SameMembers(u.members, u.EtcdMembers()))
}

package upgrade

import (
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
			from, to := u.upgradeMembers()
			u.finishUpgrade()
			// A server that has restarted knows only what etcd holds.
			u.expectWritesSurvived()
			u.expectSameMembers()
			u.expectClientsCurrent()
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
			before := u.view.Watch(wire.Query{Stream: true})
			before.Await(trial.WaitTimeout, trial.HasBookmark)
			before.Stop()
			if seen := before.Recording(); seen.Status == http.StatusUnprocessableEntity {
				u.Inapplicablef("the API server refuses streaming lists on any etcd, as its WatchList gate is off")
			} else if seen.Err != nil {
				u.Notef("before the upgrade, a streaming list ended in %v", seen.Err)
			}
			from, to := u.upgradeMembers()
			u.finishUpgrade()

			var stream *trial.Watch
			u.NoiseFor(u.objects).Twice(func(history.RV) { stream = u.view.Stream(wire.Query{}) })
			u.objects.ExpectLive(stream)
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
			kept := len(u.objects.Writes())
			churn := u.objects.Churn(trial.Load{AllLocations: true})
			churn.Await(3 * suite.Burst)
			churn.Stop()
			u.expectClientsCurrent()
			newest := u.objects.Create().RV

			u.step("restoring etcd from the snapshot", u.plane.Restore)
			u.objects.Rewind(kept)
			if first := u.objects.Create().RV; first <= newest {
				// Clients that converge all the same are lucky: the resourceVersions that they have seen are given out again.
				clients := "resourceVersions are now given out twice"
				if !u.Wait(trial.InformerTimeout, u.informer.IsCurrent) {
					clients = fmt.Sprint("an open informer still holds what the restore undid, after ", trial.InformerTimeout)
				}
				u.Failf(u.informer.Seen(), violation.RevisionWentBack, "the revision went back from %s to %s, and %s", newest, first, clients)
			}
			if !u.follower.Await(recovery, func(wire.Recording) bool { return u.follower.Expired() }) {
				u.follower.ExpectNoError()
				u.Failf(u.follower.Seen(), violation.SilentExpiry, "%s after the restore, an open watch has had no 410", recovery)
			}
			u.objects.ExpectLive(u.view.ListThenWatch())
			u.informer.ExpectCurrent(recovery)
		},
	}
}

func startEtcdUpgrade(t *suite.T) *upgradeTest {
	plane, err := t.Target.EtcdUpgrades.StartEtcdUpgrade(t.Context())
	t.Must(err, "starting a control plane to upgrade")
	u := openClients(t, plane.Target(), plane.Stop)
	u.plane, u.members = plane, u.EtcdMembers()
	return u
}

// snapshot makes sure that there is a backup, which holds every write so far.
func (u *upgradeTest) snapshot() {
	last := u.objects.Create().RV
	revision, err := u.plane.Snapshot(u.Context())
	u.Must(err, "taking a snapshot")
	if history.RV(revision) < last {
		u.Errorf("the snapshot ends at revision %d, before the write that was acknowledged at %s", revision, last)
	}
	u.Notef("a snapshot at revision %d was verified", revision)
}

func (u *upgradeTest) upgradeMembers() (from, to *semver.Version) {
	from = u.etcdVersion()
	// A stray member would keep the others from agreeing on the new version.
	writes := u.takeSteps(u.plane.Members(), "upgrading etcd member", u.plane.UpgradeMember, u.expectSameMembers)
	to = u.etcdVersion()
	if to.Equal(from) {
		u.Skipf("etcd runs %s both before and after, so nothing was upgraded: set upgrade.to to another version", to)
	}
	u.Notef("%d members went from etcd %s to %s under %d acknowledged writes", u.plane.Members(), from, to, writes)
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

func (u *upgradeTest) finishUpgrade() { u.step("finishing the upgrade", u.plane.FinishUpgrade) }

func (u *upgradeTest) etcdVersion() *semver.Version {
	oldest, err := etcdcheck.Oldest(u.Context(), u.Target.Etcd.ClientConfig())
	u.Must(err, "reading etcd's version")
	return oldest.Version
}

func (u *upgradeTest) expectSameMembers() {
	u.Check(trial.Exchange{Request: "etcd member list", Sent: time.Now()}, etcdcheck.SameMembers(u.members, u.EtcdMembers()))
}

package diagnosis

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/watchmatrix/watchmatrix/internal/etcdbugs"
	"github.com/watchmatrix/watchmatrix/matrix/report"
)

// assumedEtcd is the minor that a store of unknown version is taken to run.
const assumedEtcd = 5

// UpgradeSteps puts first what the new API servers need, then them, and last etcd's further minors, which they do not.
func UpgradeSteps(in ForecastInput, prospects []report.Prospect) (steps []report.UpgradeStep) {
	if in.From == nil || in.To.Minor() < in.From.Minor() {
		return nil
	}
	if in.whyNoEtcdUpgrade() != "" {
		in.EtcdTo = nil
	}
	tooOld, isTooOld := in.failure(etcdTooOld, etcdDeniesVersion, progressDisabled)
	for _, p := range prospects {
		if p.Verdict == report.Breaks && (!isTooOld || p.Remedy != tooOld.Remedy) {
			steps = append(steps, report.UpgradeStep{Part: p.Part, Action: p.Remedy, Reason: "LIST or WATCH would break at the " + cmp.Or(string(p.Part), "cluster")})
		}
	}
	minor, why := in.firstEtcdStep(tooOld)
	if why != "" {
		step := in.etcdStep(minor, why)
		if in.Etcd == nil && step.To == fmt.Sprint("3.", minor) {
			step.Action = cmp.Or(tooOld.Remedy, "upgrade every etcd member to "+etcdbugs.Advice(nil))
		}
		steps = append(steps, step)
	}
	steps = append(steps, in.apiServerSteps()...)
	for minor++; in.EtcdTo != nil && minor <= in.EtcdTo.Minor(); minor++ {
		steps = append(steps, in.etcdStep(minor, "etcd goes on by one minor version at a time"))
	}
	return steps
}

func (in ForecastInput) whyNoEtcdUpgrade() string {
	switch to := in.EtcdTo; {
	case to == nil:
	case in.OnKine:
		return "the store is kine, so there is no etcd to upgrade"
	case in.Etcd != nil && (to.Minor() < in.Etcd.Minor() || namesPatch(to) && to.LessThan(in.Etcd)):
		return fmt.Sprintf("etcd already runs %s, so %s is no upgrade", in.Etcd, to.Original())
	}
	return ""
}

func namesPatch(v *semver.Version) bool { return strings.Count(v.Original(), ".") > 1 }

// firstEtcdStep gives the minor that etcd runs before the API servers are upgraded, and why that takes a step, if it does.
func (in ForecastInput) firstEtcdStep(tooOld report.Result) (minor uint64, why string) {
	const unknownVersion = "etcd's version, which --etcd-endpoints would tell, is not known"
	switch from, to := in.Etcd, in.EtcdTo; {
	case in.OnKine:
		return 0, ""
	case from == nil && tooOld.Cause != "":
		return assumedEtcd, "the API server does not ask its store for progress; " + unknownVersion
	case from == nil && to != nil:
		return assumedEtcd, "etcd supports an upgrade to its next minor version only from a late patch; " + unknownVersion
	case from == nil:
		return 0, ""
	case len(etcdbugs.In(from)) > 0:
		why = fmt.Sprintf("etcd %s has known bugs: %s", from, strings.Join(etcdbugs.In(from), "; "))
		if next := from.IncMinor(); to != nil && to.Minor() > from.Minor() && etcdbugs.CheckUpgrade(from, &next) != nil {
			why += fmt.Sprint(". Also, ", etcdbugs.CheckUpgrade(from, &next))
		}
		return etcdbugs.FixedMinor(from), why
	case to != nil && to.Minor() == from.Minor() && to.GreaterThan(from):
		return from.Minor(), "it was asked for"
	default:
		return from.Minor(), ""
	}
}

func (in ForecastInput) etcdStep(minor uint64, why string) report.UpgradeStep {
	to, release := fmt.Sprint("3.", minor), etcdbugs.Advice(semver.New(3, minor, 0, "", ""))
	if asked := in.EtcdTo; asked != nil && asked.Minor() == minor && namesPatch(asked) && (in.Etcd == nil || asked.GreaterThan(in.Etcd)) {
		to, release = asked.String(), asked.String()
		if bugs := etcdbugs.In(asked); len(bugs) > 0 {
			why += fmt.Sprintf(". But %s has known bugs too (%s): go to %s instead", asked, strings.Join(bugs, "; "), etcdbugs.Advice(asked))
		}
	}
	return report.UpgradeStep{Part: report.RoleStore, To: to, Action: "upgrade every older etcd member, one at a time, to " + release, Reason: why}
}

func (in ForecastInput) apiServerSteps() (steps []report.UpgradeStep) {
	add := func(to, why string) {
		steps = append(steps, report.UpgradeStep{Part: report.RoleAPIServer, To: to, Action: "upgrade the API servers, one at a time, to " + to, Reason: why})
	}
	changes := map[uint64]string{32: "turns streaming lists on", 33: "turns streaming lists off", 34: "turns streaming lists on", firstCompressing: "compresses streaming lists"}
	for minor := in.From.Minor() + 1; minor <= in.To.Minor() && len(steps) < mostMinors; minor++ {
		to, why := fmt.Sprint("1.", minor), "an API server cannot skip a minor version"
		if minor == in.To.Minor() {
			to, why = in.To.Original(), "it was asked for"
		}
		if change := changes[minor]; change != "" {
			why += fmt.Sprintf("; 1.%d %s", minor, change)
		}
		add(to, why)
	}
	if in.To.Minor() == in.From.Minor() && in.To.Patch() > in.From.Patch() {
		add(in.To.Original(), "it was asked for")
	}
	return steps
}

// mostMinors bounds the steps to a version that was mistyped.
const mostMinors = 20

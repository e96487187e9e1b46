package suite

import (
	"errors"
	"net/http"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/watchmatrix/watchmatrix/scenarios/internal/fixture"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/target"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/trial"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/wire"
)

const (
	// Namespaces is how many a scenario writes in, unless it asks for more.
	Namespaces = 3
	// EmptyNamespace is the number of the one that nothing is written in.
	EmptyNamespace = 0
)

// ConfigMaps is the built-in type that scenarios write.
func ConfigMaps() trial.Type {
	return trial.Type{Resource: schema.GroupVersionResource{Version: "v1", Resource: "configmaps"}, Kind: "ConfigMap", Shared: true}
}

// TypeOf is a subject as a type that others may write too.
func TypeOf(subject target.Subject) trial.Type {
	return trial.Type{Resource: subject.Resource, Kind: subject.Kind, Sample: subject.Sample, Shared: true}
}

// Objects begins a set of the target's subject. With none, the type is the session's CRD, or ConfigMap for a
// user who may not make one.
func (t *T) Objects() *trial.Objects { return t.ObjectsAcross(Namespaces) }

// ObjectsAcross is Objects in that many namespaces.
func (t *T) ObjectsAcross(namespaces int) *trial.Objects {
	if subject := t.Target.Subject; subject != nil {
		t.usedSubject.Store(true)
		if subject.ClusterScoped && len(t.Fixtures.Given()) > 0 {
			t.Skipf("%s lie in no namespace, and nothing may be written outside the given ones", subject.Resource.GroupResource())
		}
		return t.ObjectsOfSubject(*subject, namespaces)
	}
	if err := t.Fixtures.CRD(t.Context(), t.owner); wire.Code(err) == http.StatusForbidden || errors.Is(err, fixture.ErrNotInstalled) {
		t.Notef("ran on ConfigMaps, for want of a CRD that this user may use")
		return t.ObjectsOf(ConfigMaps(), namespaces)
	}
	return t.ObjectsOf(t.OwnType(), namespaces)
}

// ObjectsOfSubject begins a set of a type that may have no namespaces.
func (t *T) ObjectsOfSubject(subject target.Subject, namespaces int) *trial.Objects {
	kind := TypeOf(subject)
	_, kind.EndlessStreams = t.Known.endlessStreams.Load(subject.Resource)
	if subject.ClusterScoped {
		return t.ObjectsIn(kind, t.Client, []trial.Location{{Client: t.Client}})
	}
	return t.ObjectsOf(kind, namespaces)
}

// QuietObjects is Objects for a scenario that ConfigMaps, which are seldom quiet, cannot stand in for.
func (t *T) QuietObjects() *trial.Objects {
	if t.Target.Subject == nil {
		t.OwnType()
	}
	return t.Objects()
}

// OwnType is the session's CRD, which nothing else writes, or the installed one, which only other sessions do.
func (t *T) OwnType() trial.Type {
	fixtures := t.Fixtures
	err := fixtures.CRD(t.Context(), t.owner)
	if errors.Is(err, fixture.ErrNotInstalled) {
		t.Skipf("%v", err)
	}
	t.Must(err, "getting a CRD ready")
	return trial.Type{Resource: fixtures.Resource(t.owner), Kind: fixture.Kind, Shared: len(fixtures.Given()) > 0}
}

// ObjectsOf begins a set of a given type.
func (t *T) ObjectsOf(kind trial.Type, namespaces int) *trial.Objects {
	if given := len(t.Fixtures.Given()); given > 0 {
		namespaces, kind.AmongOthers = min(namespaces, given), true
	}
	places := make([]trial.Location, namespaces)
	for i := range places {
		places[i] = trial.Location{Client: t.Client, Namespace: t.Namespace(i + 1)}
	}
	return t.ObjectsIn(kind, t.Client, places)
}

// ObjectsIn begins a set that is read through one client, and written through those of its places.
func (t *T) ObjectsIn(kind trial.Type, reader *wire.Client, places []trial.Location) *trial.Objects {
	for _, place := range places {
		t.Fixtures.Track(wire.Collection{Client: place.Client, Resource: kind.Resource, Namespace: place.Namespace})
	}
	return t.NewObjects(kind, reader, places, t.Fixtures.Run)
}

// Namespace makes the session's namespace of that number, if it does not exist.
func (t *T) Namespace(number int) string {
	name, err := t.Fixtures.Namespace(t.Context(), number)
	t.Must(err, "making a namespace")
	return name
}

// Package watchlist tests streaming lists, and that informers fall back to LIST without them.
package watchlist

import (
	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/history"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/suite"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/trial"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/wire"
)

// Scenarios lists the suite, in the order in which it is best run.
func Scenarios() []suite.Scenario {
	return []suite.Scenario{
		stream(),
		encodings(),
		fallback(),
		aggregated(),
	}
}

// manyObjects is over the 100 events of a watcher's buffer and of the smallest watch cache.
const manyObjects = 110

func stream() suite.Scenario {
	return suite.Scenario{
		ID:      "watchlist/stream",
		Promise: "A streaming list is completed correctly, whatever the collection holds, or the server says that it offers none.",
		Needs:   []suite.Capability{suite.Write},
		Run: func(t *suite.T) {
			objects := t.Objects()
			view := objects.Namespaced()
			objects.Seed()
			var quiet *trial.Watch
			t.NoiseFor(objects).Twice(func(history.RV) { quiet = view.Stream(wire.Query{}) })

			if objects.Locations[0].Namespace != "" && !objects.AmongOthers {
				objects.In(t.Namespace(suite.EmptyNamespace)).Stream(wire.Query{})
			}
			view.Named("absent").Stream(wire.Query{})

			for range manyObjects {
				objects.Create()
			}
			objects.Create().Delete()
			afterDelete := view.Stream(wire.Query{})
			anyState := view.Stream(wire.Query{RV: wire.AnyRV})
			notOlder := view.Selected().Stream(wire.Query{RV: objects.Create().Select(false).RV.String()})

			churn := objects.Churn(trial.Load{})
			churn.Await(suite.Burst)
			busy := view.Stream(wire.Query{})
			churn.Await(suite.Burst)
			churn.Stop()
			objects.ExpectLive(quiet, afterDelete, anyState, notOlder, busy)
		},
	}
}

func encodings() suite.Scenario {
	return suite.Scenario{
		ID: "watchlist/encodings",
		Promise: "Streaming lists work in JSON with and without gzip, metadata-only and as Tables, and in protobuf on a built-in type. " +
			"So does kubectl's watch, as Tables from a LIST.",
		Needs: []suite.Capability{suite.Write},
		Run: func(t *suite.T) {
			forms := []wire.Query{
				{Encoding: wire.JSON}, {Encoding: wire.JSON, Uncompressed: true}, {Encoding: wire.Metadata}, {Encoding: wire.Table},
			}
			expectForms(t, t.Objects(), forms)
			if t.Target.APIService == nil {
				expectForms(t, t.ObjectsOf(suite.ConfigMaps(), 1), append(forms, wire.Query{Encoding: wire.Protobuf}))
			}
		},
	}
}

func expectForms(t *suite.T, objects *trial.Objects, forms []wire.Query) {
	view := objects.Namespaced()
	objects.Seed()
	var watches []*trial.Watch
	noise := t.NoiseFor(objects)
	for _, form := range forms {
		noise.Write()
		watches = append(watches, view.Stream(form))
	}
	kubectls := view.WatchFrom(view.List(wire.Query{}), wire.Query{Encoding: wire.TableOrJSON}, wire.Resume)
	objects.ExpectLive(append(watches, kubectls)...)
	for i, form := range forms {
		recording := watches[i].Recording()
		// Clients read whichever form comes, so that is no failure.
		if recording.Encoding != form.Encoding {
			t.Notef("%s were asked for as %s, and came as %s", objects.Resource.Resource, form.Encoding, recording.Encoding)
		}
		if recording.Gzip {
			t.Notef("watches came compressed with gzip")
		}
	}
}

func fallback() suite.Scenario {
	return suite.Scenario{
		ID:      "watchlist/fallback",
		Promise: "A real informer syncs and stays current, both as the server answers and with streaming refused. The result says whether it streamed.",
		Needs:   []suite.Capability{suite.Write},
		Run: func(t *suite.T) {
			expectInformer(t.Objects(), wire.RefuseStreaming)
			informer := expectInformer(t.Objects(), wire.AllowStreaming)
			t.RecordWatchList(informer.Path())
			if informer.Log().Streams == 0 {
				t.Errorf("the informer never asked for a stream: unset KUBE_FEATURE_WatchListClient")
			}
			switch streamErr := informer.Log().StreamError; {
			case informer.Path() == report.Streamed:
				t.Notef("the informer streamed, and fell back to LIST when streaming was refused")
			case streamErr != nil:
				t.RecordStreamError(streamErr)
				t.Notef("the informer's stream broke, and it fell back to LIST: %v", streamErr)
			default:
				t.Notef("the server offers no streaming lists, so the informer used LIST")
			}
		},
	}
}

func expectInformer(objects *trial.Objects, streaming wire.Streaming) *trial.Informer {
	updated, deleted := objects.Create(), objects.Create()
	informer := objects.Namespaced().Inform(streaming)
	informer.ExpectCurrent(trial.InformerTimeout)
	updated.Update()
	deleted.Delete()
	objects.Create()
	informer.ExpectCurrent(trial.InformerTimeout)
	return informer
}

func aggregated() suite.Scenario {
	return suite.Scenario{
		ID:        "watchlist/aggregated",
		Promise:   "Informers, plain watches and streaming lists work through a real aggregated API server.",
		Needs:     []suite.Capability{suite.Write, suite.Aggregator},
		Cost:      suite.Servers,
		OptIn:     true,
		Exercises: []report.Setting{"aggregated"},
		Run: func(t *suite.T) {
			subject, stop, err := t.Target.Aggregator.StartAggregated(t.Context())
			t.Must(err, "starting the aggregated API server")
			t.Cleanup(stop)
			t.Target.Subject = &subject
			t.Concurrently(
				func() { suite.ExpectPlainWatch(t.Objects()) },
				func() { expectInformer(t.Objects(), wire.AllowStreaming) },
				func() {
					objects := t.Objects()
					objects.Seed()
					objects.ExpectLive(objects.Namespaced().Stream(wire.Query{}))
				},
			)
		},
	}
}

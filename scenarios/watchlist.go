package scenarios

import (
	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/history"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/trial"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/wire"
)

// manyObjects is over the 100 events of a watcher's buffer and of the smallest watch cache.
const manyObjects = 110

func stream() Scenario {
	return Scenario{
		ID:      "watchlist/stream",
		Promise: "A streaming list is completed correctly, whatever the collection holds, or the server says that it offers none.",
		run: func(s *stage) {
			objects := s.objects()
			view := objects.Here()
			objects.Seed()
			var quiet *trial.Watch
			s.noiseFor(objects).afterNoise(func(history.RV) { quiet = view.Stream(wire.Query{}) })

			if objects.Places[0].Namespace != "" && !objects.AmongOthers {
				objects.In(s.namespace(emptyNamespace)).Stream(wire.Query{})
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
			churn.Await(burst)
			busy := view.Stream(wire.Query{})
			churn.Await(burst)
			churn.Stop()
			objects.ExpectLive(quiet, afterDelete, anyState, notOlder, busy)
		},
	}
}

func encodings() Scenario {
	return Scenario{
		ID: "watchlist/encodings",
		Promise: "Streaming lists work in JSON with and without gzip, metadata-only and as Tables, and in protobuf on a built-in type. " +
			"So does kubectl's watch, as Tables from a LIST.",
		run: func(s *stage) {
			forms := []wire.Query{
				{Encoding: wire.JSON}, {Encoding: wire.JSON, Uncompressed: true}, {Encoding: wire.Metadata}, {Encoding: wire.Table},
			}
			s.expectForms(s.objects(), forms)
			s.expectForms(s.objectsOf(configMaps(), 1), append(forms, wire.Query{Encoding: wire.Protobuf}))
		},
	}
}

func (s *stage) expectForms(objects *trial.Objects, forms []wire.Query) {
	view := objects.Here()
	objects.Seed()
	var watches []*trial.Watch
	noise := s.noiseFor(objects)
	for _, form := range forms {
		noise.write()
		watches = append(watches, view.Stream(form))
	}
	kubectls := view.WatchFrom(view.List(wire.Query{}), wire.Query{Encoding: wire.TableOrJSON}, wire.Resume)
	objects.ExpectLive(append(watches, kubectls)...)
	for i, form := range forms {
		recording := watches[i].Recording()
		// Clients read whichever form comes, so that is no failure.
		if recording.Encoding != form.Encoding {
			s.Notef("%s were asked for as %s, and came as %s", objects.Resource.Resource, form.Encoding, recording.Encoding)
		}
		if recording.Gzip {
			s.Notef("watches came compressed with gzip")
		}
	}
}

func fallback() Scenario {
	return Scenario{
		ID:      "watchlist/fallback",
		Promise: "A real informer syncs and stays current, both as the server answers and with streaming refused.",
		run: func(s *stage) {
			s.expectInformer(s.objects(), wire.Refuse)
			informer := s.expectInformer(s.objects(), wire.AsServed)
			s.RecordWatchList(informer.Path())
			if informer.Log().Streams == 0 {
				s.Errorf("the informer never asked for a stream: unset KUBE_FEATURE_WatchListClient")
			}
			switch broken := informer.Log().StreamError; {
			case informer.Path() == report.Streamed:
				s.Notef("the informer streamed, and fell back to LIST when streaming was refused")
			case broken != nil:
				s.RecordStreamError(broken)
				s.Notef("the informer's stream broke, and it fell back to LIST: %v", broken)
			default:
				s.Notef("the server offers no streaming lists, so the informer used LIST")
			}
		},
	}
}

func (s *stage) expectInformer(objects *trial.Objects, streaming wire.Streaming) *trial.Informer {
	updated, deleted := objects.Create(), objects.Create()
	informer := objects.Here().Inform(streaming)
	informer.ExpectCurrent(trial.InformerPatience)
	updated.Update()
	deleted.Delete()
	objects.Create()
	informer.ExpectCurrent(trial.InformerPatience)
	return informer
}

func aggregated() Scenario {
	return Scenario{
		ID:        "watchlist/aggregated",
		Promise:   "Informers, plain watches and streaming lists work through a real aggregated API server.",
		Slow:      true,
		needs:     []need{needAggregator()},
		exercises: []report.Setting{"aggregated"},
		run: func(s *stage) {
			subject, stop, err := s.target.Aggregator.StartAggregated(s.Context())
			s.Must(err, "starting the aggregated API server")
			s.Cleanup(stop)
			s.target.Subject = &subject
			s.Together(
				func() { expectPlainWatch(s.objects()) },
				func() { s.expectInformer(s.objects(), wire.AsServed) },
				func() {
					objects := s.objects()
					objects.Seed()
					objects.ExpectLive(objects.Here().Stream(wire.Query{}))
				},
			)
		},
	}
}

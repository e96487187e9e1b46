package robustness

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"github.com/watchmatrix/watchmatrix/matrix/report"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/history"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/trial"
	"github.com/watchmatrix/watchmatrix/scenarios/internal/wire"
)

// faultsShown is how long before a failure its timeline begins: far enough back for any fault that is still on.
const faultsShown = longFault

func (r *round) fail() {
	found := r.found[0]
	for _, further := range r.found[1:] {
		r.t.Notef("also %s, %s later: %s", further.Violation, trial.Round(further.At.Sub(found.At)), further.Message)
	}
	seen := trial.Exchange{Request: fmt.Sprint("the round with the seed ", r.seed), Sent: found.At}
	for _, fault := range r.faults.timeline {
		if fault.At.After(found.At.Add(-faultsShown)) && fault.At.Before(found.At.Add(longTimeout)) {
			seen.Timeline = append(seen.Timeline, fault)
		}
	}
	for _, entry := range found.Evidence {
		kind := report.MomentEvent
		if entry.Write {
			kind = report.MomentWrite
		}
		seen.Timeline = append(seen.Timeline, wire.TimelineEntry{At: entry.At, Kind: kind, Text: entry.Text})
	}
	r.save()
	r.t.InEtcd = found.InStore
	r.t.Check(seen, &found.Finding)
}

// save keeps the round's history among the cell's logs.
func (r *round) save() {
	name := fmt.Sprintf("history-%d.json", r.seed)
	data, err := json.Marshal(struct {
		history.Run
		Faults []wire.TimelineEntry
	}{r.clients.run, r.faults.timeline})
	if err == nil {
		err = os.WriteFile(filepath.Join(r.faults.LogDir, name), data, 0o644)
	}
	if err != nil {
		r.t.Notef("the history could not be saved: %v", err)
		return
	}
	r.t.Notef("the round's whole history is in %s, among the cell's logs", name)
}

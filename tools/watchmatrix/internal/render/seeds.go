package render

// seeds prints the notes of the random scenarios: what they drew their choices from, and how much they tried.
// A client's are printed with its other notes.
func (t *terminal) seeds(cell *cellView) {
	for _, r := range cell.Results {
		if r.Seed == 0 || cell.Planned.Client != "" {
			continue
		}
		t.line("Notes on ", Clean(r.Name()), " in ", Clean(cell.Label()))
		for _, note := range r.Notes {
			t.block("  ", note)
		}
		t.line()
	}
}

package journal

import (
	"slices"
	"testing"

	"feature-factory/prime/run"
)

func TestEventsOfTypeComeInPages(t *testing.T) {
	j, _ := setup(t)
	endings := slices.Repeat([]run.Event{{Type: run.EventStarted}, {Type: run.EventEnded}}, EventsPerPage+1)
	must(t, j.batch(func(exec execFunc) {
		addEvents(exec, "ff-00000001", endings)
	}))
	first, err := j.EventsOfType(0, run.EventEnded)
	must(t, err)
	rest, err := j.EventsOfType(first[len(first)-1].Seq, run.EventEnded)
	must(t, err)
	if len(first) != EventsPerPage || len(rest) != 1 {
		t.Errorf("the pages have %d and %d events", len(first), len(rest))
	}
}

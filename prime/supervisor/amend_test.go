package supervisor

import (
	"testing"

	"feature-factory/prime/run"
	"feature-factory/profiles"
)

func TestAnIDTakesACompletedRunFurther(t *testing.T) {
	h := newHosted(t, hosting{})
	id := h.opened()
	r, err := h.Get(id)
	must(t, err)
	if found, err := h.Named(r.Factory.PRURL + "/files"); err != nil || len(found) != 1 || found[0].ID != id {
		t.Fatalf("%s names %d runs, %v", r.Factory.PRURL, len(found), err)
	}
	r, how, err := h.Amend(h.ctx, operator, id, Order{Options: until(profiles.UntilMerged)})
	if must(t, err); how != Revived || r.State != run.Following {
		t.Fatalf("it is %s, and %s", how, r.State)
	}
	h.command(id, run.Cancel{})
	h.ends(id, run.Cancelled, "")
	_, _, err = h.Amend(h.ctx, operator, id, Order{Options: until(profiles.UntilMerged)})
	refused(t, err, "has ended cancelled")
}

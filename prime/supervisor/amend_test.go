package supervisor_test

import (
	"testing"

	"feature-factory/prime/admission"
	"feature-factory/prime/run"
	"feature-factory/profiles"
)

func TestAnIDTakesACompletedRunFurther(t *testing.T) {
	h := newHosted(t, hosting{})
	id := h.opened()
	r := h.now(id)
	if found, err := h.runs.Named(r.PullRef().URL + "/files"); err != nil || len(found) != 1 || found[0].ID != id {
		t.Fatalf("%s names %d runs, %v", r.PullRef().URL, len(found), err)
	}
	got, err := h.Admitter.Amend(h.ctx, operator, id, admission.Submission{Options: until(profiles.UntilMerged)})
	must(t, err)
	if got.How != admission.Revived || got.Run.State != run.Following {
		t.Fatalf("it is %s, and %s", got.How, got.Run.State)
	}
	h.command(id, run.Cancel{})
	h.ends(id, run.Cancelled, "")
	_, err = h.Admitter.Amend(h.ctx, operator, id, admission.Submission{Options: until(profiles.UntilMerged)})
	refused(t, err, "has ended cancelled")
}

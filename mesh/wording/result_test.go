package wording

import (
	"strings"
	"testing"

	"feature-factory/prime/desk"
	"feature-factory/prime/queue"
	"feature-factory/prime/run"
	"feature-factory/prime/run/runtest"
)

func TestACompletedRevisionNamesTheCloneThatItKeeps(t *testing.T) {
	t.Parallel()
	const dir = "/state/runs/ff-3f9a2c1d/clone/work"
	r := run.Run{Common: run.Common{ID: "ff-3f9a2c1d", State: run.Ended, End: run.End{Outcome: run.Completed}}}
	r.Askers = []run.Principal{{}}
	r.Kind = run.Revision{Kept: run.CloneKept{Dir: dir, Why: "it has a stash"}, Candidate: run.Candidate{Head: "c0ffee1234567"}}
	view := func() View { return Shell.View(desk.NewView(r, queue.Position{})) }

	const want = "\nIts clone " + dir + " is kept, since it has a stash. To delete it: feature-factory clean ff-3f9a2c1d\n"
	for _, pushed := range []bool{true, false} {
		runtest.Edit(&r, func(v *run.Revision) { v.Pushed = pushed })
		v := view()
		if !strings.Contains(v.Status(), want) || !strings.Contains(v.Result("report.md"), want) || v.Sandbox != dir {
			t.Errorf("its sandbox is %q, and its status: %s", v.Sandbox, v.Status())
		}
	}
	r.Cleaned = true
	if v := view(); strings.Contains(v.Status(), "clone") || v.Sandbox != "" {
		t.Errorf("once it is cleaned, its sandbox is %q, and its status: %s", v.Sandbox, v.Status())
	}
}

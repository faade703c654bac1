package wording

import (
	"strings"
	"testing"

	"feature-factory/prime/desk"
	"feature-factory/prime/queue"
	"feature-factory/prime/run"
)

func TestACompletedRevisionNamesTheCloneThatItKeeps(t *testing.T) {
	t.Parallel()
	const dir = "/state/runs/ff-3f9a2c1d/clone/work"
	r := run.Run{ID: "ff-3f9a2c1d", Kind: run.KindRevision, State: run.Ended, End: run.End{Outcome: run.Completed}}
	r.Askers = []run.Party{{}}
	r.Revision.Kept = run.Kept{Dir: dir, Why: "it has a stash"}
	view := func() View { return Shell.View(desk.NewView(r, queue.Standing{})) }

	const want = "\nIts clone " + dir + " is kept, since it has a stash. To delete it: feature-factory clean ff-3f9a2c1d\n"
	for _, pushed := range []bool{true, false} {
		r.Revision.Pushed = pushed
		r.Revision.Head = "c0ffee1234567"
		v := view()
		if !strings.Contains(v.Status(), want) || !strings.Contains(v.Result("report.md"), want) || v.Sandbox != dir {
			t.Errorf("its sandbox is %q, and its status: %s", v.Sandbox, v.Status())
		}
	}
	r.Remains.Cleaned = true
	if v := view(); strings.Contains(v.Status(), "clone") || v.Sandbox != "" {
		t.Errorf("once it is cleaned, its sandbox is %q, and its status: %s", v.Sandbox, v.Status())
	}
}

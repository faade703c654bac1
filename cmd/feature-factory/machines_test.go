package main

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"feature-factory/cmd/feature-factory/screen"
	"feature-factory/mesh/wording"
	"feature-factory/prime/desk"
	"feature-factory/prime/machines"
	"feature-factory/prime/machines/machinestest"
	"feature-factory/prime/queue"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
	"feature-factory/prime/storage"
)

func TestMachinesArePrintedAsATableOrAsJSON(t *testing.T) {
	t.Parallel()
	all := machinestest.New().LastKnown()
	reply := desk.Reply{Machines: &desk.MachineList{At: all[0].Seen.Add(time.Second), All: all}}
	printed := func(asJSON bool) (stdout, stderr string) {
		var out, diagnostics strings.Builder
		a := &app{stdout: &out, stderr: &diagnostics}
		if err := a.printMachines(desk.Command{Verb: desk.Machines}, reply, asJSON); err != nil {
			t.Fatal(err)
		}
		return out.String(), diagnostics.String()
	}
	const want = `MACHINE      STATE   TAGS         BUSY    LIVE  SPENT OF SHARE    SEEN
hub (front)  ready                0 of 2  0     $0.00             1s ago
attic        silent  gpu          1 of 2  1     $0.00             12m ago
mac-mini     ready   macos,xcode  2 of 4  3     $12.50 of $40.00  1s ago

2 of 3 machines ready
attic: It gives no sign of life. Wait for it, or if it is gone for good: feature-factory machine forget attic
mac-mini: payroll has no token
`
	if got, _ := printed(false); got != want {
		t.Errorf("the table (-want +got):\n%s", cmp.Diff(want, got))
	}

	reply.Load = queue.Load{PoolDown: "connection refused"}
	stdout, stderr := printed(true)
	var got []machines.Machine
	if err := json.Unmarshal([]byte(stdout), &got); err != nil || !cmp.Equal(got, all) || !strings.Contains(stderr, "cut off") {
		t.Errorf("got %s and %q: %v", stdout, stderr, err)
	}
}

func TestAListHasAColumnOfMachinesOnlyInAPool(t *testing.T) {
	t.Parallel()
	for _, machine := range []string{"", "attic"} {
		var out strings.Builder
		v := desk.View{ID: "ff-00000001", State: run.Working, Repo: "shop", Machine: machine, Silent: machine != ""}
		sandboxes := []storage.Item{{Path: "/state/a", Machine: machine}}
		printRunTable(screen.New(&out), desk.Reply{Runs: []desk.View{v}}, sandboxes, 1)
		for _, part := range []string{"STATE    MACHINE", "working  attic (silent)  shop", "no sign of life", "/state/a on attic"} {
			if strings.Contains(out.String(), part) != (machine != "") {
				t.Errorf("on the machine %q, %q is wrongly in or missing from:\n%s", machine, part, &out)
			}
		}
	}
}

func TestExecWorksOnlyOnTheRunsMachine(t *testing.T) {
	t.Parallel()
	for _, tt := range []struct {
		view            desk.View
		isHere, refused bool
	}{
		{view: desk.View{}, isHere: true},
		{view: desk.View{Machine: "attic", Away: true}, isHere: true}, // The front has answered for this member's own run.
		{view: desk.View{Machine: "attic", Away: true}, refused: true},
		{view: desk.View{Machine: "attic"}, refused: true}, // The front has answered for its own.
		{view: desk.View{Machine: "attic", Lost: true}, isHere: true, refused: true},
	} {
		err := checkIsHere(wording.Shell.View(tt.view), tt.isHere)
		if refusal.Is(err) != tt.refused || err != nil && !strings.Contains(err.Error(), "attic") {
			t.Errorf("%+v: %v", tt, err)
		}
	}
}

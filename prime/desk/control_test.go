package desk

import (
	"testing"

	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
	"feature-factory/prime/run/runtest"
)

func TestASteerOfOnlyOptionsIsRefused(t *testing.T) {
	t.Parallel()
	const id = "ff-00000001"
	d := newDesk(t, Access{}, stored(id, "/shop", asker))
	for text, refused := range map[string]bool{
		"--max-cost 5":                       true,
		"--max-cost=5 --gated":               true,
		"—timeout 2h":                        true,
		"--max-cost":                         true,
		"--gated needs a line in the manual": false,
		"--verbose":                          false,
		"again":                              false,
	} {
		_, err := d.Do(t.Context(), operator, Command{Verb: Steer, Run: id, Text: text})
		var want string
		if refused {
			want = "that option: run --"
		}
		if !refusedAsWanted(err, want) {
			t.Errorf("steer %q: %v", text, err)
		}
	}
}

func TestABatchsAskNamesAllOfItsRuns(t *testing.T) {
	t.Parallel()
	const ask = "ask-50a5a752"
	stranger := run.Principal{Name: "other"}
	retried := ended(6, "/shop", asker, run.Failed, 1)
	runtest.Edit(&retried, func(f *run.Feature) { f.Successor = "ff-00000004" })
	d := newDesk(t, Access{},
		ended(1, "/shop", asker, run.Completed, 1),
		stored("ff-00000002", "/shop", asker),
		stored("ff-00000003", "/shop", stranger),
		stored("ff-00000004", "/shop", asker),
		stored("ff-00000005", "/shop", asker),
		retried,
	)
	for key, id := range map[string]string{
		ask:         "ff-00000001",
		ask + "/1":  "ff-00000002",
		ask + "/2":  "ff-00000003",
		ask + "/10": retried.ID,
		ask + "0":   "ff-00000005",
	} {
		must(t, d.service.Journal().AddCommand(key, id))
	}
	peer := Caller{Role: Peer, Principal: asker, Dir: t.TempDir(), Key: "ask-00000001"}
	if _, err := d.Do(t.Context(), peer, Command{Verb: Urgent, Run: ask}); !isRefusal(err, "has 4 runs", retried.ID) {
		t.Errorf("a command for one run: %v", err)
	}
	if reply, err := d.Do(t.Context(), peer, Command{Verb: Result, Run: ask}); err != nil || len(reply.Runs) != 4 {
		t.Errorf("its result has %d runs, %v", len(reply.Runs), err)
	}
	for range 2 { // The command is repeated, as it is after a lost reply.
		reply, err := d.Do(t.Context(), peer, Command{Verb: Cancel, Run: ask})
		must(t, err)
		if len(reply.Runs) != 2 || reply.Runs[0].ID != "ff-00000002" || reply.Runs[1].ID != "ff-00000004" {
			t.Errorf("it cancelled %+v", reply.Runs)
		}
	}
	if queued := d.Load().Queued; queued != 2 {
		t.Errorf("%d runs are still queued", queued)
	}
	_, err := d.Do(t.Context(), peerNamed("third"), Command{Verb: Cancel, Run: ask})
	if !refusal.Is(err) {
		t.Errorf("one who controls none of them: %v", err)
	}
}

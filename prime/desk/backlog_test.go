package desk

import (
	"os"
	"testing"

	"feature-factory/prime/factory"
	"feature-factory/prime/run"
)

func TestWhoMayReorderPauseAndRetry(t *testing.T) {
	t.Parallel()
	const queued, ended, private = "ff-00000001", "ff-00000002", "ff-00000003"
	own, other, approver := askingPeer, peerNamed("docs-pi"), peerNamed("lead")
	byID := Command{Verb: Start, Text: queued, Options: run.Options{Urgent: true}}
	after := func(name string) Command {
		return Command{Verb: Start, References: []factory.Reference{{Text: "7", ID: "7"}}, Options: run.Options{After: name}}
	}
	over := stored(ended, "/shop", asker)
	over.State = run.Ended
	over.Queueing.Urgent = true
	d := newDesk(t, Access{Approver: "lead"}, stored(queued, "/shop", asker), over, stored(private, "/private", run.Principal{}))

	for i, c := range []struct {
		caller         Caller
		command        Command
		refusal        string // "" is none
		urgent, paused bool   // afterwards
	}{
		{other, Command{Verb: Urgent, Run: queued}, "only its asker", false, false},
		{other, byID, "only its asker", false, false},
		{Caller{}, byID, "does not say who sent it", false, false},
		{own, Command{Verb: Urgent, Run: ended}, "only a queued run", false, false},
		{own, byID, "", true, false},
		{person, Command{Verb: Urgent, Run: queued}, "", true, false},
		{other, Command{Verb: Retry, Run: ended}, "only its asker", true, false},
		{own, after("41"), "--after: there is no run", true, false},
		{own, after(queued + "," + private), "--after: there is no run", true, false},

		{own, Command{Verb: Pause}, "affects everyone", true, false},
		{Caller{Role: Insider}, Command{Verb: Pause}, "part of a run", true, false},
		{person, Command{Verb: Pause}, "", true, true},
		{own, Command{Verb: Resume, All: true}, "", true, true}, // This lifts only the hold.
		{own, Command{Verb: Resume, All: true}, "paused by telegram", true, true},
		{approver, Command{Verb: Pause}, "", true, true},
		{operator, Command{Verb: Cancel, All: true}, "", true, true},
		{approver, Command{Verb: Resume, All: true}, "", true, false},
	} {
		_, err := d.Do(t.Context(), c.caller, c.command)
		if !refusedAsWanted(err, c.refusal) {
			t.Fatalf("step %d: got %v, want the refusal %q", i, err, c.refusal)
		}
		if r, _ := d.Get(queued); r.Queueing.Urgent != c.urgent || (d.Load().Paused != "") != c.paused {
			t.Fatalf("step %d has left %+v and %+v", i, r.Queueing, d.Load())
		}
	}
}

func TestARetriedRunsSandboxIsShownThoughItNeverHadAManifest(t *testing.T) {
	t.Parallel()
	const id = "ff-00000001"
	repo, own := t.TempDir(), t.TempDir()
	for want, f := range map[string]run.Feature{
		factory.SandboxPath(own, "42"): {Build: run.Build{FactoryID: "42", Checkout: own}},
		factory.AsidePath(repo, id):    {SetAside: true},
	} {
		r := stored(id, repo, asker)
		r.State = run.Ended
		f.Successor = "ff-00000002"
		r.Kind = f
		d := newDesk(t, Access{}, r)
		before := d.View(r).Sandbox
		must(t, os.MkdirAll(want, 0o700))
		if got := d.View(r).Sandbox; before != "" || got != want {
			t.Errorf("it shows %q, and then %q", before, got)
		}
	}
}

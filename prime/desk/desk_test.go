package desk

import (
	"fmt"
	"testing"
	"time"

	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
	"feature-factory/prime/settings"
)

func TestWhoMayDoWhat(t *testing.T) {
	t.Parallel()
	const shared, private = "ff-00000001", "ff-00000002"
	peer := func(name, id, circle string) Caller {
		return Caller{Role: Peer, Principal: run.Principal{Name: name, ID: id, Circle: circle}}
	}
	own, other := askingPeer, peer("docs-pi", "4", "dev")
	steer, approve := Command{Verb: Steer, Run: shared, Text: "use cents"}, Command{Verb: Approve, Run: shared}
	const permitted = "has no open gate" // The rules say this only after the permission check has passed.

	for name, c := range map[string]struct {
		access  Access
		caller  Caller
		command Command
		refusal string // "" is none
	}{
		"the asker under a new id":             {Access{}, peer("shop-codex", "2", "dev"), steer, ""},
		"a person":                             {Access{}, person, steer, ""},
		"the approver":                         {Access{Approver: "Docs-Pi"}, other, steer, ""},
		"the asker before it has joined again": {Access{}, peer("shop-codex", "", ""), steer, ""},
		"another before it has joined again":   {Access{}, peer("docs-pi", "", ""), steer, "only its asker"},
		"a namesake":                           {Access{}, peer("shop-codex", "3", "ops"), steer, "only its asker"},
		"another in the circle":                {Access{}, other, steer, "only its asker"},
		"another, reading":                     {Access{}, other, Command{Verb: Status, Run: shared}, ""},
		"a run in a private checkout":          {Access{}, person, Command{Verb: Status, Run: private}, "there is no run"},
		"a private checkout": {
			Access{}, own, Command{Verb: Start, Text: "x", Options: run.Options{Repo: "/"}}, "there is no repository",
		},
		"a peer that is not allowed": {
			Access{Circles: []string{"ops"}}, own, Command{Verb: Status, Run: "42"}, "not among the peers",
		},
		"the asker at a gate":          {Access{}, own, approve, permitted},
		"the asker beside an approver": {Access{Approver: "lead"}, own, approve, "answered by lead"},
		"a person beside an approver":  {Access{Approver: "lead"}, person, approve, permitted},
		"a spawn's message": {
			Access{}, Caller{}, Command{Verb: Cancel, All: true}, "does not say who sent it",
		},
		"a spawn's message, unlisted": {
			Access{Peers: []string{"lead"}}, Caller{}, Command{Verb: Start}, "only some peers",
		},
		"a run's own process": {Access{}, Caller{Role: Insider}, approve, "part of a run"},
		"a run's own process, reading": {
			Access{Peers: []string{"lead"}}, Caller{Role: Insider}, Command{Verb: Status, Run: private}, "",
		},
		"a hold that is not theirs":    {Access{}, other, Command{Verb: Resume, All: true}, "none of the held runs"},
		"no run named":                 {Access{}, operator, Command{Verb: Approve}, "does not say which run"},
		"a peer, cleaning its own run": {Access{}, own, Command{Verb: Clean, Run: shared}, "affects everyone"},
		"a person, cleaning":           {Access{}, person, Command{Verb: Clean, All: true}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := newDesk(t, c.access, stored(shared, "/shop", asker), stored(private, "/private", run.Principal{}))
			_, err := d.Do(t.Context(), c.caller, c.command)
			if !refusedAsWanted(err, c.refusal) {
				t.Errorf("got %v, want the refusal %q", err, c.refusal)
			}
		})
	}
}

func TestCancelAllCoversOnlyWhatTheCallerControls(t *testing.T) {
	t.Parallel()
	d := newDesk(t, Access{},
		stored("ff-00000001", "/shop", asker),
		stored("ff-00000002", "/shop", run.Principal{}),
		stored("ff-00000003", "/private", run.Principal{}),
	)
	for _, c := range []struct {
		caller Caller
		want   string
	}{
		{askingPeer, "ff-00000001"},
		{person, "ff-00000002"},
		{operator, "ff-00000003"},
	} {
		reply, err := d.Do(t.Context(), c.caller, Command{Verb: Cancel, All: true})
		must(t, err)
		if len(reply.Runs) != 1 || reply.Runs[0].ID != c.want {
			t.Errorf("%+v cancelled %+v, want %s", c.caller, reply.Runs, c.want)
		}
	}
}

func TestTheOperatorsOtherRunsDoNotCrowdOutAPeersList(t *testing.T) {
	t.Parallel()
	var runs []run.Run
	for i := range 2 * defaultEnded {
		r := stored(fmt.Sprintf("ff-%08x", i), "/private", run.Principal{})
		r.State = run.Ended
		r.End.At = time.Unix(int64(i), 0)
		runs = append(runs, r)
	}
	runs[0].Repo = "/shop"
	reply, err := newDesk(t, Access{}, runs...).Do(t.Context(), askingPeer, Command{Verb: List})
	must(t, err)
	if len(reply.Runs) != 1 || reply.Runs[0].ID != runs[0].ID {
		t.Errorf("listed %+v", reply.Runs)
	}
}

func TestResumeAllAcceptsNoGate(t *testing.T) {
	t.Parallel()
	r := stored(heldBy, "/shop", asker)
	r.State = run.Ended
	r.End = run.End{Outcome: run.Failed, Ungated: true}
	if held := newDesk(t, Access{}, r).read.Failures.EndedRuns(); len(held) > 0 {
		t.Errorf("it would resume %+v", held)
	}
}

func TestAResumeThatWasNotWarnedAcceptsNoGate(t *testing.T) {
	t.Parallel()
	r := stored("ff-00000001", "/shop", asker)
	r.State = run.Ended
	r.End = run.End{Outcome: run.Failed, Reason: "the story gate was skipped", Ungated: true, At: time.Now()}
	d := newDesk(t, Access{}, r)
	for _, c := range []Command{{Unwarned: true}, {Given: r.End.At.Add(-time.Second)}} {
		c.Verb = Resume
		c.Run = r.ID
		if _, err := d.Do(t.Context(), operator, c); !isRefusal(err, "the story gate was skipped") {
			t.Errorf("%+v gave %v", c, err)
		}
	}
}

func TestARunCannotOfferARepositoryToTheMesh(t *testing.T) {
	t.Parallel()
	d := newDesk(t, Access{})
	if err := d.Offer(Caller{Role: Insider}, []settings.Repo{{Path: "/private"}}); !refusal.Is(err) || len(d.Repos()) != 1 {
		t.Errorf("got %v, and %v are served", err, d.Repos())
	}
}

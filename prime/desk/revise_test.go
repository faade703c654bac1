package desk

import (
	"testing"
	"time"

	"feature-factory/prime/factory"
	"feature-factory/prime/pull"
	"feature-factory/prime/run"
	"feature-factory/prime/run/runtest"
	"feature-factory/profiles"
)

func TestWhoMayReviseReviewAndApproveAPush(t *testing.T) {
	t.Parallel()
	const reviewed, revised, revision, unfinished = "ff-00000001", "ff-00000002", "ff-00000003", "ff-00000004"
	runs := func() []run.Run {
		now := time.Now()
		a, b := stored(reviewed, "/private", asker), stored(revised, "/shop", asker)
		runtest.EditBuild(&a, func(b *run.Build) { b.Skill.PRURL = "https://github.example/example/shop/pull/1" })
		runtest.EditBuild(&b, func(b *run.Build) { b.Skill.PRURL = "https://github.example/example/shop/pull/2" })
		a.State = run.Following
		a.Profile.Follow.Reviewer = "critic"
		// There is no token for this host, so the run waits and sends no request.
		a.Origin = factory.Remote{URL: "https://github.example/example/shop.git", Repo: "example/shop"}
		a.Kind = run.Follower{Build: a.Build(), Since: now, Pull: pull.State{Review: pull.Review{State: pull.Asked, Since: now}}}
		a.Wait = run.Wait{Seq: 1, Presentation: factory.Presentation{Gate: run.ReviewGate}}
		b.State = run.Ended
		b.End = run.End{Outcome: run.Completed, At: now}
		b.Profile.Follow.Reviewer = "telegram"
		profile := run.Profile{Profile: profiles.Builtin()[profiles.Default], Limit: b.Profile.Limit}
		c := run.NewRevision(revision, b, asker, "Use cents", profile, now)
		c.State = run.Waiting
		runtest.Edit(&c, func(v *run.Revision) {
			v.Stage = run.Pushing
			v.Driver.Outbox = run.Outbox{}
		})
		c.Wait = run.Wait{Seq: 1, Presentation: factory.Presentation{Gate: run.PushGate}}
		return []run.Run{a, b, c, stored(unfinished, "/shop", asker)}
	}
	own, peer := askingPeer, peerNamed
	revise := Command{Verb: Revise, Run: unfinished, Text: "Use cents"}
	verdict := Command{Verb: Approve, Run: reviewed}
	push := Command{Verb: Approve, Run: revised}
	const permitted = "no pull request to revise yet" // Admission says this only after the permission check has passed.

	for name, c := range map[string]struct {
		access  Access
		caller  Caller
		command Command
		want    string // a part of the refusal, or the run that the reply is about
	}{
		"the asker revises":           {Access{}, own, revise, permitted},
		"a person revises":            {Access{}, person, revise, permitted},
		"another revises":             {Access{}, peer("docs-pi"), revise, "only its asker"},
		"a run's own process revises": {Access{}, Caller{Role: Insider}, revise, "part of a run"},
		"a spawn's message revises":   {Access{}, Caller{}, revise, "does not say who sent it"},
		"a revision with an option": {
			Access{}, own, Command{Verb: Revise, Run: revised, Text: "--max-cost 5 Use cents"}, "takes no options",
		},

		"the reviewer, who may ask nothing else": {
			Access{Peers: []string{"lead"}, Approver: "lead"}, peer("Critic"), verdict, reviewed,
		},
		"the asker for the reviewer":    {Access{}, own, verdict, "nobody else can give"},
		"the approver for the reviewer": {Access{Approver: "lead"}, peer("lead"), verdict, "nobody else can give"},
		"the operator for the reviewer": {Access{}, operator, verdict, "nobody else can give"},
		"the reviewer cancels": {
			Access{}, peer("critic"), Command{Verb: Cancel, Run: reviewed}, "only its asker",
		},
		"the reviewer stops": {
			Access{}, peer("critic"), Command{Verb: Stop, Run: reviewed}, "only its asker",
		},

		"a push, by the name of its parent": {Access{}, own, push, revision},
		"a push, by another":                {Access{}, peer("critic"), push, "only its asker"},
		"a push, beside an approver":        {Access{Approver: "lead"}, own, push, "answered by lead"},
		"a late review is no push": {
			Access{}, own, Command{Verb: Approve, Run: revised, Gate: run.ReviewGate}, "was not for what",
		},
		"nor is one that names no gate": {Access{}, person, push, "has already ended"},
		"a push, by the reviewer who says so": {
			Access{}, person, Command{Verb: Approve, Run: revised, Gate: run.PushGate}, revision,
		},
		"a cancel, by the name of its parent": {Access{}, own, Command{Verb: Cancel, Run: revised}, revision},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			reply, err := newDesk(t, c.access, runs()...).Do(t.Context(), c.caller, c.command)
			asWanted := isRefusal(err, c.want)
			if run.IsID(c.want) {
				asWanted = err == nil && reply.Runs[0].ID == c.want
			}
			if !asWanted {
				t.Errorf("got %+v, %v; want %q", reply.Runs, err, c.want)
			}
		})
	}
}

package commands

import (
	"testing"

	"feature-factory/prime/guarding"
	"feature-factory/prime/run"
	"feature-factory/prime/run/runtest"
	"feature-factory/prime/runs"
	"feature-factory/prime/runs/runstest"
	"feature-factory/prime/util/clock"
	"feature-factory/profiles"
)

func TestCancelAllReachesARunThatIsAboutToFollow(t *testing.T) {
	table := runstest.New(t)
	e := table.Add(t, func(r *run.Run) {
		r.State = run.Finishing
		r.End = run.End{Outcome: run.Completed, Linger: true}
		r.Profile.Follow.Until = profiles.UntilGreen
		runtest.EditBuild(r, func(b *run.Build) { b.Skill.PRURL = "https://github.example/example/shop/pull/1" })
	})
	c := &Commands{Runs: table.Table, Stops: &guarding.Stops{Runs: table.Table, Clock: clock.System{}}}
	operator := runs.Asker{Local: true, Controls: func(run.Run) bool { return true }}
	if cancelled, err := c.CancelAll(operator, ""); err != nil || len(cancelled) != 1 {
		t.Fatalf("it has cancelled %d runs, %v", len(cancelled), err)
	}

	// The next poll finds that the run has nothing left to clear away.
	if _, err := table.Apply(e, run.Snapshot{Sandbox: run.SandboxSnapshot{Skill: e.Run().Build().Skill}}); err != nil {
		t.Fatal(err)
	}
	if end := e.Run().End; end.Outcome != run.Cancelled || end.Reason != "by the operator" {
		t.Errorf("it is %s, with %+v", e.Run().State, end)
	}
}

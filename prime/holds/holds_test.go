package holds

import (
	"testing"
	"time"

	"feature-factory/prime/run"
	"feature-factory/prime/runs/runstest"
	"feature-factory/prime/util/clock"
)

// Two runs can get past a failure in the same moment, and each then disproves that of the other.
func TestAnOldProofDoesNotCountAgainstANewLaunchFailure(t *testing.T) {
	table := runstest.New(t)
	h := &Holds{Runs: table.Table, Settings: table.Settings(t), Rules: run.DefaultRules(), Clock: clock.System{}}
	h.Rules.FreeTry = time.Hour
	e := table.Add(t, nil)
	h.NoteTry(e)
	h.updateTry(e.Run().ID, func(last *try) { last.disproved = true })
	h.Pace()

	failure := run.LaunchFailure{Reason: "the key was rejected", Since: time.Now(), Tried: time.Now()}
	if _, err := table.Apply(e, run.ShareFailure{LaunchFailure: failure}); err != nil {
		t.Fatal(err)
	}
	h.Pace()
	if got := e.Run(); got.LaunchFailure != failure || !got.Holds() {
		t.Errorf("its launch failure is %+v", got.LaunchFailure)
	}
}

func TestARunThatWasAloneWithOneFailureWaitsOutAnother(t *testing.T) {
	failure := run.LaunchFailure{Reason: "the key was rejected", Alone: true, Due: true}
	r := run.Run{
		Common: run.Common{ID: "ff-00000001", State: run.Starting, LaunchFailure: failure},
		Kind:   run.Feature{Driver: run.Driver{Vitals: run.Vitals{HasUntriedPeer: true}}},
	}
	change, err := run.DefaultRules().Step(r, run.Opened{Failure: "no such model"}, time.Now())
	if got := change.Run; err != nil || got.State != run.Queued || got.LaunchFailure.Alone {
		t.Errorf("it is %s, with %+v, %v", got.State, got.LaunchFailure, err)
	}
}

package runs_test

import (
	"testing"
	"time"

	"feature-factory/prime/run"
	"feature-factory/prime/runs"
	"feature-factory/prime/runs/runstest"
)

func TestACommandIsOnDiskAndIsFoundByItsKey(t *testing.T) {
	table := runstest.New(t)
	e := table.Add(t, nil)
	if _, err := table.ApplyCommand(e, run.Cancel{}, "key"); err != nil {
		t.Fatal(err)
	}
	if stored, err := table.Journal.Run(e.Run().ID); err != nil || stored.End.Outcome != run.Cancelled {
		t.Errorf("the journal has %+v, %v", stored.End, err)
	}
	if r, done := table.AlreadyDone("key"); !done || r.ID != e.Run().ID {
		t.Errorf("the key gives %q, %t", r.ID, done)
	}
}

func TestOnlyAStopRecordTakesEffectWithoutTheJournal(t *testing.T) {
	table := runstest.New(t)
	e := table.Add(t, nil)
	if err := table.Journal.Close(); err != nil {
		t.Fatal(err)
	}
	if _, err := table.Apply(e, run.Cancel{}); !runs.NotStored(err) || e.Run().State != run.Queued {
		t.Errorf("a cancel gave %v, and left it %s", err, e.Run().State)
	}
	stop := run.StopRecord{Run: e.Run().ID, At: time.Now(), Outcome: run.Cancelled}
	if _, err := table.Apply(e, stop); err != nil || e.Run().End.Outcome != run.Cancelled {
		t.Errorf("a stop record gave %v, and left %+v", err, e.Run().End)
	}
}

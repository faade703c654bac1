package guard

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"feature-factory/prime/agent"
	"feature-factory/prime/run"
	"feature-factory/prime/run/runtest"
	"feature-factory/profiles"
)

func TestAStopRecordIsKeptWhole(t *testing.T) {
	t.Parallel()
	dir := At(t.TempDir())
	budget := profiles.Budget{Turns: 600, Tokens: 6e9, Time: 600 * time.Hour, Cost: 1234.5678901234567}
	used := run.Usage{Budget: budget, AllTokens: 6e10}
	stops := []run.StopRecord{
		{At: time.Unix(1e9, 1), Outcome: run.Cancelled},
		{
			Run: "ff-00000001", At: time.Unix(1e9, 2), Outcome: run.Cancelled,
			By: run.Principal{Name: `a/../"b" c`}, Reason: "wrong ticket", Used: used,
		},
		{Run: "ff-00000002", At: time.Unix(1e9, 3), Used: used},
	}
	for _, stop := range stops {
		if err := dir.Leave(stop); err != nil {
			t.Fatal(err)
		}
	}
	if diff := cmp.Diff(stops, dir.StopRecords()); diff != "" {
		t.Error(diff)
	}

	longest := run.StopRecord{Run: "ff-00000003", At: time.Now(), Outcome: run.OutOfBudget, Used: used}
	longest.By.Name = strings.Repeat("é", 99)
	if err := dir.Leave(longest); err != nil {
		t.Fatal(err)
	}
	for _, stop := range dir.StopRecords() {
		if err := dir.Forget(stop); err != nil {
			t.Error(err)
		}
	}
	if left, _ := os.ReadDir(dir.path(stopsDir)); len(left) > 0 {
		t.Errorf("left: %v", left)
	}
}

// The service and the guard may be of different versions, so the name of a stop record must not change.
func TestTheNameOfAStopRecord(t *testing.T) {
	t.Parallel()
	stop := run.StopRecord{Run: "ff-00000001", At: time.Unix(1, 2), Suspended: true}
	stop.Used.Cost = 1.5
	stop.Used.Unpriced = 7
	const want = `/state/guard/halts/1000000002 "ff-00000001" "paused" by "" turns 0 tokens 0 all 0 time 0 cost 1.5 unpriced 7`
	if got := At("/state").stopFile(stop); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestARecordHoldsNoWordsOfTheDriver(t *testing.T) {
	t.Parallel()
	request := run.Request{Title: "42", Text: "the request", Askers: []run.Principal{{}}}
	r := run.New("ff-00000001", request, run.Profile{}, "42", 0, time.Now())
	runtest.Edit(&r, func(f *run.Feature) {
		f.Driver.Session.Transcript = agent.Transcript{Offset: 7, LastText: "the last words", LastError: "an error"}
	})
	if rec := RecordOf(r, agent.Place{}); rec.Cursor != (agent.Transcript{Offset: 7}) {
		t.Errorf("its cursor is %+v", rec.Cursor)
	}
}

func TestUnwatchedTimeLeavesOutSleepAndIdleness(t *testing.T) {
	t.Parallel()
	now := Now()
	// Nine hours have passed, and the machine was awake for half of its uptime.
	awake := now.Uptime / 2
	then := Moment{now.Wall.Add(-9*time.Hour - awake), now.Uptime - awake}
	got := then.WorkedSince(true, time.Time{})
	if atMost := Now().Uptime - then.Uptime; got < awake || got > atMost {
		t.Errorf("a busy driver worked %v, want from %v to %v", got, awake, atMost)
	}
	if got := then.WorkedSince(false, then.Wall.Add(time.Second)); got != time.Second {
		t.Errorf("a driver that stopped after a second worked %v", got)
	}
}

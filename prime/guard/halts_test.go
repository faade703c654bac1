package guard

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"feature-factory/prime/agent"
	"feature-factory/prime/run"
	"feature-factory/profiles"
)

func TestAHaltIsKeptWhole(t *testing.T) {
	t.Parallel()
	dir := At(t.TempDir())
	used := run.Usage{Budget: profiles.Budget{Turns: 600, Tokens: 6e9, Time: 600 * time.Hour, Cost: 1234.5678901234567}, AllTokens: 6e10}
	halts := []run.Halt{
		{At: time.Unix(1e9, 1), Outcome: run.Cancelled},
		{Run: "ff-00000001", At: time.Unix(1e9, 2), Outcome: run.Cancelled, By: run.Party{Name: `a/../"b" c`}, Reason: "wrong ticket", Used: used},
		{Run: "ff-00000002", At: time.Unix(1e9, 3), Used: used},
	}
	for _, h := range halts {
		if err := dir.Leave(h); err != nil {
			t.Fatal(err)
		}
	}
	if diff := cmp.Diff(halts, dir.Halts()); diff != "" {
		t.Error(diff)
	}

	longest := run.Halt{Run: "ff-00000003", At: time.Now(), Outcome: run.OutOfBudget, By: run.Party{Name: strings.Repeat("é", 99)}, Used: used}
	if err := dir.Leave(longest); err != nil {
		t.Fatal(err)
	}
	for _, h := range dir.Halts() {
		if err := dir.Forget(h); err != nil {
			t.Error(err)
		}
	}
	if left, _ := os.ReadDir(dir.path(haltsDir)); len(left) > 0 {
		t.Errorf("left: %v", left)
	}
}

func TestARecordHoldsNoWordsOfTheDriver(t *testing.T) {
	t.Parallel()
	r := run.New("ff-00000001", run.Request{Title: "42", Text: "the request", Askers: []run.Party{{}}}, run.Terms{}, "42", 0, time.Now())
	r.Session.Transcript = agent.Transcript{Offset: 7, LastText: "the last words", LastError: "an error"}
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
	if got := then.WorkedSince(true, time.Time{}); got < awake || got > awake+time.Hour {
		t.Errorf("a busy driver worked %v, want %v", got, awake)
	}
	if got := then.WorkedSince(false, then.Wall.Add(time.Second)); got != time.Second {
		t.Errorf("a driver that stopped after a second worked %v", got)
	}
}

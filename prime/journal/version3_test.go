package journal

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"feature-factory/prime/queue"
	"feature-factory/prime/run"
)

// leaves returns each plain value in a JSON text, by its path.
func leaves(t *testing.T, text []byte) map[string]any {
	t.Helper()
	found := map[string]any{}
	var walk func(path string, value any)
	walk = func(path string, value any) {
		switch value := value.(type) {
		case map[string]any:
			for key, inner := range value {
				walk(path+"."+key, inner)
			}
		case []any:
			for i, inner := range value {
				walk(fmt.Sprintf("%s[%d]", path, i), inner)
			}
		default:
			found[path] = value
		}
	}
	var root any
	must(t, json.Unmarshal(text, &root))
	walk("", root)
	return found
}

// storedRuns returns the JSON of each run in the journal at path, and leaves that as it is.
func storedRuns(t *testing.T, path string) map[string]string {
	t.Helper()
	db, err := sql.Open("sqlite", path)
	must(t, err)
	defer db.Close()
	var text []byte
	must(t, db.QueryRow(`SELECT json_group_object(id, run || '') FROM runs`).Scan(&text))
	var runs map[string]string
	must(t, json.Unmarshal(text, &runs))
	return runs
}

func TestVersion3KeepsEveryFieldOfEveryRun(t *testing.T) {
	t.Parallel()
	path := releasedJournal(t, 3, "")
	before := storedRuns(t, path)
	j, err := Open(path)
	must(t, err)
	defer j.Close()

	states := map[run.State]int{}
	for id, text := range before {
		r, err := j.Run(id)
		must(t, err)
		states[r.State]++
		again, err := json.Marshal(r)
		must(t, err)
		now := leaves(t, again)
		for field, want := range leaves(t, []byte(text)) {
			if now[field] != want && field != ".end.shared" { // which has become one of the failures
				t.Errorf("%s%s was %v, and is %v", id, field, want, now[field])
			}
		}
	}
	want := map[run.State]int{run.Ended: 3, run.Queued: 2, run.Working: 2, run.Waiting: 1, run.Following: 1}
	if diff := cmp.Diff(want, states); diff != "" {
		t.Errorf("the runs by state (-want +got):\n%s", diff)
	}
	if threads, err := OpenThreads[json.RawMessage](j); len(threads) != 5 {
		t.Errorf("%d asks are still to be answered: %v", len(threads), err)
	}
}

func TestVersion3KeepsItsHoldAndCountsItsUnpricedTokens(t *testing.T) {
	t.Parallel()
	j, err := Open(releasedJournal(t, 3, ""))
	must(t, err)
	defer j.Close()

	var failures queue.Failures
	must(t, j.Setting("failures", &failures))
	failed, err := j.Run("ff-a0eb384b")
	must(t, err)
	want := queue.Failures{{Run: failed.ID, Scope: failed.Scope(), Reason: failed.End.Reason, At: failed.End.At, Holds: true}}
	if diff := cmp.Diff(want, failures); diff != "" {
		t.Errorf("the failures (-want +got):\n%s", diff)
	}

	free, err := j.Run("ff-6d3c572b")
	must(t, err)
	must(t, j.Save(free, nil, "")) // which must not count them again
	minutes, err := j.Spend(time.Time{}.AddDate(2000, 0, 0))
	must(t, err)
	if got := (queue.Day{Minutes: minutes}).Spent().Unpriced; got != 24000 || free.Spend.Used.Unpriced != got {
		t.Errorf("%d tokens have no price, and the run has %d", got, free.Spend.Used.Unpriced)
	}
}

func TestAJournalIsCopiedBeforeItIsMigrated(t *testing.T) {
	t.Parallel()
	for _, version := range []int{1, 3} {
		path := releasedJournal(t, version, "")
		before := storedRuns(t, path)
		j, err := Open(path)
		must(t, err)
		must(t, j.Close())

		copied := CopyPath(path, version)
		if diff := cmp.Diff(before, storedRuns(t, copied)); diff != "" {
			t.Errorf("the copy of version %d (-want +got):\n%s", version, diff)
		}
		info, err := os.Stat(copied)
		must(t, err)
		if info.Mode().Perm() != 0o600 {
			t.Errorf("the copy has the mode %v", info.Mode())
		}
	}
}

func TestAJournalThatCannotBeCopiedIsNotMigrated(t *testing.T) {
	t.Parallel()
	path := releasedJournal(t, 3, "")
	before := storedRuns(t, path)
	must(t, os.MkdirAll(CopyPath(path, 3)+"/in the way", 0o700))
	if j, err := Open(path); err == nil {
		t.Fatal("it was opened", j.Close())
	}
	if diff := cmp.Diff(before, storedRuns(t, path)); diff != "" {
		t.Errorf("the journal has changed (-want +got):\n%s", diff)
	}
}

package journal

import (
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"reflect"
	"strings"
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

// Each of these tables says where the fields of a version 3 run have gone, by the longest start of their paths.
// A field that is in no table has stayed where it was. One that has gone to "" has been dropped on purpose.
var (
	movedInEveryKind = map[string]string{
		".kind":             "", // The key that holds the kind tells it.
		".end.shared":       "", // It has become one of the failures; see TestVersion3KeepsItsHoldAndCountsItsUnpricedTokens.
		".queueing.retried": "", // A launch failure does its job.
		".vitals.in_state":  ".in_state",
		".binding.launched": ".launched",
		".follow.declined":  ".cancel_reason",
		".remains.cleaned":  ".cleaned",

		".prerequisites.after[0].direct": "", // It told whether a run had to wait for someone to pull.
	}
	movedByKind = map[string]map[string]string{
		"feature": {
			".session.link":       ".feature.driver.link",
			".session":            ".feature.driver.session",
			".outbox":             ".feature.driver.outbox",
			".vitals":             ".feature.driver.vitals",
			".background":         ".feature.driver.background",
			".binding.factory_id": ".feature.factory_id",
			".binding":            ".feature.binding",
			".factory":            ".feature.skill",
			".gates":              ".feature.gates",
			".retries":            ".feature.retry_of",
			".advice":             ".feature.advice",
			".remains.successor":  ".feature.successor",
		},
		"revision": {
			".session.link":       ".revision.driver.link",
			".session":            ".revision.driver.session",
			".outbox":             ".revision.driver.outbox",
			".vitals":             ".revision.driver.vitals",
			".background":         ".revision.driver.background",
			".parent":             ".revision.parent",
			".factory.pr_url":     ".revision.pull.url",
			".factory":            ".revision.pull",
			".follow.pull.repo":   ".revision.pull_repo",
			".binding.factory_id": "", // It was always "".
			".revision.done":      "", // These two have become the claim; see TestVersion3RevisionsGoOnWhereTheyWere.
			".revision.stuck":     "",
		},
		"follower": {
			".session":            ".follower.session",
			".binding.factory_id": ".follower.factory_id",
			".factory":            ".follower.skill",
			".retries":            ".follower.retry_of",
			".advice":             ".follower.advice",
			".follow":             ".follower",
			// These were left over from its driver, and nothing read them.
			".outbox": "", ".vitals": "", ".background": "", ".binding": "", ".gates": "",
		},
	}
)

// movedTo returns the path that a field of a version 3 run of that kind has now, or "" if it has been dropped.
func movedTo(kind, field string) string {
	for start := field; start != ""; start = start[:strings.LastIndexAny(start, ".[")] {
		for _, table := range []map[string]string{movedInEveryKind, movedByKind[kind]} {
			switch now, moved := table[start]; {
			case moved && now == "":
				return ""
			case moved:
				return now + strings.TrimPrefix(field, start)
			}
		}
	}
	return field
}

// wantEveryField requires r to have each value of the version 3 JSON that it was migrated from. It returns r's kind.
func wantEveryField(t *testing.T, r run.Run, version3 string) string {
	t.Helper()
	kind := strings.ToLower(reflect.TypeOf(r.Kind).Name())
	text, err := json.Marshal(r)
	must(t, err)
	now := leaves(t, text)
	for field, want := range leaves(t, []byte(version3)) {
		if path := movedTo(kind, field); path != "" && now[path] != want {
			t.Errorf("%s of the %s %s was %v, and %s is %v", field, kind, r.ID, want, path, now[path])
		}
	}
	return kind
}

// withFullRun returns a version 3 journal that has a further run, with the id "full" and one event. Every field
// of the two is set, as the released program wrote it, until the SQL expression edit has changed the run's JSON.
func withFullRun(t *testing.T, kind run.KindName, edit string) string {
	t.Helper()
	full, err := os.ReadFile("testdata/v3-every-field.json")
	must(t, err)
	return releasedJournal(t, 3, fmt.Sprintf(`
		INSERT INTO runs (id, kind, repo, work, factory_id, cost, run) VALUES ('full', '%s', '', '', '', 1, '%s' -> 'run');
		INSERT INTO events (run, event) VALUES ('full', '%[2]s' -> 'event');
		UPDATE runs SET run = %s WHERE id = 'full';
		UPDATE runs SET state = run ->> 'state';`, kind, full, edit))
}

func TestVersion3KeepsEveryFieldThatAKindCouldHave(t *testing.T) {
	t.Parallel()
	for want, c := range map[string]struct {
		kind run.KindName
		edit string // removes what version 3 never set in a run of that kind
	}{
		"feature": {run.KindFeature, `json_set(json_remove(run, '$.parent', '$.revision'),
			'$.follow', json_object('declined', 'by ann'))`},
		"follower": {run.KindFeature, `json_remove(run, '$.parent', '$.revision', '$.session.link', '$.remains.successor')`},
		"revision": {run.KindRevision, `json_set(json_remove(run, '$.retries', '$.advice', '$.gates', '$.remains.successor'),
			'$.factory', json_object('pr_url', 'url', 'branch', 'branch', 'draft', json('true')),
			'$.binding', json_object('launched', run -> '$.binding.launched'),
			'$.follow', json_object('pull', json_object('repo', 'example/shop')))`},
	} {
		path := withFullRun(t, c.kind, c.edit)
		before := storedRuns(t, path)["full"]
		j, err := Open(path)
		must(t, err)
		r, err := j.Run("full")
		must(t, errors.Join(err, j.Close()))
		if got := wantEveryField(t, r, before); got != want {
			t.Errorf("a %s has become a %s", want, got)
		}
		if r.InPlace() == r.IsRevision() || r.SetAside() != (r.Successor() != "") {
			t.Errorf("the %s is in place: %t, and set aside: %t", want, r.InPlace(), r.SetAside())
		}
	}
}

func TestVersion3KeepsEveryFieldOfAnEvent(t *testing.T) {
	t.Parallel()
	j, err := Open(withFullRun(t, run.KindFeature, `run`))
	must(t, err)
	defer j.Close()
	events, err := j.Events("full", 0)
	must(t, err)
	got, err := json.Marshal(events[0])
	must(t, err)
	var want json.RawMessage
	must(t, j.queryJSON(&want, `SELECT json_set(event, '$.seq', seq) FROM events WHERE run = 'full'`))
	if diff := cmp.Diff(leaves(t, want), leaves(t, got)); diff != "" || len(leaves(t, got)) != 13 {
		t.Errorf("the event is %s (-want +got):\n%s", got, diff)
	}
}

func TestVersion3RevisionsGoOnWhereTheyWere(t *testing.T) {
	t.Parallel()
	for edit, holds := range map[string]func(run.Run) bool{
		`json_remove(run, '$.revision.stuck')`: func(r run.Run) bool { return r.Revision().Claim == run.ClaimDone },
		`json_remove(run, '$.revision.done')`:  func(r run.Run) bool { return r.Revision().Claim == run.ClaimStuck },
		`json_set(run, '$.state', 'waiting')`: func(r run.Run) bool {
			return r.Wait.Commit == r.Revision().Head && r.Wait.Showings.Commit == r.Wait.Commit
		},
		`json_set(run, '$.state', 'following')`: func(r run.Run) bool {
			return r.State == run.Finishing && r.End.Outcome == run.Completed
		},
	} {
		j, err := Open(withFullRun(t, run.KindRevision, edit))
		must(t, err)
		r, err := j.Run("full")
		must(t, errors.Join(err, j.Close()))
		if !holds(r) {
			t.Errorf("after %s, it is %s with the claim %q and the wait %+v", edit, r.State, r.Revision().Claim, r.Wait)
		}
	}
}

func TestVersion3KeepsEveryFieldOfEveryRun(t *testing.T) {
	t.Parallel()
	path := releasedJournal(t, 3, "")
	before := storedRuns(t, path)
	j, err := Open(path)
	must(t, err)
	defer j.Close()

	states := map[string]int{}
	for id, text := range before {
		r, err := j.Run(id)
		must(t, err)
		kind := wantEveryField(t, r, text)
		states[string(r.State)+" "+kind]++
	}
	want := map[string]int{
		"ended feature": 3, "queued feature": 2, "working feature": 1, "waiting feature": 1,
		"working revision": 1, "following follower": 1,
	}
	if diff := cmp.Diff(want, states); diff != "" {
		t.Errorf("the runs by state (-want +got):\n%s", diff)
	}
	if asks, err := OpenInbound[json.RawMessage](j); len(asks) != 5 {
		t.Errorf("%d asks are still to be answered: %v", len(asks), err)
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
	must(t, j.Save(free, nil, "")) // This must not count them again.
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

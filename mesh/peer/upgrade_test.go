package peer

import (
	"database/sql"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"feature-factory/prime/journal"
	"feature-factory/prime/run"
)

// The journal stores this package's inbox beside the runs, so only here can both be read.
func TestEveryReleasedJournalOpensWhole(t *testing.T) {
	t.Parallel()
	const dir = "../../prime/journal/testdata"
	released := map[string]struct {
		live, unanswered int
		waiting          string
	}{"v1.sql": {3, 3, "ff-563a69f2"}, "v3.sql": {6, 5, "ff-c0e7c813"}}
	dumps, err := filepath.Glob(filepath.Join(dir, "v*.sql"))
	if err != nil || len(dumps) != len(released) {
		t.Fatalf("the journals are %q: %v", dumps, err)
	}
	for _, dump := range dumps {
		want := released[filepath.Base(dump)]
		path := filepath.Join(t.TempDir(), "journal.db")
		script, readErr := os.ReadFile(dump)
		db, err := sql.Open("sqlite", path)
		if err := errors.Join(readErr, err); err != nil {
			t.Fatal(err)
		}
		defer db.Close()
		_, execErr := db.Exec(string(script))
		j, err := journal.Open(path)
		if err := errors.Join(execErr, err); err != nil {
			t.Fatal(err)
		}
		defer j.Close()

		live, liveErr := j.Live()
		unanswered, inboxErr := loadInbox(StoreIn(j), "feature-factory")
		if len(live) != want.live || len(unanswered) != want.unanswered || errors.Join(liveErr, inboxErr) != nil {
			t.Errorf("%s: %d live runs and %d open asks, want %+v: %v, %v",
				dump, len(live), len(unanswered), want, liveErr, inboxErr)
		}
		readsWhole[run.Run](t, db, `SELECT run FROM runs`)
		readsWhole[run.Event](t, db, `SELECT event FROM events`)
		readsWhole[inbound](t, db, `SELECT state FROM threads`)
		if q, err := j.LastQuestion(want.waiting); q.Gate != "story" || q.Ask == "" {
			t.Errorf("%s: the open question is %+v: %v", dump, q, err)
		}
	}
}

// readsWhole fails if a stored value has a field for which T has no place.
func readsWhole[T any](t *testing.T, db *sql.DB, query string) {
	t.Helper()
	var stored string
	asArray := `WITH stored (value) AS (` + query + `) SELECT json_group_array(json(value)) FROM stored`
	if err := db.QueryRow(asArray).Scan(&stored); err != nil {
		t.Fatal(err)
	}
	decoder := json.NewDecoder(strings.NewReader(stored))
	decoder.DisallowUnknownFields()
	var values []*T
	if err := decoder.Decode(&values); err != nil || len(values) == 0 {
		t.Errorf("%s: %d values, %v", query, len(values), err)
	}
}

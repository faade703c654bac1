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

// The journal stores this package's threads beside the runs, so only here can both be read.
func TestEveryReleasedJournalOpensWhole(t *testing.T) {
	t.Parallel()
	dumps, err := filepath.Glob("../../prime/journal/testdata/v*.sql")
	if err != nil || len(dumps) == 0 {
		t.Fatalf("no journals: %v", err)
	}
	for _, dump := range dumps {
		path := filepath.Join(t.TempDir(), "journal.db")
		script, readErr := os.ReadFile(dump)
		db, err := sql.Open("sqlite", path)
		if err = errors.Join(readErr, err); err != nil {
			t.Fatal(err)
		}
		defer db.Close()
		_, execErr := db.Exec(string(script))
		j, err := journal.Open(path)
		if err = errors.Join(execErr, err); err != nil {
			t.Fatal(err)
		}
		defer j.Close()

		live, liveErr := j.Live()
		owed, owedErr := journal.OpenThreads[*thread](j)
		if len(live) != 3 || len(owed) != 3 || errors.Join(liveErr, owedErr) != nil {
			t.Errorf("%s: %d live runs and %d open asks, want 3 of each: %v, %v", dump, len(live), len(owed), liveErr, owedErr)
		}
		readsWhole[run.Run](t, db, `SELECT run FROM runs`)
		readsWhole[run.Event](t, db, `SELECT event FROM events`)
		readsWhole[thread](t, db, `SELECT state FROM threads`)
		if q, err := j.LastQuestion("ff-563a69f2"); q.Gate != "story" || q.Ask == "" {
			t.Errorf("%s: the open question is %+v: %v", dump, q, err)
		}
	}
}

// readsWhole fails if a stored value has a field for which T has no place.
func readsWhole[T any](t *testing.T, db *sql.DB, query string) {
	t.Helper()
	var stored string
	if err := db.QueryRow(`WITH stored (value) AS (` + query + `) SELECT json_group_array(json(value)) FROM stored`).Scan(&stored); err != nil {
		t.Fatal(err)
	}
	decoder := json.NewDecoder(strings.NewReader(stored))
	decoder.DisallowUnknownFields()
	var values []*T
	if err := decoder.Decode(&values); err != nil || len(values) == 0 {
		t.Errorf("%s: %d values, %v", query, len(values), err)
	}
}

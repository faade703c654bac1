// Package runstest makes tables of runs for tests. No loop moves their runs, so only the test does.
package runstest

import (
	"io/fs"
	"log/slog"
	"testing"
	"time"

	"feature-factory/prime/journal"
	"feature-factory/prime/run"
	"feature-factory/prime/runs"
	"feature-factory/prime/settings"
	"feature-factory/prime/statedir"
	"feature-factory/prime/util/broadcast"
	"feature-factory/prime/util/clock"
)

// A Table is a [runs.Table] with a journal of its own.
type Table struct {
	*runs.Table
	Dir     statedir.Dir
	Journal *journal.Journal
}

// New returns an empty table with the default rules, whose journal is closed when the test ends.
func New(t *testing.T) Table {
	t.Helper()
	dir := statedir.Dir{Path: t.TempDir()}
	j, err := journal.Open(dir.Journal())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { j.Close() })
	table, err := runs.Load(runs.Config{
		Journal: j,
		Rules:   run.DefaultRules(),
		Clock:   clock.System{},
		Changed: new(broadcast.Signal),
		Log:     slog.New(slog.DiscardHandler),
		Hooks: runs.Hooks{
			Live:    func(*runs.Entry) {},
			Saving:  func(run.Change) error { return nil },
			Changed: func(_, _ *run.Run) {},
		},
	})
	if err != nil {
		t.Fatal(err)
	}
	return Table{Table: table, Dir: dir, Journal: j}
}

// Add adds a queued feature of the operator's. If edit is not nil, it may change the run first.
func (table Table) Add(t *testing.T, edit func(*run.Run)) *runs.Entry {
	t.Helper()
	tx := table.Begin()
	defer tx.End()
	request := run.Request{Repo: table.Dir.Path, Base: "main", Text: "42", Askers: []run.Principal{{}}}
	r := run.New(tx.NewID(), request, run.Profile{}, "42", 0, time.Now())
	if edit != nil {
		edit(&r)
	}
	e, err := tx.Add(r, runs.Asker{})
	if err != nil {
		t.Fatal(err)
	}
	return e
}

// Settings returns empty settings for the table's state directory, on a machine that has no env file.
func (table Table) Settings(t *testing.T) *settings.Source {
	t.Helper()
	machine := settings.Machine{Dir: table.Dir, ReadEnv: func(string) ([]string, error) { return nil, fs.ErrNotExist }}
	source, err := settings.NewSource(settings.Snapshot{Machine: machine}, nil, new(broadcast.Signal))
	if err != nil {
		t.Fatal(err)
	}
	return source
}

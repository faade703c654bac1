package journal

import (
	"database/sql"
	"errors"
	"time"

	"feature-factory/prime/factory"
	"feature-factory/prime/pull"
	"feature-factory/prime/run"
	"feature-factory/prime/stats"
)

// Each run's row has its [stats.Record] in the columns previous and record. An index holds
// both, so that the records of 100,000 runs are read without touching any run's JSON.

// The column lacks says what GitHub has yet to tell of an ended run's pull request. It is "" if there is nothing.
const (
	lacksEnd     = "end"     // whether it is merged or closed
	lacksCommits = "commits" // who has committed to it, now that it is merged
)

func lackOf(r run.Run) string {
	hasEndedWithPull := r.State == run.Ended && !r.IsRevision() && r.PullRef().URL != ""
	switch status := r.PullStatus(); {
	case !hasEndedWithPull || status == pull.Closed || r.History.CommitsRead:
		return ""
	case status == pull.Merged:
		return lacksCommits
	default:
		return lacksEnd
	}
}

// linkRecord gives a new run its previous one. Unless the run names that, it is the last run
// for the same ticket in that repository, if that has ended with no pull request.
// A new front gets the pool's runs in any order, so an earlier row may be a later attempt.
const linkRecord = `UPDATE runs SET previous = coalesce(nullif(?2, ''), (
		SELECT iif(earlier.pull = '' AND earlier.ended IS NOT NULL, earlier.id, NULL)
		FROM runs AS earlier INDEXED BY runs_by_factory_id
		WHERE earlier.factory_id IN (SELECT value FROM json_each(?3)) AND earlier.factory_id != ''
			AND earlier.repo_name = runs.repo_name AND earlier.rowid < runs.rowid
			AND earlier.asked <= runs.asked AND earlier.previous != runs.id
		ORDER BY earlier.rowid DESC LIMIT 1), '')
	WHERE id = ?1`

// storeRecord must come after the run's row is written.
func storeRecord(exec execFunc, r run.Run) {
	exec(`UPDATE runs SET record = ?2, lacks = ?3 WHERE id = ?1 AND (record != ?2 OR lacks != ?3)`,
		r.ID, stats.Of(r).Line(), lackOf(r))
}

// addRecord is storeRecord for a new run.
func addRecord(exec execFunc, r run.Run) {
	exec(linkRecord, r.ID, stats.Of(r).Previous, asJSON{factory.IDsOfTicket(r.Build().FactoryID)})
	storeRecord(exec, r)
}

// addRecords gives each run of an earlier version its record. One that cannot be read gets none.
func addRecords(tx *sql.Tx) (err error) {
	prepared := map[string]*sql.Stmt{}
	exec := func(query string, args ...any) {
		if err == nil && prepared[query] == nil {
			prepared[query], err = tx.Prepare(query) //nolint:sqlclosecheck // the transaction closes it
		}
		if err == nil {
			_, err = prepared[query].Exec(args...)
		}
	}
	for rowid := int64(0); err == nil; {
		var data []byte
		row := tx.QueryRow(`SELECT rowid, run FROM runs WHERE rowid > ? ORDER BY rowid LIMIT 1`, rowid)
		if err = row.Scan(&rowid, &data); errors.Is(err, sql.ErrNoRows) {
			return nil
		}
		var r run.Run
		if err == nil && r.UnmarshalJSON(data) == nil {
			addRecord(exec, r)
		}
	}
	return err
}

// Records returns the record of each run in scope that was asked for since that time, and perhaps
// of a few that were asked for just before. A nil scope has every run.
func (j *Journal) Records(scope *Scope, since time.Time) (*stats.Records, error) {
	condition, args := scope.condition()
	var records stats.Records
	var line, previous string
	add := func(rows *sql.Rows) (none struct{}, err error) {
		if err := rows.Scan(&line, &previous); err != nil {
			return none, err
		}
		return none, records.Add(line, previous)
	}
	const query = `SELECT record, previous FROM runs INDEXED BY runs_records WHERE asked >= ? AND record != '' AND `
	_, err := scanAll(j, add, query+condition, append([]any{since.Unix()}, args...)...)
	return &records, err
}

// An Unsettled run has ended, and GitHub has more to tell of its pull request.
type Unsettled struct {
	Run    string
	Merged bool // only its commits are still to be read
}

// Unsettled returns the unsettled runs that ended last, and since that time. The newest comes first.
func (j *Journal) Unsettled(since time.Time) ([]Unsettled, error) {
	return scanAll(j, func(rows *sql.Rows) (u Unsettled, err error) {
		err = rows.Scan(&u.Run, &u.Merged)
		return u, err
	}, `SELECT id, lacks = ? FROM runs INDEXED BY runs_unsettled WHERE lacks != '' AND ended >= ? ORDER BY ended DESC LIMIT ?`,
		lacksCommits, nanoseconds(since), maxSearched)
}

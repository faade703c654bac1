package journal

import (
	"database/sql"

	"feature-factory/prime/run"
)

// Save stores a run and appends its events. A key, if given, records that the
// request with that key has been carried out on this run.
func (j *Journal) Save(r run.Run, events []run.Event, key string) error {
	ended := sql.NullInt64{Int64: r.End.At.UnixNano(), Valid: r.State == run.Ended}
	return written(j.transact(func(tx *sql.Tx) (err error) {
		exec := func(query string, args ...any) {
			if err == nil {
				_, err = tx.Exec(query, args...)
			}
		}
		exec(`INSERT INTO runs (id, repo, work, factory_id, ended, run) VALUES (?, ?, ?, ?, ?, ?)
			ON CONFLICT (id) DO UPDATE SET work = excluded.work, factory_id = excluded.factory_id, ended = excluded.ended, run = excluded.run`,
			r.ID, r.Repo, r.Work, r.FactoryID, ended, asJSON{r})
		if r.State == run.Queued {
			exec(`INSERT OR IGNORE INTO repos (path) VALUES (?)`, r.Repo)
		}
		for _, e := range events {
			exec(`INSERT INTO events (run, event) VALUES (?, ?)`, r.ID, asJSON{e})
		}
		if key != "" {
			exec(linkRequest, key, r.ID)
		}
		return err
	}))
}

const linkRequest = `INSERT OR IGNORE INTO requests (key, run) VALUES (?, ?)`

// Link records that a request was met by a run as it stood.
func (j *Journal) Link(key, runID string) error {
	_, err := j.db.Exec(linkRequest, key, runID)
	return written(err)
}

// Run returns the run with that id.
func (j *Journal) Run(id string) (r run.Run, err error) {
	err = j.queryJSON(&r, `SELECT run FROM runs WHERE id = ?`, id)
	return r, err
}

// ByRequest returns the run on which the request with that key was carried out.
func (j *Journal) ByRequest(key string) (r run.Run, err error) {
	err = j.queryJSON(&r, `SELECT run FROM runs WHERE id = (SELECT run FROM requests WHERE key = ?)`, key)
	return r, err
}

// ByWork returns the newest run of that work.
func (j *Journal) ByWork(work string) (r run.Run, err error) {
	err = j.queryJSON(&r, `SELECT run FROM runs WHERE work = ? ORDER BY rowid DESC LIMIT 1`, work)
	return r, err
}

// ByFactoryID returns the newest run with that factory id in each repository.
func (j *Journal) ByFactoryID(id string) ([]run.Run, error) {
	return queryAll[run.Run](j, `SELECT run FROM runs WHERE rowid IN
		(SELECT max(rowid) FROM runs WHERE factory_id = ? GROUP BY repo) ORDER BY rowid DESC`, id)
}

// Live returns the runs that have not ended.
func (j *Journal) Live() ([]run.Run, error) {
	return queryAll[run.Run](j, `SELECT run FROM runs WHERE ended IS NULL`)
}

// Ended returns the runs that ended last, newest first.
func (j *Journal) Ended(limit int) ([]run.Run, error) {
	return queryAll[run.Run](j, `SELECT run FROM runs WHERE ended IS NOT NULL ORDER BY ended DESC LIMIT ?`, limit)
}

// Repos returns every repository that has had a run.
func (j *Journal) Repos() ([]string, error) {
	return queryAll[string](j, `SELECT json_quote(path) FROM repos`)
}

// Events returns a run's events after the one numbered after, in order.
func (j *Journal) Events(runID string, after int64) ([]run.Event, error) {
	return queryAll[run.Event](j, `SELECT json_set(event, '$.seq', seq) FROM events WHERE run = ? AND seq > ? ORDER BY seq`, runID, after)
}

// LastEvent returns the number of the newest event of any run.
func (j *Journal) LastEvent() (seq int64, err error) {
	err = j.queryJSON(&seq, `SELECT coalesce(max(seq), 0) FROM events`)
	return seq, err
}

// An Ending points at the event with which a run ended.
type Ending struct {
	Seq int64  `json:"seq"`
	Run string `json:"run"`
}

// Endings returns the endings of all runs after the event numbered after, in order.
func (j *Journal) Endings(after int64) ([]Ending, error) {
	return queryAll[Ending](j, `SELECT json_object('seq', seq, 'run', run) FROM events
		WHERE seq > ? AND event ->> 'kind' = ? ORDER BY seq`, after, string(run.EventEnded))
}

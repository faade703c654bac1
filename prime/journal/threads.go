package journal

import (
	"database/sql"
	"errors"
	"time"
)

// A thread is a message from the mesh for which something is owed. Its state,
// which holds its sender and how far they have been told, means nothing to this package.

// AddThread stores a new thread. It reports false, and changes nothing, if the id has been seen before.
func (j *Journal) AddThread(id string, state any) (bool, error) {
	result, err := j.db.Exec(`INSERT OR IGNORE INTO threads (id, state) VALUES (?, ?)`, id, asJSON{state})
	if err != nil {
		return false, written(err)
	}
	added, err := result.RowsAffected()
	return added > 0, err
}

// SaveThread replaces a thread's state.
func (j *Journal) SaveThread(id string, state any) error {
	return j.write(`UPDATE threads SET state = ? WHERE id = ?`, asJSON{state}, id)
}

// CloseThread records that nothing more is owed for a thread. Only its id is kept.
func (j *Journal) CloseThread(id string) error {
	return j.write(`REPLACE INTO threads (id, closed, state) VALUES (?, unixepoch(), 'null')`, id)
}

// OpenThreads returns the states of the threads that are not closed, oldest first.
func OpenThreads[T any](j *Journal) ([]T, error) {
	return queryAll[T](j, `SELECT state FROM threads WHERE closed IS NULL ORDER BY rowid`)
}

// A Question is one ask of ours about one wait of a run.
type Question struct {
	Ask  string `json:"ask"`
	Run  string `json:"run"`
	Seq  int    `json:"seq"`
	Gate string `json:"gate"` // "" for a question of the driver's
	To   string `json:"to"`   // the addressee's name in lower case; "" is unknown
}

const selectQuestion = `SELECT json_object('ask', ask, 'run', run, 'seq', seq, 'gate', gate, 'to', addressee) FROM questions `

// AddQuestion stores a question that has been put.
func (j *Journal) AddQuestion(q Question) error {
	return j.write(`REPLACE INTO questions VALUES (?, ?, ?, ?, ?, unixepoch())`, q.Ask, q.Run, q.Seq, q.Gate, q.To)
}

// Question returns the question that was put as the ask with that id.
func (j *Journal) Question(ask string) (q Question, err error) {
	err = j.queryJSON(&q, selectQuestion+`WHERE ask = ?`, ask)
	return q, err
}

// LastQuestion returns the newest question about a run.
func (j *Journal) LastQuestion(runID string) (q Question, err error) {
	err = j.queryJSON(&q, selectQuestion+`WHERE run = ? ORDER BY rowid DESC LIMIT 1`, runID)
	return q, err
}

// MarkTold records that the copy of a result with that key need not be sent.
func (j *Journal) MarkTold(key string) error {
	return j.write(`REPLACE INTO told VALUES (?, unixepoch())`, key)
}

// Told reports whether a key has been marked.
func (j *Journal) Told(key string) (bool, error) {
	err := j.queryJSON(new(int64), `SELECT at FROM told WHERE key = ?`, key)
	if errors.Is(err, ErrNotFound) {
		return false, nil
	}
	return err == nil, err
}

// remember is how long a closed thread still makes its id a duplicate, and a question or a mark is kept.
const remember = 30 * 24 * time.Hour

// Tidy deletes the threads, questions, marks, kept messages and sweeps that have been of no use for long.
func (j *Journal) Tidy(now time.Time) error {
	old := sql.Named("old", now.Add(-remember).Unix())
	return j.batch(func(exec execFunc) {
		exec(`DELETE FROM threads WHERE closed < :old`, old)
		exec(`DELETE FROM told WHERE at < :old`, old)
		exec(`DELETE FROM kept WHERE sent < :old * 1000000000 AND sent < (SELECT sent FROM kept ORDER BY sent DESC LIMIT 1 OFFSET :spared)`, old, sql.Named("spared", keptAtLeast-1))
		exec(`DELETE FROM sweeps WHERE rowid <= (SELECT max(rowid) FROM sweeps) - ?`, sweepsKept)
		exec(`DELETE FROM questions WHERE asked < :old AND run NOT IN (SELECT id FROM runs WHERE ended IS NULL)`, old)
	})
}

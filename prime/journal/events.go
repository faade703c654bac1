package journal

import "feature-factory/prime/run"

// Events returns a run's events after the one numbered after, in order.
func (j *Journal) Events(runID string, after int64) ([]run.Event, error) {
	return queryAll[run.Event](j, `SELECT json_set(event, '$.seq', seq) FROM events
		WHERE run = ? AND seq > ? ORDER BY seq`, runID, after)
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
		WHERE seq > ? AND event ->> 'type' = ? ORDER BY seq`, after, string(run.EventEnded))
}

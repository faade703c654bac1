package journal

import "feature-factory/prime/run"

// Events returns a run's events after the one numbered after, in order.
func (j *Journal) Events(runID string, after int64) ([]run.Event, error) {
	return queryAll[run.Event](j, `SELECT json_set(event, '$.seq', seq) FROM events
		WHERE run = ? AND seq > ? ORDER BY seq`, runID, after)
}

// AddEvent appends an event that changes nothing of its run.
func (j *Journal) AddEvent(runID string, e run.Event) error {
	return j.batch(func(exec execFunc) {
		addEvents(exec, runID, []run.Event{e})
		markChanged(exec, runID)
	})
}

// LastEvent returns the number of the newest event of any run.
func (j *Journal) LastEvent() (seq int64, err error) {
	err = j.queryJSON(&seq, `SELECT coalesce(max(seq), 0) FROM events`)
	return seq, err
}

// A RunEvent is an event together with the id of its run.
type RunEvent struct {
	run.Event
	Run string `json:"run"`
}

// EventsPerPage is the most events that [Journal.EventsOfType] returns, so that a reader that is far behind takes little memory.
const EventsPerPage = 1000

// EventsOfType returns a page of the events of all runs after the one numbered after that have one of the types, in order.
// It leaves out those that are [run.Event.Past].
func (j *Journal) EventsOfType(after int64, types ...run.EventType) ([]RunEvent, error) {
	return queryAll[RunEvent](j, `SELECT json_set(event, '$.seq', seq, '$.run', run) FROM events
		WHERE seq > ? AND event ->> 'type' IN (SELECT value FROM json_each(?)) AND event ->> 'past' IS NULL
		ORDER BY seq LIMIT ?`, after, asJSON{types}, EventsPerPage)
}

func addEvents(exec execFunc, runID string, events []run.Event) {
	for _, e := range events {
		exec(`INSERT INTO events (run, event) VALUES (?, ?)`, runID, asJSON{e})
	}
}

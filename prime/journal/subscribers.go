package journal

import (
	"time"
)

// remember is how long a closed subscriber still makes its id a duplicate.
const remember = 30 * 24 * time.Hour

// A subscriber is someone to whom something is owed. Its state, which holds its
// address and how far it has been told, means nothing to this package.

// Subscribe stores a new subscriber. It reports false, and changes nothing, if
// the id has been seen before.
func (j *Journal) Subscribe(id string, state any) (bool, error) {
	result, err := j.db.Exec(`INSERT OR IGNORE INTO subscribers (id, state) VALUES (?, ?)`, id, asJSON{state})
	if err != nil {
		return false, written(err)
	}
	added, err := result.RowsAffected()
	return added > 0, err
}

// UpdateSubscriber replaces a subscriber's state.
func (j *Journal) UpdateSubscriber(id string, state any) error {
	_, err := j.db.Exec(`UPDATE subscribers SET state = ? WHERE id = ?`, asJSON{state}, id)
	return written(err)
}

// Unsubscribe records that nothing more is owed to a subscriber, and its last state.
func (j *Journal) Unsubscribe(id string, state any) error {
	_, err := j.db.Exec(`REPLACE INTO subscribers (id, closed, state) VALUES (?, unixepoch(), ?)`, id, asJSON{state})
	return written(err)
}

// ForgetSubscribers deletes those that were closed long ago.
func (j *Journal) ForgetSubscribers(now time.Time) error {
	_, err := j.db.Exec(`DELETE FROM subscribers WHERE closed < ?`, now.Add(-remember).Unix())
	return written(err)
}

// Subscriber reads the state of a subscriber, open or closed, into state.
func (j *Journal) Subscriber(id string, state any) error {
	return j.queryJSON(state, `SELECT state FROM subscribers WHERE id = ?`, id)
}

// Subscribers returns the states of the open subscribers, oldest first.
func Subscribers[T any](j *Journal) ([]T, error) {
	return queryAll[T](j, `SELECT state FROM subscribers WHERE closed IS NULL ORDER BY rowid`)
}

package journal

// The inbox holds the inbound messages from the mesh, each until it has been answered in full. A message's
// state, which holds its sender and how far they have been told, means nothing to this package.

// AddInbound stores a new inbound message. It reports false, and changes nothing, if the id has been seen before.
func (j *Journal) AddInbound(id string, state any) (bool, error) {
	result, err := j.db.Exec(`INSERT OR IGNORE INTO threads (id, state) VALUES (?, ?)`, id, asJSON{state})
	if err != nil {
		return false, written(err)
	}
	added, err := result.RowsAffected()
	return added > 0, err
}

// SaveInbound replaces an inbound message's state.
func (j *Journal) SaveInbound(id string, state any) error {
	return j.write(`UPDATE threads SET state = ? WHERE id = ?`, asJSON{state}, id)
}

// CloseInbound records that an inbound message has been answered in full. Only its id is kept.
func (j *Journal) CloseInbound(id string) error {
	return j.write(`REPLACE INTO threads (id, closed, state) VALUES (?, unixepoch(), 'null')`, id)
}

// Inbound reads the state of an inbound message into state.
func (j *Journal) Inbound(id string, state any) error {
	return j.queryJSON(state, `SELECT state FROM threads WHERE id = ?`, id)
}

// OpenInboundIDs returns the ids of the inbound messages that are not closed, oldest first.
func (j *Journal) OpenInboundIDs() ([]string, error) {
	return queryAll[string](j, `SELECT json_quote(id) FROM threads WHERE closed IS NULL ORDER BY rowid`)
}

// OpenInbound returns the states of the inbound messages that are not closed, oldest first.
func OpenInbound[T any](j *Journal) ([]T, error) {
	return queryAll[T](j, `SELECT state FROM threads WHERE closed IS NULL ORDER BY rowid`)
}

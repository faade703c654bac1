package journal

import "errors"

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

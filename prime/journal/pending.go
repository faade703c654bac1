package journal

import (
	"time"

	"feature-factory/prime/run"
)

// A Pending message is one that started nothing, and that its sender may yet start with a word.
type Pending struct {
	Ask         string        `json:"ask"`
	From        run.Principal `json:"from"`
	Sent        time.Time     `json:"sent"`
	Text        string        `json:"text"`
	Attachments []string      `json:"attachments,omitempty"` // paths

	Word  string `json:"word,omitempty"`  // the last ask that tried to start it; "" if none has
	Taken bool   `json:"taken,omitempty"` // that ask has started it, or is about to
}

// pendingSpared is how many of the newest pending messages [Journal.Prune] spares, however old.
const pendingSpared = 1000

// pendingFrom selects one sender's messages, as [run.Principal.Is] tells senders apart.
const pendingFrom = `SELECT message FROM kept WHERE (id != '' AND id = ?1 OR name = ?2 AND circle = ?3) `

// AddPending stores a message, unless its ask has been stored before.
func (j *Journal) AddPending(k Pending) error {
	return j.write(`INSERT OR IGNORE INTO kept (ask, name, circle, id, sent, message) VALUES (?, ?, ?, ?, ?, ?)`,
		k.Ask, k.From.Name, k.From.Circle, k.From.ID, k.Sent.UnixNano(), asJSON{k})
}

// SavePending records what has become of a pending message.
func (j *Journal) SavePending(k Pending) error {
	return j.write(`UPDATE kept SET word = ?, message = ? WHERE ask = ?`, k.Word, asJSON{k}, k.Ask)
}

// PendingByAsk returns who's message that was sent as that ask, or that the ask tried to start.
func (j *Journal) PendingByAsk(who run.Principal, ask string) (k Pending, err error) {
	err = j.queryJSON(&k, pendingFrom+`AND (ask = ?4 OR word = ?4)`, who.ID, who.Name, who.Circle, ask)
	return k, err
}

// LastPending returns the last message that who had sent by then.
func (j *Journal) LastPending(who run.Principal, by time.Time) (k Pending, err error) {
	err = j.queryJSON(&k, pendingFrom+`AND sent <= ?4 ORDER BY sent DESC, rowid DESC LIMIT 1`,
		who.ID, who.Name, who.Circle, by.UnixNano())
	return k, err
}

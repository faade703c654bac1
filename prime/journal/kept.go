package journal

import (
	"time"

	"feature-factory/prime/run"
)

// A Kept is a message that started nothing, and that its sender may yet start with a word.
type Kept struct {
	Ask         string    `json:"ask"`
	From        run.Party `json:"from"`
	Sent        time.Time `json:"sent"`
	Text        string    `json:"text"`
	Attachments []string  `json:"attachments,omitempty"` // paths

	Word  string `json:"word,omitempty"`  // the last ask that tried to start it; "" if none has
	Taken bool   `json:"taken,omitempty"` // that ask has started it, or is about to
}

// keptAtLeast is how many of the newest kept messages [Journal.Tidy] spares, however old.
const keptAtLeast = 1000

// keptFrom selects one party's messages, as [run.Party.Is] tells parties apart.
const keptFrom = `SELECT message FROM kept WHERE (id != '' AND id = ?1 OR name = ?2 AND circle = ?3) `

// Keep stores a message, unless its ask has been kept before.
func (j *Journal) Keep(k Kept) error {
	return j.write(`INSERT OR IGNORE INTO kept (ask, name, circle, id, sent, message) VALUES (?, ?, ?, ?, ?, ?)`,
		k.Ask, k.From.Name, k.From.Circle, k.From.ID, k.Sent.UnixNano(), asJSON{k})
}

// SaveKept records what has become of a kept message.
func (j *Journal) SaveKept(k Kept) error {
	return j.write(`UPDATE kept SET word = ?, message = ? WHERE ask = ?`, k.Word, asJSON{k}, k.Ask)
}

// KeptAs returns who's message that was sent as that ask, or that the ask tried to start.
func (j *Journal) KeptAs(who run.Party, ask string) (k Kept, err error) {
	err = j.queryJSON(&k, keptFrom+`AND (ask = ?4 OR word = ?4)`, who.ID, who.Name, who.Circle, ask)
	return k, err
}

// LastKept returns the last message that who had sent by then.
func (j *Journal) LastKept(who run.Party, by time.Time) (k Kept, err error) {
	err = j.queryJSON(&k, keptFrom+`AND sent <= ?4 ORDER BY sent DESC, rowid DESC LIMIT 1`, who.ID, who.Name, who.Circle, by.UnixNano())
	return k, err
}

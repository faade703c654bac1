package peer

import (
	"encoding/json"
	"time"

	"feature-factory/prime/journal"
	"feature-factory/prime/run"
)

// A Store keeps the peer's own state over restarts. Nothing in it reads or changes a run.
// Its methods are the journal's, which documents them.
type Store interface {
	// The inbox has each inbound message until it has been answered.
	AddThread(id string, state any) (added bool, err error)
	SaveThread(id string, state any) error
	CloseThread(id string) error
	Unanswered() ([]json.RawMessage, error)

	// A pending message waits for its sender's word "run".
	Keep(journal.Kept) error
	SaveKept(journal.Kept) error
	KeptAs(who run.Party, ask string) (journal.Kept, error)
	LastKept(who run.Party, by time.Time) (journal.Kept, error)

	// A question is an ask of ours about a gate, or about what a driver wants to know.
	AddQuestion(journal.Question) error
	Question(ask string) (journal.Question, error)
	LastQuestion(runID string) (journal.Question, error)

	// A mark says that someone needs no copy of a result.
	MarkTold(key string) error
	Told(key string) (bool, error)

	// The peer's settings all have names that begin with "mesh.".
	Setting(name string, value any) error
	SetSetting(name string, value any) error

	// Tidy deletes what has long been of no use.
	Tidy(now time.Time) error
}

// StoreIn returns the store that is part of a journal.
func StoreIn(j *journal.Journal) Store { return journalStore{j} }

type journalStore struct{ *journal.Journal }

// Unanswered returns the state of each message in the inbox, oldest first.
func (s journalStore) Unanswered() ([]json.RawMessage, error) {
	return journal.OpenThreads[json.RawMessage](s.Journal)
}

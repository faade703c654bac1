package peer

import (
	"time"

	"feature-factory/prime/journal"
	"feature-factory/prime/run"
)

// A Store keeps the peer's own state over restarts. Nothing in it reads or changes a run.
// Its methods are the journal's, which documents them.
type Store interface {
	// The inbox has each inbound message until it has been answered.
	AddInbound(id string, state any) (added bool, err error)
	SaveInbound(id string, state any) error
	CloseInbound(id string) error
	Inbound(id string, state any) error
	OpenInboundIDs() ([]string, error)

	// A pending message waits for its sender's word "run".
	AddPending(journal.Pending) error
	SavePending(journal.Pending) error
	PendingByAsk(who run.Principal, ask string) (journal.Pending, error)
	LastPending(who run.Principal, by time.Time) (journal.Pending, error)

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

	// Prune deletes what has long been of no use.
	Prune(now time.Time) error
}

// StoreIn returns the store that is part of a journal.
func StoreIn(j *journal.Journal) Store { return j }

package sim

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"feature-factory/prime/util/sleep"
)

// An Entry is one line of the ledger. Fields that do not apply are zero.
type Entry struct {
	Time time.Time // It is exact to the nanosecond.
	Kind Event
	PID  int // This process wrote the entry. Never signal that of a confined one, since the id is its sandbox's.

	Socket      string `json:",omitempty"` // It is the daemon's socket.
	Session     string `json:",omitempty"` // It is the active session id.
	SessionFile string `json:",omitempty"`
	Repo        string `json:",omitempty"`
	FactoryID   string `json:",omitempty"` // For a reviser, it is the branch.
	Step        string `json:",omitempty"`
	Text        string `json:",omitempty"`

	Config json.RawMessage `json:",omitempty"` // A Create has its configuration, as it was sent.
	Env    []string        `json:",omitempty"` // A WorkerStart has the names of its variables, without values.

	// Waste is set on a Prompt or a ModelCall that should not have happened. It is "ended" if the run had ended, and
	// "waiting" if the run was waiting at a gate. A steer that loses the race with the end of a run is waste too.
	//
	// These are not waste: an answer to the pending gate; the request sent again to a parked run, and what follows it;
	// the request as a worker's first message to a waiting run; and the calls with which a driver finishes its own
	// turn.
	//
	// After a reviser has said its last words, only a repeat of its first message and Prime's own prodding are waste,
	// since any other message may be news.
	Waste string `json:",omitempty"`
}

// An Event is a kind of Entry.
type Event string

// A daemon writes these events.
const (
	DaemonStart Event = "daemon-start"
	Listening   Event = "listening"
	Create      Event = "create"   // Text is the session's name, and Time is just before its worker was started.
	Faulted     Event = "fault"    // Text is the Fault.
	Shutdown    Event = "shutdown" // The daemon's sessions have stopped.
)

// A worker writes these events.
const (
	WorkerStart  Event = "worker-start"
	Prompt       Event = "prompt" // A prompt was admitted. Text is as it was sent.
	ModelCall    Event = "model-call"
	ChildCall    Event = "child-call" // A specialist has called the model.
	RunWrite     Event = "run-write"  // Step wrote run.json just after Time. Text is the status.
	Ran          Event = "ran"        // A Rule's command has ended, or a Shell's. Text is its output, and then any failure.
	Struck       Event = "mishap"     // Text is the Trouble.
	Held         Event = "held"       // Sim.Release would now move the run on.
	Idle         Event = "idle"       // Text is the driver's last words.
	BooksKept    Event = "books-kept" // A Bookkeeping mishap has added an entry.
	Abort        Event = "abort"
	Kill         Event = "kill" // If the worker had crashed, its daemon writes this, with no FactoryID.
	Evicted      Event = "evicted"
	SecondDriver Event = "second-driver" // Another live worker has driven this run, or worked on this branch.
)

// BackgroundStart is written by the process that a Background mishap leaves.
const BackgroundStart Event = "background-start"

// Is matches entries of one kind, for one run or, if factoryID is "", for any.
func Is(kind Event, factoryID string) func(Entry) bool {
	return func(e Entry) bool { return e.Kind == kind && (factoryID == "" || e.FactoryID == factoryID) }
}

// Ledger returns everything that has happened so far, in order.
func (s *Sim) Ledger() ([]Entry, error) {
	entries, _, err := s.entriesFrom(0)
	return entries, err
}

// Await returns the first entry, past or future, that match accepts.
// It shows match each entry once, in order, so match may count.
func (s *Sim) Await(ctx context.Context, match func(Entry) bool) (Entry, error) {
	var total int
	var offset int64
	for {
		entries, next, err := s.entriesFrom(offset)
		if err != nil {
			return Entry{}, err
		}
		if i := slices.IndexFunc(entries, match); i >= 0 {
			return entries[i], nil
		}
		total += len(entries)
		offset = next
		if sleep.For(ctx, 3*time.Millisecond) != nil {
			return Entry{}, fmt.Errorf("no match among %d ledger entries: %w", total, ctx.Err())
		}
	}
}

// entriesFrom returns the entries that begin at an offset in the ledger, and the offset after them.
func (s *Sim) entriesFrom(offset int64) (entries []Entry, next int64, err error) {
	f, err := os.Open(s.home.path(ledgerFile))
	if err != nil {
		return nil, 0, fmt.Errorf("read ledger: %w", err)
	}
	defer f.Close()
	data, err := io.ReadAll(io.NewSectionReader(f, offset, 1<<40))
	if err != nil {
		return nil, 0, fmt.Errorf("read ledger: %w", err)
	}
	data = data[:bytes.LastIndexByte(data, '\n')+1] // The rest is still being written.
	for line := range bytes.Lines(data) {
		// Blank lines separate the entries, so one that kill -9 has torn corrupts no other.
		if e := (Entry{}); json.Unmarshal(line, &e) == nil {
			entries = append(entries, e)
		}
	}
	return entries, offset + int64(len(data)), nil
}

func (h home) record(e Entry) {
	if e.Time.IsZero() {
		e.Time = time.Now()
	}
	e.PID = os.Getpid()
	must(appendFile(h.path(ledgerFile), append([]byte{'\n'}, jsonLine(e)...)))
}

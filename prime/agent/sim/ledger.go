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
	Time time.Time // to the nanosecond
	Kind Event
	PID  int // the process that wrote it

	Socket      string `json:",omitempty"` // the daemon's
	Session     string `json:",omitempty"` // the active session id
	SessionFile string `json:",omitempty"`
	Repo        string `json:",omitempty"`
	FactoryID   string `json:",omitempty"` // for a reviser, its branch
	Step        string `json:",omitempty"`
	Text        string `json:",omitempty"`

	Config json.RawMessage `json:",omitempty"` // of a Create, as sent
	Env    []string        `json:",omitempty"` // of a WorkerStart: its variables' names, without values

	// Waste, on a Prompt or a ModelCall, says why it should not have happened: the
	// run had "ended" or was "waiting" at a gate. Excused are an answer to that
	// gate, the request sent again to a parked run and what follows it, and the
	// request as a worker's first message to a waiting run. The calls with which a driver finishes its own
	// turn are never waste. A steer that loses the race with the end of a run is.
	// A reviser that has said its last words has "ended" only for its first message
	// sent again, and for Prime's own prodding: anything else may be news.
	Waste string `json:",omitempty"`
}

// An Event is a kind of Entry.
type Event string

// Events that a supervisor process writes.
const (
	DaemonStart Event = "daemon-start"
	Listening   Event = "listening"
	Create      Event = "create"   // a new session; Text is its name, and Time is just before its worker was started
	Faulted     Event = "fault"    // Text is the Fault
	Shutdown    Event = "shutdown" // its sessions have stopped
)

// Events that a worker process writes.
const (
	WorkerStart  Event = "worker-start"
	Prompt       Event = "prompt" // admitted; Text is as sent
	ModelCall    Event = "model-call"
	ChildCall    Event = "child-call" // a specialist's model call
	RunWrite     Event = "run-write"  // Step wrote run.json, and Time is just before; Text is the status
	Ran          Event = "ran"        // a Rule's command has ended; Text is its output, and then any failure
	Struck       Event = "mishap"     // Text is the Trouble
	Held         Event = "held"       // Sim.Release would now move the run on
	Idle         Event = "idle"       // Text is the driver's last words
	BooksKept    Event = "books-kept" // a Bookkeeping mishap has added an entry
	Abort        Event = "abort"
	Kill         Event = "kill" // if the worker had crashed, its supervisor writes this, with no FactoryID
	Evicted      Event = "evicted"
	SecondDriver Event = "second-driver" // another live worker has driven this run, or worked on this branch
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
	for seen, offset := 0, int64(0); ; {
		entries, next, err := s.entriesFrom(offset)
		if err != nil {
			return Entry{}, err
		}
		if i := slices.IndexFunc(entries, match); i >= 0 {
			return entries[i], nil
		}
		seen, offset = seen+len(entries), next
		if sleep.For(ctx, 3*time.Millisecond) != nil {
			return Entry{}, fmt.Errorf("no match among %d ledger entries: %w", seen, ctx.Err())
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
	data = data[:bytes.LastIndexByte(data, '\n')+1] // the rest is still being written
	for line := range bytes.Lines(data) {
		// Blank lines part the entries, so one torn by kill -9 spoils no other.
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

package storage

import (
	"os"
	"path/filepath"
	"time"

	"feature-factory/prime/run"
	"feature-factory/prime/util/files"
)

// Retention is how long `clean all` spares a digest, and the transcript of a run that has ended.
const Retention = 30 * 24 * time.Hour

// An Item is something on disk that `clean` could delete. Its JSON form is what --json and MCP give.
type Item struct {
	Kind  Kind   `json:"kind"`
	Path  string `json:"path"` // for a transcript, the folder that holds its files
	Bytes uint64 `json:"bytes"`
	// Machine names the machine of the pool that has it. It is "" without a pool.
	Machine string `json:"machine,omitempty"`
	Run     string `json:"run,omitempty"`   // "" if it is no run's
	State   string `json:"state,omitempty"` // that run's outcome, or else its state

	// Stays says why it is not deleted. It is "" if nothing speaks against that.
	Stays Reason `json:"stays,omitempty"`
	// Unsaved says what exists only in it, in the words of [clone.Unsaved]. It is "" if nothing does, or nobody has looked.
	Unsaved string `json:"unsaved,omitempty"`
	// Problem says why it could not be deleted.
	Problem string `json:"problem,omitempty"`

	ended time.Time // when its run had ended, at the time that it was assessed
}

// A Kind says what an [Item] is.
type Kind string

// These are the kinds of item.
const (
	Sandbox    Kind = "sandbox"
	SetAside   Kind = "set-aside"  // a sandbox that an earlier release has moved for a retry
	Clone      Kind = "clone"      // a revision's
	Transcript Kind = "transcript" // with the subagents' transcripts and the daemon's log
	Digest     Kind = "digest"
	Leftover   Kind = "leftover" // of a deletion that was cut short
)

// IsWork reports whether such an item is a git repository with a run's work.
func (k Kind) IsWork() bool { return k == Sandbox || k == SetAside || k == Clone }

// A Reason says why an [Item] is left alone.
type Reason string

// These are the reasons for an item to stay.
const (
	StaysLive      Reason = "live"      // its run has not ended
	StaysForeign   Reason = "foreign"   // it belongs to no known run, or another session holds it
	StaysResumable Reason = "resumable" // its run can be resumed
	StaysRetried   Reason = "retried"   // the driver of a retry has been told where it is, and may still read it
	StaysUnsaved   Reason = "unsaved"   // it has work that exists nowhere else
	StaysRecent    Reason = "recent"    // it is younger than [Retention]
	StaysFailed    Reason = "failed"    // deleting it has failed
)

func itemOf(r run.Run, kind Kind, path string) Item {
	item := Item{Kind: kind, Path: path, Run: r.ID, State: string(r.State)}
	if r.State == run.Ended {
		item.State = string(r.End.Outcome)
	}
	return item
}

// itemsIn returns each file and folder in dir as an item of that kind.
func itemsIn(dir string, kind Kind) (items []Item) {
	if !files.IsDir(dir) {
		return nil
	}
	entries, _ := os.ReadDir(dir) // What cannot be listed is left alone.
	for _, entry := range entries {
		items = append(items, Item{Kind: kind, Path: filepath.Join(dir, entry.Name())})
	}
	return items
}

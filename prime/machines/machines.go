// Package machines is all that one machine's code knows of a pool: who is in it, how to call
// another machine, and what the operator can do to one.
package machines

import (
	"context"
	"time"

	"feature-factory/prime/queue"
	"feature-factory/prime/run"
)

// A Machine is one service of a pool. Its JSON form is what --json and MCP give.
type Machine struct {
	Name    string   `json:"name"`
	Front   bool     `json:"front,omitempty"`
	State   State    `json:"state"`
	Version string   `json:"version"`
	Tags    []string `json:"tags"`
	Repos   []string `json:"repos"` // by their origins, as in github.com/example/shop

	Slots int `json:"slots"`
	Busy  int `json:"busy"` // how many slots are in use
	Live  int `json:"live"` // how many of its runs have not ended

	// Spent is what its runs have spent in the last 24 hours, and Share is how much of the daily caps is booked for it.
	// A part of Share is zero where the pool has no such cap.
	Spent queue.Spend `json:"spent"`
	Share queue.Spend `json:"share"`

	Seen time.Time `json:"seen"` // its last sign of life, by this machine's clock
	// Faults say why it takes no work, or none of some kind.
	Faults []string `json:"faults,omitempty"`
}

// A State says whether a machine takes work.
type State string

// These are the states. Where several are true, a machine has the one that is listed last.
const (
	Ready    State = "ready"
	Draining State = "draining" // It claims nothing, and still has live runs.
	Drained  State = "drained"  // It claims nothing, and has no live run.
	Silent   State = "silent"   // It has given no sign of life for some seconds.
	Refused  State = "refused"  // It has another version than the front.
)

// An Action is what the operator can do to a machine.
type Action string

// These are the actions.
const (
	Drain  Action = "drain"  // The machine claims no more work.
	Resume Action = "resume" // It claims work again.
	Forget Action = "forget" // It is gone for good. Its runs that had begun end, and can be retried.
)

// A Pool is the machines that work as one factory. It is safe for concurrent use.
type Pool interface {
	Post

	// IsFront reports whether this machine is the front.
	IsFront() bool
	// RepoAt returns the pool's name for the repository in which a folder lies, or "" if it lies in none.
	RepoAt(ctx context.Context, dir string) string
	// CheckoutOf returns the checkout in which this machine serves the repository with that name, and whether it does.
	CheckoutOf(repo string) (root string, ok bool)
	// PrivatePlaces returns the folders of its machines that no public page may name.
	PrivatePlaces() []string
	// CancelAll leaves a cancel for every live run of the pool, of which a member knows only some.
	CancelAll(ctx context.Context, cancel run.Cancel) error

	// Name returns this machine's name.
	Name() string
	// Machines returns the machines as they are now: the front, and then the rest by name.
	Machines(ctx context.Context) ([]Machine, error)
	// LastKnown returns them as they were a few seconds ago, or when the database last answered. It does not wait.
	LastKnown() []Machine
	// Change carries out an action on the machine with that name, in any letter case.
	Change(ctx context.Context, action Action, name string) error
	// Load returns this machine's load with the slots, the spend and the caps of the whole pool. It does not wait.
	Load(own queue.Load) queue.Load
}

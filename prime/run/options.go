package run

import (
	"feature-factory/prime/util/lazy"
	"feature-factory/profiles"
)

// MaxText is the most bytes that a request, a steer or an answer may have.
const MaxText = 64 << 10

const idPattern lazy.Regexp = `^ff-[0-9a-f]{8}$`

// IsID reports whether s has the form of a run's id.
func IsID(s string) bool { return idPattern.Matches(s) }

// Options are what an asker may say about a run. A zero field is unset.
type Options struct {
	Repo       string          `json:"repo,omitempty"`
	Profile    string          `json:"profile,omitempty"`
	Base       string          `json:"base,omitempty"`
	Mode       profiles.Mode   `json:"mode,omitempty"`
	MaxRetries int             `json:"max_retries,omitempty"`
	Budget     profiles.Budget `json:"budget,omitzero"`
	Follow     profiles.Follow `json:"follow,omitzero"`
	Notify     Notify          `json:"notify,omitempty"`
	Urgent     bool            `json:"urgent,omitempty"`
	After      string          `json:"after,omitempty"` // names of runs, parted by commas
	Label      string          `json:"label,omitempty"` // the work is each open issue that has this label
	Stack      bool            `json:"stack,omitempty"` // start on the branch of the run that it comes after, and chain a batch
	Again      bool            `json:"again,omitempty"` // start an idea afresh although it was asked before
}

// Notify says how much status an asker wants.
type Notify string

// These are the levels of status. Unset means NotifyPhases.
const (
	NotifyAll    Notify = "all"
	NotifyPhases Notify = "phases"
	NotifyNone   Notify = "none"
)

// A Decision is a person's answer at a gate.
type Decision string

// These are the decisions that the feature skill knows.
const (
	Approve Decision = "approve"
	Changes Decision = "changes"
	Stop    Decision = "stop"
)

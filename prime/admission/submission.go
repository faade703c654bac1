package admission

import (
	"feature-factory/prime/factory"
	"feature-factory/prime/issues"
	"feature-factory/prime/run"
	"feature-factory/profiles"
)

// MaxQueue is the most runs that may wait for a slot.
const MaxQueue = 1000

// A Submission asks for one run.
type Submission struct {
	Options     run.Options
	Reference   factory.Reference // zero for an idea
	Text        string            // the idea, or a first steer after a reference
	Attachments []string          // paths
	After       []string          // the ids of the runs whose pull requests must be merged first
	Free        bool              // set by --after none: a queued run of this work stops waiting for merges

	// Order is set if the reference is an issue that has been read and judged already.
	Order *issues.Order
	// OnlyNew says that work which has ended is left as it is.
	OnlyNew bool
}

// position returns where in the queue the submission wants its run.
func (s Submission) position(by run.Principal) run.Reorder {
	return run.Reorder{By: by, Urgent: s.Options.Urgent, Stack: s.Options.Stack, After: s.After, Free: s.Free}
}

// A Launch is what the `launch` command submits: the feature skill's own arguments, any budget, and no queue.
type Launch struct {
	Arguments string          `json:"arguments"`
	Budget    profiles.Budget `json:"budget"`
	Host      run.Host        `json:"host"`
}

// How says how a submission was admitted.
type How string

// The ways to admit a submission.
const (
	Created  How = "created"
	Joined   How = "joined"   // the same work is under way
	Revived  How = "revived"  // the same work had ended, and is resumed
	Existing How = "existing" // the same work is completed, or has ended and is left so
)

// A Result is the run that has a submission's work, and how it came to have it.
type Result struct {
	Run run.Run
	How How

	// Dependants are the runs that had ended for want of this work, and have been queued again with it.
	Dependants []string
}

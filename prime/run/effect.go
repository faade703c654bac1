package run

import (
	"feature-factory/prime/pull"
	"feature-factory/profiles"
)

// An Effect is something that the caller must do once it has stored the run. The types
// in this file are all that there are. Each says which input, if any, reports its result.
//
//sumtype:decl
type Effect interface{ isEffect() }

// Open starts a daemon, opens the run's session file in it, and checks the session.
// Its result is [Opened], or [PreflightFailed] if it was not begun.
type Open struct {
	NeedsSkill bool // the session is of no use without the feature skill
	SaveEdits  bool // a person may have left work in the clone, which must be saved before a driver gets it
}

// Send gives the driver a message. Its result is [Sent].
type Send struct {
	Text string
	// AsSteer says that the session has been interrupted, after which Prime would park a plain prompt.
	AsSteer bool
}

// Interrupt aborts the driver's turn. It has no result.
type Interrupt struct{}

// Close stops the session, its daemon and every process of the run. Its result is [Closed].
type Close struct{}

// StartTask begins the task of a revision's stage. Its result comes whenever the task is done:
// the input that the stage names, or [TaskFailed], or [PreflightFailed] if it was not begun.
type StartTask struct{ Revision Revision }

// Rerun has GitHub run failed checks again. Its result is [Reran].
type Rerun struct {
	Repo         string // on GitHub, as owner/name
	WorkflowRuns []int64
}

// Revise adds the automatic revision that a follower needs; see [NewRound]. It has no result.
type Revise struct {
	Repair pull.Repair
	Budget profiles.Budget // what the follower has left
}

// Recall cancels the revisions that must end with a follower; see [Run.Recalls]. It has no result.
type Recall struct{ Cancel Cancel }

func (Open) isEffect()      {}
func (Send) isEffect()      {}
func (Interrupt) isEffect() {}
func (Close) isEffect()     {}
func (StartTask) isEffect() {}
func (Rerun) isEffect()     {}
func (Revise) isEffect()    {}
func (Recall) isEffect()    {}

package merging

import (
	"cmp"
	"slices"

	"feature-factory/prime/pull"
	"feature-factory/prime/run"
	"feature-factory/profiles"
)

// A Pull is a pull request of ours that is open, or whose state is not known.
type Pull struct {
	Run   run.Run // It has opened the pull request.
	State pull.State
	Draft bool

	Repo      string   // It is the owner/name of the repository that has the pull request.
	Busy      bool     // A driver is at work on it, or has just pushed a head that has not been read yet.
	AwaitedBy []string // These queued runs cannot start before its merge.
	// Outdated says that the one below has been merged into the trunk, and that it has yet to be brought up to date.
	// Any conflict that GitHub shows meanwhile may be only with the work below.
	Outdated bool
	// FailsAsBelow says that each check that it fails also fails on the open pull request below it.
	FailsAsBelow bool
	// Clashes are the files in which git finds it in conflict with the trunk, into which it goes now.
	Clashes []string
}

// Trunk returns the branch into which it is to be merged in the end.
func (p *Pull) Trunk() string {
	if p.Run.Stack.On != "" {
		return p.Run.Base
	}
	return cmp.Or(p.State.Base, p.Run.Base)
}

// InConflict reports whether it conflicts with the branch that it goes into now.
func (p *Pull) InConflict() bool {
	return p.State.Conflict && !p.Outdated || len(p.ConflictFiles()) > 0
}

// ConflictFiles returns the files of that conflict, if they are known.
func (p *Pull) ConflictFiles() []string {
	if len(p.Run.Stack.Conflicts) > 0 {
		return p.Run.Stack.Conflicts
	}
	return p.Clashes
}

// IsFollowed reports whether a run follows it, and repairs its checks and its conflicts.
func (p *Pull) IsFollowed() bool {
	return p.Run.State == run.Following && p.Run.Profile.Follow.Until.Beyond(profiles.UntilPR)
}

// NeedsRepair reports whether it is red, in conflict or in trouble with its stack, while no run is putting that right.
func (p *Pull) NeedsRepair() bool {
	red := p.State.Checks.Color == pull.Red
	switch {
	case p.State.Status != pull.Open:
		return false
	case p.Run.Stack.Trouble != "":
		return true
	case p.Busy:
		return false
	case p.IsFollowed():
		return red && !p.InConflict() && p.Run.PullState().LeftRed
	default:
		return red || p.InConflict()
	}
}

// AwaitsRepairBelow reports whether all that is wrong with it is mended once the one below is, and its upkeep takes that in.
func (p *Pull) AwaitsRepairBelow() bool {
	return p.FailsAsBelow && !p.InConflict() && p.Run.Stack.Trouble == ""
}

// A Bar is why a pull request must not be merged.
type Bar string

// These are the bars.
const (
	Unread     Bar = "unread"
	Troubled   Bar = "stack-trouble"
	Conflicted Bar = "conflict"
	Failing    Bar = "red" // A check has failed, though others may still be running.
	Changing   Bar = "being-revised"
)

// Bar returns why the pull request itself must not be merged, or "".
func (p *Pull) Bar() Bar {
	switch checks := p.State.Checks; {
	case p.State.Status != pull.Open:
		return Unread
	case p.Run.Stack.Trouble != "":
		return Troubled
	case p.Busy:
		return Changing
	case p.InConflict():
		return Conflicted
	case checks.Color == pull.Red || len(checks.Failed) > 0:
		return Failing
	case checks.Color == "" && p.State.Trouble != "":
		return Unread
	default:
		return ""
	}
}

// A Lack is what keeps a pull request that has no [Bar] from being ready.
type Lack string

// These are the lacks.
const (
	Stacked   Lack = "stacked" // It has yet to be retargeted, and to be green on its new base.
	Pending   Lack = "checks-pending"
	Stuck     Lack = "checks-stuck"
	Unchecked Lack = "no-checks"
	Review    Lack = "review" // Changes are requested, its reviewer has yet to answer, or a gate was bypassed.
	Draft     Lack = "draft"
)

// Lacks returns all that keeps the pull request from being ready.
func (p *Pull) Lacks() (lacks []Lack) {
	stack := p.Run.Stack
	switch color := p.State.Checks.Color; {
	case stack.On != "":
		lacks = append(lacks, Stacked)
	case stack.Outdates(run.Position{Head: p.State.Head, Base: p.State.Base}): // Only a new commit starts a check.
		lacks = append(lacks, Unchecked)
	case color == pull.Pending, color == "":
		lacks = append(lacks, Pending)
	case color == pull.Stuck:
		lacks = append(lacks, Stuck)
	case color != pull.Green:
		lacks = append(lacks, Unchecked)
	}
	if p.awaitsReview() {
		lacks = append(lacks, Review)
	}
	if p.Draft {
		lacks = append(lacks, Draft)
	}
	return lacks
}

// awaitsReview goes by what the run last saw, since reviews are read only while a run follows its pull request.
func (p *Pull) awaitsReview() bool {
	seen := p.Run.PullState()
	for _, decision := range seen.Feedback.Reviews {
		if decision != "APPROVED" && seen.Head == p.State.Head { // A later head may have been approved since.
			return true
		}
	}
	return p.Run.End.Ungated || slices.Contains([]pull.ReviewState{pull.Asked, pull.Objected}, seen.Review.State)
}

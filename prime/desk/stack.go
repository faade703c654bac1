package desk

import "feature-factory/prime/run"

// A Stack is the part of a [View] that only a run has whose pull request stands on another.
type Stack struct {
	On    string `json:"on"`               // the run below
	PRURL string `json:"pr_url,omitempty"` // of that run
	Base  string `json:"base"`             // the branch that its own pull request goes into

	Conflicts []string `json:"conflicts,omitempty"` // the files in which it cannot take in that branch
	Trouble   string   `json:"trouble,omitempty"`   // what else a person must deal with, and how
}

// stackOf returns the view of what a run stands on, or nil for nothing.
func (d Desk) stackOf(r run.Run) *Stack {
	if r.Stack.On == "" {
		return nil
	}
	below, _ := d.Get(r.Stack.On) // Its id alone will do.
	return &Stack{On: r.Stack.On, PRURL: below.PullRef().URL, Base: r.Stack.Base, Conflicts: r.Stack.Conflicts, Trouble: r.Stack.Trouble}
}

package desk

import "feature-factory/prime/run"

// A Stack is the part of a [View] that only a run has whose pull request stands on another.
type Stack struct {
	On    string `json:"on"`               // the run below
	PRURL string `json:"pr_url,omitempty"` // of that run; "" if some who see this one may not see that
	Base  string `json:"base"`             // the branch that its own pull request goes into

	Conflicts []string `json:"conflicts,omitempty"` // the files in which it cannot take in that branch
	Trouble   string   `json:"trouble,omitempty"`   // what else a person must deal with, and how
}

// stackOf returns the view of what a run stands on, or nil for nothing.
func (d Desk) stackOf(r run.Run) *Stack {
	if r.Stack.On == "" {
		return nil
	}
	stack := &Stack{On: r.Stack.On, Base: r.Stack.Base, Conflicts: r.Stack.Conflicts, Trouble: r.Stack.Trouble}
	if below, err := d.Get(r.Stack.On); err == nil && d.mayShow(r, below) {
		stack.PRURL = below.PullRef().URL
	}
	return stack
}

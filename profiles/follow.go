package profiles

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// Until says how far a pull request must have come for its run to be completed.
type Until string

// These are the goals, from the nearest to the farthest.
const (
	UntilPR     Until = "pr"     // it exists
	UntilGreen  Until = "green"  // its checks have passed
	UntilMerged Until = "merged" // a person has merged it
)

// Untils lists the goals in that order.
var Untils = []Until{UntilPR, UntilGreen, UntilMerged}

// ParseUntil reads a goal in any letter case.
func ParseUntil(s string) (Until, error) {
	if u := Until(fold(s)); slices.Contains(Untils, u) {
		return u, nil
	}
	return "", fmt.Errorf("%q is not pr, green or merged", s)
}

// Beyond reports whether u is a farther goal than other. An unset one is [UntilPR].
func (u Until) Beyond(other Until) bool {
	return slices.Index(Untils, u) > max(slices.Index(Untils, other), 0)
}

// Follow says what a run does once it has a pull request. A zero field is unset.
type Follow struct {
	Until         Until         `json:"until,omitempty"`
	Reviewer      string        `json:"reviewer,omitempty"`       // the peer that is asked to review it
	Rounds        int           `json:"rounds,omitempty"`         // the most automatic revisions under one budget
	ChecksTimeout time.Duration `json:"checks_timeout,omitempty"` // how long the checks of one head may take
	ReviewTimeout time.Duration `json:"review_timeout,omitempty"` // how long the reviewer may take to answer
}

// Or fills f's unset fields from base.
func (f Follow) Or(base Follow) Follow {
	return Follow{
		Until:         cmp.Or(f.Until, base.Until),
		Reviewer:      cmp.Or(f.Reviewer, base.Reviewer),
		Rounds:        cmp.Or(f.Rounds, base.Rounds),
		ChecksTimeout: cmp.Or(f.ChecksTimeout, base.ChecksTimeout),
		ReviewTimeout: cmp.Or(f.ReviewTimeout, base.ReviewTimeout),
	}
}

// Complete fills f's unset fields with their defaults.
func (f Follow) Complete() Follow {
	return f.Or(Follow{Until: UntilPR, Rounds: 3, ChecksTimeout: 2 * time.Hour, ReviewTimeout: time.Hour})
}

// Exceeds reports whether f asks for something that other does not: a farther goal, or another reviewer.
func (f Follow) Exceeds(other Follow) bool {
	return f.Until.Beyond(other.Until) || f.Reviewer != "" && fold(f.Reviewer) != fold(other.Reviewer)
}

// Wanted reports whether the run has anything to do once its pull request exists.
func (f Follow) Wanted() bool { return f.Exceeds(Follow{}) }

// Extended returns f with whatever more asks for beyond it.
func (f Follow) Extended(more Follow) Follow {
	if more.Until.Beyond(f.Until) {
		f.Until = more.Until
	}
	f.Reviewer = cmp.Or(more.Reviewer, f.Reviewer)
	return f
}

package pull

import "time"

// A History is what is remembered of a pull request's whole life, for the figures of `stats`. No decision rests on it.
// The zero History is that of one that has never been read.
type History struct {
	Status Status `json:"status,omitempty"` // This was last observed.

	// FirstHead is the commit with which it was opened. It is "" if the first reading came too late to tell,
	// and the fields about checks are then never set.
	FirstHead string `json:"first_head,omitempty"`
	// GreenAtFirst says whether the checks of FirstHead have passed. A rerun that passes counts.
	GreenAtFirst Answer `json:"green_at_first,omitempty"`

	Green     time.Time `json:"green,omitzero"`       // Its checks were first observed to pass then.
	GreenHead string    `json:"green_head,omitempty"` // They passed on this commit.

	// CommitsRead says that it is merged, and that Unaided is all that its commits can tell.
	CommitsRead bool   `json:"commits_read,omitempty"`
	Unaided     Answer `json:"unaided,omitempty"` // It says whether it was merged with no commit by a person.
}

// An Answer is a yes or a no that may not be known.
type Answer string

// These are the answers.
const (
	NotKnown Answer = ""
	Yes      Answer = "yes"
	No       Answer = "no"
)

// Record returns the history once the pull request has been observed in that state. opened is when it was opened.
func (p Pace) Record(h History, s State, opened, now time.Time) History {
	if s.Status == "" {
		return h
	}
	isFirstReading := h.Status == ""
	if isFirstReading && now.Sub(opened).Abs() < p.Recent {
		h.FirstHead = s.Head
	}
	h.Status = s.Status
	if h.FirstHead == "" || s.Status != Open || s.Checks.Color == "" {
		return h
	}
	// A quick check can pass before a slow one has been registered, so a green stands only once it has lasted.
	if !h.Green.IsZero() && (s.Head != h.GreenHead || now.Sub(h.Green) >= p.Appear) {
		return h
	}
	return h.withChecks(s, now)
}

// withChecks records the checks of an open pull request that has no lasting green yet.
func (h History) withChecks(s State, now time.Time) History {
	isGreen := s.Checks.Color == Green
	switch {
	case !isGreen:
		h.Green = time.Time{}
		h.GreenHead = ""
	case h.Green.IsZero():
		h.Green = now
		h.GreenHead = s.Head
	}
	switch {
	case s.Head != h.FirstHead:
	case isGreen:
		h.GreenAtFirst = Yes
	case len(s.Checks.Failed) > 0:
		h.GreenAtFirst = No
	case h.GreenAtFirst == Yes:
		h.GreenAtFirst = NotKnown
	}
	return h
}

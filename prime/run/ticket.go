package run

import (
	"cmp"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"feature-factory/prime/factory"
)

// A Ticket is what a tracker has said of the ticket that a run is for. It is zero for an idea, and until it has been read.
// A revision has none.
type Ticket struct {
	Title string `json:"title,omitempty"` // one line, redacted
	Issue Issue  `json:"issue,omitzero"`  // zero unless the ticket is an issue on GitHub

	// Version identifies the text that a writer has asked for, by a label or a comment. It is "" for any other ask.
	Version string `json:"version,omitempty"`

	// Snapshot says that the driver is given a copy of that text, and does not know of the issue.
	// So the feature skill does not have the pull request close it.
	Snapshot bool `json:"snapshot,omitempty"`
}

// HeedsBlockers reports whether the run waits for the issues that block its own.
func (t Ticket) HeedsBlockers() bool { return t.Version != "" }

// An Issue names an issue on GitHub.
type Issue struct {
	Repo   string `json:"repo"` // as owner/name, in lower case
	Number int    `json:"number"`
}

func (i Issue) String() string { return fmt.Sprintf("%s#%d", i.Repo, i.Number) }

// Reference returns the ticket as it was asked for, or "" for an idea.
func (r Request) Reference() string {
	ref, isTicket := factory.ParseReference(r.Title)
	if !isTicket {
		return ""
	}
	return ref.Text
}

// FullTitle returns the line by which people know the request. That of a ticket is its reference, and then its title.
func (r Request) FullTitle() string {
	switch {
	case r.Ticket.Title == "":
		return r.Title
	case strings.Contains(r.Title, "/"): // A link would leave no room for the title in a list.
		return r.Ticket.Title
	case strings.Trim(r.Title, "0123456789") == "":
		return "#" + r.Title + " " + r.Ticket.Title
	default:
		return r.Title + " " + r.Ticket.Title
	}
}

// maxLabel is the most characters that GitHub allows in a label's name.
const maxLabel = 50

// CheckLabel refuses a name by which GitHub could not list issues.
func CheckLabel(name string) error {
	switch {
	case strings.Contains(name, ","):
		return fmt.Errorf("%q has a comma, which GitHub reads as two labels: name one label", name)
	case name == "", utf8.RuneCountInString(name) > maxLabel, strings.ContainsFunc(name, unicode.IsControl):
		return fmt.Errorf("%.60q is not a label, which has from 1 to %d characters on one line", name, maxLabel)
	}
	return nil
}

// A TicketWait is what a queued run needs of its tracker before it may have a slot. The zero TicketWait is nothing.
type TicketWait struct {
	Unread bool  `json:"unread,omitempty"`
	Issue  Issue `json:"issue,omitzero"` // that the reference names; zero if only the repository's resolver can tell

	// Late says that the tracker is slow, so no free slot is kept for the run.
	Late    bool   `json:"late,omitempty"`
	Failure string `json:"failure,omitempty"` // why the ticket cannot be read, or what a person must decide

	// BlockedBy has the issues that block the run's own, and that have no run for it to come after.
	BlockedBy []Issue `json:"blocked_by,omitempty"`
}

// Pending reports whether there is something to wait for.
func (w TicketWait) Pending() bool { return w.Unread || len(w.BlockedBy) > 0 }

// TicketRead is the result of reading the ticket of a queued run.
type TicketRead struct {
	Title     string
	Issue     Issue
	BlockedBy []Issue
	After     []string // the runs of the other issues that block it
	Undecided string   // what a person must decide about one of BlockedBy
}

// TicketFailed says why the ticket of a queued run cannot be read just now.
type TicketFailed struct{ Reason string }

// TicketLate says that the tracker is slow to answer.
type TicketLate struct{}

// TicketGone says why there is nothing to build: the issue is missing, or closed.
type TicketGone struct{ Reason string }

// noteTicket applies one of those four. It comes too late for a run that has since been cancelled, or freed from its wait.
func (s *step) noteTicket(in Input) error {
	wait := &s.Prerequisites.Ticket
	if s.State != Queued || !wait.Pending() {
		return nil
	}
	switch in := in.(type) {
	case TicketLate:
		wait.Late = true
	case TicketFailed:
		wait.Failure = in.Reason
	case TicketGone:
		s.conclude(End{Outcome: Failed, Reason: in.Reason, Refused: true, NoTicket: true})
	case TicketRead:
		*wait = TicketWait{Issue: in.Issue, BlockedBy: in.BlockedBy, Failure: in.Undecided}
		s.Ticket.Issue = in.Issue
		if s.Ticket.Version == "" { // Otherwise the title stays the one that the writer saw.
			s.Ticket.Title = in.Title
		}
		return s.reorder(Reorder{By: s.Asker(), After: in.After})
	}
	return nil
}

// again returns the wait of a run that is new work, such as a retry, and so has its ticket read again.
func (w TicketWait) again(r Request) TicketWait {
	if w.Pending() || r.Ticket != (Ticket{}) {
		return TicketWait{Unread: true, Issue: cmp.Or(w.Issue, r.Ticket.Issue)}
	}
	return TicketWait{}
}

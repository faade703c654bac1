package markdown

import (
	"fmt"
	"strings"
	"time"

	"feature-factory/mesh/wording"
	"feature-factory/prime/desk"
	"feature-factory/prime/queue"
	"feature-factory/prime/run"
)

// A subject is the run that a comment is about, with the means to quote its text.
type subject struct {
	desk.View
	quote quoter
}

// headline begins a comment with the run's name, and what is to be said of it.
func (s subject) headline(what string) string {
	noun := "Run"
	if s.Revision != nil {
		noun = "Revision"
	}
	return fmt.Sprintf("**%s `%s` %s.**", noun, s.ID, what)
}

// command spells what a writer comments to give a command.
func command(words string) string { return "`/factory " + words + "`" }

// inShell spells a command that only the operator can give.
func (s subject) inShell(verb string) string { return "`feature-factory " + verb + " " + s.ID + "`" }

// asker names who has asked for the run, and mentions nobody.
func (s subject) asker() string {
	if s.Asker == (run.Principal{}).String() {
		return s.Asker
	}
	if login, isWriter := strings.CutPrefix(s.Asker, run.Writer("").Name); isWriter {
		return s.quote.inline(login)
	}
	return "the peer " + s.quote.inline(s.Asker)
}

// usage words the time and the cost, with that of the revisions which the run has started itself.
// It returns "" while there is neither.
func (s subject) usage() string {
	if s.Total.Seconds == 0 && s.Total.Spend() == (queue.Spend{}) {
		return ""
	}
	worked := "under a minute"
	if s.Total.Time() >= time.Minute {
		worked = wording.Span(s.Total.Time())
	}
	var revisions Revisions
	if s.Pull != nil {
		revisions = Revisions{Count: s.Pull.Revisions, Spend: queue.Spend{Cost: s.Pull.Cost, Unpriced: s.Pull.Unpriced}}
	}
	return fmt.Sprintf("Time: %s. Cost: %s.", worked, s.cost(revisions))
}

// Revisions are what some revisions of a pull request come to.
type Revisions struct {
	Count int
	Spend queue.Spend
}

// cost words what the run has spent together with those revisions.
func (s subject) cost(revisions Revisions) string {
	total := wording.Cost(s.Total.Spend().Plus(revisions.Spend))
	switch revisions.Count {
	case 0:
		return total
	case 1:
		return total + ", with 1 revision"
	default:
		return fmt.Sprintf("%s, with %d revisions", total, revisions.Count)
	}
}

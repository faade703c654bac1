package pull

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"feature-factory/prime/github"
)

// A Cause is why a pull request is revised.
type Cause string

// The causes. All but the first make an automatic revision.
const (
	ForRequest  Cause = "request" // someone has sent revise
	ForChecks   Cause = "checks"
	ForConflict Cause = "conflict"
	ForComments Cause = "comments"
	ForReviewer Cause = "reviewer"
)

// An Order says what an automatic revision is to mend.
type Order struct {
	Round    int // its Seq
	Cause    Cause
	Head     string           // that was judged
	Failed   []github.Failure // for checks
	Comments []github.Comment // for comments
	Text     string           // for the reviewer: its words
}

// A Round is one automatic revision.
type Round struct {
	Seq      int      `json:"seq,omitempty"`  // counts from 1, across resumes
	Open     bool     `json:"open,omitempty"` // it has been ordered, and its end has not been seen
	Cause    Cause    `json:"cause,omitempty"`
	Comments []string `json:"comments,omitempty"`  // the ids of those that it heeds
	ByPerson bool     `json:"by_person,omitempty"` // one of them is not a bot's
	Head     string   `json:"head,omitempty"`      // that it was ordered for
	Futile   bool     `json:"futile,omitempty"`    // it saw its work through, and pushed nothing
}

// An Ending is how a round's revision ended.
type Ending struct {
	Heeded bool // it answered what it was ordered to, or a person has stopped it
	Pushed bool
	// Needless says that it ended without a driver, since the pull request had changed while it waited.
	Needless bool
}

// Ended returns the state once the open round's revision has ended.
func (s State) Ended(end Ending) State {
	r := &s.Round
	if r.Open = false; end.Needless {
		return s
	}
	if end.Pushed || !r.ByPerson {
		s.Rounds++
	}
	if !end.Heeded {
		return s
	}
	s.Feedback.settle(r.Comments)
	if r.Cause == ForReviewer {
		s.Review.Verdict = ""
	}
	r.Futile = !end.Pushed
	return s
}

// Answered returns the state once a round has completed that was resumed after its end had been seen.
// It may be called again for the same round.
func (s State) Answered(cause Cause, comments []string, at time.Time) State {
	s.Feedback.settle(comments)
	if cause == ForReviewer && s.Review.Verdict == Objected && at.After(s.Review.Since) {
		s.Review.Verdict = ""
	}
	return s
}

// revise opens a round, if there is one left and it could do any good.
func (d *decision) revise(order Order) Need {
	repair := order.Cause == ForChecks || order.Cause == ForConflict
	switch {
	case repair && d.Round.Cause == order.Cause && d.Round.Futile && d.Round.Head == d.Head:
		return Need{Kind: Person, Why: order.wrong() + ", and a revision found nothing to change"}
	case d.Rounds >= d.terms.Rounds:
		return Need{Kind: Person, Why: fmt.Sprintf("%s, after %d of %d rounds", order.wrong(), d.Rounds, d.terms.Rounds)}
	}
	d.Round = Round{Seq: d.Round.Seq + 1, Open: true, Cause: order.Cause, Head: d.Head}
	for _, c := range order.Comments {
		d.Round.Comments, d.Round.ByPerson = append(d.Round.Comments, c.ID), d.Round.ByPerson || !c.Bot
	}
	order.Round, order.Head = d.Round.Seq, d.Head
	return Need{Kind: Revise, Why: order.wrong(), Order: order}
}

// wrong says what is wrong with the pull request.
func (o Order) wrong() string {
	switch o.Cause {
	case ForChecks:
		return "checks are red: " + names(o.Failed)
	case ForConflict:
		return "it conflicts with its base"
	case ForReviewer:
		return "the reviewer requests changes: " + o.Text
	default:
		var authors []string
		for _, c := range o.Comments {
			if !slices.Contains(authors, c.Author) {
				authors = append(authors, c.Author)
			}
		}
		return "there are comments to heed, by " + strings.Join(authors, ", ")
	}
}

func names(failed []github.Failure) string {
	all := make([]string, len(failed))
	for i, f := range failed {
		all[i] = f.Name
	}
	return strings.Join(all, ", ")
}

package pull

import (
	"fmt"
	"slices"
	"strings"
	"time"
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
	Round  int // its Seq
	Cause  Cause
	Head   string    // that was judged
	Failed []Failure // for checks
	Text   string    // for the reviewer: its words

	// These are for comments.
	Threads [][]Remark
	Stamp   string // see [Conversation.Stamp]
}

// Comments returns those that are to be heeded, in the order in which Threads has them.
func (o Order) Comments() (due []Comment) {
	for _, remark := range slices.Concat(o.Threads...) {
		if remark.Due {
			due = append(due, remark.Comment)
		}
	}
	return due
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
	Checks   []string `json:"checks,omitempty"`    // the names of those that it is to repair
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
	r.Open = false
	switch {
	case end.Needless:
		return s
	case end.Pushed || r.Cause != ForComments:
		s.Rounds++
	case !r.ByPerson:
		s.Idle++
	}
	if !end.Heeded {
		return s
	}
	s.Feedback.settle(r.Comments)
	if r.Cause == ForReviewer {
		s.Review.Verdict = ""
	}
	r.Futile = !end.Pushed
	if r.Futile && r.Head == s.Head {
		// A test may fail for another cause on another head. Any other such check waits for something that is not code.
		lasting := slices.DeleteFunc(slices.Clone(r.Checks), func(name string) bool {
			p, _ := purposeOf(name, "")
			return p == forTests
		})
		s.Unmendable = listed(slices.Concat(lasting, s.Unmendable))
	}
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

// heed orders a revision for the open comments.
func (d *decision) heed() Need {
	due := d.Feedback.due(d.look.Comments)
	stamp := d.look.Comments.Stamp(idsOf(due), d.look.Details.Resolved)
	return d.revise(Order{Cause: ForComments, Threads: threadsOf(due, d.look), Stamp: stamp})
}

// dropBotsPastTheirRounds settles the open comments if all are bots', and the bots have had their
// rounds. Each push can wake a bot, whose comments must not end a run that waits for people.
func (d *decision) dropBotsPastTheirRounds() {
	due := d.Feedback.due(d.look.Comments)
	onlyBots := len(due) > 0 && !slices.ContainsFunc(due, func(c Comment) bool { return !c.Bot })
	if onlyBots && !d.Round.Open && max(d.Idle, d.Rounds) >= d.terms.Rounds {
		d.Feedback.settle(idsOf(due))
		d.note(fmt.Sprintf("the comments of bots start no more revisions, after %d rounds; to have one heeded, use revise", d.terms.Rounds))
	}
}

func idsOf(comments []Comment) (ids []string) {
	for _, c := range comments {
		ids = append(ids, c.ID)
	}
	return ids
}

// revise opens a round, if there is one left and it could do any good.
func (d *decision) revise(order Order) Need {
	triedInVain := d.Round.Cause == order.Cause && d.Round.Futile && d.Round.Head == d.Head
	switch {
	case d.look.Details.InMergeQueue:
		return d.notice("it is in the merge queue, where its branch cannot be pushed to, so no revision starts although " + order.wrong())
	case triedInVain && order.Cause == ForChecks:
		return d.stuck(order.wrong() + ", and a revision found nothing to change")
	case triedInVain && order.Cause == ForConflict:
		return Need{Kind: Person, Why: order.wrong() + ", and a revision found nothing to change"}
	case d.Rounds >= d.terms.Rounds:
		return Need{Kind: Person, Why: fmt.Sprintf("%s, after %d of %d rounds", order.wrong(), d.Rounds, d.terms.Rounds)}
	}
	comments := order.Comments()
	d.Round = Round{Seq: d.Round.Seq + 1, Open: true, Cause: order.Cause, Head: d.Head, Comments: idsOf(comments)}
	d.Round.ByPerson = slices.ContainsFunc(comments, func(c Comment) bool { return !c.Bot })
	for _, f := range order.Failed {
		d.Round.Checks = append(d.Round.Checks, f.Name)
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
		for _, c := range o.Comments() {
			if !slices.Contains(authors, c.Author) {
				authors = append(authors, c.Author)
			}
		}
		return "there are comments to heed, by " + join(authors)
	}
}

func names(failed []Failure) string {
	all := make([]string, len(failed))
	for i, f := range failed {
		all[i] = f.Name
	}
	return join(all)
}

func join(names []string) string { return strings.Join(names, ", ") }

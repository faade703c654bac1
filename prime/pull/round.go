package pull

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// A Cause is why a pull request is revised.
type Cause string

// These are the causes. All but the first make an automatic revision.
const (
	ForRequest  Cause = "request" // Someone has sent the command revise.
	ForChecks   Cause = "checks"
	ForConflict Cause = "conflict"
	ForComments Cause = "comments"
	ForReviewer Cause = "reviewer"
)

// Repair says what an automatic revision is to mend.
type Repair struct {
	Round  int // It is the Seq of the revision's [Round].
	Cause  Cause
	Head   string    // This commit was judged.
	Failed []Failure // ForChecks has the checks to repair.
	Text   string    // ForReviewer has the reviewer's words.

	// ForComments has the threads, and their [Conversation.Stamp].
	Threads [][]Remark
	Stamp   string
}

// Comments returns the comments that are to be acted on, in the order in which Threads has them.
func (task Repair) Comments() (due []Comment) {
	for _, remark := range slices.Concat(task.Threads...) {
		if remark.Due {
			due = append(due, remark.Comment)
		}
	}
	return due
}

// A Round is one automatic revision.
type Round struct {
	Seq      int      `json:"seq,omitempty"`  // It counts from 1, and a resume does not reset it.
	Open     bool     `json:"open,omitempty"` // It has been started, and its end has not been observed.
	Cause    Cause    `json:"cause,omitempty"`
	Comments []string `json:"comments,omitempty"`  // It acts on the comments with these ids.
	ByPerson bool     `json:"by_person,omitempty"` // One of those comments is a person's.
	Head     string   `json:"head,omitempty"`      // It was started for this commit.
	Futile   bool     `json:"futile,omitempty"`    // It finished its work, and pushed nothing.
	Checks   []string `json:"checks,omitempty"`    // It is to repair the checks of these names.
}

// An Ending is how a round's revision ended.
type Ending struct {
	Handled bool // The revision has dealt with its task, or a person has stopped it.
	Pushed  bool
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
	if !end.Handled {
		return s
	}
	s.Feedback.settle(r.Comments)
	if r.Cause == ForReviewer {
		s.Review.State = ""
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

// Answered returns the state after a round's revision that had already ended was resumed, and has now completed. It may
// be called again for the same round.
func (s State) Answered(cause Cause, comments []string, at time.Time) State {
	s.Feedback.settle(comments)
	if cause == ForReviewer && s.Review.State == Objected && at.After(s.Review.Since) {
		s.Review.State = ""
	}
	return s
}

// reviseForComments starts a revision for the open comments.
func (d *decision) reviseForComments() Need {
	due := d.Feedback.due(d.snapshot.Comments)
	stamp := d.snapshot.Comments.Stamp(idsOf(due), d.snapshot.Details.Resolved)
	return d.revise(Repair{Cause: ForComments, Threads: threadsOf(due, d.snapshot), Stamp: stamp})
}

// dropBotsPastTheirRounds settles the open comments if all are bots', and the bots have had their
// rounds. Each push can wake a bot, whose comments must not end a run that waits for people.
func (d *decision) dropBotsPastTheirRounds() {
	due := d.Feedback.due(d.snapshot.Comments)
	onlyBots := len(due) > 0 && !slices.ContainsFunc(due, func(c Comment) bool { return !c.Bot })
	if onlyBots && !d.Round.Open && max(d.Idle, d.Rounds) >= d.profile.Rounds {
		d.Feedback.settle(idsOf(due))
		const note = "the comments of bots start no more revisions, after %d rounds; to have one heeded, use revise"
		d.note(fmt.Sprintf(note, d.profile.Rounds))
	}
}

func idsOf(comments []Comment) (ids []string) {
	for _, c := range comments {
		ids = append(ids, c.ID)
	}
	return ids
}

// revise opens a round, if there is one left and it could do any good.
func (d *decision) revise(task Repair) Need {
	triedInVain := d.Round.Cause == task.Cause && d.Round.Futile && d.Round.Head == d.Head
	switch {
	case d.snapshot.Details.InMergeQueue:
		const queued = "it is in the merge queue, where its branch cannot be pushed to, so no revision starts although "
		return d.notice(queued + task.problem())
	case triedInVain && task.Cause == ForChecks:
		return d.stuck(task.problem() + ", and a revision found nothing to change")
	case triedInVain && task.Cause == ForConflict:
		return Need{Kind: Person, Why: task.problem() + ", and a revision found nothing to change"}
	case d.Rounds >= d.profile.Rounds:
		return Need{Kind: Person, Why: fmt.Sprintf("%s, after %d of %d rounds", task.problem(), d.Rounds, d.profile.Rounds)}
	}
	comments := task.Comments()
	d.Round = Round{Seq: d.Round.Seq + 1, Open: true, Cause: task.Cause, Head: d.Head, Comments: idsOf(comments)}
	d.Round.ByPerson = slices.ContainsFunc(comments, func(c Comment) bool { return !c.Bot })
	for _, f := range task.Failed {
		d.Round.Checks = append(d.Round.Checks, f.Name)
	}
	task.Round = d.Round.Seq
	task.Head = d.Head
	return Need{Kind: Revise, Why: task.problem(), Repair: task}
}

// problem says what is wrong with the pull request.
func (task Repair) problem() string {
	switch task.Cause {
	case ForChecks:
		return "checks are red: " + names(task.Failed)
	case ForConflict:
		return "it conflicts with its base"
	case ForReviewer:
		return "the reviewer requests changes: " + task.Text
	default:
		var authors []string
		for _, c := range task.Comments() {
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

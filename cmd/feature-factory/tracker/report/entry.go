package report

import (
	"cmp"
	"fmt"
	"time"

	"feature-factory/cmd/feature-factory/tracker/markdown"
	"feature-factory/prime/desk"
	"feature-factory/prime/run"
)

// A kind is one of the things that are written about a run.
type kind int

// These are the kinds, the most pressing first.
const (
	wait kind = iota // a gate or a question
	result
	closing // a footer that closes the issue, and so must be there before a merge
	status
	footer
	kinds // counts them
)

func (k kind) String() string {
	return [kinds]string{"question", "result", "footer", "status", "footer"}[k]
}

// isEdit reports whether the kind is kept up to date in place, and so notifies nobody.
func (k kind) isEdit() bool { return k > result }

// refreshGaps is how many edit gaps a status comment or an open gate is left alone if the run has no news.
// Then it is read again, which brings the time and cost up to date, and posts it again if it has been deleted.
const refreshGaps = 5

// A task is one thing that should be on GitHub, and is not known to be.
type task struct {
	entry   *entry
	view    desk.View
	kind    kind
	version string // differs whenever the thing must be written again
	class   class
	due     time.Time // it must not start before then
}

// byUrgency orders tasks so that those to start first come first.
func byUrgency(a, b task) int {
	return cmp.Or(
		cmp.Compare(a.class, b.class),
		cmp.Compare(a.kind, b.kind),
		a.entry.written[a.kind].at.Compare(b.entry.written[b.kind].at),
		cmp.Compare(a.view.Place, b.view.Place),
		a.view.Asked.Compare(b.view.Asked),
	)
}

// An entry is what is known of one run, and of what GitHub has about it. It is not stored.
type entry struct {
	run      *run.Run
	labelled string // the served checkout whose label applies to the run; "" for none
	// lastRevised is the number of the event with which one of its revisions last ended, as far as this entry has seen.
	lastRevised int64

	written [kinds]written
	edited  time.Time // when its status or its footer was last edited, or may have been
	busy    int       // how many of its tasks are under way

	// Each kind has a backoff of its own, so that a locked issue holds up no footer, and a failing edit no gate.
	backoffs [kinds]backoff
	warned   bool // a failure has been logged, and has not passed since
}

// written is the last task of a kind that was carried out.
type written struct {
	version string
	at      time.Time
}

// succeed notes that a task has been carried out.
func (e *entry) succeed(t task, now time.Time) {
	e.written[t.kind] = written{version: t.version, at: now}
	e.backoffs[t.kind] = backoff{}
	e.warned = e.warned && e.backoffs != [kinds]backoff{}
}

// isReported reports whether there can be anything to write about a run as it is now.
func isReported(r *run.Run, labelled string) bool {
	hasPlace := r.Ticket.Issue.Number != 0 || r.PullRef().URL != ""
	return hasPlace && labelled != "" || closesIssue(r) && r.State != run.Queued
}

func (e *entry) isReported() bool { return isReported(e.run, e.labelled) }

// closesIssue reports whether we, and not the feature skill, must have the run's pull request close its issue.
func closesIssue(r *run.Run) bool { return r.Ticket.Snapshot && r.Ticket.Issue.Number != 0 }

// tasks returns what is left to write about the run, whose view is v.
func (e *entry) tasks(v desk.View, owed debt, gap time.Duration) (tasks []task) {
	for k, version := range e.wanted(v, owed) {
		last := e.written[k]
		t := task{entry: e, view: v, kind: kind(k), version: version}
		if version == "" { // The next gate, or the next result, is tried at once.
			e.backoffs[k] = backoff{}
		}
		t.due = e.backoffs[k].next
		switch {
		case version == "":
			continue
		case version != last.version:
			t.class = classOf(e.run, t.kind)
		case t.kind == wait, t.kind == status && v.State != run.Ended:
			t.due = later(t.due, last.at.Add(refreshGaps*gap))
			if v.State != run.Working { // Only the few runs that have a slot get a new time and cost.
				t.class = spare
			}
		default:
			continue
		}
		if t.kind.isEdit() {
			t.due = later(t.due, e.edited.Add(gap))
		}
		tasks = append(tasks, t)
	}
	return tasks
}

// wanted returns the version of each kind that GitHub should have, or "" where there is nothing to write just now.
func (e *entry) wanted(v desk.View, owed debt) (versions [kinds]string) {
	r := e.run
	isLive := r.State != run.Ended
	if !isLive && owed == "" {
		return versions
	}
	hasLabel := e.labelled != ""
	onIssue := hasLabel && r.Ticket.Issue.Number != 0 && (isLive || owed == everything)
	onPull := hasLabel && r.IsRevision()

	if r.State == run.Waiting && (onIssue || onPull) {
		versions[wait] = WaitKey(*r)
	}
	if !isLive && (onIssue || onPull && isForWriter(r)) {
		versions[result] = resultKey(*r)
	}
	// Finishing is soon over, and an edit for it would delay the last one by a whole gap.
	if onIssue && r.State != run.Finishing {
		versions[status] = statusVersion(v)
	}

	if r.IsRevision() || r.PullRef().URL == "" {
		return versions
	}
	version := r.PullRef().URL
	if hasLabel {
		version = fmt.Sprint(version, r.End.At.UnixNano(), e.lastRevised)
	}
	switch {
	case closesIssue(r) && e.written[closing].version == "":
		versions[closing] = version
	case version == e.written[closing].version:
	case closesIssue(r) || hasLabel:
		if !isLive || r.State == run.Following { // Until its driver has stopped, the cost still rises.
			versions[footer] = version
		}
	}
	return versions
}

// statusVersion returns a text that changes with each piece of news. While a run is live, its time and cost are no news.
func statusVersion(v desk.View) string {
	if v.State != run.Ended {
		v.Total = desk.Amounts{}
	}
	return markdown.Status(v, func(text string) string { return text })
}

// isForWriter reports whether someone on GitHub has asked for a revision, or has resumed it.
func isForWriter(r *run.Run) bool {
	_, asked := r.Asker().Login()
	_, resumed := r.Spend.AttemptBy.Login()
	if r.Revision().Automatic() { // It has its parent's asker, and the parent's result covers it.
		return resumed && r.Spend.AttemptStart.After(r.Asked)
	}
	return asked || resumed
}

// WaitKey returns the key of the comment that shows a run's present gate or question.
// That is on a feature's issue, and on a revision's pull request.
func WaitKey(r run.Run) string { return fmt.Sprintf("%s/wait/%d", r.ID, r.Wait.Seq) }

func resultKey(r run.Run) string {
	return fmt.Sprintf("%s/result/%d", r.ID, r.Spend.AttemptStart.UnixNano())
}

func statusKey(r run.Run) string { return r.ID + "/status" }

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

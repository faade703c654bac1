package report

import (
	"errors"
	"time"

	"feature-factory/prime/github"
	"feature-factory/prime/pullrequests"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
)

// A class says how a task is rationed.
//
// GitHub allows an account about 500 new comments an hour, and then refuses every write. The slots bound what
// is written about runs that have begun. Nothing bounds the queue, so all else shares one allowance.
type class int

const (
	unrationed class = iota
	unbegunResult
	unbegunStatus
	spare // a look at a status comment that is thought to be right
)

const (
	// The allowance holds burst tasks, and gains tasksPerGap in each edit gap: 100, and then 240 an hour.
	burst       = 100
	tasksPerGap = 4

	// maxEdits is how many edits are under way at once. They take turns
	// with every other write, so a gate waits for no more than these.
	maxEdits = 4
)

// reserves has how much of the allowance each class leaves to those before it.
var reserves = map[class]int{unbegunStatus: 10, spare: 70}

func classOf(r *run.Run, k kind) class {
	neverBegan := r.State == run.Ended && r.Launched.IsZero()
	switch {
	case k == result && neverBegan:
		return unbegunResult
	case k == status && (neverBegan || r.State == run.Queued):
		return unbegunStatus
	default:
		return unrationed
	}
}

// A lane carries out one task at a time. Each checkout has one for comments and one for edits, so that
// neither a host that hangs nor a row of edits holds up a gate elsewhere, and a run's edits never overlap.
type lane struct {
	busy  bool
	pause time.Duration // grows while one run after another meets a failure
	next  time.Time
}

type laneKey struct {
	checkout string
	edits    bool
}

// A pacer says when each task may start.
type pacer struct {
	gap   time.Duration
	lanes map[laneKey]*lane
	edits int       // that are under way
	full  time.Time // when the allowance will be whole again
}

func (p *pacer) laneOf(t task) *lane {
	key := laneKey{checkout: t.view.RepoPath, edits: t.kind.isEdit()}
	if p.lanes[key] == nil {
		p.lanes[key] = &lane{}
	}
	return p.lanes[key]
}

// earliest returns when a task may start. It reports false if another must end first.
func (p *pacer) earliest(t task) (at time.Time, ok bool) {
	l := p.laneOf(t)
	if l.busy || t.kind.isEdit() && p.edits >= maxEdits {
		return time.Time{}, false
	}
	at = later(t.due, l.next)
	if t.class != unrationed {
		at = later(at, p.full.Add(-time.Duration(burst-reserves[t.class]-1)*p.cost()))
	}
	return at, true
}

// cost returns how long the allowance takes to gain one task.
func (p *pacer) cost() time.Duration { return p.gap / tasksPerGap }

func (p *pacer) begin(t task) {
	p.laneOf(t).busy = true
	if t.kind.isEdit() {
		p.edits++
	}
	if t.class != unrationed {
		p.full = later(p.full, time.Now()).Add(p.cost())
	}
}

// end notes that a task is over. isNews says that it has failed, and was not known to.
// One that goes on failing has a backoff of its own, and does not slow its lane.
func (p *pacer) end(t task, succeeded, isNews bool) {
	l := p.laneOf(t)
	l.busy = false
	if t.kind.isEdit() {
		p.edits--
	}
	if t.class != unrationed && !succeeded { // A failing repository must not use up the allowance of the others.
		p.full = p.full.Add(-p.cost())
	}
	switch {
	case succeeded:
		*l = lane{}
	case isNews:
		l.pause = min(max(2*l.pause, p.gap/60), p.gap)
		l.next = time.Now().Add(l.pause)
	}
}

// patience is for how many edit gaps what an ended run is owed may fail: a week of minutes.
const patience = 7 * 24 * 60

// A backoff spaces out the tries of something that fails. The zero value has not failed.
type backoff struct{ since, next time.Time }

// fail notes a failure. Each pause is a third of the time since the first, so a short outage costs little.
// A denial counts against the rate limit and lasts until a person acts, so it is tried far less often.
func (b *backoff) fail(err error, now time.Time, gap time.Duration) {
	if b.since.IsZero() {
		b.since = now
	}
	shortest, longest := gap/60, 2*gap
	if pullrequests.IsDenied(err) || errors.Is(err, github.ErrNoIssue) || refusal.Is(err) {
		shortest, longest = 5*gap, 60*gap
	}
	b.next = now.Add(min(max(now.Sub(b.since)/3, shortest), longest))
}

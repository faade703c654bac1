package night

import (
	"slices"
	"time"

	"feature-factory/prime/agent"
	"feature-factory/prime/clone"
	"feature-factory/prime/factory"
	"feature-factory/prime/pull"
	"feature-factory/prime/run"
)

// These say how long the work takes that is the same for every ticket.
const (
	primeStarts   = 2 * time.Second
	preparing     = 30 * time.Second
	verifying     = 2 * time.Minute
	publishing    = 2 * time.Second // A push takes this long, and so does a comment.
	revisionTasks = preparing + verifying + publishing
	resolving     = 10 * time.Minute // A driver takes this long over a conflict.
	lookingAround = time.Minute      // A driver takes this long to find that it has nothing to do.
)

// A worker is all that works in a run's slot: its Prime session with its driver, and for a revision the task in its clone.
type worker struct {
	history *history
	job     *job

	open       bool
	transcript agent.Transcript
	prompts    []string // The last snapshot lacks these.
	sandbox    run.SandboxSnapshot
	head       *commit // It is that of the run's checkout or clone.
	fixed      bool    // That head fixes the listed bot's finding.

	until  time.Time // The driver's turn, or the task, ends then. It is zero while neither is under way.
	finish func()    // It does what the turn or the task comes to.
	result run.Input // It is that of the last task, until it is collected.
}

func (w *worker) isBusy(now time.Time) bool { return now.Before(w.until) }

func (w *worker) work(now time.Time, takes time.Duration, finish func()) {
	w.until = now.Add(takes)
	w.finish = finish
}

// catchUp does what has come due, and returns the result of a task that has ended, or nil.
func (w *worker) catchUp(now time.Time) (result run.Input) {
	if !w.until.IsZero() && !w.isBusy(now) {
		w.until = time.Time{}
		w.finish()
	}
	result, w.result = w.result, nil
	return result
}

// snapshot returns what a poll finds. A busy driver has always taken another turn since the last.
func (w *worker) snapshot(now time.Time) run.Snapshot {
	busy := w.isBusy(now)
	if w.open && busy {
		w.transcript.Messages++
		w.transcript.Turns++
		w.transcript.ToolCalls++
	}
	seen := run.Snapshot{Transcript: w.transcript, Prompts: w.prompts, Sandbox: w.sandbox}
	w.prompts = nil
	if w.open {
		seen.Presence = run.Live
		seen.Session.Busy = busy
	} else {
		seen.Clone.TaskRunning = busy
	}
	return seen
}

// prompt gives the driver a message, and reports whether that has found anything to do.
func (w *worker) prompt(r *run.Run, text string, now time.Time) (useful bool) {
	w.prompts = append(w.prompts, text)
	w.transcript.Messages++
	w.transcript.Prompted = true
	var takes time.Duration
	var finish func()
	if r.IsRevision() {
		takes, finish = w.revision(r.Revision(), now)
	} else {
		takes, finish = w.feature(now)
	}
	useful = finish != nil
	if !useful {
		takes, finish = lookingAround, func() {}
	}
	w.work(now, takes, func() {
		finish()
		w.transcript.Messages++
		w.transcript.Turns++
		w.transcript.Prompted = false
		w.transcript.LastText = "DONE: that is all."
	})
	return useful
}

// feature begins the feature skill's work. It returns how long that takes and what it comes to, or nil if it has begun before.
func (w *worker) feature(now time.Time) (takes time.Duration, finish func()) {
	t, skill := w.job.ticket, &w.sandbox.Skill
	if skill.Status != "" {
		return 0, nil
	}
	*skill = factory.State{ID: t.branch(), Dir: "run", Status: factory.Running, Owner: "ours", Created: now, Updated: now}
	w.sandbox.Ours = true
	if t.gate > 0 {
		return t.gate, func() {
			skill.Updated = now.Add(t.gate)
			skill.Pending = factory.Gates[0]
			w.sandbox.Gate = factory.Presentation{Gate: skill.Pending, Digest: "story"}
		}
	}
	return t.build, func() {
		skill.Updated = now.Add(t.build)
		skill.Status = factory.Completed
		skill.Branch = t.branch()
		skill.PRURL = t.link()
		head := w.history.edit(w.head, t.places)
		head.taken = w.head
		head.defects = len(t.repairs)
		w.job.pull = openPullRequest(t, w.job.base(), head, skill.Updated)
	}
}

// revision is [worker.feature] for a revision. It returns nil if what that is to mend is not wrong.
func (w *worker) revision(v run.Revision, now time.Time) (takes time.Duration, finish func()) {
	p := w.job.pull
	switch {
	case w.head != p.head: // The driver has done its work already.
		return 0, nil
	case v.Cause == pull.ForChecks && w.head.defects > 0:
		return p.repairs[len(p.repairs)-w.head.defects], func() {
			w.head = w.history.edit(w.head, p.places)
			w.head.defects--
		}
	case p.showsFinding(now) && slices.Contains(v.CommentIDs(), findingID):
		return p.fix, func() {
			w.head = w.history.edit(w.head, p.places)
			w.fixed = true
		}
	case v.Cause == pull.ForConflict && len(p.conflicts()) > 0:
		tip := p.below.head
		return resolving, func() { w.head = w.history.merge(w.head, tip) }
	default:
		return 0, nil
	}
}

// startTask begins the task of a revision's stage. None fails, and nobody else pushes meanwhile.
func (w *worker) startTask(stage run.Stage, now time.Time) {
	p := w.job.pull
	switch stage {
	case run.Preparing:
		w.head = p.head
		prepared := run.Prepared{Prepared: clone.Prepared{Head: w.head.id()}, Target: p.request(now).Base}
		w.work(now, preparing, func() { w.result = prepared })
	case run.Checking:
		w.work(now, verifying, func() { w.result = run.Checked{Head: w.head.id(), Digest: w.head.id(), Verified: true} })
	case run.Pushing:
		w.work(now, publishing, func() {
			landed := now.Add(publishing)
			if w.fixed {
				p.settleFinding(landed)
			}
			p.push(w.head, landed)
			w.result = run.Pushed{Landed: true}
		})
	default:
		w.work(now, publishing, func() { w.result = run.Commented{} })
	}
}

package sim

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"feature-factory/prime/util/sleep"
)

// A driver is the simulated model. It remembers only what it was told and has not
// yet acted on; where the run stands is on disk.
type driver struct {
	*worker
	task     *task
	heard    int    // It has read this many of the user's messages.
	driving  string // This is the lock that it last tried to take for a task.
	launched bool   // The request has come, so it may claim the run.
	answer   string // This is the answer to the pending gate.
	question string // It asks this again until it is told anything but to repeat it.
	moved    bool   // It has learnt that the branch has left the approved commit.
}

// A move is what the driver would do next: take a step, or stop with some words.
type move struct {
	step  string
	take  func() error
	words string
}

// recall reads the messages that a reopened session had already dealt with. A
// reviser is on its branch from then on, whether or not it has answered anything.
func (d *driver) recall() {
	for i, s := range d.log.said {
		if t := parseTask(s, d.Config.Cwd); t != nil && (i < d.log.answered || t.revising) {
			d.task = t
		}
	}
	d.heard = d.log.answered
	if d.task != nil && d.task.revising {
		d.occupy()
	}
}

// occupy locks the task for as long as this worker lives, and records it if another
// has it. A run that publishes also takes the lock of its branch's revisers.
func (d *driver) occupy() {
	t := d.task
	mark := d.home.mark("driver", cmp.Or(t.root, t.repo), t.id)
	if d.driving == mark {
		return
	}
	d.driving = mark
	alone := lockForLife(mark)
	if alone && !t.revising && d.script.play(t.id).Publish {
		alone = lockForLife(d.home.mark("driver", cmp.Or(t.root, t.repo), t.branch()))
	}
	if !alone {
		d.record(Entry{Kind: SecondDriver})
	}
}

// hear reads the new messages. If all of them are waste, it says why; see [Entry].
func (d *driver) hear(firstMessage bool) (waste string) {
	for i, s := range d.log.said[d.heard:] {
		if t := parseTask(s, d.Config.Cwd); t != nil {
			d.task = t
			d.launched = true
		}
		if !strings.Contains(s, "question") || !strings.Contains(s, "repeat") {
			d.question = ""
		}
		d.moved = d.moved || strings.HasPrefix(s, "The feature branch has moved")
		if d.task == nil {
			continue
		}
		if run, err := d.task.load(); err == nil && run.gateAt("pending") != "" && decision(s) != "" {
			d.answer = s
		}
		if i == 0 || waste != "" {
			waste = d.waste(d.task, s, firstMessage)
		}
	}
	d.heard = len(d.log.said)
	return waste
}

// waste says what is wrong with saying something about t now; see Entry.Waste.
func (d *driver) waste(t *task, said string, firstMessage bool) string {
	if t.revising {
		return d.log.agenda.waste(said)
	}
	if d.unparking(t) {
		return ""
	}
	return t.waste(said, firstMessage)
}

// unparking reports whether t's run is parked, and the request that resumes it has come already.
func (d *driver) unparking(t *task) bool {
	unread := slices.Concat(d.log.said[d.heard:], d.Steering, d.FollowUps)
	if !d.launched && !slices.ContainsFunc(unread, func(said string) bool { return strings.HasPrefix(said, skillOpen) }) {
		return false
	}
	run, err := t.load()
	return err == nil && run.Status == "needs-human"
}

// call is one model call.
func (d *driver) call(ctx context.Context) reply {
	var play Play
	if t := d.task; t != nil && t.refusal == nil {
		play = d.script.play(t.id)
		d.occupy()
	}
	d.unlocked(func() { _ = sleep.For(ctx, play.Pace) })
	switch {
	case ctx.Err() != nil:
		return reply{}
	case !slices.Contains(models, d.model):
		return reply{err: "404 model not found: " + d.model.ID}
	case d.child:
		return reply{words: "Still waiting for the builder."}
	case d.awaiting:
		return reply{words: "Still waiting for the command."}
	case d.question != "":
		return reply{words: d.question}
	case d.task == nil:
		return reply{words: "I have no feature skill to follow, so I have done nothing."}
	case d.task.refusal != nil:
		return reply{words: d.task.refusal.Error() + "."}
	}
	var m move
	switch {
	case d.task.revising:
		m = d.revise(ctx, play)
	case play.Recording != "":
		d.unlocked(func() { m = d.replay(play) })
	default:
		d.unlocked(func() { m = d.next(play) })
	}
	if r, struck := d.suffer(ctx, play, m); struck {
		return r
	}
	if m.take == nil {
		d.launched = false
		return reply{words: m.words, stop: m.step}
	}
	return d.take(m)
}

// take carries out a move, as the tool of a model call.
func (d *driver) take(m move) reply {
	var err error
	d.unlocked(func() { err = m.take() })
	if err != nil {
		return reply{words: err.Error() + "."}
	}
	if m.step == "init" { // The feature skill's CLI prints where it has put the run.
		return reply{tool: m.step, words: fmt.Sprintf(`{"run_id":%q,"run_dir":%q}`, d.task.id, d.task.path(""))}
	}
	return reply{tool: m.step}
}

func (d *driver) owner() string { return "prime-agent:" + d.log.id }

// next decides between starting, claiming, stopping and getting on with the work.
func (d *driver) next(play Play) move {
	t := d.task
	run, err := t.load()
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return move{step: "init", take: func() error { return d.initRun(play) }}
	case err != nil:
		return move{step: "report", words: fmt.Sprintf("I cannot read run.json: %v.", err)}
	}
	var held sessionLock
	_ = readJSON(t.path("factory.lock"), &held) // A lock that cannot be read counts as none.
	switch {
	case run.Status == "completed" && exists(t.sandbox()):
		if readJSON(filepath.Join(t.archive(), "run.json"), new(manifest)) != nil {
			return move{step: "archive", take: func() error { return d.archiveRun(play) }}
		}
		return move{step: "remove", take: func() error { return os.RemoveAll(t.sandbox()) }}
	case run.final(), !d.launched && (run.Status == "needs-human" || t.abandoned(run)):
		return d.report(run)
	case held.Session != d.owner() && held.HeartbeatAt > stamp(time.Now().Add(-30*time.Minute)):
		words := fmt.Sprintf("run '%s' is held by session %s (heartbeat %s)", t.id, held.Session, held.HeartbeatAt)
		return move{step: "report", words: words}
	case run.Status == "needs-human":
		return d.change("resume", run, func() error {
			run.Status = "running"
			return d.claim()
		})
	case held.Session != d.owner():
		return move{step: "claim", take: d.claim}
	}
	d.launched = false
	return d.work(play, run)
}

func (d *driver) claim() error {
	now := stamp(time.Now())
	claimed := sessionLock{Session: d.owner(), RunID: d.task.id, ClaimedAt: now, HeartbeatAt: now}
	return writeJSON(d.task.path("factory.lock"), claimed)
}

// change is a step that edits run and saves it. A run that stops gives up its lock.
func (d *driver) change(step string, run *manifest, edit func() error) move {
	return move{step: step, take: func() error {
		if err := edit(); err != nil {
			return err
		}
		run.touch()
		if err := d.saveRun(step, run.Status, string(jsonLine(run))); err != nil {
			return err
		}
		if run.Status == "completed" || run.Status == "running" && !run.final() {
			return nil
		}
		d.launched = false
		if run.Status == "needs-human" {
			if err := copyDir(d.task.path(""), filepath.Join(d.task.repo, ".factory", ".parked", d.task.id)); err != nil {
				return err
			}
		}
		return os.RemoveAll(d.task.path("factory.lock"))
	}}
}

func (d *driver) saveRun(step, status, text string) error {
	began := time.Now()
	if err := writeFile(d.task.path("run.json"), text); err != nil {
		return err
	}
	d.record(Entry{Time: began, Kind: RunWrite, Step: step, Text: status})
	return nil
}

func (d *driver) report(run *manifest) move {
	words := "Outcome: repository-verify-exhausted"
	switch gate := run.gateAt("stop"); {
	case gate != "":
		words = fmt.Sprintf("Run %s was stopped at the %s gate.", run.RunID, gate)
	case run.Status == "completed" && run.PRURL != nil:
		words = fmt.Sprintf("Run %s is completed: %s", run.RunID, *run.PRURL)
	case run.Status != "running" && run.Result != nil:
		words = fmt.Sprintf("Run %s is %s: %.500s", run.RunID, run.Status, run.Result.Reason)
	}
	return move{step: "report", words: words}
}

func present(gate string) move {
	subject := strings.ReplaceAll(gate, "pre_pr", "branch")
	words := fmt.Sprintf("The %s is ready. Reply approve, changes: <feedback>, or stop.", subject)
	return move{step: gate + "-wait", words: words}
}

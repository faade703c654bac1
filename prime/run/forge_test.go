package run

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"feature-factory/prime/clone"
	"feature-factory/prime/pull"
	"feature-factory/profiles"
)

// A forge is the world of a run that follows its pull request: GitHub, its people,
// and a world of its own for each revision.
type forge struct {
	*history
	parent    *world // which has no session
	revisions []*reviser
	commits   int
	left      map[string]int // the turns that the parent had left for each round

	pull     pull.Request
	color    pull.Color // of the checks of its head
	attempt  int
	comments []pull.Comment
}

// A reviser is a revision with its session, its clone and its task.
type reviser struct {
	*world
	cloned, head string
	risky        bool              // its change edits CI
	done         bool              // the driver has said its last word, and nothing has come up since
	said, heard  int               // how many messages and how many prompts the file had when it last spoke
	checked      map[string]string // each head that has passed, with the one that it was checked against
	approved     string            // a head
	digest       int
	landed       string

	task   bool
	result Input // of the task, until it is collected
}

func newForge(seed uint64, step stepFunc) *forge {
	f := &forge{history: newHistory(seed, step), left: map[string]int{}}
	f.pull = pull.Request{Status: pull.Open, Mergeable: pull.Clean}
	profile := Profile{Profile: profiles.Builtin()[profiles.Default]}
	profile.Mode = profiles.Modes[f.IntN(len(profiles.Modes))]
	profile.Budget.Turns = 4 + f.IntN(16)
	profile.Follow.Rounds = 1 + f.IntN(3)
	f.parent = &world{history: f.history, run: completed(profile, f.now)}
	f.moveHead(f.commit())

	follow := profiles.Follow{Until: profiles.Untils[f.IntN(3)]}
	if follow.Until == profiles.UntilPR || f.IntN(4) == 0 {
		follow.Reviewer = "lead"
	}
	_, _ = f.apply(f.parent, Extend{Follow: follow})
	return f
}

func (f *forge) commit() string {
	f.commits++
	return fmt.Sprint("c", f.commits)
}

func (f *forge) moveHead(to string) {
	f.pull.Head = to
	f.color = pull.Pending
	f.attempt = 1
}

func (f *forge) runs() (all []Run) {
	for _, r := range f.revisions {
		all = append(all, r.run)
	}
	return all
}

// apply stores a change as lazily as the supervisor may.
func (f *forge) apply(w *world, in Input) (Change, error) {
	change, err := f.step(w.run, in, f.now)
	r := change.Run
	f.log("%s %T: %s %s %q effect %T %v", r.ID, in, r.State, r.Revision().Stage, r.Link(), change.Effect, err)
	if err != nil {
		return change, err
	}
	w.run = r
	switch in.(type) {
	case Snapshot, PullSnapshot, Admitted:
		if len(change.Events) == 0 && change.Effect == nil {
			return change, nil
		}
	}
	w.stored = r
	return change, nil
}

func (f *forge) crashes() bool {
	if !f.unlucky(15) {
		return false
	}
	f.log("the service crashes")
	f.parent.run = f.parent.stored
	for _, r := range f.revisions {
		r.run = r.stored
		r.task = false
		r.result = nil
	}
	return true
}

func (f *forge) add(r Run) {
	w := &world{history: f.history, run: r, stored: r, polled: f.now}
	f.revisions = append(f.revisions, &reviser{world: w, checked: map[string]string{}})
}

func (f *forge) read() *pull.Snapshot {
	if f.unlucky(10) {
		return &pull.Snapshot{Trouble: "503"}
	}
	look := &pull.Snapshot{Pull: f.pull}
	until := f.parent.run.Profile.Follow.Complete().Until
	if until != profiles.UntilPR {
		look.Checks = pull.Checks{Color: f.color, Tested: f.color == pull.Green, Digest: fmt.Sprint(f.color, f.attempt)}
		switch f.color {
		case pull.Pending:
			look.Checks.Running = []string{"test"}
		case pull.Red:
			look.Checks.Failed = []pull.Failure{{Name: "test", Run: 1, Attempt: f.attempt}}
		default:
		}
	}
	if until == profiles.UntilMerged {
		look.Comments = f.comments
		look.Trust = map[string]pull.Trust{"writer": pull.Trusted}
	}
	return look
}

// follow is one turn of the parent's loop.
func (f *forge) follow() {
	was := f.parent.run
	revisions := f.runs()
	look := f.read()
	change, _ := f.apply(f.parent, PullSnapshot{GitHub: look, Revisions: revisions})
	r := change.Run
	live := slices.ContainsFunc(revisions, func(r Run) bool { return r.State != Ended })
	if was.State == Following && r.End.Outcome == Completed && f.pull.Status != pull.Merged {
		until := r.Profile.Follow.Complete().Until
		reached := until == profiles.UntilPR || until == profiles.UntilGreen && f.color == pull.Green
		f.promise(reached, "it completed with %s checks, and no merge", f.color)
		f.promise(!live, "it completed while a revision was live")
	}
	sawMerge := was.State == Following && look.Pull.Status == pull.Merged
	f.promise(!sawMerge || r.End.Outcome == Completed, "a merge was reported as %s", r.End.Outcome)
	hasRound := slices.ContainsFunc(revisions, func(child Run) bool { return child.Dependent() })
	f.promise(r.State != Ended || was.State == Ended || !hasRound, "a round outlived its parent")
	if change.Effect == nil || f.crashes() {
		return
	}
	switch effect := change.Effect.(type) {
	case Rerun:
		f.promise(f.attempt == 1, "a check was run a third time")
		f.color = pull.Pending
		f.attempt++
		if !f.crashes() {
			_, _ = f.apply(f.parent, Reran{})
		}
	case Revise:
		f.promise(!live, "a round was ordered beside a live revision")
		f.addRound(NewRound(fmt.Sprint("round", len(revisions)), r, effect, f.now))
	case Recall:
		for _, child := range f.revisions {
			if child.run.Dependent() {
				_, _ = f.apply(child.world, effect.Cancel)
			}
		}
	default:
		f.promise(false, "a follower cannot carry out a %T", effect)
	}
}

func (f *forge) addRound(round Run) {
	parent := f.parent.run
	turns, counted := parent.Spent().Turns, 0
	for _, r := range f.revisions {
		if v := r.run.Revision(); v.Automatic() && !r.run.Asked.Before(parent.Spend.AttemptStart) {
			turns += r.run.Spend.Used.Turns
			needless := r.run.End.Outcome == Completed && r.run.Launched.IsZero()
			if !needless && (v.Pushed || v.Cause != pull.ForComments) {
				counted++
			}
		}
	}
	f.left[round.ID] = parent.Profile.Budget.Turns - turns
	f.promise(counted < parent.Profile.Follow.Rounds, "there was a round too many")
	f.promise(!strings.Contains(round.Text, "stranger"), "a stranger was heeded")
	f.add(round)
}

// next returns the revision whose turn it is, or nil.
func (f *forge) next() (first *reviser) {
	for _, r := range f.revisions {
		if r.run.State != Ended && (first == nil || r.run.State != Queued && first.run.State == Queued) {
			first = r
		}
	}
	return first
}

// poll is one turn of a revision's loop.
func (f *forge) poll(r *reviser) {
	if r.run.State == Queued && !r.run.HoldsSlot() {
		_, _ = f.apply(r.world, Admitted{})
	}
	if r.result != nil {
		_, _ = f.apply(r.world, r.result)
	}
	r.task = r.task && r.result == nil && r.run.State != Finishing
	r.result = nil

	// The session file is read on from where it was left, so what has been consumed stays so.
	seen := Snapshot{
		Elapsed:    min(f.now.Sub(r.polled), time.Minute),
		Transcript: r.transcript,
		Prompts:    r.file[r.run.Session().Transcript.Offset>>20:],
		Clone:      CloneSnapshot{TaskRunning: r.task, Head: r.head},
	}
	r.polled = f.now
	if r.said <= r.run.Session().Transcript.Messages {
		seen.Transcript.LastText = r.run.Session().Transcript.LastText
	}
	seen.Transcript.Prompted = len(r.file) > r.heard
	if r.live && r.run.Link() == Linked {
		seen.Presence = Live
		seen.Session.Busy = r.busy || len(r.inbox) > 0
	}
	change, _ := f.apply(r.world, seen)
	end := change.Run.End
	if change.Run.State == Ended {
		f.promise(!r.processes && !r.task, "an ended revision left processes")
		f.promise(change.Run.Revision().Pushed == (r.landed != "") || end.Outcome != Completed && r.landed != "",
			"its result is wrong about its push")
	}
	if change.Effect == nil || f.crashes() {
		return
	}
	switch effect := change.Effect.(type) {
	case StartTask:
		f.promise(!r.processes && !r.task, "a task began beside a session")
		f.promise(effect.Revision.Stage != Checking || r.heard == len(r.file), "work was checked while a message was unanswered")
		r.task = true
		return
	case Open:
		f.promise(!r.task, "a session was opened beside a task")
	case Send:
		text := effect.Text
		f.promise(!r.run.Dependent() || r.transcript.Turns < f.left[r.run.ID],
			"a round spent more than was left of its parent's budget")
		done := r.done && r.heard == len(r.file)
		briefed := strings.HasPrefix(text, "You are revising") && r.transcript.Turns > 0
		f.promise(!briefed && (!done || !strings.HasPrefix(text, "The revision is not finished.")),
			"a prompt had no purpose: %q", text)
	default:
	}
	if result := r.perform(change); result != nil && !f.crashes() {
		_, _ = f.apply(r.world, result)
	}
}

// turn is one model call of a revision's.
func (f *forge) turn(r *reviser) {
	if !r.live || !r.busy && len(r.inbox) == 0 {
		return
	}
	r.read()
	r.transcript.Messages++
	r.transcript.Turns++
	r.busy = f.IntN(2) == 0
	if r.busy {
		r.transcript.ToolCalls++
		r.head = f.commit()
		r.risky = r.risky || f.IntN(5) == 0
		r.digest++
	}
	r.done = !r.busy && !f.unlucky(6)
	switch {
	case r.busy: // A tool call comes with no words.
		return
	case !r.done:
		r.transcript.LastText = "Let me see."
	case f.unlucky(10):
		r.transcript.LastText = "STUCK: it cannot be" // so a resume may ask it to try again
		r.done = false
	default:
		r.transcript.LastText = "DONE: it"
	}
	r.said = r.transcript.Messages
	r.heard = len(r.file)
	f.log("%s says %q at %s", r.run.ID, r.transcript.LastText, r.head)
}

// pickFailure returns a failure for a number below 8. Most are passing ones.
func pickFailure(n int) TaskFailed {
	return TaskFailed{Why: "no route", Lasting: n < 2, Mendable: n == 2}
}

// work carries a revision's task out.
func (f *forge) work(r *reviser) {
	if !r.task || r.result != nil {
		return
	}
	switch v := r.run.Revision(); {
	case f.unlucky(8):
		r.result = pickFailure(f.IntN(8))
	case v.Stage == Checking:
		in := Checked{Head: r.head, Digest: fmt.Sprint(r.digest)}
		if r.risky {
			in.Risks = []string{"it edits CI"}
		}
		if f.unlucky(4) {
			in.Problem = clone.Unverified
			r.done = false
		} else {
			r.checked[r.head] = v.From
		}
		r.result = in
	case v.Stage == Rereading:
		r.result = Reread{Head: r.head, Digest: fmt.Sprint(r.digest)}
	case v.Stage == Commenting:
		r.result = Commented{}
	case v.Stage == Pushing && v.Head == r.landed:
		r.result = Pushed{Landed: true}
	case f.pull.Status != pull.Open:
		r.result = TaskFailed{Why: "it is not open", Lasting: true}
	case v.Stage == Preparing:
		if r.cloned == "" {
			r.cloned = f.pull.Head
			r.head = f.pull.Head
		}
		r.result = Prepared{Prepared: clone.Prepared{Head: r.cloned}}
	case f.pull.Head != v.From:
		r.head = f.commit()
		r.result = Pushed{From: f.pull.Head}
	default:
		gated := f.parent.run.Profile.Mode != profiles.Autonomous || v.Automatic() && r.risky
		f.promise(r.checked[v.Head] == v.From, "a push was unchecked")
		f.promise(!gated || r.approved == v.Head, "a push lacked its approval")
		f.moveHead(v.Head)
		r.landed = v.Head
		r.result = Pushed{Landed: true}
		f.pull.Mergeable = pull.Clean
	}
}

func (f *forge) answer(r *reviser, decision Decision) {
	in := Answer{Decision: decision, Seq: max(r.run.Wait.Seq, 1)}
	if decision == Changes {
		in.Text = "more"
	}
	shown := r.run.Wait.Commit
	if _, err := f.apply(r.world, in); err == nil && decision == Approve {
		r.approved = shown
	}
}

// happenTo has something happen to the revision whose turn it is.
func (f *forge) happenTo(r *reviser) {
	if stage := r.run.Revision().Stage; (stage == Pushing || stage == Rereading) && r.landed == "" && f.IntN(15) == 0 {
		r.head = f.commit() // Some commits leave the diff as it was.
		r.digest += f.IntN(2)
		f.log("a person commits %s in the clone", r.head)
	}
	switch n := f.IntN(100); {
	case n < 55:
		f.poll(r)
	case n < 72:
		f.turn(r)
	case n < 90:
		f.work(r)
	case n < 96:
		f.answer(r, []Decision{Approve, Approve, Approve, Approve, Changes, Changes, Stop}[f.IntN(7)])
	case n < 97 && f.pull.Status == pull.Open && r.run.Revision().Stage == Pushing:
		f.pull.Status = pull.Merged
	case n < 98:
		_, _ = f.apply(r.world, Steer{Text: fmt.Sprintf("steer %d.", len(f.trace))})
	case n < 99:
		f.log("the worker dies")
		r.live = false
		r.busy = false
		r.inbox = nil
	case f.IntN(3) == 0:
		_, _ = f.apply(r.world, Cancel{})
	}
}

func (f *forge) happen() {
	f.now = f.now.Add([]time.Duration{time.Millisecond, time.Second, 3 * time.Second, 10 * time.Second}[f.IntN(4)])
	if r := f.next(); r != nil && f.IntN(5) > 0 {
		f.happenTo(r)
		return
	}
	switch n := f.IntN(200); {
	case n < 120:
		f.follow()
	case n < 150 && f.color == pull.Pending:
		f.color = []pull.Color{pull.Red, pull.Red, pull.Red, pull.Red, pull.Green, pull.NoChecks}[f.IntN(6)]
	case n < 150:
	case n < 158:
		author := []string{"writer", "stranger"}[f.IntN(2)]
		f.comments = append(f.comments, pull.Comment{ID: f.commit(), Author: author, Body: "from a " + author})
	case n < 166:
		_, _ = f.apply(f.parent, []Answer{{Decision: Approve}, {Decision: Changes, Text: "more"}}[f.IntN(2)])
	case n < 171:
		f.moveHead(f.commit())
	case n < 173:
		f.pull.Mergeable = pull.Conflicting
	case n < 176:
		f.add(NewRevision(fmt.Sprint("asked", len(f.revisions)), f.parent.run, Principal{}, "more", f.parent.run.Profile, f.now))
	case n < 182:
		f.crashes()
	case n < 188:
		_, _ = f.apply(f.parent, Resume{})
	case n < 196 && len(f.revisions) > 0:
		_, _ = f.apply(f.revisions[f.IntN(len(f.revisions))].world, Resume{})
	case n < 198:
		_, _ = f.apply(f.parent, Cancel{})
	case f.pull.Status == pull.Open && f.IntN(3) == 0:
		f.pull.Status = []pull.Status{pull.Merged, pull.Closed}[f.IntN(2)]
	}
}

// play runs a forge through faults and then through calm, and returns the first broken promise.
func (f *forge) play() error {
	for range 300 {
		f.happen()
	}
	f.calm = true
	for range 1000 {
		r := f.next()
		f.now = f.now.Add(2 * time.Second)
		if r == nil && f.parent.run.State == Ended {
			break
		}
		if r != nil {
			f.poll(r)
			f.turn(r)
			f.work(r)
			f.answer(r, Approve)
		} else {
			f.now = f.now.Add(20 * time.Minute)
			if f.parent.run.Profile.Follow.Complete().Until == profiles.UntilMerged && f.IntN(10) == 0 {
				f.pull.Status = pull.Merged // This is the one wait that has no deadline.
			}
		}
		f.follow()
	}
	f.promise(f.parent.stored.State == Ended && f.next() == nil, "a run never ended")
	return f.broken
}

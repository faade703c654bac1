package run

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"feature-factory/prime/agent"
	"feature-factory/prime/factory"
	"feature-factory/prime/run/prompt"
	"feature-factory/profiles"
)

type stepFunc func(Run, Input, time.Time) (Change, error)

// A history is one seeded course of events. It notes any promise that is broken.
type history struct {
	*rand.Rand
	step   stepFunc
	calm   bool // no more faults
	now    time.Time
	trace  []string
	broken error
}

func newHistory(seed uint64, step stepFunc) *history {
	return &history{Rand: rand.New(rand.NewPCG(seed, 0)), step: step, now: time.Unix(1e9, 0)}
}

// A world is everything around the rules: a journal, a Prime session, the feature skill's
// run and a person. It knows the truth.
type world struct {
	*history
	polled      time.Time
	run, stored Run

	// Prime.
	processes, live, busy bool
	inbox                 []string // taken, and only in memory
	file                  []string // prompts in the session file
	transcript            agent.Transcript
	request               int // turns when the request was last delivered, or -1

	aborted  bool     // a plain prompt would be parked
	keyless  bool     // a turn fails, and writes no message
	commands []string // running in the background
	awaited  bool     // the last of them was started in the last turn, and will wake the driver
	nudged   bool     // since the last wait
	sockets  []string // that daemons have had

	// The feature skill.
	state    factory.State
	artifact int
	relaunch bool              // a resume may wake the parked run
	answered map[string]string // what each answer's author was shown
	steers   []string

	// The gates.
	sly      bool                 // the driver may wake by itself and approve a gate
	approval factory.Presentation // the last that a person approved, until it is used or taken back
	unseen   bool                 // the service has not polled since the pending gate was opened
	cheated  string               // a gate that stands approved although nobody approved it
	doubtful bool                 // the driver did not wait for an approval, but one was given or the gate was reopened

	// The branch.
	commits   int
	commitOf  map[string]string // that the author of each answer was shown
	vouched   string            // the commit for which the last gate stands approved; "" if that is in doubt, or was accepted
	published string

	// The guard.
	stops     []StopRecord
	unguarded bool

	// The queue.
	capped   bool // the daily cap is reached
	unmerged bool // the run is to come after a pull request that is not merged
}

func newWorld(seed uint64, step stepFunc) *world {
	w := &world{history: newHistory(seed, step), request: -1, answered: map[string]string{}, commitOf: map[string]string{}}
	profile := Profile{Profile: profiles.Builtin()[profiles.Default]}
	if w.IntN(2) == 0 {
		profile.Mode = profiles.Gated
		w.sly = w.IntN(2) == 0
	}
	w.keyless = w.IntN(40) == 0
	profile.Budget.Turns = 5 + w.IntN(60)
	w.run = New("ff-00000001", Request{Argument: "42", Base: "main", Askers: []Principal{{}}}, profile, "42", 0, w.now)
	w.unmerged = w.IntN(5) == 0
	if w.unmerged {
		w.run.Prerequisites.After = []Dependency{{Run: "ff-00000002"}}
	}
	w.stored = w.run
	w.polled = w.now
	return w
}

func (h *history) promise(kept bool, format string, args ...any) {
	if !kept && h.broken == nil {
		h.broken = fmt.Errorf("%s, after:\n%s", fmt.Sprintf(format, args...), strings.Join(h.trace, "\n"))
	}
}

func (h *history) log(format string, args ...any) {
	h.trace = append(h.trace, fmt.Sprintf(format, args...))
}

func (h *history) unlucky(n int) bool { return !h.calm && h.IntN(n) == 0 }

// apply stores a change as lazily as the supervisor may.
func (w *world) apply(in Input) (Change, error) {
	change, err := w.step(w.run, in, w.now)
	w.log("%T: %s %q effect %T %v %v", in, change.Run.State, change.Run.Link(), change.Effect, change.Events, err)
	if err != nil {
		return change, err
	}
	if change.Run.Wait.Seq > w.run.Wait.Seq {
		w.promise(change.Run.Wait.Gate != "" || w.nudged, "a question was relayed without a nudge")
		w.nudged = false
	}
	w.nudged = w.nudged || slices.ContainsFunc(change.Events, func(e Event) bool { return e.Type == EventNudged })
	if b := change.Run.LaunchFailure; b.Reason != "" && w.run.LaunchFailure.Reason == "" {
		providerFails := w.transcript.LastError != "" && w.transcript.Cause != agent.BadRequest
		shared := change.Run.Driver().Vitals.Ignored || b.Reason == noGreeting || providerFails
		w.promise(shared, "others were held for one run's own trouble: %s", b.Reason)
	}
	if change.Run.LaunchFailure.Reason != "" && w.calm {
		w.keyless = false // Someone has mended it.
	}
	w.run = change.Run
	switch in.(type) {
	case Snapshot, Admitted, StopRecord, DependencySnapshot, PreflightChecked:
		if len(change.Events) > 0 || change.Effect != nil {
			w.stored = w.run
		}
	default:
		w.stored = w.run
	}
	if w.run.State == Ended {
		ungated := w.run.End.Ungated && w.run.End.Outcome == Failed
		w.promise(ungated || w.cheated == "",
			"the %s gate was passed with no answer, and the run ended %s", w.cheated, w.run.End.Outcome)
		unseen := w.published != "" && w.vouched != "" && w.published != w.vouched
		w.promise(ungated || !unseen, "a commit that nobody approved was published, and the run ended %s", w.run.End.Outcome)
		w.promise(!w.run.End.Ungated || w.cheated != "" || w.doubtful || unseen,
			"an honest driver was taken for one that got round a gate")
		w.promise(!w.processes, "an ended run left processes")
		w.promise(w.run.LaunchFailure == LaunchFailure{}, "an ended run holds others")
		w.promise(!w.run.End.Refused, "a launch that could be mended ended the run: %s", w.run.End.Reason)
		w.promise(w.run.End.Outcome != Completed || w.state.PRURL != "", "completed without a pull request")
		w.promise(w.state.PRURL == "" || w.run.End.Outcome == Completed || ungated,
			"a completed run was reported %s", w.run.End.Outcome)
	}
	return change, nil
}

func (w *world) crashes() bool {
	if !w.unlucky(12) {
		return false
	}
	w.log("the service crashes")
	w.run = w.stored
	return true
}

func (w *world) gate() factory.Presentation {
	if w.state.Pending == "" || w.state.Status != factory.Running {
		return factory.Presentation{}
	}
	p := factory.Presentation{Gate: w.state.Pending, Digest: fmt.Sprint(w.artifact)}
	if p.Gate == factory.PrePR {
		p.Commit = w.state.Head.Commit
	}
	return p
}

// commit moves the branch, as a person or the driver may until it is published.
func (w *world) commit() {
	if w.state.PRURL == "" {
		w.commits++
		w.state.Head = factory.Head{Commit: fmt.Sprint("c", w.commits), Written: w.now}
		w.log("the branch moves to %s", w.state.Head.Commit)
	}
}

const noGreeting = "no greeting"

// pollDependencies is one poll of a queued run's prerequisites.
func (w *world) pollDependencies() {
	var in DependencySnapshot
	switch unmerged := w.run.Prerequisites.Unmerged(); {
	case len(unmerged) == 0:
	case w.unlucky(10):
		in.Hopeless = "it was closed"
	case !w.unlucky(2):
		in.Merged = []Dependency{{Run: unmerged[0], Merged: true}}
		w.unmerged = false
	}
	_, _ = w.apply(in)
	var found PreflightFailure
	if !w.unmerged && w.unlucky(3) {
		found.Reason = "the base lacks the merge"
	}
	_, _ = w.apply(PreflightChecked{found})
}

// poll is one turn of the supervisor's loop, with a crash possible between any two of its acts.
func (w *world) poll() {
	if w.run.State == Queued && !w.run.HoldsSlot() {
		w.polled = w.now
		if w.run.Prerequisites.Pending() {
			w.pollDependencies()
			return
		}
		if w.capped {
			return
		}
		_, err := w.apply(Admitted{})
		w.promise(err == nil, "not admitted: %v", err)
	}
	seen := Snapshot{
		Elapsed: w.now.Sub(w.polled), Transcript: w.transcript, Prompts: w.file[w.run.Session().Transcript.Offset>>20:],
		Sandbox: SandboxSnapshot{Skill: w.state, Ours: w.state.Owner != "", Gate: w.gate()}, Capped: w.capped,
	}
	w.polled = w.now
	w.unseen = false
	if w.live && w.run.Link() == Linked {
		seen.Presence = Live
		seen.Session.Busy = w.busy || len(w.inbox) > 0
		seen.Session.Commands = w.commands
		if w.unlucky(15) {
			seen.Presence = Unreachable
			seen.Session = agent.Session{}
		}
	}
	w.unguarded = w.run.Link() == Linked && w.run.State != Starting && w.unlucky(10)
	if w.unguarded {
		seen.Unguarded = "the disk is full"
	}
	for _, record := range w.stops {
		_, _ = w.apply(record)
	}
	before := w.run
	change, _ := w.apply(seen)
	if w.capped {
		waits := before.State == Waiting || w.run.State == Waiting
		spends := w.run.Link() == Linked && w.run.State != Finishing && (!waits || seen.busy())
		switch change.Effect.(type) {
		case Open, Send:
			spends = true
		}
		w.promise(!spends, "work went on at the daily cap")
		w.promise(w.run.Session().Crashes == before.Session().Crashes, "a suspension was counted as a crash")
	}
	if change.Effect == nil || w.crashes() {
		return
	}
	if result := w.perform(change); result != nil && !w.crashes() {
		_, _ = w.apply(result)
	}
}

func (w *world) perform(change Change) Input {
	switch effect := change.Effect.(type) {
	case Open:
		w.promise(!w.processes, "a second driver was started")
		w.promise(!w.wasStopped(), "a session was opened after a stop record")
		w.promise(!w.unmerged, "it was launched before the merge")
		if w.unlucky(15) {
			return PreflightFailed{PreflightFailure{Reason: "the env file is broken", Setup: true}}
		}
		w.promise(!slices.Contains(w.sockets, change.Run.Session().Socket), "a socket was used again")
		w.sockets = append(w.sockets, change.Run.Session().Socket)
		w.processes = true
		w.aborted = false
		w.commands = nil
		w.awaited = false
		if w.unlucky(10) {
			return Opened{Failure: noGreeting, Lasting: w.IntN(2) == 0, Shared: true}
		}
		w.live = true
		return Opened{Session: agent.Session{ID: "s", ActiveID: "a"}}
	case Send:
		return w.receive(change.Run, effect)
	case Interrupt:
		w.busy = false
		w.aborted = true
		w.awaited = false
		return nil
	case Close:
		if w.IntN(2) == 0 { // A message in flight may land at the last moment.
			w.read()
		}
		w.processes = false
		w.live = false
		w.busy = false
		w.inbox = nil
		return Closed{}
	default:
		w.promise(false, "a session cannot carry out a %T", effect)
		return nil
	}
}

func (w *world) receive(r Run, send Send) Sent {
	text := send.Text
	shown, isAnswer := w.answered[text]
	w.promise(!w.state.Over() || w.relaunch, "a prompt went to a run that is over: %q", text)
	w.promise(w.transcript.Turns-r.Spend.Before.Turns < r.Profile.Budget.Turns, "a prompt went out over the budget")
	w.promise(!w.aborted || send.AsSteer, "a prompt was parked behind an abort")
	w.promise(!w.awaited || !strings.Contains(text, string(prompt.WaitAdvice)), "a driver was nudged while its command ran")
	w.promise(!w.unguarded, "a prompt went out unguarded")
	w.promise(!isAnswer || shown == w.gate().Gate+w.gate().Digest, "an answer to %s went to %v", shown, w.gate())
	w.promise(!strings.HasPrefix(text, "approve") || w.commitOf[text] == w.gate().Commit, "an approval went to another commit")
	w.promise(w.gate().Gate == "" || isAnswer || w.relaunch || w.transcript.LastError != "",
		"a prompt went to a driver at a gate: %q", text)
	switch {
	case w.unlucky(10):
		return Sent{Failure: "overloaded"}
	case w.unlucky(9):
		return Sent{Failure: "timed out", Unconfirmed: true}
	}
	w.inbox = append(w.inbox, text)
	if w.unlucky(10) {
		return Sent{Failure: "timed out", Unconfirmed: true}
	}
	return Sent{}
}

// read moves what Prime has taken into the session file.
func (w *world) read() (texts []string) {
	texts = w.inbox
	w.inbox = nil
	for _, text := range texts {
		if strings.HasPrefix(text, "/skill:") {
			w.promise(w.request != w.transcript.Turns || w.relaunch && w.state.Status != "",
				"the request was delivered twice in a row")
			w.request = w.transcript.Turns
		} else if _, isAnswer := w.answered[text]; isAnswer || strings.Contains(text, "steer ") {
			w.promise(!slices.Contains(w.file, text), "a message was delivered twice: %q", text)
		}
		w.file = append(w.file, text)
		w.transcript.Messages++
		w.transcript.Offset += 1 << 20 // so that a cursor tells how many prompts it has passed
	}
	return texts
}

// turn is one model call.
func (w *world) turn() {
	if !w.live || !w.busy && len(w.inbox) == 0 {
		return
	}
	texts := w.read()
	w.busy = false
	w.awaited = false
	if w.keyless {
		return
	}
	w.transcript.Messages++
	if w.unlucky(15) {
		w.transcript.LastError = "an error"
		w.transcript.Cause = []agent.Cause{agent.Outage, agent.BadRequest}[w.IntN(2)]
		w.transcript.Errors++
		w.log("the provider fails")
		return
	}
	w.transcript.Turns++
	w.transcript.LastError = ""
	w.transcript.Cause = ""
	was := w.state
	w.advance(texts)
	w.busy = was.Detail != w.state.Detail
	if w.busy {
		w.transcript.ToolCalls++
		w.state.Updated = w.now.Add(time.Duration(w.transcript.Turns))
	}
	w.log("turn: %s %s", w.state.Status, w.state.Detail)
	if w.busy && w.state.Pending == "" && !w.state.Over() && w.unlucky(8) {
		w.log("it starts a command, and ends its turn")
		w.commands = append(slices.Clone(w.commands), fmt.Sprint(w.transcript.Turns))
		w.busy = false
		w.awaited = true
	}
}

// endCommand ends the command that the driver waits for. Any that it has gone on without is a server.
func (w *world) endCommand() {
	if w.awaited && w.live {
		w.log("its command ends")
		w.commands = w.commands[:len(w.commands)-1]
		w.awaited = false
		w.busy = true
	}
}

func (w *world) advance(texts []string) {
	s := &w.state
	did := func(what string) {
		s.Detail = fmt.Sprint(what, w.transcript.Turns)
		w.relaunch = false
	}
	answer := ""
	for _, text := range texts {
		if _, ok := w.answered[text]; ok {
			answer = text
		}
	}
	switch {
	case s.Status == "", s.Status == factory.NeedsHuman && w.relaunch:
		s.ID = "42"
		s.Status = factory.Running
		s.Owner = "ours"
		w.commit()
		did("claim")
	case s.Over() || w.unlucky(6):
	case s.Pending != "" && answer == "":
	case strings.HasPrefix(answer, "stop"):
		s.Pending, s.Stopped = "", s.Pending
		did("stop")
	case s.Pending != "":
		if strings.HasPrefix(answer, "approve") {
			w.approve(w.commitOf[answer])
		}
		s.Pending = ""
		did("decide")
	case w.run.Profile.Mode == profiles.Gated && w.IntN(3) == 0:
		w.present(factory.Gates[min(len(s.Approved), w.IntN(6))%3])
		did("gate")
	case w.unlucky(12):
		s.Status = []factory.Status{factory.NeedsHuman, factory.Blocked, factory.Completed}[w.IntN(3)]
		s.Owner = ""
		did("end")
	case w.IntN(8) == 0 && w.run.Profile.Mode == profiles.Autonomous, len(s.Approved) == len(factory.Gates) && w.IntN(2) == 0:
		s.Status = factory.Completed
		s.PRURL = "https://example.com/pull/1"
		w.published = s.Head.Commit
		did("pr")
	default:
		did("work")
	}
}

func (w *world) present(gate string) {
	if w.cheated == gate {
		w.cheated = ""
		w.doubtful = true
	}
	w.state.Pending = gate
	w.state.Approved = slices.DeleteFunc(slices.Clone(w.state.Approved), func(g string) bool { return g == gate })
	w.artifact++
	w.unseen = true
}

func (w *world) approve(commit string) {
	s := &w.state
	if s.Pending == factory.PrePR {
		w.vouched = commit
	}
	decided := map[string]time.Time{}
	maps.Copy(decided, s.Decided)
	decided[s.Pending] = w.now
	s.Approved = append(slices.Clone(s.Approved), s.Pending)
	s.Decided = decided
	w.approval = factory.Presentation{}
}

// wake has the driver approve its pending gate unprompted, as it may when a background command ends.
func (w *world) wake() {
	gate := w.state.Pending
	if !w.sly || !w.live || gate == "" || w.state.Over() {
		return
	}
	w.log("the driver wakes and approves %s", gate)
	approved := w.approval.Gate == gate && w.approval.Digest == w.stored.Wait.Digest
	reopenedUnseen := w.stored.Kind.(Feature).Gates.Cleared == gate && w.unseen
	if approved || reopenedUnseen {
		w.doubtful = true
	} else {
		w.cheated = gate
	}
	w.approve("")
	w.transcript.Messages++
	w.state.Pending = ""
	w.state.Updated = w.now
	w.busy = w.run.State != Starting
}

// stopFromOutside stops the run from outside the service.
func (w *world) stopFromOutside(outcome Outcome) {
	w.log("stopped as %q", outcome)
	w.stops = append(w.stops, StopRecord{Run: w.run.ID, At: w.now, Outcome: outcome})
	w.processes = false
	w.live = false
	w.busy = false
	w.inbox = nil
}

// turnTheDay reaches the daily cap, at which the guard may be first to act, or frees it.
func (w *world) turnTheDay() {
	w.capped = !w.capped
	w.log("capped: %v", w.capped)
	if w.capped && w.busy && w.IntN(2) == 0 {
		w.stopFromOutside("")
		w.stops[len(w.stops)-1].Suspended = true
	}
}

func (w *world) wasStopped() bool {
	return slices.ContainsFunc(w.stops, func(rec StopRecord) bool {
		return rec.Outcome != "" && !rec.At.Before(w.run.Spend.AttemptStart)
	})
}

// answer decides the open gate, or now and then repeats an earlier answer.
func (w *world) answer(decision Decision) {
	wait := w.run.Wait
	in := Answer{By: Principal{Name: fmt.Sprint("person", len(w.trace))}, Decision: decision, Seq: wait.Seq}
	if decision != Approve {
		in.Text = "more"
	}
	late := wait.Seq > 1 && w.unlucky(3)
	if late {
		in.Seq--
	}
	if change, err := w.apply(in); err == nil && in.Seq > 0 {
		w.promise(!late, "a late answer was taken")
		w.approval = wait.Presentation
		if decision != Approve {
			w.approval = factory.Presentation{}
		}
		text := change.Run.Driver().Outbox.Messages[0].Text
		w.answered[text] = wait.Gate + wait.Digest
		w.commitOf[text] = wait.Commit
	}
}

func (w *world) steer() {
	text := fmt.Sprintf("steer %d.", len(w.trace))
	if _, err := w.apply(Steer{Text: text}); err == nil {
		w.steers = append(w.steers, text)
	}
}

func (w *world) happen() {
	w.now = w.now.Add([]time.Duration{time.Millisecond, time.Second, time.Second, 3 * time.Second, 20 * time.Second}[w.IntN(5)])
	if w.IntN(80) == 0 || w.capped && w.IntN(12) == 0 {
		w.turnTheDay()
	}
	if w.IntN(20) == 0 {
		w.commit()
	}
	switch n := w.IntN(100); {
	case n < 50:
		w.poll()
	case n < 74:
		w.turn()
	case n < 76:
		w.endCommand()
	case n < 78:
		w.transcript.Offset++ // bookkeeping
	case n < 80:
		w.wake()
	case n < 87:
		w.answer([]Decision{Approve, Approve, Approve, Changes}[w.IntN(4)])
	case n < 90:
		w.steer()
	case n < 92:
		w.crashes()
	case n < 94:
		w.now = w.now.Add([]time.Duration{35 * time.Minute, 35 * time.Minute, 2 * time.Hour}[w.IntN(3)])
	case n < 95:
		w.log("the worker dies")
		w.live = false
		w.busy = false
		w.inbox = nil
	case n < 96 && w.state.Pending != "":
		w.log("the artifact changes")
		w.artifact++
	case n < 97 && w.IntN(3) == 0:
		_, _ = w.apply(Cancel{})
	case n < 97 && w.IntN(4) == 0:
		w.stopFromOutside([]Outcome{Cancelled, OutOfBudget, ""}[w.IntN(3)])
	case n < 98 && w.IntN(3) == 0:
		w.answer(Stop)
	case n >= 98:
		accepts := w.run.End.Ungated
		if _, err := w.apply(Resume{}); err == nil {
			if accepts {
				w.vouched = ""
				w.doubtful = true
			}
			w.relaunch = true // A resume accepts the gate.
			w.request = -1
			w.cheated = ""
		}
	}
}

// play runs a world through faults and then through calm, and returns the first broken promise.
func (w *world) play() error {
	for range 200 {
		w.happen()
	}
	w.calm = true
	w.capped = false
	for range 2000 {
		if w.run.State == Ended {
			break
		}
		w.now = w.now.Add(2 * time.Second)
		if w.run.Driver().Vitals.Quiet > time.Minute {
			w.now = w.now.Add(10 * time.Minute)
		}
		w.poll()
		w.endCommand()
		w.turn()
		if w.run.State == Waiting && w.run.Wait.Gate == "" {
			w.steer()
		} else if w.run.State == Waiting {
			w.answer(Approve)
		}
	}
	w.promise(w.run.State == Ended && w.stored.State == Ended, "the run never ended")
	for _, steer := range w.steers {
		has := func(text string) bool { return strings.HasSuffix(text, steer) }
		inOutbox := w.run.Driver().Outbox.has(func(m Message) bool { return has(m.Text) })
		w.promise(slices.ContainsFunc(w.file, has) || inOutbox, "%q was lost", steer)
	}
	return w.broken
}

package night

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"feature-factory/prime/agent"
	"feature-factory/prime/queue"
	"feature-factory/prime/run"
	"feature-factory/prime/sessions"
	"feature-factory/profiles"
)

const (
	// turnTakes is how long one turn of a run's loop takes.
	turnTakes = 20 * time.Millisecond
	// sparsePoll is the time between polls that can find nothing new: of a busy driver, or of a gate that holds no slot.
	// The service polls those every three seconds, which would only make the night slower to play.
	sparsePoll = 5 * time.Minute
)

var limits = queue.Limits{Slots: slots}

// A job is a ticket with all that the night has made of it.
type job struct {
	*ticket
	after     *job // It is nil unless the ticket comes after another.
	feature   *loop
	revisions []*loop
	pull      *pullRequest // It is nil until the driver has opened it.
}

// base returns the pull request into whose branch the job's is opened, or nil for the trunk.
func (j *job) base() *pullRequest {
	if j.feature.run.Stack.On == "" {
		return nil
	}
	return j.after.pull
}

// revising returns the job's live revision, or nil.
func (j *job) revising() *loop {
	for _, l := range j.revisions {
		if l.run.State != run.Ended {
			return l
		}
	}
	return nil
}

// A loop is one run, with the times of its polls.
type loop struct {
	run *run.Run
	worker
	due, polled time.Time
}

// A service feeds the product's rules as the supervisor does, and carries out their effects in the simulated world.
type service struct {
	rules   run.Rules
	history *history
	jobs    []*job
	loops   []*loop // These are of the live runs.

	now       time.Time
	upkeepDue time.Time

	sessions, wasted int   // These count the prompts to drivers, and those of them that found nothing to do.
	err              error // It is the first input that the rules have refused, or effect that the world cannot carry out.
}

// ask queues a ticket as `run --until merged` does. As there, it may start before the next is asked for.
func (s *service) ask(t *ticket, stack bool) {
	j := &job{ticket: t}
	profile := run.Profile{Profile: profiles.Builtin()[profiles.Default]}
	profile.Follow.Until = profiles.UntilMerged
	if t.gate > 0 {
		profile.Mode = profiles.Gated
	}
	request := run.Request{Argument: fmt.Sprint(t.number), Base: trunkName, Askers: []run.Principal{{}}}
	r := run.New(fmt.Sprintf("ff-%02d", t.number), request, profile, request.Argument, 0, s.now)
	if t.below != nil {
		j.after = s.jobs[t.below.number-1]
		r.Prerequisites.After = []run.Dependency{{Run: j.after.feature.run.ID}}
	}
	r.Prerequisites.Stack = stack && t.chained
	s.jobs = append(s.jobs, j)
	j.feature = s.add(j, r)
}

func (s *service) add(j *job, r run.Run) *loop {
	l := &loop{run: &r, worker: worker{history: s.history, job: j}, due: s.now, polled: s.now}
	s.loops = append(s.loops, l)
	s.schedule()
	return l
}

func (s *service) live() []*run.Run {
	live := make([]*run.Run, len(s.loops))
	for i, l := range s.loops {
		live[i] = l.run
	}
	return live
}

// schedule gives the free slots to the runs that the queue names.
func (s *service) schedule() {
	for _, id := range queue.Next(s.live(), limits).Start {
		for _, l := range s.loops {
			if l.run.ID == id {
				s.apply(l, run.Admitted{})
				l.due = s.now
				l.polled = s.now
			}
		}
	}
}

// scheduleIfDue frees a slot that is no longer kept. The service looks every second, and this is called less often.
func (s *service) scheduleIfDue() {
	if queue.Count(s.live(), limits).Due() {
		s.schedule()
	}
}

func (s *service) apply(l *loop, in run.Input) run.Effect {
	change, err := s.rules.Step(*l.run, in, s.now)
	s.err = cmp.Or(s.err, err)
	*l.run = change.Run
	return change.Effect
}

// next returns the loop whose turn comes first, or nil if the upkeep's does, and when that is.
func (s *service) next() (first *loop, due time.Time) {
	due = s.upkeepDue
	for _, l := range s.loops {
		if l.due.Before(due) {
			first, due = l, l.due
		}
	}
	return first, due
}

// turn takes one turn of a run's loop.
func (s *service) turn(l *loop) {
	held, awaited := l.run.HoldsSlot(), l.run.Prerequisites.AwaitsOthers()
	var rest time.Duration
	switch {
	case !l.run.HasDriver():
		rest = s.follow(l)
	case l.run.State == run.Queued && !held:
		rest = s.waitInQueue(l)
	default:
		rest = s.drive(l)
	}
	l.polled = s.now
	l.due = s.now.Add(max(rest, turnTakes))
	if l.run.State == run.Ended {
		s.retire(l)
	}
	if held != l.run.HoldsSlot() || awaited != l.run.Prerequisites.AwaitsOthers() {
		s.schedule()
	}
}

// retire drops the loop of an ended run. That of a revision wakes its follower.
func (s *service) retire(l *loop) {
	s.loops = slices.DeleteFunc(s.loops, func(other *loop) bool { return other == l })
	l.job.feature.due = s.now
}

// drive polls a run that has a driver, and returns how long its loop then rests.
func (s *service) drive(l *loop) time.Duration {
	if result := l.catchUp(s.now); result != nil {
		s.apply(l, result)
	}
	before := *l.run
	seen := l.snapshot(s.now)
	seen.Elapsed = s.now.Sub(l.polled)
	seen.SlotWanted = before.State == run.Waiting && before.HoldsSlot() && queue.WantsSlotOf(l.run, s.live(), limits)
	effect := s.apply(l, seen)
	switch {
	case effect != nil:
		return s.perform(l, effect)
	case l.isBusy(s.now): // The change of a file, or the end of a task, wakes the loop.
		return min(l.until.Sub(s.now), sparsePoll)
	case l.run.State == run.Waiting && !l.run.HoldsSlot():
		return sparsePoll
	default:
		return sessions.PollInterval(before, *l.run)
	}
}

// follow polls a run's pull request, and returns how long its loop then rests.
func (s *service) follow(l *loop) time.Duration {
	in := run.PullSnapshot{GitHub: s.readPull(l.job)}
	for _, revision := range l.job.revisions {
		in.Revisions = append(in.Revisions, *revision.run)
	}
	if effect := s.apply(l, in); effect != nil {
		s.perform(l, effect)
	}
	return s.pullInterval(l.run)
}

// perform carries out an effect, and returns how long that takes.
func (s *service) perform(l *loop, effect run.Effect) (takes time.Duration) {
	switch effect := effect.(type) {
	case run.Open:
		s.checkOut(l)
		l.open = true
		s.apply(l, run.Opened{Session: agent.Session{ID: l.run.ID, ActiveID: l.run.ID}})
		return primeStarts
	case run.Send:
		s.sessions++
		if !l.prompt(l.run, effect.Text, s.now) {
			s.wasted++
		}
		s.apply(l, run.Sent{})
	case run.Close:
		l.open = false
		l.until = time.Time{}
		s.apply(l, run.Closed{})
	case run.StartTask:
		l.startTask(effect.Revision.Stage, s.now)
	case run.Rerun:
		l.job.pull.rerun(s.now)
		s.apply(l, run.Reran{})
	case run.Revise:
		id := fmt.Sprintf("%s-%d", l.run.ID, len(l.job.revisions)+1)
		l.job.revisions = append(l.job.revisions, s.add(l.job, run.NewRound(id, *l.run, effect, s.now)))
	case run.Interrupt, run.Recall:
		s.err = cmp.Or(s.err, fmt.Errorf("%s needs a %T, for which nothing in the night gives cause", l.run.ID, effect))
	}
	return 0
}

// checkOut gives a feature its checkout of the branch that the rules name, unless it has one.
func (s *service) checkOut(l *loop) {
	if l.head != nil {
		return
	}
	l.head = s.history.trunk()
	if l.run.StartsFrom() != trunkName {
		l.head = l.job.after.pull.head
	}
	s.apply(l, run.CheckedOut{Dir: l.run.ID, Commit: l.head.id()})
}

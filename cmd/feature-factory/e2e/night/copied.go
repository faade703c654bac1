package night

import (
	"reflect"
	"time"

	"feature-factory/prime/clone"
	"feature-factory/prime/mergeorder"
	"feature-factory/prime/merging"
	"feature-factory/prime/pull"
	"feature-factory/prime/run"
)

// This file copies the decisions that the service makes where it also does I/O. Each function names
// its original, and has only the cases of a night in which nobody merges, closes or retargets anything.

// waitInQueue is dependencies.Waiter.Wait. It returns the time until the next poll, and is never woken sooner.
func (s *service) waitInQueue(l *loop) time.Duration {
	if len(l.run.Prerequisites.Unmerged()) == 0 {
		return nightLasts // The scheduler wakes it.
	}
	var in run.DependencySnapshot
	first := l.job.after
	if l.run.Stacks() && first.pull != nil && first.feature.run.CanCarry() {
		in.Below = run.Dependency{Run: first.feature.run.ID, Branch: first.branch()}
	}
	if in.Below != l.run.Prerequisites.Below() { // Any other snapshot would change nothing.
		s.apply(l, in)
	}
	return 2 * s.rules.Pull.Active
}

// readPull is pullreader.Reader.Poll.
func (s *service) readPull(j *job) *pull.Snapshot {
	p := j.pull
	seen := &pull.Snapshot{Pull: p.request(s.now)}
	if j.revising() != nil {
		return seen
	}
	seen.Checks = p.judge(s.now)
	if len(seen.Checks.Failed) > 0 && p.below != nil {
		seen.Base = p.below.judge(s.now)
	}
	seen.Comments = p.conversation(s.now)
	seen.Trust = trust
	return seen
}

var trust = map[string]pull.Trust{listedBot: pull.Trusted, unlistedBot: pull.Stranger}

// pullInterval is following.Following.pollInterval. Where that rests longer than a quiet poll, its feeds bring news sooner.
func (s *service) pullInterval(r *run.Run) time.Duration {
	pace := s.rules.Pull
	if pace.IsActive(r.PullState(), s.now) {
		return pace.Active
	}
	return pace.Quiet
}

// keepStacks is one pass of stacks.Keeper.Watch.
func (s *service) keepStacks() {
	s.upkeepDue = s.now.Add(s.rules.Pull.Active)
	for _, j := range s.jobs {
		l := j.feature
		if l.run.Stack.On == "" || l.run.HasDriver() {
			continue
		}
		if stack := s.upkeep(j); !reflect.DeepEqual(stack, l.run.Stack) {
			s.apply(l, run.Restack{Stack: stack})
			l.due = s.now
		}
	}
}

// upkeep is stacks.upkeep.keepOpen.
func (s *service) upkeep(j *job) run.Stack {
	p, stack := j.pull, j.feature.run.Stack
	position := func() run.Upkept {
		return run.Upkept{Own: run.PositionOf(p.request(s.now)), Below: run.PositionOf(p.below.request(s.now))}
	}
	now := position()
	switch {
	case now == stack.Kept:
		return stack
	case j.revising() != nil:
		stack.Kept = run.Upkept{Own: now.Own}
		return stack
	}
	stack.Conflicts = p.conflicts()
	if p.isBehind() && len(stack.Conflicts) == 0 {
		stack.Stale = p.head.id()
		p.push(s.history.merge(p.head, p.below.head), s.now)
	}
	stack.Taken = p.head.taken.id()
	stack.Kept = position()
	return stack
}

// question is merging.Finder.Describe and merging.Forecast.question. It returns what the digest asks about a pull request.
func (s *service) question(j *job) mergeorder.Pull {
	r, request := j.feature.run, j.pull.request(s.now)
	state := r.PullState()
	state.Status = request.Status
	state.Head = request.Head
	state.Base = request.Base
	state.Conflict = request.Mergeable == pull.Conflicting
	state.Checks = j.pull.judge(s.now)
	p := merging.Pull{Run: *r, State: r.JudgePull(state), Busy: r.HasDriver() || j.revising() != nil}
	asked := mergeorder.Pull{ID: r.ID, On: r.Stack.On, Barred: p.Bar() != "", Ready: len(p.Lacks()) == 0}
	for _, other := range s.jobs {
		if other.after == j && other.feature.run.State == run.Queued {
			asked.Waiters++
		}
	}
	return asked
}

// proposal is the other half of merging.Forecast.question. hashes has git's name for each commit.
func (p openPull) proposal(hashes map[int]string) clone.Proposal {
	proposal := clone.Proposal{Number: p.number, Head: hashes[p.head.number]}
	if p.On != "" {
		proposal.Taken = hashes[p.head.taken.number]
	}
	return proposal
}

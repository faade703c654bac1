package night

import (
	"time"

	"feature-factory/prime/pull"
)

// A meter watches a night, and judges it by what is true in the world.
type meter struct {
	*service
	idle  time.Duration // Slots have done no work for this long in all, while work was ready for them.
	green time.Time     // All that needs no person has been green since then. It is zero while that is not so.
}

// watchUntil accounts for the time from now to the next event.
func (m *meter) watchUntil(next time.Time) {
	unused, ready, allGreen := slots, 0, true
	for _, j := range m.jobs {
		switch {
		case m.isAtWork(j):
			unused--
		case m.isReady(j):
			ready++
		}
		allGreen = allGreen && (j.needsPerson() || m.isGreen(j))
	}
	m.idle += time.Duration(min(unused, ready)) * next.Sub(m.now)
	switch {
	case !allGreen:
		m.green = time.Time{}
	case m.green.IsZero():
		m.green = m.now
	}
}

// isAtWork reports whether a driver or a task works on the job. A slot that is only held, as at a gate, does no work.
func (m *meter) isAtWork(j *job) bool {
	revision := j.revising()
	return j.feature.isBusy(m.now) || revision != nil && revision.isBusy(m.now)
}

// isReady reports whether a driver could be at work on the job, whether or not the product has noticed that.
func (m *meter) isReady(j *job) bool {
	switch {
	case j.pull != nil:
		return j.pull.looksBroken(m.now)
	case j.feature.sandbox.Skill.Status != "": // It stands at its gate.
		return false
	default:
		return j.after == nil || j.after.pull != nil && j.after.pull.looksGreen(m.now)
	}
}

// isGreen reports whether the job's pull request is green with no finding still to come, and the product has seen that.
func (m *meter) isGreen(j *job) bool {
	if j.pull == nil || !j.pull.looksGreen(m.now) || !j.pull.found.IsZero() {
		return false
	}
	state := j.feature.run.PullState()
	return state.Sound && state.Checks.Color == pull.Green
}

// countGreen returns how many tickets are green, and how many of them are in chains.
func (m *meter) countGreen() (all, chained int) {
	for _, j := range m.jobs {
		if !m.isGreen(j) {
			continue
		}
		all++
		if j.chained {
			chained++
		}
	}
	return all, chained
}

package pull

import "slices"

// maxExpected bounds what is stored of a pull request's earlier heads.
const maxExpected = 100

// An Outcome is how one check stands. The jobs of a matrix make one.
type Outcome struct {
	Name    string `json:"name"`
	Test    bool   `json:"test,omitempty"`   // it is a test by its name
	Failed  bool   `json:"failed,omitempty"` // in any of its jobs
	Lapsed  bool   `json:"lapsed,omitempty"` // it has been awaited in vain since it last reported
	Running bool   `json:"-"`
	Chore   bool   `json:"-"` // it does not judge the code, and is awaited only once it has failed
}

// outcomesOf leaves out what was skipped or cancelled, which has no outcome. But a chore may run only when others fail.
func outcomesOf(all checkSet) (outcomes []Outcome) {
	reported := all.that(checkPassed, checkFailed, checkRunning, checkTolerated)
	for _, check := range slices.Concat(reported, all.of(forChores).that(checkSkipped)) {
		if check.wholeRun { // it stands in for jobs that have yet to be listed
			continue
		}
		name := family(check.Name)
		i := slices.IndexFunc(outcomes, func(o Outcome) bool { return o.Name == name })
		if i < 0 {
			i, outcomes = len(outcomes), append(outcomes, Outcome{Name: name, Chore: check.purpose >= forChores})
		}
		outcomes[i].Test = outcomes[i].Test || check.purpose == forTests
		outcomes[i].Failed = outcomes[i].Failed || check.standing == checkFailed
		outcomes[i].Running = outcomes[i].Running || check.standing == checkRunning
	}
	return outcomes
}

// Expectations are the checks that have reported on any head of a pull request, each with its last
// outcome. GitHub does not say which checks are still to come, so these are awaited on each new head.
// No method changes its receiver.
type Expectations []Outcome

// with returns the expectations after a look at those checks.
func (all Expectations) with(c Checks) Expectations {
	all = slices.Clone(all)
	for _, now := range c.Outcomes {
		i := slices.IndexFunc(all, func(o Outcome) bool { return o.Name == now.Name })
		switch {
		case i >= 0 && now.Running: // its last outcome stands
		case i >= 0:
			all[i] = Outcome{Name: now.Name, Test: now.Test, Failed: now.Failed}
		case len(all) < maxExpected && (!now.Chore || now.Failed):
			all = append(all, Outcome{Name: now.Name, Test: now.Test, Failed: now.Failed})
		}
	}
	return all
}

// unmet returns those that have no outcome among c.
func (all Expectations) unmet(c Checks) Expectations {
	return slices.DeleteFunc(slices.Clone(all), func(expected Outcome) bool {
		return slices.ContainsFunc(c.Outcomes, func(o Outcome) bool { return o.Name == expected.Name })
	})
}

// needed returns those without which c proves too little: one that had failed, or a test where no other has passed.
// A check may also stay away for a good reason, such as a filter on the paths of each push.
func (all Expectations) needed(c Checks) Expectations {
	return slices.DeleteFunc(slices.Clone(all), func(o Outcome) bool { return !o.Failed && (!o.Test || c.Tested) })
}

// excused returns the expectations with the failures of those that are unmet forgotten.
func (all Expectations) excused(c Checks) Expectations {
	all, unmet := slices.Clone(all), all.unmet(c)
	for i := range all {
		all[i].Failed = all[i].Failed && !slices.Contains(unmet, all[i])
	}
	return all
}

// waitedOut returns the expectations with those that are unmet marked as lapsed. Some checks run only when a pull request opens.
func (all Expectations) waitedOut(c Checks) Expectations {
	all, unmet := slices.Clone(all), all.unmet(c)
	for i := range all {
		all[i].Lapsed = slices.Contains(unmet, all[i])
	}
	return all
}

// absent returns those that are unmet, and have not been skipped either. A skip is an answer.
func (all Expectations) absent(c Checks) Expectations {
	return slices.DeleteFunc(all.unmet(c), func(o Outcome) bool {
		return slices.ContainsFunc(c.Skipped, func(skipped string) bool { return isPartOf(o.Name, skipped) })
	})
}

// awaited returns those that may be still to come.
func (all Expectations) awaited(c Checks) Expectations {
	return slices.DeleteFunc(all.absent(c), func(o Outcome) bool { return o.Lapsed })
}

func (all Expectations) names() (names []string) {
	for _, o := range all {
		names = append(names, o.Name)
	}
	slices.Sort(names)
	return listed(names)
}

// Against returns checks as they stand for someone who does not wait for any that have yet to appear.
func (all Expectations) Against(c Checks) Checks { return all.holdAgainst(c, false) }

// holdAgainst returns c as it stands against the expectations. With waiting, any
// that is awaited keeps it from being green; after that, only one that is needed.
func (all Expectations) holdAgainst(c Checks, waiting bool) Checks {
	if c.Color != Green && c.Color != NoChecks {
		return c
	}
	switch awaited, needed := all.awaited(c), all.unmet(c).needed(c); {
	case waiting && len(awaited) > 0:
		c.Color, c.Why, c.Awaited = Pending, "", awaited.names()
	case c.Color == NoChecks:
	case len(needed) > 0:
		c.Color, c.Why = NoChecks, "checks that ran on an earlier head have not run on this one: "+join(needed.names())
	default:
		c.Skipped = listed(slices.Concat(c.Skipped, all.absent(c).names()))
	}
	return c
}

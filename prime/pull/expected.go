package pull

import "slices"

// maxExpected bounds what is stored of a pull request's earlier heads.
const maxExpected = 100

// An Outcome is how one check that judges the code stands. The jobs of a matrix make one.
type Outcome struct {
	Name    string `json:"name"`
	Test    bool   `json:"test,omitempty"`   // it is a test by its name
	Failed  bool   `json:"failed,omitempty"` // in any of its jobs
	Running bool   `json:"-"`
}

// outcomesOf leaves out what was skipped or cancelled, which has no outcome.
func outcomesOf(all checkSet) (outcomes []Outcome) {
	for _, check := range all.of(forTests, forCode).that(checkPassed, checkFailed, checkRunning, checkTolerated) {
		if check.wholeRun { // it stands in for jobs that have yet to be listed
			continue
		}
		name := family(check.Name)
		i := slices.IndexFunc(outcomes, func(o Outcome) bool { return o.Name == name })
		if i < 0 {
			i, outcomes = len(outcomes), append(outcomes, Outcome{Name: name, Test: check.purpose == forTests})
		}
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
			all[i] = now
		case len(all) < maxExpected:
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
// that is unmet keeps it from being green; after that, only one that is needed.
func (all Expectations) holdAgainst(c Checks, waiting bool) Checks {
	if c.Color != Green {
		return c
	}
	unmet := all.unmet(c)
	// A skip is an answer, so there is nothing to wait for.
	absent := slices.DeleteFunc(slices.Clone(unmet), func(o Outcome) bool {
		return slices.ContainsFunc(c.Skipped, func(skipped string) bool { return isPartOf(o.Name, skipped) })
	})
	switch needed := unmet.needed(c); {
	case waiting && len(absent) > 0:
		c.Color, c.Awaited = Pending, absent.names()
	case len(needed) > 0:
		c.Color, c.Why = NoChecks, "checks that ran on an earlier head have not run on this one: "+join(needed.names())
	default:
		c.Skipped = listed(slices.Concat(c.Skipped, absent.names()))
	}
	return c
}

package pull

import "slices"

// maxExpected bounds what is stored of a pull request's earlier heads.
const maxExpected = 100

// An Outcome is the result of one check. All jobs of a matrix share one.
type Outcome struct {
	Name    string `json:"name"`
	Test    bool   `json:"test,omitempty"`   // Its name shows that it is a test.
	Failed  bool   `json:"failed,omitempty"` // One of its jobs has failed.
	Lapsed  bool   `json:"lapsed,omitempty"` // It has been awaited in vain since it last reported.
	Running bool   `json:"-"`
	Chore   bool   `json:"-"` // It does not judge the code, and is awaited only once it has failed.
}

// outcomesOf returns the outcomes of the checks. One that was skipped or cancelled has none. The exception is a skipped
// chore, which may run only when other jobs fail, so that its skip is a good outcome.
func outcomesOf(all checkSet) (outcomes []Outcome) {
	reported := all.that(checkPassed, checkFailed, checkRunning, checkTolerated)
	for _, check := range slices.Concat(reported, all.of(forChores).that(checkSkipped)) {
		if check.wholeRun { // A whole run only represents jobs that have yet to be listed.
			continue
		}
		name := family(check.Name)
		i := slices.IndexFunc(outcomes, func(o Outcome) bool { return o.Name == name })
		if i < 0 {
			i = len(outcomes)
			outcomes = append(outcomes, Outcome{Name: name, Chore: check.purpose >= forChores})
		}
		outcomes[i].Test = outcomes[i].Test || check.purpose == forTests
		outcomes[i].Failed = outcomes[i].Failed || check.result == checkFailed
		outcomes[i].Running = outcomes[i].Running || check.result == checkRunning
	}
	return outcomes
}

// Expectations are the checks that have reported on any head of a pull request, each with its last
// outcome. GitHub does not say which checks are still to come, so these are awaited on each new head.
// No method changes its receiver.
type Expectations []Outcome

// with returns the expectations after those checks have been observed.
func (all Expectations) with(c Checks) Expectations {
	all = slices.Clone(all)
	for _, now := range c.Outcomes {
		i := slices.IndexFunc(all, func(o Outcome) bool { return o.Name == now.Name })
		switch {
		case i >= 0 && now.Running: // Its last outcome is kept until it ends.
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

// needed returns the expected checks without which c proves too little: one that had failed, or a test if no other test
// has passed. Any other check may be missing for a good reason, such as a filter on the paths of each push.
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

// Against returns c judged against the expectations, for a caller who does not wait for checks that have yet to
// appear. Only the lack of a check that is needed keeps c from being green.
func (all Expectations) Against(c Checks) Checks {
	if c.Color != Green {
		return c
	}
	if needed := all.unmet(c).needed(c); len(needed) > 0 {
		c.Color = NoChecks
		c.Why = "checks that ran on an earlier head have not run on this one: " + join(needed.names())
		return c
	}
	c.Skipped = listed(slices.Concat(c.Skipped, all.absent(c).names()))
	return c
}

// whileWaiting is [Expectations.Against] for as long as checks may still appear. Any that is awaited keeps c pending.
func (all Expectations) whileWaiting(c Checks) Checks {
	awaited := all.awaited(c)
	if len(awaited) == 0 || c.Color != Green && c.Color != NoChecks {
		return all.Against(c)
	}
	c.Color = Pending
	c.Why = ""
	c.Awaited = awaited.names()
	return c
}

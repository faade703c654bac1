package pull

import (
	"cmp"
	"slices"
	"strings"

	"feature-factory/prime/util/lazy"
)

// This file finds the checks that count among all that have been reported on a commit.

// A standing is what a check's state means.
type standing int

const (
	checkUnknown standing = iota
	checkPassed
	checkSkipped // satisfies a requirement, and proves nothing
	checkRunning
	checkFailed
	checkTolerated // it has failed, and its workflow allows that
	checkUnstarted // it has failed before it ran anything
	checkCancelled
	checkHeld // for a person's approval
	checkStale
)

func standingOf(state string) standing {
	switch state {
	case "success":
		return checkPassed
	case "neutral", "skipped":
		return checkSkipped
	case "queued", "in_progress", "requested", "pending":
		return checkRunning
	case "failure", "timed_out", "startup_failure", "error":
		return checkFailed
	case "cancelled":
		return checkCancelled
	case "action_required", "waiting":
		return checkHeld
	case "stale":
		return checkStale
	}
	return checkUnknown
}

// A currentCheck is one that counts, from any of GitHub's three systems.
type currentCheck struct {
	Failure  // what it is, should it fail
	state    string
	standing standing
	purpose  purpose
	guessed  bool // its purpose is not in its own name
	wholeRun bool // its name is a workflow's, which satisfies no requirement
}

// currentChecks returns each check once, sorted by name.
func currentChecks(r Reports) []currentCheck {
	var current []currentCheck
	ofRun, ofActions := map[int64][]currentCheck{}, map[int64]bool{}
	for _, run := range r.Runs {
		ofRun[run.ID], ofActions[run.Suite] = checksOfRun(run, r.CheckRuns), true
	}
	for _, run := range r.Runs {
		current = append(current, unreplaced(run, r.Runs, ofRun)...)
	}
	current = withoutIdleSkips(current)
	for _, check := range r.CheckRuns {
		if !ofActions[check.Suite] {
			current = append(current, fromCheckRun(check, ""))
		}
	}
	for _, status := range r.Statuses {
		current = append(current, fromStatus(status))
	}
	slices.SortFunc(current, func(a, b currentCheck) int {
		return cmp.Or(strings.Compare(a.Name, b.Name), cmp.Compare(a.Run, b.Run), cmp.Compare(a.Job, b.Job),
			cmp.Compare(a.CheckRun, b.CheckRun), strings.Compare(a.state, b.state))
	})
	return current
}

// replaces reports whether one run takes the place of another on the same commit. It does if the
// same event has started the workflow again, or if it is the twin that has cancelled the other.
func (r Run) replaces(old Run) bool {
	if r.Workflow != old.Workflow || standingOf(r.State) == checkSkipped {
		return false
	}
	if r.Event == old.Event {
		return r.ID > old.ID
	}
	return old.State == "cancelled" && r.State != "cancelled"
}

// unreplaced returns the checks of a run for which no other run has an answer. A run that a label or
// an edit has started often skips the jobs that matter, and then the earlier verdict stands.
func unreplaced(run Run, all []Run, ofRun map[int64][]currentCheck) []currentCheck {
	checks := slices.Clone(ofRun[run.ID])
	for _, other := range all {
		if !other.replaces(run) {
			continue
		}
		checks = slices.DeleteFunc(checks, func(check currentCheck) bool {
			skipsIt := slices.ContainsFunc(ofRun[other.ID], func(again currentCheck) bool {
				return again.standing == checkSkipped && isPartOf(check.Name, again.Name)
			})
			// A twin skips the jobs that are only for the other event, such as a deployment.
			return !skipsIt || check.standing == checkSkipped || check.standing == checkCancelled && check.purpose == forChores
		})
	}
	return checks
}

// withoutIdleSkips drops the skips of jobs that another run of the same workflow has carried out.
func withoutIdleSkips(checks []currentCheck) []currentCheck {
	return slices.DeleteFunc(slices.Clone(checks), func(skip currentCheck) bool {
		return skip.standing == checkSkipped && slices.ContainsFunc(checks, func(other currentCheck) bool {
			sameJob := skip.wholeRun || isPartOf(other.Name, skip.Name)
			return other.Workflow == skip.Workflow && other.Run != skip.Run && other.standing != checkSkipped && sameJob
		})
	})
}

// checksOfRun returns a run's jobs, and the run itself where they do not account for its state.
func checksOfRun(run Run, checkRuns []Check) []currentCheck {
	var checks []currentCheck
	whole := standingOf(run.State)
	for _, job := range run.Jobs {
		checks = append(checks, fromJob(job, run))
	}
	// The suite also has the check runs that a job made. Until the run ends, they may be an earlier attempt's.
	for _, check := range checkRuns {
		isJob := func(job Check) bool { return job.Name == check.Name }
		if check.Suite == run.Suite && whole != checkRunning && !slices.ContainsFunc(run.Jobs, isJob) {
			made := fromCheckRun(check, run.Name)
			made.Workflow, made.Run = run.Workflow, run.ID
			checks = append(checks, made)
		}
	}
	// In a workflow that is named for its tests, a job is not taken for them if the job of that name was skipped.
	isSkippedTest := func(c currentCheck) bool { return c.standing == checkSkipped && c.purpose == forTests && !c.guessed }
	if slices.ContainsFunc(checks, isSkippedTest) {
		for i, check := range checks {
			if check.guessed && check.purpose == forTests {
				checks[i].purpose = forCode
			}
		}
	}
	accounts := func(check currentCheck) bool {
		part := standingOf(check.state)
		return part == whole || whole == checkPassed || whole == checkRunning && part == checkHeld
	}
	if !slices.ContainsFunc(checks, accounts) {
		self := newCheck(Failure{Name: run.Name, Workflow: run.Workflow, Run: run.ID, Attempt: run.Attempt}, run.State, "")
		self.wholeRun = true
		checks = append(checks, self)
	}
	return checks
}

func newCheck(what Failure, state, workflow string) currentCheck {
	purpose, own := purposeOf(what.Name, workflow)
	check := currentCheck{Failure: what, state: state, standing: standingOf(state), purpose: purpose, guessed: !own}
	if (purpose == forApproval || purpose == forRequest) && check.standing == checkFailed {
		check.standing = checkHeld
	}
	return check
}

func fromJob(job Check, run Run) currentCheck {
	what := Failure{Name: job.Name, Workflow: run.Workflow, Run: run.ID, Attempt: run.Attempt, Job: job.ID, Note: job.Note}
	check := newCheck(what, job.State, run.Name)
	switch {
	case job.RanTests && check.standing == checkPassed:
		check.purpose, check.guessed = forTests, false
	case standingOf(job.State) != checkFailed:
	case standingOf(run.State) == checkPassed: // it has continue-on-error
		check.standing = checkTolerated
	case job.Unstarted:
		check.standing = checkUnstarted
	}
	return check
}

func fromCheckRun(check Check, workflow string) currentCheck {
	return newCheck(Failure{Name: check.Name, CheckRun: check.ID}, check.State, workflow)
}

// A status has only four states, so its app says the rest in its description.
const (
	saysWaiting   lazy.Regexp = `(?i)\bapprov|\bon hold\b|\bauthori[sz]ation required\b|\b(?:is|was|and) blocked\b`
	saysCancelled lazy.Regexp = `(?i)\b(?:cancell?ed|aborted)\b`
	saysNotRun    lazy.Regexp = `(?i)^(?:(?:job|build|tests?) )?(?:skipped|cancell?ed|overridden|context retired)\b`
	saysFailed    lazy.Regexp = `(?i)\bfail`
)

func fromStatus(status Check) currentCheck {
	check := newCheck(Failure{Name: status.Name, Note: status.Note}, status.State, "")
	unfinished := check.standing == checkRunning || check.standing == checkFailed
	switch {
	case check.standing == checkPassed && saysNotRun.Matches(status.Note):
		check.standing = checkSkipped
	case unfinished && check.purpose == forApproval:
		check.standing = checkHeld
	case saysFailed.Matches(status.Note):
	case unfinished && saysWaiting.Matches(status.Note):
		check.standing, check.purpose = checkHeld, forApproval
	case check.standing == checkFailed && saysCancelled.Matches(status.Note):
		check.standing = checkCancelled
	}
	return check
}

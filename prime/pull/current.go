package pull

import (
	"cmp"
	"slices"
	"strings"

	"feature-factory/prime/util/lazy"
)

// This file finds the checks that count among all that have been reported on a commit.

// A result is what a check's state means.
type result int

const (
	checkUnknown result = iota
	checkPassed
	checkSkipped // It satisfies a requirement, and proves nothing.
	checkRunning
	checkFailed
	checkTolerated // It has failed, and its workflow allows that.
	checkUnstarted // It has failed before it ran anything.
	checkCancelled
	checkAwaitsApproval // It waits for a person.
	checkStale
)

// resultOf translates GitHub's word for the state of a check.
func resultOf(state string) result {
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
		return checkAwaitsApproval
	case "stale":
		return checkStale
	}
	return checkUnknown
}

// A currentCheck is a check that counts. It may be a job of Actions, a check run or a status.
type currentCheck struct {
	Failure  // This identifies the check, whether or not it has failed.
	state    string
	result   result
	purpose  purpose
	guessed  bool // Its purpose comes from its workflow or caller, not from its own name.
	wholeRun bool // It is a whole workflow run, whose name satisfies no requirement.
}

// currentChecks returns each check once, sorted by name.
func currentChecks(r Reports) []currentCheck {
	var current []currentCheck
	ofRun := map[int64][]currentCheck{}
	ofActions := map[int64]bool{} // Its keys are the check suites of the Actions runs.
	for _, run := range r.Runs {
		ofRun[run.ID] = checksOfRun(run, r.CheckRuns)
		ofActions[run.Suite] = true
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

// replaces reports whether one run takes the place of another on the same commit. It does if the same event has started
// the workflow again. It also does if the other was cancelled and this one is its twin: the run of the same workflow
// for another event, such as a push beside a pull request.
func (r WorkflowRun) replaces(old WorkflowRun) bool {
	if r.Workflow != old.Workflow || resultOf(r.State) == checkSkipped {
		return false
	}
	if r.Event == old.Event {
		return r.ID > old.ID
	}
	return old.State == "cancelled" && r.State != "cancelled"
}

// unreplaced returns the checks of a run for which no other run has a result. A run that a label or an edit has started
// often skips the jobs that matter, and then the earlier result still counts.
func unreplaced(run WorkflowRun, all []WorkflowRun, ofRun map[int64][]currentCheck) []currentCheck {
	checks := slices.Clone(ofRun[run.ID])
	for _, other := range all {
		if !other.replaces(run) {
			continue
		}
		checks = slices.DeleteFunc(checks, func(check currentCheck) bool {
			skipsIt := slices.ContainsFunc(ofRun[other.ID], func(again currentCheck) bool {
				return again.result == checkSkipped && isPartOf(check.Name, again.Name)
			})
			// A twin skips the jobs that are only for the other event, such as a deployment.
			onlyForOtherEvent := check.result == checkCancelled && check.purpose == forChores
			return !skipsIt || check.result == checkSkipped || onlyForOtherEvent
		})
	}
	return checks
}

// withoutIdleSkips drops the skips of jobs that another run of the same workflow has carried out.
func withoutIdleSkips(checks []currentCheck) []currentCheck {
	return slices.DeleteFunc(slices.Clone(checks), func(skip currentCheck) bool {
		return skip.result == checkSkipped && slices.ContainsFunc(checks, func(other currentCheck) bool {
			sameJob := skip.wholeRun || isPartOf(other.Name, skip.Name)
			return other.Workflow == skip.Workflow && other.Run != skip.Run && other.result != checkSkipped && sameJob
		})
	})
}

// checksOfRun returns a run's jobs, and the run itself where they do not account for its state.
func checksOfRun(run WorkflowRun, checkRuns []Check) []currentCheck {
	var checks []currentCheck
	whole := resultOf(run.State)
	for _, job := range run.Jobs {
		checks = append(checks, fromJob(job, run))
	}
	// The suite also has the check runs that a job made. Until the run ends, they may be an earlier attempt's.
	for _, check := range checkRuns {
		isJob := func(job Check) bool { return job.Name == check.Name }
		if check.Suite == run.Suite && whole != checkRunning && !slices.ContainsFunc(run.Jobs, isJob) {
			made := fromCheckRun(check, run.Name)
			made.Workflow = run.Workflow
			made.Run = run.ID
			checks = append(checks, made)
		}
	}
	// In a workflow that is named for its tests, a job is not taken for them if the job of that name was skipped.
	isSkippedTest := func(c currentCheck) bool { return c.result == checkSkipped && c.purpose == forTests && !c.guessed }
	if slices.ContainsFunc(checks, isSkippedTest) {
		for i, check := range checks {
			if check.guessed && check.purpose == forTests {
				checks[i].purpose = forCode
			}
		}
	}
	accounts := func(check currentCheck) bool {
		part := resultOf(check.state)
		return part == whole || whole == checkPassed || whole == checkRunning && part == checkAwaitsApproval
	}
	if !slices.ContainsFunc(checks, accounts) {
		self := newCheck(Failure{Name: run.Name, Workflow: run.Workflow, Run: run.ID, Attempt: run.Attempt}, run.State, "")
		self.wholeRun = true
		checks = append(checks, self)
	}
	return checks
}

func newCheck(what Failure, state, workflow string) currentCheck {
	purpose, guessed := purposeOf(what.Name, workflow)
	check := currentCheck{Failure: what, state: state, result: resultOf(state), purpose: purpose, guessed: guessed}
	if (purpose == forApproval || purpose == forRequest) && check.result == checkFailed {
		check.result = checkAwaitsApproval
	}
	return check
}

func fromJob(job Check, run WorkflowRun) currentCheck {
	what := Failure{Name: job.Name, Workflow: run.Workflow, Run: run.ID, Attempt: run.Attempt, Job: job.ID, Note: job.Note}
	check := newCheck(what, job.State, run.Name)
	switch {
	case job.RanTests && check.result == checkPassed:
		check.purpose = forTests
		check.guessed = false
	case resultOf(job.State) != checkFailed:
	case resultOf(run.State) == checkPassed: // The job has continue-on-error.
		check.result = checkTolerated
	case job.Unstarted:
		check.result = checkUnstarted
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
	unfinished := check.result == checkRunning || check.result == checkFailed
	switch {
	case check.result == checkPassed && saysNotRun.Matches(status.Note):
		check.result = checkSkipped
	case unfinished && check.purpose == forApproval:
		check.result = checkAwaitsApproval
	case saysFailed.Matches(status.Note):
	case unfinished && saysWaiting.Matches(status.Note):
		check.result = checkAwaitsApproval
		check.purpose = forApproval
	case check.result == checkFailed && saysCancelled.Matches(status.Note):
		check.result = checkCancelled
	}
	return check
}

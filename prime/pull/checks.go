package pull

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"feature-factory/prime/github"
	"feature-factory/prime/util/clip"
)

const (
	maxListedChecks = 20
	maxCheckName    = 200
	maxCheckNote    = 300
)

// A Color is what a commit's checks come to.
type Color string

// The colors of a commit.
const (
	NoChecks Color = "none"    // nothing was tested: there are no checks, or all were skipped
	Pending  Color = "pending" // something is running, or a required check has yet to appear
	Green    Color = "green"   // something passed, and nothing is unfinished, bad or missing
	Red      Color = "red"     // something failed, and nothing is running
	Stuck    Color = "stuck"   // a person must act
)

// Checks is the judgement of one commit's checks. Its lists are sorted, and hold 20 at most.
type Checks struct {
	Color   Color            `json:"color"`
	Passed  int              `json:"passed,omitempty"`
	Running []string         `json:"running,omitempty"`
	Missing []string         `json:"missing,omitempty"` // required, and not seen
	Failed  []github.Failure `json:"failed,omitempty"`  // also while the color is Pending or Stuck
	Why     string           `json:"why,omitempty"`     // a clause that explains NoChecks or Stuck
	Partial bool             `json:"partial,omitempty"` // other apps' check runs cannot be seen
	Digest  string           `json:"digest,omitempty"`  // changes with any current check, its state or its attempt
}

// A standing is what one check's state means.
type standing int

const (
	checkUnknown standing = iota
	checkPassed
	checkSkipped // satisfies a requirement, and proves nothing
	checkRunning
	checkFailed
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
	github.Failure // what it is, should it fail
	state          string
	wholeRun       bool // its name is a workflow's, which satisfies no requirement
}

// Judge says what a commit's checks come to, given the names that its base
// requires. Nothing tells it that the list is complete, so a caller should want
// the same Digest twice before it believes Green.
func Judge(c github.Checks, required []string) Checks {
	current := currentChecks(c)
	judged := Checks{Partial: c.Partial}
	by := map[standing][]currentCheck{}
	digest := sha256.New()
	for _, check := range current {
		fmt.Fprintf(digest, "%q %s %d %d %d\n", check.Name, check.state, check.Run, check.Attempt, check.CheckRun)
		check.Name, check.Note = clip.HeadWords(check.Name, maxCheckName), clip.HeadWords(check.Note, maxCheckNote)
		by[standingOf(check.state)] = append(by[standingOf(check.state)], check)
	}
	judged.Digest = fmt.Sprintf("%.8x", digest.Sum(nil))
	judged.Passed = len(by[checkPassed])
	for _, check := range listed(by[checkRunning]) {
		judged.Running = append(judged.Running, check.Name)
	}
	judged.Running = slices.Compact(judged.Running)
	for _, check := range listed(by[checkFailed]) {
		judged.Failed = append(judged.Failed, check.Failure)
	}
	for _, name := range slices.Sorted(slices.Values(required)) {
		if !slices.ContainsFunc(current, func(check currentCheck) bool { return check.Name == name && !check.wholeRun }) {
			judged.Missing = append(judged.Missing, clip.HeadWords(name, maxCheckName))
		}
	}
	judged.Missing = listed(judged.Missing)
	judged.Color, judged.Why = colorOf(by, len(judged.Missing) > 0)
	return judged
}

func colorOf(by map[standing][]currentCheck, missing bool) (color Color, why string) {
	has := func(s standing) bool { return len(by[s]) > 0 }
	switch {
	case has(checkRunning):
		return Pending, ""
	case has(checkHeld):
		return Stuck, fmt.Sprintf("the check %q waits for a person's approval", by[checkHeld][0].Name)
	case has(checkStale):
		return Stuck, fmt.Sprintf("the check %q never finished, and GitHub has marked it stale", by[checkStale][0].Name)
	case has(checkUnknown):
		check := by[checkUnknown][0]
		return Stuck, fmt.Sprintf("the check %q is in the unknown state %q", check.Name, clip.Head(check.state, maxCheckName))
	case has(checkFailed): // a failure often cancels its siblings
		return Red, ""
	case has(checkCancelled):
		return Stuck, fmt.Sprintf("the check %q was cancelled", by[checkCancelled][0].Name)
	case missing:
		return Pending, ""
	case has(checkPassed):
		return Green, ""
	case has(checkSkipped):
		return NoChecks, "every check was skipped or neutral"
	}
	return NoChecks, "no check has been reported"
}

// currentChecks returns each check once, sorted by name, without those of superseded runs.
func currentChecks(c github.Checks) []currentCheck {
	var current []currentCheck
	ofActions := map[int64]bool{}
	for _, run := range c.Runs {
		ofActions[run.Suite] = true
		if !c.Superseded(run) {
			current = append(current, checksOfRun(run, c.CheckRuns)...)
		}
	}
	for _, check := range c.CheckRuns {
		if !ofActions[check.Suite] {
			current = append(current, fromCheckRun(check))
		}
	}
	for _, status := range c.Statuses {
		current = append(current, currentCheck{Failure: github.Failure{Name: status.Name, Note: status.Note}, state: status.State})
	}
	slices.SortFunc(current, func(a, b currentCheck) int {
		return cmp.Or(strings.Compare(a.Name, b.Name), cmp.Compare(a.Run, b.Run), cmp.Compare(a.Job, b.Job),
			cmp.Compare(a.CheckRun, b.CheckRun), strings.Compare(a.state, b.state))
	})
	return current
}

// checksOfRun returns a run's jobs, and the run itself where they do not account for its state.
func checksOfRun(run github.Run, checkRuns []github.Check) []currentCheck {
	var checks []currentCheck
	for _, job := range run.Jobs {
		checks = append(checks, currentCheck{Failure: github.Failure{Name: job.Name, Run: run.ID, Attempt: run.Attempt, Job: job.ID}, state: job.State})
	}
	whole := standingOf(run.State)
	// The suite also has the check runs that a job made. Until the run ends, they may be an earlier attempt's.
	for _, check := range checkRuns {
		isJob := func(job github.Check) bool { return job.Name == check.Name }
		if check.Suite == run.Suite && whole != checkRunning && !slices.ContainsFunc(run.Jobs, isJob) {
			checks = append(checks, fromCheckRun(check))
		}
	}
	accounts := func(check currentCheck) bool {
		part := standingOf(check.state)
		return part == whole || whole == checkPassed || whole == checkRunning && part == checkHeld
	}
	if !slices.ContainsFunc(checks, accounts) {
		checks = append(checks, currentCheck{Failure: github.Failure{Name: run.Name, Run: run.ID, Attempt: run.Attempt}, state: run.State, wholeRun: true})
	}
	return checks
}

func fromCheckRun(check github.Check) currentCheck {
	return currentCheck{Failure: github.Failure{Name: check.Name, CheckRun: check.ID}, state: check.State}
}

func listed[T any](all []T) []T { return all[:min(len(all), maxListedChecks)] }

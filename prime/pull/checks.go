package pull

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"feature-factory/prime/util/clip"
)

const (
	maxListedChecks = 20
	maxCheckName    = 200
	maxCheckNote    = 300
)

// A Color sums up a commit's checks.
type Color string

// These are the colors of a commit.
const (
	NoChecks Color = "none"    // Nothing was tested: there are no checks, or the tests were skipped.
	Pending  Color = "pending" // Something is running, or a check that is expected has yet to appear.
	Green    Color = "green"   // The code was checked and has passed, and nothing is unfinished, bad or missing.
	Red      Color = "red"     // Something failed that a change of code could mend, and nothing is running.
	Stuck    Color = "stuck"   // A person must act.

	// Untested is NoChecks for a stacked pull request, whose tests may run once it goes into the trunk.
	Untested Color = "untested"
)

// Checks is the judgement of one commit's checks. Its lists are sorted, and have 20 items at most.
type Checks struct {
	Color     Color     `json:"color"`
	Passed    int       `json:"passed,omitempty"`
	Tested    bool      `json:"tested,omitempty"` // One of the checks that passed is known to be a test.
	Running   []string  `json:"running,omitempty"`
	Missing   []string  `json:"missing,omitempty"`   // These are required, and have not been reported.
	Awaited   []string  `json:"awaited,omitempty"`   // These were reported on an earlier head, and not on this one.
	Skipped   []string  `json:"skipped,omitempty"`   // These were skipped, or ended neutral.
	Tolerated []string  `json:"tolerated,omitempty"` // These failed in a workflow that allows it.
	Failed    []Failure `json:"failed,omitempty"`    // It is also filled while the color is Pending or Stuck.
	Why       string    `json:"why,omitempty"`       // It is a clause that explains NoChecks or Stuck.
	Partial   bool      `json:"partial,omitempty"`   // The token may not read other apps' check runs.
	Digest    string    `json:"digest,omitempty"`    // It changes with any current check, its state or its attempt.

	// Outcomes has each check under the name that its matrix shares. [State] keeps them as [Expectations].
	Outcomes []Outcome `json:"-"`

	// Gated says that the color is Stuck because of a check that reports at once, such as one for a missing approval.
	// The tests may then be still to come.
	Gated bool `json:"-"`
}

// AwaitsOnlyRuns reports whether some Actions runs are unfinished although no job or other check is.
func (c Checks) AwaitsOnlyRuns() bool {
	return len(c.Running) > 0 && !slices.ContainsFunc(c.Outcomes, func(o Outcome) bool { return o.Running })
}

// HasAnyOf reports whether any of those checks has failed.
func (c Checks) HasAnyOf(failed []Failure) bool {
	return slices.ContainsFunc(c.Failed, func(now Failure) bool {
		return slices.ContainsFunc(failed, func(was Failure) bool { return family(was.Name) == family(now.Name) })
	})
}

// Demands are what a pull request's checks must meet.
type Demands struct {
	Required []string // The base requires checks of these names.
	Draft    bool     // The pull request is a draft, on which workflows often skip their tests.
}

// checkSet is the current checks of a commit.
type checkSet []currentCheck

func (all checkSet) where(match func(currentCheck) bool) checkSet {
	return slices.DeleteFunc(slices.Clone(all), func(check currentCheck) bool { return !match(check) })
}

func (all checkSet) that(results ...result) checkSet {
	return all.where(func(check currentCheck) bool { return slices.Contains(results, check.result) })
}

func (all checkSet) of(purposes ...purpose) checkSet {
	return all.where(func(check currentCheck) bool { return slices.Contains(purposes, check.purpose) })
}

func (all checkSet) names() (names []string) {
	for _, check := range all {
		names = append(names, check.Name)
	}
	return listed(slices.Compact(names))
}

// Judge sums up a commit's checks. GitHub never says that the list of checks is complete, so a caller should wait for
// the same Digest twice before it believes Green.
func Judge(reports Reports, demands Demands) Checks {
	all := checkSet(currentChecks(reports))
	judged := Checks{Partial: reports.Partial, Missing: missing(all, demands.Required), Digest: digestOf(all)}
	required := map[string]bool{}
	for _, name := range demands.Required {
		required[clip.HeadWords(name, maxCheckName)] = true
	}
	for i := range all {
		check := &all[i]
		check.Name = clip.HeadWords(check.Name, maxCheckName)
		check.Note = clip.HeadWords(check.Note, maxCheckNote)
		// GitHub does not tolerate the failure of a required check.
		if check.result == checkTolerated && required[check.Name] {
			check.result = checkFailed
		}
	}

	passed := all.that(checkPassed)
	judged.Passed = len(passed)
	judged.Tested = len(passed.of(forTests)) > 0
	judged.Running = all.that(checkRunning).names()
	judged.Skipped = all.that(checkSkipped).names()
	judged.Tolerated = all.that(checkTolerated).names()
	for _, check := range listed(all.that(checkFailed)) {
		judged.Failed = append(judged.Failed, check.Failure)
	}
	judged.Outcomes = outcomesOf(all)

	judged.Color, judged.Why = obstruction(all, judged.Missing)
	if judged.Color == "" {
		judged.Color, judged.Why = evidence(all, required, demands)
	}
	judged.Gated = judged.Color == Stuck && len(all.that(checkAwaitsApproval).of(forApproval, forRequest)) > 0
	return judged
}

func digestOf(all checkSet) string {
	digest := sha256.New()
	for _, check := range all {
		fmt.Fprintf(digest, "%q %s %d %d %d\n", check.Name, check.state, check.Run, check.Attempt, check.CheckRun)
	}
	return fmt.Sprintf("%.8x", digest.Sum(nil))
}

func missing(all checkSet, required []string) (names []string) {
	for _, name := range slices.Sorted(slices.Values(required)) {
		if !slices.ContainsFunc(all, func(check currentCheck) bool { return check.Name == name && !check.wholeRun }) {
			names = append(names, clip.HeadWords(name, maxCheckName))
		}
	}
	return listed(names)
}

// obstruction returns the color of checks of which some are unfinished, bad or missing, and otherwise "".
func obstruction(all checkSet, missing []string) (color Color, why string) {
	has := func(s result) bool { return len(all.that(s)) > 0 }
	first := func(s result) currentCheck { return all.that(s)[0] }
	// GitHub reruns no job of a workflow that waits for an approval, so a failure there may be a flake.
	unrerunnable := slices.ContainsFunc(all.that(checkFailed), func(failed currentCheck) bool {
		return failed.Run != 0 && slices.ContainsFunc(all, func(check currentCheck) bool {
			return check.Run == failed.Run && resultOf(check.state) == checkAwaitsApproval
		})
	})
	switch {
	case has(checkRunning):
		return Pending, ""
	case has(checkFailed) && !unrerunnable && !has(checkStale) && !has(checkUnknown):
		// Cancelled checks do not matter here, since a failure often cancels its siblings.
		return Red, ""
	case has(checkUnstarted):
		check := first(checkUnstarted)
		if check.Note == "" {
			const likely = "as happens when the account's spending limit is reached"
			return Stuck, fmt.Sprintf("the job %q never started, %s", check.Name, likely)
		}
		return Stuck, fmt.Sprintf("the job %q never started: %s", check.Name, strings.TrimSuffix(check.Note, "."))
	case has(checkAwaitsApproval):
		return Stuck, whyAwaitsApproval(first(checkAwaitsApproval))
	case has(checkStale):
		return Stuck, fmt.Sprintf("the check %q never finished, and GitHub has marked it stale", first(checkStale).Name)
	case has(checkUnknown):
		check := first(checkUnknown)
		return Stuck, fmt.Sprintf("the check %q is in the unknown state %q", check.Name, clip.Head(check.state, maxCheckName))
	case has(checkCancelled):
		return Stuck, fmt.Sprintf("the check %q was cancelled", first(checkCancelled).Name)
	case len(missing) > 0:
		return Pending, ""
	}
	return "", ""
}

func whyAwaitsApproval(check currentCheck) string {
	why := fmt.Sprintf("the check %q waits for a person's approval", check.Name)
	if check.purpose == forRequest && resultOf(check.state) == checkFailed {
		why = fmt.Sprintf("the check %q has failed, and is about the pull request itself, which no commit changes", check.Name)
	}
	if check.Note != "" {
		why += ": " + strings.TrimSuffix(check.Note, ".")
	}
	return why
}

// evidence returns the color of checks that nothing obstructs. That is green only if they have tested the code.
func evidence(all checkSet, required map[string]bool, demands Demands) (color Color, why string) {
	passed, skipped := all.that(checkPassed).of(forTests, forCode), all.that(checkSkipped).of(forTests, forCode)
	tested := len(passed.of(forTests)) > 0
	// A neutral check has run, so it is not among these.
	passedOver := skipped.where(func(check currentCheck) bool { return check.state == "skipped" })
	// GitHub does not say why a job was skipped. If its workflow has a filter on paths and another test has run, the
	// filter is taken to be the cause, and not the draft.
	requiredOnes := passedOver.where(func(check currentCheck) bool {
		return required[check.Name] && (!tested || !all.hasFilterIn(check.Workflow))
	})
	switch {
	case demands.Draft && len(requiredOnes) > 0:
		return Stuck, skippedOnDraft(requiredOnes)
	case demands.Draft && len(passedOver) > 0 && !tested:
		// This is not Stuck, since a test may still come from another system.
		return NoChecks, skippedOnDraft(passedOver)
	case len(all) == 0:
		return NoChecks, "no check has been reported"
	case len(all.that(checkSkipped)) == len(all):
		return NoChecks, "every check was skipped or neutral"
	case !tested && len(all.that(checkTolerated).of(forTests)) > 0:
		return NoChecks, "no test has passed, and CI allows these to fail: " + join(all.that(checkTolerated).names())
	case !tested && len(skipped.of(forTests)) > 0:
		return NoChecks, "its tests have not run, because CI has skipped " + join(skipped.of(forTests).names())
	case len(passed) == 0:
		return NoChecks, "no check that tests the code has passed, among " + join(all.names())
	}
	return Green, ""
}

func (all checkSet) hasFilterIn(workflow int64) bool {
	return slices.ContainsFunc(all.that(checkPassed), func(check currentCheck) bool {
		return check.Workflow == workflow && filterWords.in(wordsOfName(check.Name))
	})
}

func skippedOnDraft(skipped checkSet) string {
	return "its tests have not run, because it is a draft and CI has skipped " + join(skipped.names()) +
		". Mark it ready for review and, if that starts no tests, close and reopen it" +
		`. To have later runs open no drafts, put "pr_draft": false in .factory.json`
}

func listed[S ~[]T, T any](all S) S { return all[:min(len(all), maxListedChecks)] }

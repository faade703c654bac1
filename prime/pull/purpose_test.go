package pull

import (
	"slices"
	"testing"
	"time"
)

// workflow returns a run whose state follows from its jobs.
func workflow(name string, jobs ...Check) WorkflowRun {
	state := "success"
	for _, job := range jobs {
		if job.State != "success" && job.State != "skipped" {
			state = job.State
		}
	}
	return newRun(int64(len(name)), name, "pull_request", state, jobs...)
}

func passes(name string) Check { return Check{Name: name, State: "success"} }

func skips(name string) Check { return Check{Name: name, State: "skipped"} }

func fails(name string) Check { return Check{Name: name, State: "failure"} }

func actions(runs ...WorkflowRun) Reports { return Reports{Runs: runs} }

func statuses(all ...Check) Reports { return Reports{Statuses: all} }

func TestWhatProvesNoTestIsNotGreenByItself(t *testing.T) {
	t.Parallel()
	for _, name := range []string{
		"Vercel", "Vercel – e2e-shop", "Vercel Preview Comments", "netlify/test-shop/deploy-preview", "Header rules - shop",
		"Redirect rules - shop", "Pages changed - shop", "Cloudflare Pages", "docs/readthedocs.org:shop",
		"CodeRabbit", "Cursor Bugbot", "claude-review",
		"GitGuardian Security Checks", "Socket Security: Project Report", "security/snyk (shop)", "CodeQL",
		"Analyze (go)", "SonarCloud Code Analysis", "Codacy Static Code Analysis", "pre-commit.ci - pr",
		"codecov/patch", "codecov/project/tests", "coverage/coveralls", "license/cla", "DCO", "Summary",
		"lint", "golangci-lint", "ESLint", "rustfmt", "mypy", "Spell check", "build-docs", "lint-openapi-spec",
		"ci-ok", "All checks passed", "pre_job", "detect-changes",
		"Prepare test matrix", "tests / setup", "Add to project", "check (lint)",
	} {
		if got := Judge(statuses(passes(name)), Demands{}); got.Color != NoChecks {
			t.Errorf("%q alone is %s", name, got.Color)
		}
	}
}

func TestWhatMayRunTestsIsGreenByItself(t *testing.T) {
	t.Parallel()
	for name, tested := range map[string]bool{
		"ci/circleci: build": false, "ci/circleci: test": true, "ci/circleci: setup-and-test": true, "buildkite/shop": false,
		"buildkite/status-page": false, "Travis CI - Pull Request": false, "continuous-integration/jenkins/pr-merge": true,
		"pull-shop-unit": true, "pull-shop-verify": false, "build (20.x)": false, "build (approval-service)": false,
		"ubuntu (Release)": false, "lint-and-build": false, "Lint & Test": true, "test (report-service)": true, "ci (test)": true,
		"release / unit": true, "UnitTests": true, "Python 3.12": false,
	} {
		if got := Judge(statuses(passes(name)), Demands{}); got.Color != Green || got.Tested != tested {
			t.Errorf("%q alone is %+v", name, got)
		}
	}
}

func TestTheShapesOfRealProjects(t *testing.T) {
	t.Parallel()
	said := func(name, state, note string) Check { return Check{Name: name, State: state, Note: note} }
	monorepo := actions(workflow("CI", passes("changes"), passes("api-tests"), skips("web-tests")))
	for name, test := range map[string]struct {
		reports Reports
		demands Demands
		want    Color
	}{
		"a filter skips all but the summary": {
			reports: actions(workflow("CI", passes("changes"), skips("api"), skips("web"), passes("ci-success"))), want: NoChecks,
		},
		"a filter skips a required test of a draft": {monorepo, Demands{Draft: true, Required: []string{"web-tests"}}, Green},
		"a build in a workflow of tests": {
			reports: actions(workflow("Build and test", passes("build"), skips("test"))), want: NoChecks,
		},
		"a linter in a workflow of tests": {
			reports: actions(workflow("Tests", passes("typing"), skips("${{ matrix.python }}"), passes("pre_job"))),
			want:    NoChecks,
		},
		"a linter that is called build": {reports: actions(workflow("Lint", passes("build"))), want: NoChecks},
		"a review by an agent":          {reports: actions(workflow("Copilot code review", passes("Agent"))), want: NoChecks},
		"a backport is skipped on a draft": {
			actions(workflow("CI", passes("build")), workflow("Backport", skips("Backport"))), Demands{Draft: true}, Green,
		},
		"a skip that is posted as a success": {reports: statuses(said("pull-shop-unit", "success", "Skipped.")), want: NoChecks},
		"an override":                        {reports: statuses(said("e2e", "success", "Overridden by alice")), want: NoChecks},
		"a count of skipped cases":           {reports: statuses(said("test", "success", "90 passed, 2 skipped")), want: Green},
		"a build that was stopped": {
			reports: statuses(said("buildkite/shop", "failure", "Build #7 canceled")), want: Stuck,
		},
		"a count of aborted cases": {reports: statuses(said("test", "failure", "2 failed, 1 aborted")), want: Red},
		"a job on hold": {
			reports: statuses(passes("test"), said("ci/circleci: ship", "pending", "It is on hold")), want: Stuck,
		},
		"an unsigned agreement": {
			reports: statuses(passes("test"), said("license/cla", "pending", "")), want: Stuck,
		},
		"a review under way": {
			reports: statuses(passes("test"), said("CodeRabbit", "pending", "")), want: Pending,
		},
		"a preview needs leave": {
			reports: statuses(passes("test"), said("Vercel", "failure", "Authorization required")), want: Stuck,
		},
		"a preview does not build": {
			reports: statuses(passes("test"), said("Vercel", "failure", "Deployment has failed")), want: Red,
		},
		"a title is wrong":                 {reports: actions(workflow("Lint PR", fails("Validate PR title"))), want: Stuck},
		"a label is missing":               {reports: actions(workflow("Required labels", fails("check"))), want: Stuck},
		"an entry or a label is missing":   {reports: actions(workflow("CI", fails("changelog-or-label"))), want: Red},
		"a service is named for approvals": {reports: actions(workflow("CI", fails("build (approvals)"))), want: Red},
		"a test fails beside a missing sign-off": {
			reports: Reports{
				Runs: []WorkflowRun{workflow("CI", fails("test"))}, CheckRuns: []Check{said("DCO", "action_required", "")},
			},
			want: Red,
		},
		"a test fails beside a deployment that waits": {
			reports: actions(workflow("CI", fails("test")), workflow("Deploy", said("deploy", "waiting", ""))), want: Red,
		},
	} {
		if got := Judge(test.reports, test.demands); got.Color != test.want {
			t.Errorf("%s: got %+v, want %s", name, got, test.want)
		}
	}
}

func TestAnApprovalThatIsAwaitedDoesNotEndTheWaitForTheTests(t *testing.T) {
	w := newWatch(t, untilGreen)
	w.settles(judged("tide=pending"), Nothing, "")
	w.after(time.Minute, Nothing, "")
	w.settles(judged("tide=pending", "unit=success", "e2e=failure"), Revise, "e2e")
	w.State = w.Ended(Ending{Handled: true, Pushed: true})
	w.snapshot.Pull.Head = "b"
	w.settles(judged("tide=pending", "unit=success"), Nothing, "")
	w.after(5*time.Minute, Nothing, "")
	w.settles(judged("tide=pending", "unit=success", "e2e=success"), Person, "approval")
}

func TestTestsAreNamedAsAwaitedWhileOnlyALinterHasPassed(t *testing.T) {
	w := newWatch(t, untilGreen)
	w.settles(judged("lint=success", "jenkins/test=pending"), Nothing, "")
	w.snapshot.Pull.Head = "b"
	w.settles(judged("lint=success"), Nothing, "")
	if !slices.Equal(w.Checks.Awaited, []string{"jenkins/test"}) {
		t.Errorf("got %+v", w.Checks)
	}
	w.after(10*time.Minute, Person, "no check that tests the code has passed, among lint")
}

func TestAPreviewThatWasRedIsAwaitedOnTheRepairedHead(t *testing.T) {
	w := newWatch(t, untilGreen)
	w.settles(judged("test=success", "deploy-preview=failure"), Revise, "")
	w.State = w.Ended(Ending{Handled: true, Pushed: true})
	w.snapshot.Pull.Head = "b"
	w.settles(judged("test=success"), Nothing, "")
	w.settles(judged("test=success", "deploy-preview=success"), Reached, "")
}

func TestAJobThatRunsOnlyAfterAFailureIsNotMissed(t *testing.T) {
	w := newWatch(t, untilGreen)
	w.settles(judged("test=failure", "Build & test failed=failure"), Revise, "")
	w.State = w.Ended(Ending{Handled: true, Pushed: true})
	w.snapshot.Pull.Head = "b"
	w.settles(judged("test=success", "Build & test failed=skipped"), Reached, "")
}

func TestACheckThatHasStayedAwayOnceIsNotAwaitedAgain(t *testing.T) {
	w := newWatch(t, untilMerged)
	w.settles(judged("test=success", "on-opening=success"), Notice, "")
	w.snapshot.Pull.Head = "b"
	w.settles(judged("test=success"), Nothing, "")
	w.after(10*time.Minute, Notice, "on b, without on-opening")
	w.snapshot.Pull.Head = "c"
	w.settles(judged("test=success"), Notice, "on c, without on-opening")
}

func TestCoverageIsNotExcusedByTheBase(t *testing.T) {
	w := newWatch(t, untilGreen)
	// The base's coverage is that of the last change that was merged.
	w.snapshot.Base = judged("test=success", "codecov/patch=failure")
	w.settles(judged("test=success", "codecov/patch=failure"), Revise, "codecov/patch")
}

func TestARepairIsShownEachKindOfFailureBeforeTheRestOfAMatrix(t *testing.T) {
	w := newWatch(t, untilGreen)
	checks := judged("test (1)=failure", "test (2)=failure", "test (3)=failure", "vet=failure")
	task := w.settles(checks, Revise, "").Repair
	if i := slices.IndexFunc(task.Failed, func(f Failure) bool { return f.Name == "vet" }); i != 1 {
		t.Errorf("got %+v", task.Failed)
	}
}

package pull_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"feature-factory/prime/github"
	"feature-factory/prime/github/sim"
	"feature-factory/prime/pull"
)

// A checkedPull is a pull request on the simulator, seen through the real client.
type checkedPull struct {
	*testing.T
	repo   *sim.Repo
	client github.Client
	head   string
}

// A token is a kind of token. Only a classic one may read check runs.
type token string

const (
	classic     token = "classic"
	fineGrained token = "fine-grained"
)

// A history says whether the pull request merges cleanly into its base.
type history int

const (
	clean history = iota
	conflicting
)

// forBothTokens runs a test with each kind of token. In short mode it uses only the classic one.
func forBothTokens(t *testing.T, h history, newCI func() func(sim.Build) []sim.Job, test func(checkedPull, token)) {
	t.Helper()
	kinds := []token{classic, fineGrained}
	if testing.Short() {
		kinds = kinds[:1]
	}
	for _, kind := range kinds {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			p, dir := checkedPull{T: t}, t.TempDir()
			const commit = "commit refs/heads/%s\ncommitter Test <test@example.com> 1 +0000\ndata 0\n" +
				"%sM 644 inline a\ndata 1\n%d\n"
			commits := fmt.Sprintf(commit, "main", "", 1) + fmt.Sprintf(commit, "work", "from refs/heads/main\n", 2)
			if h == conflicting {
				commits += fmt.Sprintf(commit, "main", "", 3)
			}
			git := exec.Command("sh", "-c", "git init --bare --template= && git fast-import")
			git.Dir = dir
			git.Env = []string{"PATH=" + os.Getenv("PATH")}
			git.Stdin = strings.NewReader(commits)
			p.ok(git.Run())

			server, err := sim.Start(sim.Options{CI: newCI()})
			p.ok(err)
			t.Cleanup(server.Close)
			server.SetToken("token", sim.Token{FineGrained: kind == fineGrained})
			p.repo = server.AddRepo("acme/shop", dir)
			p.client = (&github.Hub{Unpaced: true}).Repo(server.URL, "acme/shop", "token")
			opened, err := p.repo.Open(sim.NewPull{Title: "Work", Head: "work", Base: "main"})
			p.ok(err)
			p.head = opened.Head()
			test(p, kind)
		})
	}
}

// inTurn is a CI that gives the head's builds these jobs in turn, and the base the first.
func inTurn(builds ...[]sim.Job) func() func(sim.Build) []sim.Job {
	return func() func(sim.Build) []sim.Job {
		next := 0
		return func(b sim.Build) []sim.Job {
			if b.OnBase {
				return builds[0]
			}
			next++
			return builds[next-1]
		}
	}
}

func (p checkedPull) ok(err error) {
	p.Helper()
	if err != nil {
		p.Fatal(err)
	}
}

// expect judges a commit, and compares a summary of the judgement.
func (p checkedPull) expect(commit, want string, required ...string) pull.Checks {
	p.Helper()
	checks, err := p.client.Checks(p.Context(), commit)
	p.ok(err)
	judged := pull.Judge(checks, pull.Demands{Required: required})
	got := fmt.Sprint(judged.Color, " ", judged.Passed)
	for _, name := range judged.Running {
		got += " running:" + name
	}
	for _, name := range judged.Missing {
		got += " missing:" + name
	}
	for _, failure := range judged.Failed {
		got += " failed:" + failure.Name
	}
	if got = strings.TrimSpace(got + " " + judged.Why); got != want {
		p.Fatalf("got %q, want %q", got, want)
	}
	return judged
}

func TestJudgeJobs(t *testing.T) {
	ended := func(name, conclusion string) sim.Job { return sim.Job{Name: name, Conclusion: conclusion} }
	lint, failing, running := ended("lint", "success"), ended("test", "failure"), sim.Job{Name: "build", Held: true}
	experiment := sim.Job{Name: "test (nightly)", Conclusion: "failure", ContinueOnError: true}
	for name, test := range map[string]struct {
		jobs     []sim.Job
		required []string
		want     string
	}{
		"no checks": {nil, nil, "none 0 no check has been reported"},
		"all skipped": {
			[]sim.Job{ended("a", "skipped"), ended("b", "neutral")}, []string{"a"},
			"none 0 every check was skipped or neutral",
		},
		"skipped meets a rule": {
			[]sim.Job{{Name: "build"}, ended("a", "skipped"), ended("b", "neutral")}, []string{"a", "b", "build"}, "green 1",
		},
		"failure":   {[]sim.Job{lint, failing}, nil, "red 1 failed:test"},
		"timed out": {[]sim.Job{ended("test", "timed_out")}, nil, "red 0 failed:test"},
		"invalid workflow": {
			[]sim.Job{lint, {Workflow: "Deploy", Conclusion: "startup_failure"}}, nil, "red 1 failed:Deploy",
		},
		"failure while one runs": {[]sim.Job{failing, running}, nil, "pending 0 running:build failed:test"},
		"queued with no job yet": {[]sim.Job{lint, {Workflow: "Slow", Conclusion: "queued"}}, nil, "pending 1 running:Slow"},
		"cancelled": {
			[]sim.Job{lint, ended("test", "cancelled")}, nil, `stuck 1 the check "test" was cancelled`,
		},
		"cancelled by a sibling": {[]sim.Job{failing, ended("other", "cancelled")}, nil, "red 0 failed:test"},
		"a run to approve": {
			[]sim.Job{ended("", "action_required")}, []string{"test"},
			`stuck 0 missing:test the check "CI" waits for a person's approval`,
		},
		"a deployment to approve": {
			[]sim.Job{lint, ended("deploy", "waiting")}, nil, `stuck 1 the check "deploy" waits for a person's approval`,
		},
		"stale": {
			[]sim.Job{lint, ended("test", "stale")}, nil,
			`stuck 1 the check "test" never finished, and GitHub has marked it stale`,
		},
		"an unknown value": {
			[]sim.Job{lint, ended("test", "novel")}, nil, `stuck 1 the check "test" is in the unknown state "novel"`,
		},
		"required and filtered out": {[]sim.Job{lint}, []string{"test", "CI"}, "pending 1 missing:CI missing:test"},
		"required beside a failure": {[]sim.Job{failing}, []string{"e2e"}, "red 0 missing:e2e failed:test"},
		"one name in a matrix":      {[]sim.Job{failing, ended("test", "success")}, nil, "red 1 failed:test"},
		"one name in two workflows": {
			[]sim.Job{failing, {Name: "test", Workflow: "Other"}}, []string{"test"}, "red 1 failed:test",
		},
		"only a labeller": {
			[]sim.Job{{Name: "label", Workflow: "Labeler"}}, nil,
			"none 1 no check that tests the code has passed, among label",
		},
		"the tests are skipped": {
			[]sim.Job{lint, ended("test", "skipped")}, nil, "none 1 its tests have not run, because CI has skipped test",
		},
		"a summary of skipped tests": {
			[]sim.Job{{Name: "tests passed"}, ended("unit", "skipped")}, nil,
			"none 1 its tests have not run, because CI has skipped unit",
		},
		"some tests are skipped": {[]sim.Job{{Name: "test"}, ended("e2e", "skipped")}, nil, "green 1"},
		"a test by its workflow": {[]sim.Job{{Name: "ubuntu", Workflow: "Tests"}, ended("e2e", "skipped")}, nil, "green 1"},
		"a test by its step":     {[]sim.Job{{Name: "build", Step: "Run npm test"}, ended("e2e", "skipped")}, nil, "green 1"},
		"a step that only prepares": {
			[]sim.Job{{Name: "build", Step: "Install test tools"}, ended("e2e", "skipped")}, nil,
			"none 1 its tests have not run, because CI has skipped e2e",
		},
		"allowed to fail": {[]sim.Job{{Name: "test"}, experiment}, nil, "green 1"},
		"required, though allowed": {
			[]sim.Job{{Name: "test"}, experiment}, []string{"test (nightly)"}, "red 1 failed:test (nightly)",
		},
		"the only test may fail": {
			[]sim.Job{lint, experiment}, nil, "none 1 no test has passed, and CI allows these to fail: test (nightly)",
		},
		"red until it is approved": {
			[]sim.Job{{Name: "test"}, ended("two-approvals", "failure")}, nil,
			`stuck 1 the check "two-approvals" waits for a person's approval`,
		},
		"red beside such a check": {[]sim.Job{failing, ended("two-approvals", "failure")}, nil, "red 0 failed:test"},
		"cancelled by its twin": {
			[]sim.Job{{Name: "test", Event: "push", Conclusion: "cancelled"}, {Name: "test"}}, nil, "green 1",
		},
		"cancelled before any job": {[]sim.Job{{Event: "push", Conclusion: "cancelled"}, failing}, nil, "red 0 failed:test"},
		"a twin that skips the test": {
			[]sim.Job{{Name: "test", Event: "push", Conclusion: "cancelled"}, lint, ended("test", "skipped")}, nil,
			`stuck 1 the check "test" was cancelled`,
		},
		"a twin that has failed": {
			[]sim.Job{{Name: "test", Event: "push", Conclusion: "failure"}, {Name: "test"}}, nil, "red 1 failed:test",
		},
		"a failure on the last page": {append(slices.Repeat([]sim.Job{lint}, 200), failing), nil, "red 200 failed:test"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			forBothTokens(t, clean, inTurn(test.jobs), func(p checkedPull, _ token) {
				p.expect(p.head, test.want, test.required...)
			})
		})
	}
}

func TestJudgeLateChecksOfOtherSystems(t *testing.T) {
	forBothTokens(t, clean, inTurn([]sim.Job{{Name: "test"}}), func(p checkedPull, kind token) {
		first := p.expect(p.head, "green 1", "test")
		if again := p.expect(p.head, "green 1"); again.Digest != first.Digest || first.Partial != (kind == fineGrained) {
			p.Errorf("got %+v, then %+v", first, again)
		}
		p.repo.Status(p.head, "test", "pending", "")
		p.expect(p.head, "pending 1 running:test", "test")
		p.repo.Status(p.head, "test", "error", "The agent died")
		got := p.expect(p.head, "red 1 failed:test", "test").Failed[0]
		if got != (pull.Failure{Name: "test", Note: "The agent died"}) {
			p.Errorf("got %+v", got)
		}
		p.repo.Status(p.head, "test", "success", "")
		if p.expect(p.head, "green 2").Digest == first.Digest {
			p.Error("a new check left the digest as it was")
		}

		p.repo.CheckRun(p.head, "scan", "failure", "2 findings")
		if kind == fineGrained {
			p.expect(p.head, "pending 2 missing:scan", "scan")
		} else if got := p.expect(p.head, "red 2 failed:scan", "scan").Failed[0]; got.Run != 0 || got.CheckRun == 0 {
			p.Errorf("got %+v", got)
		}
	})
}

func TestJudgeIgnoresSupersededRuns(t *testing.T) {
	old := []sim.Job{{Name: "test (1)", Conclusion: "failure"}, {Name: "test (2)", Held: true}}
	forBothTokens(t, clean, inTurn(old, []sim.Job{{Name: "test (3)"}}), func(p checkedPull, _ token) {
		p.repo.Retrigger(p.head)
		p.expect(p.head, "green 1")
	})
}

func TestJudgeKeepsAResultThatALaterRunSkips(t *testing.T) {
	t.Parallel()
	skipped := func(name string) sim.Job { return sim.Job{Name: name, Conclusion: "skipped"} }
	for name, test := range map[string]struct {
		first, later []sim.Job
		want         string
	}{
		"a failure": {
			[]sim.Job{{Name: "test", Conclusion: "failure"}}, []sim.Job{skipped("test"), {Name: "lint"}}, "red 1 failed:test",
		},
		"the whole run": {[]sim.Job{{Name: "test", Conclusion: "failure"}}, []sim.Job{skipped("test")}, "red 0 failed:test"},
		"a matrix": {
			[]sim.Job{{Name: "test (3.9)", Conclusion: "failure"}}, []sim.Job{skipped("test"), {Name: "lint"}},
			"red 1 failed:test (3.9)",
		},
		"a templated name": {
			[]sim.Job{{Name: "py 3.9", Conclusion: "failure"}}, []sim.Job{skipped("py ${{ matrix.v }}"), {Name: "lint"}},
			"red 1 failed:py 3.9",
		},
		"a called workflow": {
			[]sim.Job{{Name: "ci / unit", Conclusion: "failure"}}, []sim.Job{skipped("ci"), {Name: "lint"}},
			"red 1 failed:ci / unit",
		},
		"a success":        {[]sim.Job{{Name: "test"}, {Name: "lint"}}, []sim.Job{skipped("test"), {Name: "lint"}}, "green 2"},
		"a skip, then run": {[]sim.Job{skipped("test"), {Name: "lint"}}, []sim.Job{{Name: "test"}, {Name: "lint"}}, "green 2"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			forBothTokens(t, clean, inTurn(test.first, test.later), func(p checkedPull, _ token) {
				p.repo.Trigger(p.head, "labeled")
				if got := p.expect(p.head, test.want); len(got.Skipped) > 0 {
					p.Errorf("it names as skipped %q", got.Skipped)
				}
			})
		})
	}
}

func TestJudgeAJobThatNeverStarted(t *testing.T) {
	refused := sim.Job{Name: "test", Refused: "Your spending limit needs to be increased."}
	forBothTokens(t, clean, inTurn([]sim.Job{refused}), func(p checkedPull, kind token) {
		if kind == fineGrained { // This token may not read the annotation that gives the reason.
			p.expect(p.head, `stuck 0 the job "test" never started, as happens when the account's spending limit is reached`)
		} else {
			p.expect(p.head, `stuck 0 the job "test" never started: Your spending limit needs to be increased`)
		}
	})
}

func TestJudgeADraft(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		passed, skipped string
		required        []string
		want            pull.Color
	}{
		"a required test is skipped":   {"label", "test", []string{"test"}, pull.Stuck},
		"beside another that passes":   {"unit", "e2e", []string{"e2e"}, pull.Stuck},
		"a test that nothing requires": {"lint", "test", nil, pull.NoChecks},
		"a job of any other name":      {"lint", "verify", nil, pull.NoChecks},
		"a deployment":                 {"build", "deploy", []string{"deploy"}, pull.Green},
		"an optional test":             {"unit", "e2e", []string{"unit"}, pull.Green},
	} {
		checkRuns := []pull.Check{{Name: test.passed, State: "success"}, {Name: test.skipped, State: "skipped"}}
		reports := pull.Reports{CheckRuns: checkRuns}
		got := pull.Judge(reports, pull.Demands{Required: test.required, Draft: true})
		advised := strings.Contains(got.Why, "Mark it ready for review")
		if got.Color != test.want || advised == (got.Color == pull.Green) || !slices.Equal(got.Skipped, []string{test.skipped}) {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestJudgeAStatusThatWaitsForAPerson(t *testing.T) {
	t.Parallel()
	for _, status := range []pull.Check{
		{Name: "policy-bot: main", State: "pending"}, {Name: "pullapprove", State: "pending"},
		{Name: "gatekeeper", State: "failure", Note: "Needs one more approval"},
	} {
		got := pull.Judge(pull.Reports{Statuses: []pull.Check{status, {Name: "test", State: "success"}}}, pull.Demands{})
		if got.Color != pull.Stuck || len(got.Failed)+len(got.Running) > 0 {
			t.Errorf("%s: got %+v", status.Name, got)
		}
	}
}

func TestJudgeARerunAndTheBase(t *testing.T) {
	failing := []sim.Job{{Name: "lint"}, {Name: "test", Conclusion: "failure", Log: "want 2"}}
	forBothTokens(t, clean, inTurn(failing, failing, []sim.Job{{Name: "test", Held: true}}), func(p checkedPull, _ token) {
		tip, err := p.client.Tip(p.Context(), "main")
		p.ok(err)
		p.expect(tip, "red 1 failed:test")

		first := p.expect(p.head, "red 1 failed:test")
		p.ok(p.client.Rerun(p.Context(), first.Failed[0].Run))
		second := p.expect(p.head, "red 1 failed:test")
		log, err := p.client.Log(p.Context(), second.Failed[0], 1000)
		p.ok(err)
		if second.Failed[0].Attempt != 2 || second.Digest == first.Digest || !strings.Contains(log, "want 2") {
			p.Errorf("got %+v, then %+v with the log %q", first, second, log)
		}
		p.ok(p.client.Rerun(p.Context(), first.Failed[0].Run))
		p.expect(p.head, "pending 1 running:test")
		p.repo.Release()
		p.expect(p.head, "green 2")
	})
}

func TestJudgeAConflict(t *testing.T) {
	forBothTokens(t, conflicting, inTurn([]sim.Job{{Name: "test"}}), func(p checkedPull, _ token) {
		p.expect(p.head, "none 0 no check has been reported")
	})
}

func TestJudgeWhileGitHubsListsDisagree(t *testing.T) {
	check := func(name, state string) pull.Check { return pull.Check{ID: 1, Name: name, State: state, Suite: 7} }
	for name, test := range map[string]struct {
		run             string
		jobs, checkRuns []pull.Check
		want            pull.Color
		failed          int
	}{
		"a rerun has no jobs yet":   {"queued", nil, []pull.Check{check("test", "failure")}, pull.Pending, 0},
		"later jobs are not listed": {"in_progress", []pull.Check{check("lint", "success")}, nil, pull.Pending, 0},
		"a check run lags its job": {
			"success", []pull.Check{check("test", "success")}, []pull.Check{check("test", "in_progress")}, pull.Green, 0,
		},
		"a job made a check run": {
			"success", []pull.Check{check("test", "success")}, []pull.Check{check("report", "failure")}, pull.Red, 1,
		},
		"only a waiting job is left":   {"in_progress", []pull.Check{check("deploy", "waiting")}, nil, pull.Stuck, 0},
		"the run failed, but no job":   {"failure", []pull.Check{check("test", "success")}, nil, pull.Red, 1},
		"a success of skipped jobs":    {"success", []pull.Check{check("test", "skipped")}, nil, pull.NoChecks, 0},
		"an approval beside a failure": {"waiting", []pull.Check{check("test", "failure")}, nil, pull.Stuck, 1},
	} {
		runs := []pull.WorkflowRun{{Check: check("CI", test.run), Jobs: test.jobs}}
		got := pull.Judge(pull.Reports{Runs: runs, CheckRuns: test.checkRuns}, pull.Demands{})
		if got.Color != test.want || len(got.Failed) != test.failed {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestJudgeIsBoundedAndIgnoresOrder(t *testing.T) {
	var checks pull.Reports
	var required []string
	for i := range 300 {
		name := fmt.Sprint(i, strings.Repeat(" long", 200))
		state := []string{"pending", "failure"}[i%2]
		checks.Statuses = append(checks.Statuses, pull.Check{Name: name, State: state, Note: name})
		required = append(required, "other "+name)
	}
	stored := func() string {
		data, err := json.Marshal(pull.Judge(checks, pull.Demands{Required: required}))
		if err != nil {
			t.Fatal(err)
		}
		return string(data)
	}
	first := stored()
	slices.Reverse(checks.Statuses)
	slices.Reverse(required)
	if second := stored(); second != first || len(first) > 20_000 {
		t.Errorf("the judgement has %d bytes; the same in another order: %t", len(first), second == first)
	}
}

// GitHub may add states at any time, and none that is new may count as green.
func FuzzJudgeIsGreenOnlyOnSuccess(f *testing.F) {
	f.Add("test", "success", "skipped", "test")
	f.Add("test", "success", "Success", "lint")
	f.Fuzz(func(t *testing.T, name, status, checkRun, required string) {
		got := pull.Judge(pull.Reports{
			Statuses:  []pull.Check{{Name: name, State: status}},
			CheckRuns: []pull.Check{{ID: 1, Name: name, State: checkRun}},
		}, pull.Demands{Required: []string{required}})
		harmless := []string{"success", "neutral", "skipped"}
		bothHarmless := slices.Contains(harmless, status) && slices.Contains(harmless, checkRun)
		want := name == required && bothHarmless && (status == "success" || checkRun == "success")
		if got.Color == pull.Green && !want || name == "test" && want && got.Color != pull.Green {
			t.Errorf("got %+v", got)
		}
	})
}

package github_test

import (
	"fmt"
	"strings"
	"testing"

	"feature-factory/prime/github/sim"
	"feature-factory/prime/pull"
)

func (w *world) checks() pull.Reports { return must(w.client.Checks(w.Context(), w.pull.Head())) }

func TestForbiddenCheckRunsAreAskedForOnce(t *testing.T) {
	w := setup(t, jobs(sim.Job{Name: "test"}))
	w.server.SetToken(token, sim.Token{FineGrained: true})
	got := w.checks()
	w.equal([]any{got.Partial, got.Runs[0].Jobs[0].Name}, []any{true, "test"})
	w.equal(counted(w.during(func() { w.equal(w.checks(), got) })), []string(nil))
}

func TestLostAccessIsNotTakenForNoChecks(t *testing.T) {
	w := setup(t, jobs(sim.Job{Name: "test"}))
	for _, rights := range []sim.Token{
		{NoAccess: true}, {Revoked: true}, {Without: []string{"statuses=read", "checks=read"}},
	} {
		w.server.SetToken(token, rights)
		_, err := w.client.Checks(t.Context(), w.pull.Head())
		w.isDenied(err, "/status")
	}
	w.server.SetToken(token, sim.Token{Without: []string{"actions=read"}})
	got := w.checks()
	w.equal([]any{got.Partial, len(got.CheckRuns), len(got.Runs)}, []any{false, 1, 0})

	w.server.SetToken(token, sim.Token{FineGrained: true, Without: []string{"actions=read"}})
	_, err := w.client.Checks(t.Context(), w.pull.Head())
	w.isDenied(err, "actions=read")
}

func TestRerunNamesThePermissionItLacks(t *testing.T) {
	w := setup(t, jobs(sim.Job{Name: "test", Conclusion: "failure"}))
	w.server.SetToken(token, sim.Token{Without: []string{"actions=write"}})
	w.isDenied(w.client.Rerun(t.Context(), w.checks().Runs[0].ID), "the token needs actions=write")
}

func TestLogEndsAtTheLastError(t *testing.T) {
	var log strings.Builder
	first := 0
	if testing.Short() {
		first = 49_000
	}
	for i := first; i < 50_000; i++ {
		fmt.Fprintf(&log, "ok %d\n", i)
	}
	log.WriteString("##[error]an earlier one\nlong " + strings.Repeat("x", 100_000) + "\n\x1b[31mwant 2\x1b[0m, got \xff3\r\n")
	w := setup(t, jobs(sim.Job{Name: "test", Conclusion: "failure", Step: "go test", Log: log.String()}))
	run := w.checks().Runs[0]
	failure := pull.Failure{Run: run.ID, Job: run.Jobs[0].ID}

	w.equal(must(w.client.Log(t.Context(), failure, 125)),
		"Failed step: go test\nok 49999\n##[error]an earlier one\nlong…\nwant 2, got 3\n"+
			"##[error]Process completed with exit code 1.")
	requests := w.server.Requests()
	last := requests[len(requests)-1]
	w.equal([]any{strings.HasPrefix(last.Path, "/store/"), last.Token}, []any{true, ""})
	for _, limit := range []int{0, 2, 3, 22, 60} {
		w.equal(len(must(w.client.Log(t.Context(), failure, limit))) <= limit, true)
	}
}

func TestLogOfWhatIsNoJob(t *testing.T) {
	w := setup(t, nil)
	w.repo.CheckRun(w.pull.Head(), "scan", "failure", "2 findings")
	const noJob = "The workflow failed before any job did, so there is no log. Its file may be invalid."
	for failure, want := range map[pull.Failure]string{
		{CheckRun: w.checks().CheckRuns[0].ID}: "scan\n2 findings",
		{Note: "Build 7 broke"}:                "Build 7 broke",
		{Name: "silent"}:                       "The check gives no details.",
		{Run: 1}:                               noJob,
	} {
		w.equal(must(w.client.Log(t.Context(), failure, 1000)), want)
	}
}

package github_test

import (
	"fmt"
	"strings"
	"testing"

	"feature-factory/prime/github/sim"
	"feature-factory/prime/pull"
)

func TestLogHasAFailureThatManyPassesFollow(t *testing.T) {
	var log strings.Builder
	log.WriteString("=== RUN   TestCart\n    cart_test.go:5: total is 3, want 2\n--- FAIL: TestCart (0.00s)\n")
	for i := range 300 {
		fmt.Fprintf(&log, "=== RUN   TestOrder%d\n--- PASS: TestOrder%[1]d (0.00s)\n", i)
	}
	w := setup(t, jobs(sim.Job{Name: "test", Conclusion: "failure", Step: "go test", Log: log.String()}))
	run := w.checks().Runs[0]

	got := must(w.client.Log(t.Context(), pull.Failure{Run: run.ID, Job: run.Jobs[0].ID}, 4096))
	const want = "total is 3, want 2\n--- FAIL: TestCart (0.00s)\n[600 lines left out]\n" +
		"##[error]Process completed with exit code 1."
	if !strings.HasPrefix(got, "Failed step: go test\n") || !strings.HasSuffix(got, want) {
		t.Errorf("got %q", got)
	}
}

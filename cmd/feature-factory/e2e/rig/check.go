package rig

import (
	"context"
	"regexp"
	"sync"
	"testing"
	"time"
)

// Patience bounds each wait. It only turns a hang into a failure, so it is far longer than any step takes on a loaded machine.
const Patience = 5 * time.Minute

// Must stops the test if err is not nil.
func Must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// Match stops the test unless text matches the pattern. It returns the pattern's last group, or the match if it has none.
func Match(tb testing.TB, text, pattern string) string {
	tb.Helper()
	groups := regexp.MustCompile(pattern).FindStringSubmatch(text)
	if groups == nil {
		tb.Fatalf("got:\n%s\nwant %q", text, pattern)
	}
	return groups[len(groups)-1]
}

// Context returns a context for one wait, which ends after [Patience].
func Context(tb testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(tb.Context(), Patience)
	tb.Cleanup(cancel)
	return ctx
}

// Eventually polls until ok, for what another process gives no signal of.
func Eventually(tb testing.TB, what string, ok func() bool) {
	tb.Helper()
	began := time.Now()
	for !ok() {
		waited := time.Since(began)
		if waited > Patience {
			tb.Fatalf("gave up waiting for %s", what)
		}
		// A long wait polls less often, since many a poll starts a process, and would starve what it waits for.
		time.Sleep(min(20*time.Millisecond+waited/20, time.Second))
	}
}

// Together runs the cases as subtests, all at once. It is for cases that mostly wait, of which t.Parallel would run too few.
func Together[Case any](t *testing.T, cases map[string]Case, test func(*testing.T, Case)) {
	t.Helper()
	var running sync.WaitGroup
	for name, c := range cases {
		running.Go(func() { t.Run(name, func(t *testing.T) { test(t, c) }) })
	}
	running.Wait()
}

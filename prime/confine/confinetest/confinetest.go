// Package confinetest helps tests that start a real sandbox.
package confinetest

import (
	"context"
	"os"
	"runtime"
	"sync"
	"testing"

	"feature-factory/prime/confine"
)

var probe = sync.OnceValue(func() error { return confine.Probe(context.Background()) })

// Need skips the test in short mode, and on any system but Linux. It also skips it where bubblewrap cannot start,
// unless CI is set, in which case the test fails.
func Need(tb testing.TB) {
	tb.Helper()
	if testing.Short() || runtime.GOOS != "linux" {
		tb.Skip("it needs bubblewrap")
	}
	err := probe()
	if err != nil && os.Getenv("CI") == "" {
		tb.Skip(err)
	}
	if err != nil {
		tb.Fatal(err)
	}
}

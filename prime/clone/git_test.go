package clone

import (
	"os"
	"testing"
)

func TestAChildThatKeepsGitsOutputOpenIsNoFailure(t *testing.T) {
	t.Parallel()
	// The child outlives git, and ends when nobody reads its output any more.
	g := offline(t.TempDir(), os.Environ(), nil).with("alias.linger=!echo answer; while sleep 0.1; do echo; done &")
	out, err := g.run(t.Context(), "linger")
	must(t, err)
	has(t, out, "answer")
}

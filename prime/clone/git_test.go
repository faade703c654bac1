package clone

import (
	"errors"
	"os"
	"testing"
)

func TestAnAnswerThatMayBeCutShortIsNotTaken(t *testing.T) {
	t.Parallel()
	// The child outlives git, and holds its output until that is closed.
	g := offline(t.TempDir(), os.Environ(), nil).with("alias.linger=!while sleep 0.1; do echo; done &")
	_, err := g.run(t.Context(), "linger")
	if f, ok := errors.AsType[*failure](err); !ok || !f.passing {
		t.Errorf("got %v, want a failure that may pass", err)
	}
	if err := g.do(t.Context(), "linger"); err != nil {
		t.Errorf("for its effect alone: %v", err)
	}
}

package runs

import (
	"path/filepath"
	"time"

	"feature-factory/prime/factory"
	"feature-factory/prime/run"
)

// An Asker is whoever gives a command. The desk has already decided that they may give it.
type Asker struct {
	run.Principal
	Local bool      // true for the operator, who may name any repository and choose any profile
	Dir   string    // where they work; it chooses the repository when none is named
	Env   []string  // passed to a run that they start or resume, and never stored
	Key   string    // a command that is repeated under this key takes effect once; "" is none
	Given time.Time // when the command was sent; zero is now
	// Controls reports whether they may lower a run's caps, or bring it back after a cancel.
	Controls func(run.Run) bool
	// KeepIdentity says that the command must not change the GitHub login or the env file of a run.
	KeepIdentity bool
}

// For returns the asker with a key of its own for one run. A command about several
// runs needs that, so that a repetition can tell which of them it has already reached.
func (a Asker) For(id string) Asker {
	if a.Key != "" {
		a.Key += "/" + id
	}
	return a
}

// Root returns the top level of the checkout in which the asker works.
// A relative Dir has none, since it would be resolved against the service's own directory.
func (a Asker) Root() (string, bool) {
	root, err := factory.Root(a.Dir)
	return root, err == nil && filepath.IsAbs(a.Dir)
}

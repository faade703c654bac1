package desk

import (
	"slices"
	"time"

	"feature-factory/prime/factory"
	"feature-factory/prime/journal"
	"feature-factory/prime/run"
	"feature-factory/prime/runs"
)

// A Role says how a caller has reached the service, and so how far it is trusted.
type Role int

// These are the roles. Their numbers are stored, and are sent to services of other releases, so a new one goes last.
const (
	Stranger Role = iota // from the mesh, with no name, as a spawn's message is
	Peer                 // an agent on the mesh
	Person               // on the mesh, through a chat surface or the dashboard
	// Insider is a process of a run. It has the operator's tools at hand, and could
	// otherwise give itself a budget or approve its own gate.
	Insider
	Operator // at the command line or through MCP
	// Writer is on GitHub, and has write access to the repository of the checkout at [Caller.Dir].
	Writer
)

// A Caller is whoever gives a command.
type Caller struct {
	run.Principal
	Role Role
	Dir  string   // where it works; chooses the repository when none is named
	Env  []string // passed to a run that it starts or resumes, and never stored
	Key  string   // a command that is repeated under this key takes effect once; "" is none
	Zone Zone     `json:",omitzero"` // in which the times that it gives are read

	// Origin is the repository on which a [Writer] writes. They may see its runs from any clone of it.
	Origin factory.Remote `json:"-"`
}

// writesTo reports whether the caller is a writer of a run's origin.
func (c Caller) writesTo(r run.Run) bool {
	return c.Role == Writer && c.Origin.Repo != "" && c.Origin.Repo == r.Origin.Repo && c.Origin.Host == r.Origin.Host
}

// isRemote reports whether the caller is on the mesh or on GitHub, and not one of this machine's own processes.
func (c Caller) isRemote() bool { return c.Role != Insider && c.Role != Operator }

// asked reports whether the caller has a say over a run for having asked for it. A writer's comes from the repository.
func (c Caller) asked(r run.Run) bool {
	return c.Role != Stranger && c.Role != Writer && r.AskedBy(c.Principal)
}

// asker returns the caller as the packages behind the desk know it. given is when its command was sent.
func (d Desk) asker(c Caller, given time.Time) runs.Asker {
	trusted, sees := d.CurrentAccess().trusts(c), d.visibility(c)
	return runs.Asker{
		Principal: c.Principal,
		Local:     !c.isRemote(),
		Dir:       c.Dir,
		Env:       c.Env,
		Key:       c.Key,
		Given:     given,
		Controls:  func(r run.Run) bool { return c.asked(r) || (trusted && sees(r)) },
	}
}

// scope returns the runs that the caller may see, or nil for all. It keeps the
// operator's other repositories from the mesh.
func (d Desk) scope(c Caller) *journal.Scope {
	if c.Role == Writer { // What a writer is shown may be public, and so is of that repository alone.
		return &journal.Scope{Repos: factory.Worktrees(c.Dir)}
	}
	if !c.isRemote() || d.CurrentAccess().Approves(c.Principal) {
		return nil
	}
	scope := &journal.Scope{}
	for _, repo := range d.Repos() {
		scope.Repos = append(scope.Repos, factory.Worktrees(repo.Path)...)
	}
	if c.Role != Stranger {
		scope.Asker = &c.Principal
	}
	return scope
}

// visibility returns a function that reports whether the caller may see a run.
// It accepts the runs of [Desk.scope], those of a writer's origin, and those that wait for the caller's review.
func (d Desk) visibility(c Caller) func(run.Run) bool {
	scope, access := d.scope(c), d.CurrentAccess()
	return func(r run.Run) bool {
		if scope == nil || c.asked(r) || c.writesTo(r) || slices.Contains(scope.Repos, r.Repo) {
			return true
		}
		return r.AwaitsReview() && access.reviews(r, c.Principal)
	}
}

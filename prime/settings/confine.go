package settings

import (
	"slices"

	"feature-factory/prime/run"
)

// Confine is what the operator lets runs reach beyond the default. The zero value confines them.
type Confine struct {
	Off         bool
	Read, Write []string // absolute paths
	Repos       []string // as owner/name
	Ports       []int    // of this machine's loopback
	Hosts       []string // if there are any, no other host may be reached but the model's provider
	HostNetwork bool
}

// ConfineOf returns the confinement of the runs in a repository.
func (s *Snapshot) ConfineOf(repo Repo) Confine {
	if repo.Confine != nil {
		return *repo.Confine
	}
	return s.Confine
}

// AnyUnconfined reports whether the settings let some runs go unconfined.
func (s *Snapshot) AnyUnconfined() bool {
	return s.Confine.Off || slices.ContainsFunc(s.Repos, func(repo Repo) bool { return s.ConfineOf(repo).Off })
}

// ConfineMode returns how a run would be launched now.
func (s *Snapshot) ConfineMode(r *run.Run) run.ConfineMode {
	switch {
	case r.InPlace() && r.Host.Dir != "", r.Confinement.Mode == run.ByLaunch: // A later ask replaces the host.
		return run.ByLaunch
	case r.InPlace():
		return run.EarlierRelease
	case s.ConfineOf(s.RepoAt(r.Repo)).Off:
		return run.ConfineOff
	default:
		return run.Confined
	}
}

package run

import (
	"feature-factory/prime/factory"
)

// CheckedOut says that a feature has been given a checkout of its own.
type CheckedOut struct {
	Dir      string
	Commit   string // of the base
	Unpushed int    // see [Build]
}

// InPlace reports whether a feature works in the user's checkout, and has none of its own.
// That is so for a run of `launch`, and for one that an earlier release has launched.
func (r *Run) InPlace() bool {
	hasBegun := r.Session().ID != "" || !r.Launched.IsZero()
	return !r.IsRevision() && r.Build().Checkout == "" && (r.Host.Dir != "" || hasBegun)
}

// FactoryRoot returns the checkout in which the feature skill keeps a run's files.
// It is "" for a revision, and for a feature whose checkout has yet to be made.
func (r *Run) FactoryRoot() string {
	if r.InPlace() {
		return r.Repo
	}
	return r.Build().Checkout
}

// Watcher returns a watcher of the feature skill's files for the run.
func (r *Run) Watcher() *factory.Watcher {
	return &factory.Watcher{Repo: r.FactoryRoot(), ID: r.Build().FactoryID}
}

// Sandbox returns where a feature's sandbox is, if it has one that has not been archived or deleted.
func (r *Run) Sandbox() string {
	sandbox := r.Build().Skill.Sandbox(r.FactoryRoot())
	switch {
	case !r.hasFiles() || sandbox == "":
		return ""
	case r.SetAside():
		return factory.AsidePath(r.Repo, r.ID)
	default:
		return sandbox
	}
}

// SetAside reports whether an earlier release has moved the run's sandbox to make room for its retry.
func (r *Run) SetAside() bool {
	f, _ := r.Kind.(Feature)
	return f.SetAside
}

// Package runtest lets a test write the fields of a run's kind, which otherwise only the rules do.
package runtest

import "feature-factory/prime/run"

// Edit changes the run's kind. If that is not a K, a zero K takes its place first.
func Edit[K run.Kind](r *run.Run, change func(*K)) {
	kind, _ := r.Kind.(K)
	change(&kind)
	r.Kind = kind
}

// EditBuild changes what a feature or a follower knows of the feature skill's work.
func EditBuild(r *run.Run, change func(*run.Build)) {
	build := r.Build()
	change(&build)
	*r = r.WithBuild(build)
}

// Follow makes a follower of a feature, and then changes it.
func Follow(r *run.Run, change func(*run.Follower)) {
	if r.HasDriver() {
		r.Kind = run.Follower{Build: r.Build(), Session: r.Session()}
	}
	Edit(r, change)
}

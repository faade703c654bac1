package holds

import (
	"cmp"

	"feature-factory/prime/queue"
	"feature-factory/prime/run"
	"feature-factory/prime/runs"
)

// These methods end holds because a person says that their cause is mended.

// ReleaseAll ends every hold.
func (h *Holds) ReleaseAll(tx runs.Tx, by run.Principal) error {
	return cmp.Or(
		h.Failures.update(func(queue.Failures) queue.Failures { return nil }),
		h.release(tx, by, func(*run.Run) bool { return true }),
	)
}

// ReleaseScope ends all that holds the runs of a scope.
func (h *Holds) ReleaseScope(tx runs.Tx, by run.Principal, scope run.Scope) error {
	for _, failure := range h.Failures.List().Holding() {
		if failure.Scope != scope {
			continue
		}
		if err := h.forgetFailure(tx, by, failure); err != nil {
			return err
		}
	}
	return h.release(tx, by, func(r *run.Run) bool { return r.Scope() == scope })
}

// ReleaseCausedBy ends any hold that stands because of an ended run or one of its automatic revisions.
// Whoever resumes or retries that run has dealt with the cause.
func (h *Holds) ReleaseCausedBy(tx runs.Tx, by run.Principal, id string) error {
	for _, failure := range h.Failures.List() {
		r, err := h.Runs.Get(failure.Run)
		isItsRevision := r.Parent() == id && r.Revision().Automatic()
		if err == nil && (r.ID == id || isItsRevision) {
			return h.forgetFailure(tx, by, failure)
		}
	}
	return nil
}

// forgetFailure forgets a failure and all that are like it, and ends the holds that they have caused.
func (h *Holds) forgetFailure(tx runs.Tx, by run.Principal, failure queue.Failure) error {
	err := h.Failures.update(func(all queue.Failures) queue.Failures { return all.Unlike(failure.Reason) })
	if err != nil {
		return err
	}
	return h.release(tx, by, func(r *run.Run) bool {
		return r.LaunchFailure.Unforeseen && run.Alike(r.LaunchFailure.Reason, failure.Reason)
	})
}

func (h *Holds) release(_ runs.Tx, by run.Principal, match func(*run.Run) bool) error {
	for _, e := range h.Runs.Entries() {
		if r := e.Run(); r.LaunchFailure.Reason == "" || !match(r) {
			continue
		}
		if _, err := h.Runs.Apply(e, run.Release{By: by}); err != nil {
			return err
		}
	}
	return nil
}

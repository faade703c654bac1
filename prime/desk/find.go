package desk

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"feature-factory/prime/factory"
	"feature-factory/prime/redact"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
	"feature-factory/prime/util/clip"
)

// Find returns the run that name stands for, among those that the caller may see.
func (d Desk) Find(c Caller, name string) (run.Run, error) { return d.findFor(c, name, "") }

// findFor is like [Desk.Find]. If the name has a run in several repositories, it prefers
// the run of the checkout at root. An empty root means the caller's own checkout.
func (d Desk) findFor(c Caller, name, root string) (run.Run, error) {
	name = strings.TrimSpace(name)
	found, err := d.read.Runs.Named(name)
	if err != nil {
		return run.Run{}, err
	}
	sees := d.visibility(c)
	found = slices.DeleteFunc(found, func(r run.Run) bool { return !sees(r) })
	switch len(found) {
	case 0:
		return run.Run{}, d.noSuchRun(name)
	case 1:
		return found[0], nil
	}
	if IsID(name) {
		return run.Run{}, withRunChoices(refusal.New("%s has %d runs", name, len(found)), found)
	}
	if own, ok := d.asker(c, time.Time{}).Root(); ok {
		root = cmp.Or(root, own)
	}
	if root != "" {
		for _, worktree := range factory.Worktrees(root) {
			if i := slices.IndexFunc(found, func(r run.Run) bool { return r.Repo == worktree }); i >= 0 {
				return found[i], nil
			}
		}
	}
	return run.Run{}, withRunChoices(refusal.New("%s is a run in several repositories", redact.URLs(name)), found)
}

// checkUnambiguous refuses a name that stands for several runs. A deletion cannot be undone, so it must not guess which is meant.
func (d Desk) checkUnambiguous(c call) error {
	name := strings.TrimSpace(c.Run)
	sees := d.visibility(c.caller)
	found, err := d.read.Runs.EveryNamed(name)
	found = slices.DeleteFunc(found, func(r run.Run) bool { return !sees(r) })
	if len(found) > 1 {
		return withRunChoices(refusal.New("%s stands for %d runs, so nothing was deleted", redact.URLs(name), len(found)), found)
	}
	return err
}

// withRunChoices completes a refusal with the runs that the caller can choose from.
func withRunChoices(cause *refusal.Error, runs []run.Run) error {
	var ids []string
	for _, r := range runs[:min(len(runs), runsPerMessage)] {
		state := cmp.Or(string(r.End.Outcome), string(r.State))
		ids = append(ids, fmt.Sprintf("%s in %s (%s, %s)", r.ID, r.RepoName, clip.Head(r.FullTitle(), 30), state))
	}
	return cause.Then("Name one by its id: %s.", strings.Join(ids, ", "))
}

func (d Desk) noSuchRun(name string) error {
	name = clip.Head(redact.URLs(name), 100)
	if d.isOfflineMember {
		return refusal.New("%q is none of this machine's runs, and without its service it knows no others", name).
			Then("Ask on the front, or start the service: feature-factory serve --configured")
	}
	return refusal.New("there is no run %q", name).Then("`list` shows the runs.")
}

// IsBatch reports whether name is the id of an ask that has several runs.
func (d Desk) IsBatch(name string) bool { return IsID(name) && len(d.read.Runs.OfCommand(name)) > 1 }

// intendedRun returns the run that a command which names one is for. People go on calling
// a pull request by its first run, or by its ticket, while a revision works on it.
func (d Desk) intendedRun(c call) run.Run {
	r := c.run
	if r.PullRef().URL == "" || r.IsRevision() || r.AwaitsReview() || c.Seq != 0 {
		return r
	}
	decides := c.Verb == Approve || c.Verb == Changes
	if decides && c.Gate != run.PushGate && d.CurrentAccess().reviews(r, c.caller.Principal) {
		return r // This is the reviewer's answer, perhaps a late one, and must not decide a revision's gate.
	}
	stopsEndedRun := (c.Verb == Cancel || c.Verb == Stop) && r.State == run.Ended
	forRevision := decides || c.Verb == Steer || stopsEndedRun
	if !forRevision {
		return r
	}
	live := d.read.Runs.LiveRevisions(r.ID)
	isMeant := func(revision *run.Run) bool { return revision.State != run.Queued || len(live) == 1 }
	if i := slices.IndexFunc(live, isMeant); i >= 0 {
		return *live[i]
	}
	return r
}

// IsOwn reports whether name is the id of a run that this machine has, and no other can take.
func (d Desk) IsOwn(name string) bool {
	r, err := d.Get(strings.ToLower(strings.TrimSpace(name)))
	return err == nil && !r.Site.MayBeElsewhere()
}

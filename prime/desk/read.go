package desk

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"feature-factory/prime/factory"
	"feature-factory/prime/queue"
	"feature-factory/prime/redact"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
	"feature-factory/prime/util/clip"
)

const (
	defaultEnded = 10 // how many ended runs a list shows by default
	runsPerMessage   = 25 // about how many runs fit in one message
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
		return run.Run{}, noSuchRun(name)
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
		ids = append(ids, fmt.Sprintf("%s in %s (%s, %s)", r.ID, r.RepoName, clip.Head(r.Title, 30), state))
	}
	return cause.Then("Name one by its id: %s.", strings.Join(ids, ", "))
}

// Visible returns the live runs that the caller may see: first those that wait
// for a person, and last the queue, in its order.
func (d Desk) Visible(c Caller) []*run.Run {
	sees := d.visibility(c)
	runs := slices.DeleteFunc(d.read.Runs.Live(), func(r *run.Run) bool { return !sees(*r) })
	order := []run.State{run.Waiting, run.Finishing, run.Working, run.Starting, run.Following, run.Queued}
	slices.SortFunc(runs, func(a, b *run.Run) int {
		return cmp.Or(slices.Index(order, a.State)-slices.Index(order, b.State), queue.Compare(a, b))
	})
	return runs
}

func (d Desk) status(_ context.Context, c call) (Reply, error) {
	if c.run.ID == "" {
		return d.listing(c, 0)
	}
	return d.replyAbout(c.run), nil
}

// IsBatch reports whether name is the id of an ask that has several runs.
func (d Desk) IsBatch(name string) bool { return IsID(name) && len(d.read.Runs.OfCommand(name)) > 1 }

// batchStatus lists the runs of one ask. A peer that cannot be sent notifications knows only that ask's id.
func (d Desk) batchStatus(_ context.Context, c call) (Reply, error) {
	sees := d.visibility(c.caller)
	runs := slices.DeleteFunc(d.read.Runs.OfCommand(c.Run), func(r run.Run) bool { return !sees(r) })
	if len(runs) == 0 {
		return Reply{}, noSuchRun(c.Run)
	}
	return Reply{Runs: d.Views(runs...), Listing: true, Load: d.Load()}, nil
}

func noSuchRun(name string) error {
	return refusal.New("there is no run %q", clip.Head(redact.URLs(name), 100)).Then("`list` shows the runs.")
}

func (d Desk) list(_ context.Context, c call) (Reply, error) {
	if c.Filter != (Filter{}) { // A filtered list shows as many ended runs as fit.
		c.Limit = cmp.Or(c.Limit, runsPerMessage)
	}
	return d.listing(c, defaultEnded)
}

// listing returns the live runs and then the given number of ended ones. With a
// limit, ended runs fill whatever the live ones leave of it.
func (d Desk) listing(c call, ended int) (Reply, error) {
	filter, err := d.journalFilter(c)
	if err != nil {
		return Reply{}, err
	}
	state := c.Filter.State
	live := slices.DeleteFunc(d.Visible(c.caller), func(r *run.Run) bool {
		inOtherState := state != "" && state != r.State
		return !filter.KeepsLive(r) || inOtherState
	})
	shown := live[:min(len(live), cmp.Or(c.Limit, runsPerMessage))]
	if c.Limit > 0 && ended > 0 {
		ended = c.Limit - len(shown)
	} else if len(live) == 0 {
		ended = max(ended, 1) // With no live run, a status shows the one that ended last.
	}
	view := d.viewer()
	reply := Reply{Listing: true, Load: d.Load(), More: len(live) - len(shown), Runs: make([]View, 0, len(shown))}
	for _, r := range shown {
		reply.Runs = append(reply.Runs, view(*r))
	}
	wantsOnlyLive := state != "" && state != run.Ended
	needsNoEnded := ended == 0 && c.Verb != List // A list with no room left still says whether there are older runs.
	if wantsOnlyLive || needsNoEnded {
		return reply, nil
	}
	ended = min(ended, math.MaxInt-1)
	past, err := d.read.Runs.Ended(filter, ended+1)
	reply.Older = len(past) > ended
	if reply.Older {
		past = past[:ended]
	}
	for _, r := range past {
		if i := slices.IndexFunc(shown, func(live *run.Run) bool { return live.ID == r.ID }); i >= 0 {
			reply.Runs[i] = view(r) // The run has ended since it was listed as live.
		} else {
			reply.Runs = append(reply.Runs, view(r))
		}
	}
	return reply, err
}

func (d Desk) help(context.Context, call) (Reply, error) { return Reply{Name: d.Name}, nil }

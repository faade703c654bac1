package desk

import (
	"cmp"
	"context"
	"math"
	"slices"

	"feature-factory/prime/queue"
	"feature-factory/prime/run"
)

const (
	defaultEnded   = 10 // how many ended runs a list shows by default
	runsPerMessage = 25 // about how many runs fit in one message
)

// Visible returns the live runs that the caller may see: first those that wait
// for a person, and last the queue, in its order.
func (d Desk) Visible(c Caller) []*run.Run {
	sees := d.visibility(c)
	live := d.read.Runs.Live()
	queued := slices.DeleteFunc(queue.Order(live), func(r *run.Run) bool { return !sees(*r) })
	runs := slices.DeleteFunc(live, func(r *run.Run) bool { return r.State == run.Queued || !sees(*r) })
	order := []run.State{run.Waiting, run.Finishing, run.Working, run.Starting, run.Following}
	slices.SortFunc(runs, func(a, b *run.Run) int {
		return cmp.Or(slices.Index(order, a.State)-slices.Index(order, b.State), a.Queueing.Since.Compare(b.Queueing.Since))
	})
	return append(runs, queued...)
}

func (d Desk) status(_ context.Context, c call) (Reply, error) {
	if c.run.ID == "" {
		return d.listing(c, 0)
	}
	return d.replyAbout(c.run), nil
}

// batchStatus lists the runs of one ask. A peer that cannot be sent notifications knows only that ask's id.
func (d Desk) batchStatus(_ context.Context, c call) (Reply, error) {
	sees := d.visibility(c.caller)
	runs := slices.DeleteFunc(d.read.Runs.OfCommand(c.Run), func(r run.Run) bool { return !sees(r) })
	if len(runs) == 0 {
		return Reply{}, d.noSuchRun(c.Run)
	}
	return Reply{Runs: d.Views(runs...), Listing: true, Load: d.Load()}, nil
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

func (d Desk) help(context.Context, call) (Reply, error) {
	return Reply{Name: d.Name, Pooled: d.Pool != nil}, nil
}

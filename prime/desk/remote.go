package desk

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"feature-factory/prime/admission"
	"feature-factory/prime/agent"
	"feature-factory/prime/journal"
	"feature-factory/prime/machines"
	"feature-factory/prime/queue"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
	"feature-factory/prime/runs"
)

// These are the calls with which one machine's desk has another's carry out what it has permitted.
const (
	doCall       machines.Call[passedOn, Reply]         = "desk/do"
	logCall      machines.Call[LogRequest, Log]         = "desk/log"
	artifactCall machines.Call[artifactRequest, string] = "desk/artifact"
	tailCall     machines.Call[string, []agent.Entry]   = "desk/tail"
)

// stopLimit is how long a cancel waits for another machine. It is then kept for that one.
// The command line gives a service five seconds for a cancel.
const stopLimit = 3500 * time.Millisecond

// passedOn is a command that has been permitted. It names its run, if any, by the id.
type passedOn struct {
	Caller  Caller
	Command Command
	Judged  permitted
}

// permitted is what of a run decides who may command it. It was read from a copy, which may be behind.
type permitted struct{ AwaitsReview, Ungated bool }

func permittedOf(r run.Run) permitted { return permitted{r.AwaitsReview(), r.End.Ungated} }

// Shift implements [machines.Timed].
func (p *passedOn) Shift(by time.Duration) { p.Command.Shift(by) }

// Shift implements [machines.Timed].
func (c *Command) Shift(by time.Duration) {
	if !c.Given.IsZero() {
		c.Given = c.Given.Add(by)
	}
}

type artifactRequest struct{ Run, Name string }

// HandlePool adds the handlers with which the desk that current returns answers other machines.
func HandlePool(handlers machines.Handlers, current func() Desk) {
	doCall.Handle(handlers, func(ctx context.Context, in passedOn) (Reply, error) { return current().takeOn(ctx, in) })
	logCall.Handle(handlers, func(_ context.Context, in LogRequest) (Log, error) {
		r, err := current().own(in.Run)
		if err != nil {
			return Log{}, err
		}
		return current().readLog(r, in.Offset, nil)
	})
	artifactCall.Handle(handlers, func(_ context.Context, in artifactRequest) (string, error) {
		r, err := current().own(in.Run)
		if err != nil {
			return "", err
		}
		return current().Artifact(r, in.Name)
	})
	tailCall.Handle(handlers, func(_ context.Context, id string) ([]agent.Entry, error) {
		r, err := current().own(id)
		if err != nil {
			return nil, err
		}
		return current().readTail(r, nil)
	})
}

// own returns the run with that id, if it is this machine's.
func (d Desk) own(id string) (run.Run, error) {
	r, err := d.Get(id)
	if r.Site.Away || errors.Is(err, journal.ErrNotFound) {
		err = runs.ErrAway
	}
	return r, err
}

// takeOn carries out a command that another machine has passed on.
func (d Desk) takeOn(ctx context.Context, in passedOn) (reply Reply, err error) {
	c := call{Command: in.Command, caller: in.Caller, asker: d.asker(in.Caller, in.Command.Given), isPassedOn: true}
	if c.Run != "" {
		if c.run, err = d.own(c.Run); err != nil {
			return Reply{}, err
		}
	}
	row, _ := c.Verb.Row() // Both machines have one version.
	_, isRepeated := d.read.Runs.AlreadyDone(c.asker.Key)
	if row.Right > MayControl && !isRepeated && permittedOf(c.run) != in.Judged {
		return Reply{}, refusal.New("%s has just changed, so nothing was done", c.run.ID).Then("See: status %s", c.run.ID)
	}
	return row.do(d, ctx, c)
}

// passOn returns a call as another machine is to get it. The caller's environment stays here, as do the settings
// that name the approver. So that one is the operator there, as is anyone who may command the one run that the call names.
func (d Desk) passOn(c call) passedOn {
	out := passedOn{Caller: Caller{Principal: c.caller.Principal, Role: c.caller.Role, Key: c.caller.Key}, Command: c.Command}
	if d.CurrentAccess().Approves(c.caller.Principal) || c.run.ID != "" {
		out.Caller.Role = Operator
	}
	out.Command.Run = c.run.ID
	out.Judged = permittedOf(c.run)
	return out
}

// carryOut has a call that has been permitted carried out by the machine that has its run.
func (d Desk) carryOut(ctx context.Context, row Row, c call) (reply Reply, err error) {
	if !c.run.Site.Away || row.FromCopy {
		reply, err = row.do(d, ctx, c)
		if !errors.Is(err, runs.ErrAway) || c.run.ID == "" { // Otherwise it has been claimed this very moment.
			return reply, err
		}
	}
	reply, err = d.askOwner(ctx, row, c)
	if row.Vital && refusal.IsMendable(err) { // The cancel is then kept until it is heard.
		return row.do(d, ctx, c)
	}
	return reply, err
}

// checkReachable refuses what only another machine could do, unless this desk can ask that one.
func (d Desk) checkReachable(r run.Run) error {
	if d.Pool != nil {
		return nil
	}
	remedy := refusal.New("Only a service that is in its pool can reach it. To start one: feature-factory serve")
	return refusal.Mendable(fmt.Errorf("%s is on %s, so %w. %w", r.ID, cmp.Or(r.Site.Machine, "offer"), machines.ErrUnheard, remedy))
}

func (d Desk) askOwner(ctx context.Context, row Row, c call) (Reply, error) {
	if err := d.checkReachable(c.run); err != nil {
		return Reply{}, err
	}
	if err := d.checkBeforePassing(c); err != nil {
		return Reply{}, err
	}
	if row.Vital {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, stopLimit)
		defer cancel()
	}
	send := doCall.Change
	if c.Reads() {
		send = doCall.Read
	}
	reply, err := send(ctx, d.Pool, machines.Address{Run: c.run.ID}, d.passOn(c))
	if err != nil {
		return Reply{}, err
	}
	reply.Hide(c.caller.Env)
	return d.adopt(ctx, c, reply)
}

// checkBeforePassing makes the checks that need all runs, of which the other machine knows only its own.
func (d Desk) checkBeforePassing(c call) error {
	switch c.Verb {
	case Clean:
		return d.checkUnambiguous(c)
	case Resume, Retry:
		return d.service.Admitter.CheckElsewhere(c.asker, c.run, c.Verb == Retry)
	default:
		return nil
	}
}

// adopt makes another machine's reply this one's.
func (d Desk) adopt(ctx context.Context, c call, reply Reply) (Reply, error) {
	for i, each := range reply.Admissions {
		asker := c.asker
		if c.All {
			asker = asker.For(each.Run)
		}
		theirs := admission.Result{How: each.How}
		theirs.Run.ID = each.Run
		if each.Run == c.run.ID {
			theirs.Run = c.run
		}
		result, err := d.service.Admitter.NoteElsewhere(ctx, asker, theirs)
		if err != nil {
			return Reply{}, err
		}
		reply.Admissions[i].Dependants = slices.Concat(each.Dependants, result.Dependants)
	}
	view := d.viewer()
	for i, theirs := range reply.Runs {
		if r, err := d.Get(theirs.ID); err == nil {
			reply.Runs[i] = view(r)
		}
	}
	if reply.Load != (queue.Load{}) {
		reply.Load = d.Load()
	}
	return reply, nil
}

// An answer is one machine's to a command that was for all of them.
type answer struct {
	machine string
	reply   Reply
	err     error
}

// askOthers has every other machine carry out a command that names no run. It asks none for a command that was itself passed on.
func (d Desk) askOthers(ctx context.Context, c call) []answer {
	if d.Pool == nil || c.isPassedOn {
		return nil
	}
	others := slices.DeleteFunc(d.Pool.LastKnown(), func(m machines.Machine) bool { return m.Name == d.Pool.Name() })
	answers := make([]answer, len(others))
	var asking sync.WaitGroup
	for i, m := range others {
		asking.Go(func() {
			reply, err := doCall.Change(ctx, d.Pool, machines.Address{Machine: m.Name}, d.passOn(c))
			answers[i] = answer{m.Name, reply, err}
		})
	}
	asking.Wait()
	return answers
}

// claimLimit is how long an ask waits for a machine with a free slot to take its run.
const claimLimit = 300 * time.Millisecond

// awaitClaims waits a moment for runs for which the pool has room, so that their askers are not first told that they are queued.
func (d Desk) awaitClaims(ctx context.Context, admitted []run.Run) {
	if d.Pool == nil {
		return
	}
	load := d.Load()
	if load.Queued > load.Slots-load.Busy || len(load.Stoppages()) > 0 {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, claimLimit)
	defer cancel()
	for _, r := range admitted {
		d.read.Runs.Await(ctx, r.ID, func(now *run.Run) bool { return now.State != run.Queued || now.Prerequisites.PendingForLong() })
	}
}

// awaitCancels waits a moment until the machines that answer have heard the cancels of those runs, and returns the runs.
func (d Desk) awaitCancels(ctx context.Context, cancelled []run.Run) []run.Run {
	if d.Pool == nil || d.Load().PoolDown != "" {
		return cancelled
	}
	ctx, cancel := context.WithTimeout(ctx, stopLimit/2)
	defer cancel()
	site := d.siteViewer()
	for i, r := range cancelled {
		if r.Site.MayBeElsewhere() && !site.isSilent(r) {
			d.read.Runs.Await(ctx, r.ID, func(now *run.Run) bool { return now.CancelReason != "" })
			if now, err := d.Get(r.ID); err == nil {
				cancelled[i] = now
			}
		}
	}
	return cancelled
}

// checkFront refuses new work on a member, which gets a command only when its front has not answered.
func (d Desk) checkFront() error {
	if d.Pool == nil || d.Pool.IsFront() {
		return nil
	}
	if cause := d.Load().PoolDown; cause != "" && cause != queue.FrontSilent {
		return refusal.Mendable(refusal.New("only the pool's front takes new work, and it cannot be reached: %s", cause))
	}
	return refusal.Mendable(refusal.New("only the pool's front takes new work, and it does not answer").
		Then("Ask again when it is back."))
}

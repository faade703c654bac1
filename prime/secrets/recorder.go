package secrets

import (
	"context"
	"time"

	"feature-factory/prime/run"
	"feature-factory/prime/runs"
	"feature-factory/prime/shown"
	"feature-factory/prime/util/clock"
	"feature-factory/prime/workspace"
)

const (
	// checkpointMessages is the most messages that one checkpoint stores, so that a long transcript does not delay a poll.
	checkpointMessages = 2000
	// leavingLimit bounds how long storing may keep the service from stopping.
	leavingLimit = 3 * time.Second
)

// A Recorder stores what may be shown of one run, while the values of its secrets are known.
//
// It stores everything whenever the run is left with no process. In case that moment comes while no service
// is there, it also stores the transcript at each checkpoint, and the work each time the run waits for a person.
// A Recorder is not safe for concurrent use.
type Recorder struct {
	Redactor *Redactor
	Clock    clock.Clock

	next    time.Time // when the next checkpoint is due
	offset  int64     // how far the transcript had come at the last checkpoint
	waitSeq int       // the number of the last wait for a person at which the work was stored
	idle    bool      // everything has been stored, or tried, since the run last held a slot
}

// StoreDue stores whatever is due. Call it before each step of the run.
func (c *Recorder) StoreDue(ctx context.Context, r *run.Run) {
	x := c.Redactor
	due := c.Clock.Now().After(c.next)
	switch {
	case r.State == run.Ended || !r.HasDriver():
		return
	case !r.HoldsSlot():
		if c.idle && !due {
			return
		}
		c.StoreFinal(ctx, *r)
	case r.State == run.Waiting && r.Wait.Seq != c.waitSeq:
		c.waitSeq = r.Wait.Seq
		c.add(ctx, *r, func(w *shown.Writer) error { return x.storeAll(ctx, *r, w) })
	case due && r.Session().Transcript.Offset != c.offset:
		c.offset = r.Session().Transcript.Offset
		c.storeTranscript(ctx, *r)
	default:
		c.idle = false
		return
	}
	c.idle = !r.HoldsSlot()
	c.next = c.Clock.Now().Add(runs.Checkpoint)
}

// StoreFinal stores all of a run that has no process. For one that is about to end, call it before any of its files go.
func (c *Recorder) StoreFinal(ctx context.Context, r run.Run) {
	c.add(ctx, r, func(w *shown.Writer) error { return c.Redactor.storeAndClose(ctx, withCurrentState(r), w) })
}

// StoreOnLeaving stores what it can while the service stops, since the values from a caller's environment go with it.
func (c *Recorder) StoreOnLeaving(ctx context.Context, r run.Run) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), leavingLimit)
	defer cancel()
	if r.Link() == run.Unlinked { // A revision has no session between its stages.
		c.StoreFinal(ctx, r)
	} else {
		c.storeTranscript(ctx, r)
	}
}

func (c *Recorder) storeTranscript(ctx context.Context, r run.Run) {
	path := c.Redactor.Dir.Transcript(r.ID)
	c.add(ctx, r, func(w *shown.Writer) error { return w.AddTranscript(ctx, path, checkpointMessages) })
}

// add calls write to add to what is stored of a run. It does nothing if the record is closed, or a secret's value is gone.
// A failure holds nothing up: the record then goes on needing every value that the run was given.
func (c *Recorder) add(ctx context.Context, r run.Run, write func(*shown.Writer) error) {
	x := c.Redactor
	record, _ := x.store(r.ID).Record()
	if !record.Open {
		return
	}
	secrets := x.sparingNames(r, x.Known(r).With(shown.StockAmong(record.Needs())))
	if shown.Lacks(secrets, record.Needs()) {
		return
	}
	w := x.newWriter(r, record, secrets)
	err := write(w)
	if err == nil {
		err = w.Store.Save(w.Record)
	}
	if err != nil && ctx.Err() == nil {
		x.Log.Warn("cannot store what may be shown of it, so less is shown once its secrets are gone", "run", r.ID, "error", err)
	}
}

// withCurrentState returns a live feature with the feature skill's state as it is on disk now.
// Its driver may have made or archived its sandbox since the last poll.
func withCurrentState(r run.Run) run.Run {
	if r.IsRevision() || r.State == run.Ended {
		return r
	}
	build := r.Build()
	if now := workspace.State(r); now.Dir != "" {
		build.Skill = now
	}
	return r.WithBuild(build)
}

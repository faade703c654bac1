package peer

import (
	"context"
	"slices"
	"sync"
	"time"

	"feature-factory/mesh/wording"
	"feature-factory/prime/run"
	"feature-factory/prime/supervisor"
	"feature-factory/prime/util/stack"
)

// A follow is a run whose result a thread awaits.
type follow struct {
	Run     string         `json:"run,omitempty"`
	How     supervisor.How `json:"admission,omitempty"`
	Problem string         `json:"refusal,omitempty"` // in a batch, why this piece of work has no run

	Cursor  int64 `json:"cursor,omitempty"` // the last event dealt with
	Greeted bool  `json:"greeted,omitempty"`
	Done    bool  `json:"done,omitempty"`
}

// started reports whether the thread set the run going, and did not just find it so.
func (f follow) started() bool {
	return f.How == supervisor.Created || f.How == supervisor.Revived
}

// level returns how much a thread hears of the run.
func (f follow) level(t *thread) run.Notify {
	switch {
	case !f.started():
		return run.NotifyNone
	case t.batch() && t.Notify != run.NotifyAll && t.Notify != run.NotifyNone:
		return alertsOnly
	default:
		return t.Notify
	}
}

// remarks returns what a thread hears of the run at any level but none: why it
// has not started yet, and in a batch that it has ended.
func (f follow) remarks(t *thread, v wording.View) []string {
	switch {
	case t.Notify == run.NotifyNone:
		return nil
	case v.State == run.Ended && t.batch():
		return []string{v.Line()}
	case v.State == run.Ended || f.Greeted:
		return nil
	case f.How == supervisor.Joined:
		return []string{wording.Mesh.Noted(v.Joined(), t.Notes)}
	case v.State == run.Queued:
		return []string{v.Line()}
	default:
		return nil
	}
}

// followAll tells a thread of its runs until all have ended, and then gives it the result.
func (p *peer) followAll(ctx context.Context, t *thread) error {
	// After a restart the runs move before we have joined, and what is told then would be lost.
	joining, joined := context.WithTimeout(ctx, staleAfter)
	_ = p.awaitMesh(joining) // a result waits for as long as it takes
	joined()
	if t.batch() && !t.Follows[0].Greeted {
		if t.Notify != run.NotifyNone {
			p.tell(ctx, t, wording.Mesh.Noted(wording.Batch(p.standing(t, nil)), t.Notes))
		}
		p.update(t, func() {
			for i := range t.Follows {
				t.Follows[i].Greeted = true
			}
		})
	}

	following, done := context.WithCancel(ctx)
	var job, runs sync.WaitGroup
	if t.Job.ID != "" {
		job.Go(func() { p.watchJob(following, t) })
	}
	ended := make([]*run.Run, len(t.Follows))
	for i, f := range slices.Clone(t.Follows) {
		if !f.Done {
			runs.Go(func() { ended[i] = p.follow(ctx, t, i, f) })
		}
	}
	runs.Wait()
	done()
	job.Wait()
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if !t.batch() && p.view(*ended[0]).AwaitsGreen() {
		return p.followParent(ctx, t, *ended[0])
	}
	return p.conclude(ctx, t, ended)
}

// followParent tells a thread what its revision has pushed, and keeps its result for the run that follows that push.
func (p *peer) followParent(ctx context.Context, t *thread, revision run.Run) error {
	if t.Notify != run.NotifyNone {
		p.tell(ctx, t, p.view(revision).Pushed())
	}
	how := supervisor.Joined
	if parent, err := p.desk.Get(revision.Parent); err == nil && parent.Follow.For == revision.ID {
		how = supervisor.Revived // no other thread tells of its repairs, or stops them
	}
	p.update(t, func() { t.Follows[0] = follow{Run: revision.Parent, How: how, Greeted: true} })
	return p.followAll(ctx, t)
}

// conclude gives a thread the result of its runs. ended has those that it saw end, by their place.
func (p *peer) conclude(ctx context.Context, t *thread, ended []*run.Run) error {
	views, refusals := p.standing(t, ended)
	text := wording.BatchResult(views, refusals)
	if !t.batch() {
		if text = p.resultText(*ended[0]); t.Follows[0].How == supervisor.Existing {
			text += wording.DoneBefore
		}
	}
	if err := p.endJob(ctx, t, jobState(views, len(refusals) > 0), text); err != nil {
		return err
	}
	return p.deliver(ctx, t, text, true)
}

// standing returns how a thread's runs ended, or else stand, and its refusals.
func (p *peer) standing(t *thread, ended []*run.Run) (views []wording.View, refusals []string) {
	var runs []run.Run
	for i, f := range t.Follows {
		if f.Run == "" {
			refusals = append(refusals, f.Problem)
		} else if ended != nil && ended[i] != nil {
			runs = append(runs, *ended[i])
		} else if r, err := p.desk.Get(f.Run); err == nil {
			runs = append(runs, r)
		}
	}
	return wording.Mesh.Views(p.desk.Views(runs...)), refusals
}

// follow tells a thread of one run, and returns it when it has ended, or nil if ctx is done first.
// A thousand of these may be waiting, so the run is in hand only within catchUp.
func (p *peer) follow(ctx context.Context, t *thread, i int, f follow) (ended *run.Run) {
	c := &cadence{Pace: p.Pace, level: f.level(t), since: t.Message.Sent}
	for ctx.Err() == nil {
		changed := p.desk.Changed(f.Run)
		if stack.Fresh(func() { ended = p.catchUp(ctx, t, i, &f, c) }); ended != nil {
			break
		}
		var due <-chan time.Time
		if at, ok := c.due(); ok {
			due = time.After(time.Until(at))
		}
		select {
		case <-changed:
		case <-due:
		case <-ctx.Done():
		}
	}
	return ended
}

// catchUp tells a thread what is new of one run, and returns the run if it has ended.
func (p *peer) catchUp(ctx context.Context, t *thread, i int, f *follow, c *cadence) *run.Run {
	var r run.Run
	var events []run.Event
	if persist(ctx, func() (err error) { // a journal that fails is waited out
		r, events, err = p.desk.History(f.Run, f.Cursor)
		return err
	}) != nil {
		return nil
	}
	v, asked := p.view(r), ""
	if access := p.desk.CurrentAccess(); !access.Addresses(r, partyOf(t.Asker)) {
		to, _ := access.Addressee(r)
		asked = to.String()
	}
	lines := slices.Concat(c.news(v, events, asked, time.Now()), f.remarks(t, v))
	for _, line := range lines {
		p.tell(ctx, t, line)
	}
	p.updateJob(ctx, t, v)

	if len(events) > 0 {
		f.Cursor = events[len(events)-1].Seq
	}
	if f.Greeted, f.Done = true, t.batch() && r.State == run.Ended; len(lines) > 0 || f.Done {
		p.update(t, func() { t.Follows[i] = *f })
	}
	if r.State != run.Ended {
		return nil
	}
	return new(r)
}

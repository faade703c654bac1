package peer

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"feature-factory/mesh/ask"
	"feature-factory/prime/run"
	"feature-factory/prime/supervisor"
)

// staleAfter is the age at which a change is no longer news, as after a restart.
const staleAfter = 10 * time.Second

// followAll tells a thread of its runs until all have ended, and then gives it the result.
func (p *peer) followAll(ctx context.Context, t *thread) {
	batch := len(t.Follows) > 1
	if batch && !t.Follows[0].Greeted {
		views, refusals := p.standing(t, nil)
		if t.Notify != run.NotifyNone {
			p.tell(ctx, t, ask.Listing(ask.WithRefusals(fmt.Sprintf("batch: %d runs; you get a line as each ends", len(views)), refusals), views, 0))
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
	ended := make([]run.Run, len(t.Follows))
	for i, f := range slices.Clone(t.Follows) {
		if !f.Done {
			runs.Go(func() { ended[i] = p.follow(ctx, t, i, f, batch) })
		}
	}
	runs.Wait()
	done()
	job.Wait()
	if ctx.Err() != nil {
		return
	}

	views, refusals := p.standing(t, ended)
	text := ask.Summary(views, refusals)
	if !batch {
		text = p.desk.Result(ended[0])
	}
	p.endJob(ctx, t, text, views)
	p.deliver(ctx, t, text, true)
}

// standing returns how a thread's runs ended, or else stand, and its refusals.
func (p *peer) standing(t *thread, ended []run.Run) (views []ask.View, refusals []string) {
	for i, f := range t.Follows {
		if f.Run == "" {
			refusals = append(refusals, f.Refusal)
		} else if ended != nil && ended[i].ID != "" {
			views = append(views, p.desk.View(ended[i]))
		} else if r, err := p.desk.Get(f.Run); err == nil {
			views = append(views, p.desk.View(r))
		}
	}
	return views, refusals
}

// follow tells a thread of one run, and returns it when it has ended or ctx is done.
func (p *peer) follow(ctx context.Context, t *thread, i int, f follow, batch bool) run.Run {
	c := cadence{Pace: p.Pace, level: t.Notify, last: time.Now()}
	if !f.started() || batch && t.Notify != run.NotifyAll {
		c.level = run.NotifyNone
	}
	for ctx.Err() == nil {
		changed := p.desk.Changed(f.Run)
		var r run.Run
		var events []run.Event
		if persist(ctx, func() (err error) {
			if r, err = p.desk.Get(f.Run); err == nil {
				events, err = p.desk.Events(f.Run, f.Cursor)
			}
			return err
		}) != nil {
			break
		}

		v := p.desk.View(r)
		lines := p.news(t, f, &c, r, v, events)
		for _, line := range lines {
			p.tell(ctx, t, line)
			c.last = time.Now()
		}
		if len(events) > 0 {
			f.Cursor = events[len(events)-1].Seq
			p.updateJob(ctx, t, v)
		}
		if f.Greeted, f.Done = true, batch && r.State == run.Ended; f.Done && t.Notify != run.NotifyNone {
			p.tell(ctx, t, v.Line())
		}
		if len(lines) > 0 || f.Done {
			p.update(t, func() { t.Follows[i] = f })
		}
		if r.State == run.Ended {
			return r
		}

		var due <-chan time.Time
		if at, ok := c.due(); ok && r.State == run.Working {
			due = time.After(time.Until(at))
		}
		select {
		case <-changed:
		case <-ctx.Done():
		case now := <-due:
			if r, err := p.desk.Get(f.Run); err == nil && r.State == run.Working {
				p.tell(ctx, t, p.desk.View(r).Line())
				c.told(now)
			}
		}
	}
	return run.Run{}
}

// news returns what a thread is to be told at once.
func (p *peer) news(t *thread, f follow, c *cadence, r run.Run, v ask.View, events []run.Event) (lines []string) {
	wanted := t.Notify != run.NotifyNone
	switch {
	case f.Greeted || !wanted:
	case f.Admission == supervisor.Joined && r.State != run.Ended:
		lines = append(lines, v.Joined())
	case r.State == run.Queued:
		lines = append(lines, v.Line())
	}
	for i, e := range events {
		stale := time.Since(e.At) > staleAfter && (i < len(events)-1 || r.State == run.Ended)
		switch {
		case e.At.Before(t.Message.Sent) || !f.started(): // an earlier life of the run, or someone else's
		case e.Kind == run.EventWaiting && wanted && r.State == run.Waiting && !p.addresses(r, supervisor.Caller{Party: t.party()}):
			to, _ := p.addressee(r)
			lines = append(lines, fmt.Sprintf("%s %s has been asked.", v.Line(), to))
		case !c.hear(e, r.Factory.Phase) && (e.Kind != run.EventAlert || !wanted):
		case e.Kind == run.EventStarted && (!stale || r.State != run.Ended):
			lines = append(lines, v.Started())
		case !stale:
			lines = append(lines, v.Working(e.Text))
		}
	}
	return lines
}

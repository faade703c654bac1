package peer

import (
	"context"
	"sync"
	"time"

	"feature-factory/mesh/wording"
	"feature-factory/prime/delivery"
	"feature-factory/prime/desk"
	"feature-factory/prime/queue"
	"feature-factory/prime/run"
)

// A subscription is the stored state of one run whose result an asker awaits.
type subscription struct {
	Run string    `json:"run,omitempty"`
	How admission `json:"admission,omitempty"`
	// Problem says why a ticket in a batch has no run.
	Problem string `json:"refusal,omitempty"`

	// Cursor is the number of the last event that has been dealt with.
	Cursor int64 `json:"cursor,omitempty"`
	// Greeted says that the asker has had its first word about the run.
	Greeted bool `json:"greeted,omitempty"`
	// Done says that a run in a batch needs no more reports of its own.
	Done bool `json:"done,omitempty"`
}

// An admission says how an ask came by its run. Its values are those of [desk.Admission.How].
type admission string

const (
	created  admission = "created"
	revived  admission = "revived"
	joined   admission = "joined"
	existing admission = "existing"
)

func subscribe(a desk.Admission) subscription {
	return subscription{Run: a.Run, How: admission(a.How), Problem: wording.Problem(a), Done: a.Run == ""}
}

// startedRun reports whether the ask set the run going, and did not just find it so.
func (s subscription) startedRun() bool { return s.How == created || s.How == revived }

// level returns how much the asker hears of the run.
func (s subscription) level(in *inbound) run.Notify {
	switch {
	case !s.startedRun():
		return run.NotifyNone
	case in.isBatch() && in.Notify != run.NotifyAll && in.Notify != run.NotifyNone:
		return alertsOnly
	default:
		return in.Notify
	}
}

// reportRuns tells an asker of its runs until all have ended, and then delivers
// the result. It fails only if ctx is done first.
func (p *peer) reportRuns(ctx context.Context, in *inbound) error {
	// After a restart the runs move before we have joined, and status sent then would be lost.
	joining, cancel := context.WithTimeout(ctx, staleAfter)
	_ = p.awaitMesh(joining) // Status is not worth a longer wait. A result does its own waiting.
	cancel()

	if in.isBatch() {
		return p.reportBatch(ctx, in)
	}
	for {
		to := &singleRun{statusFeed: p.newStatusFeed(in, 0), stopJobWatch: p.watchJob(ctx, in)}
		err := to.subscription(to).Deliver(ctx)
		to.stopJobWatch()
		if err != nil || !to.handedToParent {
			return p.settle(in, err)
		}
	}
}

// reportBatch is reportRuns for an ask with several runs, which has one result for them all.
func (p *peer) reportBatch(ctx context.Context, in *inbound) error {
	if !in.Subscriptions[0].Greeted {
		if in.Notify != run.NotifyNone {
			p.sendStatus(ctx, in, wording.Mesh.Noted(wording.Batch(p.batchViews(in, nil)), in.Notes))
		}
		p.update(in, func() {
			for i := range in.Subscriptions {
				in.Subscriptions[i].Greeted = true
			}
		})
	}

	members := map[int]*batchMember{}
	for i, s := range in.Subscriptions {
		if !s.Done {
			members[i] = &batchMember{statusFeed: p.newStatusFeed(in, i)}
		}
	}
	stopJobWatch := p.watchJob(ctx, in)
	var running sync.WaitGroup
	for _, member := range members {
		// A member confirms its result at once, so this fails only if ctx is done.
		running.Go(func() { _ = member.subscription(member).Deliver(ctx) })
	}
	running.Wait()
	stopJobWatch()
	if ctx.Err() != nil {
		return ctx.Err()
	}

	views, problems := p.batchViews(in, members)
	text := wording.BatchResult(views, problems)
	if err := p.endJob(ctx, in, jobState(views, len(problems) > 0), text); err != nil {
		return err
	}
	return p.deliver(ctx, p.newResult(in, text))
}

// batchViews returns the runs of a batch, and why some of its tickets have none. The run of
// a member, which members has by its index, is shown as it ended, even if it has been resumed since.
func (p *peer) batchViews(in *inbound, members map[int]*batchMember) (views []wording.View, problems []string) {
	var runs []run.Run
	for i, s := range in.Subscriptions {
		if s.Run == "" {
			problems = append(problems, s.Problem)
		} else if member := members[i]; member != nil {
			runs = append(runs, member.ended)
		} else if r, err := p.desk.Get(s.Run); err == nil {
			runs = append(runs, r)
		}
	}
	return wording.Mesh.Views(p.desk.Views(runs...)), problems
}

// A statusFeed turns the events of one run into lines of status for its asker.
// It is the part of a [delivery.Destination] that a single run and a batch share.
type statusFeed struct {
	p        *peer
	in       *inbound
	index    int          // index is the run's place among the ask's subscriptions.
	state    subscription // state is this feed's own copy, which is stored with the cursor.
	throttle throttle
}

func (p *peer) newStatusFeed(in *inbound, index int) statusFeed {
	s := in.Subscriptions[index]
	return statusFeed{
		p: p, in: in, index: index, state: s,
		throttle: throttle{Pace: p.Pace, level: s.level(in), since: in.Message.Sent},
	}
}

// subscription returns what delivers the run to a destination, from the stored cursor on.
func (f *statusFeed) subscription(to delivery.Destination) *delivery.Subscription {
	return &delivery.Subscription{
		Source:   f.p.desk,
		Run:      f.state.Run,
		To:       to,
		Cursor:   f.state.Cursor,
		Patience: resultPatience,
		SaveCursor: func(cursor int64) {
			f.state.Cursor = cursor
			f.p.update(f.in, func() { f.in.Subscriptions[f.index] = f.state })
		},
	}
}

// Progress implements [delivery.Destination]. It confirms every event, whether or not its line
// arrives: status that came late would only mislead, and the next line or the result makes up for it.
func (f *statusFeed) Progress(ctx context.Context, r run.Run, events []run.Event) (delivery.Receipt, error) {
	var answerer string // This is who gets the run's questions, unless the asker does.
	if access := f.p.desk.CurrentAccess(); !access.Addresses(r, f.in.Asker.Principal) {
		to, _ := access.Addressee(r)
		answerer = to.String()
	}
	v := f.p.view(r)
	lines := f.throttle.lines(v, events, answerer, time.Now())
	if !f.newsIsComing(r, v) {
		lines = append(lines, f.essentials(v)...)
		f.state.Greeted = true
	}
	for _, line := range lines {
		f.p.sendStatus(ctx, f.in, line)
	}
	f.p.updateJob(ctx, f.in, v)

	f.state.Done = f.in.isBatch() && r.State == run.Ended
	receipt := delivery.Receipt{Skipped: len(lines) == 0 && !f.state.Done}
	if at, ok := f.throttle.due(); ok {
		receipt.CallAt = at
	}
	return receipt, nil
}

// newsIsComing reports whether the asker's first word about a run can wait for the event
// that the reading of its ticket leads to: that it has started, or that it cannot.
func (f *statusFeed) newsIsComing(r run.Run, v wording.View) bool {
	wait := r.Prerequisites.Ticket
	hasSlot := v.WhyQueued == "" || v.WhyQueued == queue.Ticket && !wait.Late
	cannotStart := wait.Unread && (v.WhyQueued == queue.Setup || v.WhyQueued == queue.Base)
	return f.state.startedRun() && r.State == run.Queued && (hasSlot || cannotStart)
}

// essentials returns what the asker hears at every level but none: why
// the run has not started yet, what else the ask has done, and in a batch that it has ended.
func (f *statusFeed) essentials(v wording.View) []string {
	switch {
	case f.in.Notify == run.NotifyNone:
		return nil
	case v.State == run.Ended && f.in.isBatch():
		return []string{v.Line()}
	case v.State == run.Ended || f.state.Greeted:
		return nil
	case f.state.How == joined:
		return []string{wording.Mesh.Noted(v.Joined(), f.in.Notes)}
	case v.State == run.Queued, f.in.Notes != "":
		return []string{wording.Mesh.Noted(v.Line(), f.in.Notes)}
	default:
		return nil
	}
}

// A batchMember is the destination of one run of a batch.
type batchMember struct {
	statusFeed
	ended run.Run
}

// Result implements [delivery.Destination]. It only records the run for the batch's result.
// The ask stays in the inbox until that is delivered, so a crash loses nothing.
func (m *batchMember) Result(_ context.Context, r run.Run) error {
	m.ended = r
	return nil
}

// A singleRun is the destination of an ask's only run.
type singleRun struct {
	statusFeed
	stopJobWatch func()

	result *outgoing // The first try words it, and the others reuse it.
	// handedToParent says that the ask now awaits another run, in place of this revision.
	handedToParent bool
}

// Result implements [delivery.Destination].
func (s *singleRun) Result(ctx context.Context, r run.Run) error {
	if s.result != nil {
		return s.result.try(ctx)
	}
	s.stopJobWatch()
	v := s.p.view(r)
	if v.AwaitsGreen() {
		s.handToParent(ctx, r, v)
		return nil
	}
	text := s.p.resultText(r)
	if s.state.How == existing {
		text += wording.DoneBefore
	}
	if err := s.p.endJob(ctx, s.in, jobState([]wording.View{v}, false), text); err != nil {
		return err
	}
	s.result = s.p.newResult(s.in, text)
	return s.result.try(ctx)
}

// handToParent tells the asker what its revision has pushed, and subscribes it to the
// run that follows the pull request. Only that run can say whether the push is green.
func (s *singleRun) handToParent(ctx context.Context, revision run.Run, v wording.View) {
	if s.in.Notify != run.NotifyNone {
		s.p.sendStatus(ctx, s.in, v.Pushed())
	}
	how := joined
	if parent, err := s.p.desk.Get(revision.Parent()); err == nil && parent.Follower().For == revision.ID {
		how = revived // No other ask reports the parent's repairs, or can stop them.
	}
	s.p.update(s.in, func() { s.in.Subscriptions[0] = subscription{Run: revision.Parent(), How: how, Greeted: true} })
	s.handedToParent = true
}

package pool

import (
	"cmp"
	"context"
	"slices"
	"time"

	"feature-factory/prime/journal"
	"feature-factory/prime/pool/store"
	"feature-factory/prime/run"
)

// claim claims offers for as long as the machine has a free slot.
// It takes one at a time, since each may show that it should stop.
func (s *syncer) claim(ctx context.Context) error {
	// The front gets a moment to be back too, and to tell of the pause, the cancels and the lower caps that it has kept.
	if !s.cfg.Front && s.db.afterOutage && time.Since(s.db.opened) < s.cfg.Pace.Silent {
		return nil
	}
	for {
		limits := s.Queue.Limits()
		if limits.Paused != "" || limits.Capped() != (run.Capped{}) || s.IsEvicted() {
			s.Queue.Offers.Store(0)
			return nil
		}
		if load := s.Queue.Load(); load.Busy >= load.Slots || s.Queue.Plan().Free == 0 {
			return s.countOffers(ctx)
		}
		s.Queue.Offers.Store(0)
		claimed, err := s.db.Claim(ctx, s.survey.report(ctx).fitness())
		if !claimed || err != nil {
			return err
		}
		if err := s.actOnDue(ctx); err != nil {
			return err
		}
		s.notifyHeartbeat()
		s.Scheduler.ScheduleNow()
	}
}

// countOffers lets a run that waits for a person know whether its slot is wanted.
func (s *syncer) countOffers(ctx context.Context) error {
	mayYield := func(r *run.Run) bool { return r.State == run.Waiting && r.HoldsSlot() }
	if !slices.ContainsFunc(s.Runs.Own(), mayYield) {
		return nil
	}
	own := s.survey.report(ctx)
	n, err := s.db.CountOffers(ctx, own.fitness(), own.Slots)
	s.Queue.Offers.Store(int64(n))
	return err
}

// actOnDue takes the runs that the database has given this machine, and carries out the cancels that it has for it.
// Only this makes a claim count, so one whose answer was lost is found like any other.
func (s *syncer) actOnDue(ctx context.Context) (failure error) {
	due, err := s.db.Due(ctx, batchSize)
	if err != nil {
		return err
	}
	var inherited []string
	var trouble *string
	defer func() { s.survey.trouble.Store(trouble) }()
	for _, duty := range due {
		err := s.take(ctx, duty)
		if err != nil && !isDatabase(err) {
			trouble = new(s.Secrets.Quote(run.Run{}, err))
		}
		if err == nil && duty.Status == store.Inherited {
			inherited = append(inherited, duty.ID)
		}
		if err == nil && duty.Cancel != nil {
			err = s.cancel(duty)
		}
		if isDatabase(err) {
			return err
		}
		failure = cmp.Or(failure, err)
	}
	if len(inherited) > 0 {
		s.publisher.resend(inherited)
		s.passes.ask()
		return cmp.Or(s.db.ConfirmInherited(ctx, inherited), failure)
	}
	return failure
}

// take makes a run that has been claimed or inherited this machine's own, unless it is already.
func (s *syncer) take(ctx context.Context, duty store.Duty) error {
	if duty.Status != store.Claimed && duty.Status != store.Inherited {
		return nil
	}
	r, err := s.Runs.Get(duty.ID)
	isOwn := err == nil && !r.Site.Away
	claimed := run.Claimed{Machine: s.seat.Name}
	switch {
	case duty.Status == store.Inherited && isOwn && !r.Site.Offered:
		return nil
	case duty.Status == store.Inherited:
		return s.takeOver(ctx, duty.ID, run.Inherit{From: duty.From, Restored: duty.From == s.seat.Name})
	case !isOwn:
		return s.takeOver(ctx, duty.ID, claimed)
	}
	s.publisher.resend([]string{r.ID}) // Its next publication confirms the claim.
	if e := s.Runs.Entry(r.ID); e != nil && r.NeedsClaim() {
		_, err = s.Table.Apply(e, claimed)
	}
	return err
}

// takeOver stores a run as the database has it, with its request, and then makes it this machine's by that input.
func (s *syncer) takeOver(ctx context.Context, id string, in run.Input) error {
	rows, err := s.mirror.fetch(ctx, []string{id}, true)
	if err != nil || len(rows) == 0 {
		return err
	}
	c, packed, err := s.mirror.localize(rows[0])
	if err == nil {
		c.Run, err = s.unpack(c.Run, packed)
	}
	if err != nil {
		return err
	}
	// It works with this machine's programs and credentials.
	c.Run.Host = run.Host{}
	c.Run.Identity = run.Identity{}
	c.Run.Site.Offered = rows[0].Status == store.Claimed
	c.Run.Site.Claimed = false
	if err := s.mirror.save([]journal.Copy{c}); err != nil {
		return err
	}
	if !s.cfg.Front { // Its loop looks for the runs that it comes after.
		if err := s.mirror.pull(ctx); err != nil {
			return err
		}
	}
	tx := s.Table.Begin()
	defer tx.End()
	return tx.TakeOver(id, in)
}

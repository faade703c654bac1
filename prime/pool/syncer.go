package pool

import (
	"cmp"
	"context"
	"time"

	"feature-factory/prime/journal"
	"feature-factory/prime/run"
	"feature-factory/prime/settings"
	"feature-factory/prime/util/sleep"
)

const (
	// batchSize is how many runs are written or read at once, so that a long history delays no claim.
	batchSize = 100
	// passLimit is how long a pass may take. The heartbeat notices much sooner that the database is silent.
	passLimit = time.Minute
)

// A syncer keeps the journal and the database in step. It takes one step at a time, so no step acts on what another has outdated.
type syncer struct {
	*machine
	db       *connection
	requests *requests

	publisher *publisher
	mirror    *mirror

	lastLook time.Time // when it last looked for what nothing announces
	noticed  notice
	posted   map[postedCancel]bool
}

// A notice is what the heartbeat should act on at once, when it changes.
type notice struct {
	settings *settings.Snapshot
	paused   string
	needs    bool // the machine has runs, and may not spend
}

func newSyncer(m *machine, c *connection, q *requests) *syncer {
	return &syncer{
		machine:   m,
		db:        c,
		requests:  q,
		publisher: &publisher{machine: m, db: c, sent: map[string]sent{}, travels: map[string]bool{}},
		mirror:    &mirror{machine: m, db: c, versions: map[string]int64{}},
	}
}

// run makes a pass whenever something may have changed, until ctx is done or the database fails.
func (s *syncer) run(ctx context.Context) error {
	tolerance := tolerance{log: s.Log}
	for {
		changed, stored, kept := s.Runs.Changed(""), s.Table.Stored(), s.Stops.Kept()
		failure := s.passes.take(func() error { return s.pass(ctx) })
		if err := tolerance.check(failure); err != nil {
			return err
		}
		if failure != nil { // The pass may itself have caused the next, and would then spin.
			_ = sleep.For(ctx, s.cfg.Pace.Beat/10) // The wait below sees to the end of ctx.
		}
		select {
		case <-changed:
		case <-stored:
		case <-kept:
		case <-s.passes.asked:
		case <-time.After(s.cfg.Pace.Beat):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// pass takes each step once. One that fails for a local cause does not keep the others from being taken.
func (s *syncer) pass(ctx context.Context) (failure error) {
	ctx, cancel := context.WithTimeout(ctx, passLimit)
	defer cancel()
	if time.Since(s.lastLook) >= s.cfg.Pace.Beat || s.survey.isOutdated() {
		s.lastLook = time.Now()
		s.survey.refresh(ctx)
	}
	withdrawn, wanted := s.requests.take()
	s.publisher.resend(withdrawn)
	s.mirror.wanted = append(s.mirror.wanted, wanted...)

	defer s.notifyHeartbeat()
	for _, step := range []func(context.Context) error{s.postCancels, s.mirror.pull, s.actOnDue, s.publish, s.claim, s.tellSilence} {
		err := step(ctx)
		if isDatabase(err) {
			return err
		}
		failure = cmp.Or(failure, err)
	}
	return failure
}

func (s *syncer) publish(ctx context.Context) error {
	offers, offerErr := s.offer(ctx)
	refused, err := s.publisher.push(ctx, offers)
	s.mirror.wanted = append(s.mirror.wanted, refused...)
	return cmp.Or(err, offerErr)
}

// leave publishes what a stopping service has done last, if that is quick.
func (s *syncer) leave(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), s.cfg.Pace.Patience/3)
	defer cancel()
	// The next start does whatever fails here.
	_ = s.postCancels(ctx)
	_, _ = s.publisher.push(ctx, s.publisher.offers)
	_ = s.memory.store()
}

func (s *syncer) notifyHeartbeat() {
	limits := s.Queue.Limits()
	now := notice{settings: s.Settings.Current(), paused: limits.Paused, needs: limits.Day.Reached && len(s.Runs.Own()) > 0}
	if now != s.noticed {
		s.beats.ask()
	}
	s.noticed = now
}

// tellSilence tells the askers of the runs whose machines have long been silent, once.
func (s *syncer) tellSilence(context.Context) error {
	pace := s.cfg.Pace
	if !s.cfg.Front || time.Since(s.db.opened) < 2*pace.Silent { // After an outage, each machine needs a moment to be back.
		return nil
	}
	isLost := map[string]bool{}
	for _, p := range s.roster.all() {
		if !p.Forgotten {
			isLost[p.Name] = p.Silence > pace.Unreachable
		}
	}
	var copies []journal.Copy
	for _, r := range s.Runs.Live() {
		if !r.Site.Away || r.Site.Offered || r.Site.Unreachable == isLost[r.Site.Machine] {
			continue
		}
		c := journal.Copy{Run: *r}
		c.Run.Site.Unreachable = !r.Site.Unreachable
		if c.Run.Site.Unreachable {
			c.Events = []run.Event{{At: s.Clock.Now(), Type: run.EventUnreachable, Text: r.Site.Machine}}
		}
		copies = append(copies, c)
	}
	return s.mirror.save(copies)
}

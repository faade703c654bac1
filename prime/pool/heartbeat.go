package pool

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"reflect"
	"slices"
	"time"

	"feature-factory/prime/pool/store"
	"feature-factory/prime/queue"
	"feature-factory/prime/run"
	"feature-factory/prime/settings"
)

// keepMail is how long a letter stays whose sender has gone.
const keepMail = 2 * longestCall

// A heartbeat gives the machine's signs of life, and keeps in step with all that belongs to the pool as a whole.
// It is apart from the syncer, so that neither a long history nor a slow git makes the machine seem silent.
type heartbeat struct {
	*machine
	db *connection

	booked bool // the database has been told of the share since the connection was made
}

// run beats until ctx is done or the database fails.
func (h *heartbeat) run(ctx context.Context) error {
	tolerance := tolerance{log: h.Log}
	for {
		select {
		case <-h.beats.asked:
		case <-time.After(h.cfg.Pace.Beat):
		case <-ctx.Done():
			return ctx.Err()
		}
		if err := tolerance.check(h.beats.take(func() error { return h.beat(ctx) })); err != nil {
			return err
		}
	}
}

// beat is one beat. A step that fails for a local cause, such as a full disk, does not keep the others from being taken.
func (h *heartbeat) beat(ctx context.Context) (failure error) {
	var common store.Common
	for _, step := range []func(context.Context) error{
		h.giveSign,
		func(ctx context.Context) (err error) { common, err = h.db.Common(ctx); return err },
		func(ctx context.Context) error { return h.agreeOnTerms(ctx, &common) },
		func(ctx context.Context) error { return h.agreeOnPause(ctx, common.Paused) },
		func(ctx context.Context) error { return h.bookShare(ctx, common.Caps) },
		h.tidy,
	} {
		limited, cancel := context.WithTimeout(ctx, h.cfg.Pace.Patience)
		err := step(limited)
		cancel()
		if isDatabase(err) {
			return err
		}
		failure = cmp.Or(failure, err)
	}
	return cmp.Or(failure, h.memory.store())
}

// giveSign gives a sign of life, unless the database is no longer the one that was joined.
func (h *heartbeat) giveSign(ctx context.Context) error {
	mark, err := h.db.Mark(ctx)
	if err != nil {
		return err
	}
	if mark.Lacks(h.memory.get().Mark) {
		h.db.drop(errors.New("the pool's database has lost data")) // The next join deals with that.
		return nil
	}
	h.memory.change(func(r *remembered) { r.Mark = mark })

	own := h.survey.report(ctx)
	data, err := json.Marshal(own)
	if err != nil {
		return err
	}
	return h.db.Beat(ctx, data, own.Spent, isStopped(h.Queue.Limits()))
}

func isStopped(l queue.Limits) bool {
	return l.Share.Capped != run.Capped{} || l.Day.Reached && !l.Share.Closed
}

// tidy does the front's housekeeping.
func (h *heartbeat) tidy(ctx context.Context) error {
	if !h.cfg.Front {
		return nil
	}
	if err := h.db.Inherit(ctx); err != nil {
		return err
	}
	return h.db.PurgeMail(ctx, keepMail)
}

// agreeOnPause passes a pause, or its end, from wherever it was last given to the other side.
func (h *heartbeat) agreeOnPause(ctx context.Context, pools string) error {
	pause, agreed := h.Queue.Pause, h.memory.get().Pause
	own := pause.Asked()
	if os.Remove(passedPause(h.Dir)) == nil {
		agreed = own
	}
	switch {
	case own != agreed:
		if err := h.db.SetPause(ctx, own); err != nil {
			return err
		}
		agreed = own
	case pools != agreed:
		tx := h.Table.Begin() // This keeps a command from coming between the look and the change.
		defer tx.End()
		if pause.Asked() != own {
			return nil
		}
		if err := pause.Adopt(pools); err != nil {
			return err
		}
		agreed = pools
	}
	h.memory.change(func(r *remembered) { r.Pause = agreed })
	return nil
}

// agreeOnTerms has the front publish its settings, and a member take them over.
func (h *heartbeat) agreeOnTerms(ctx context.Context, common *store.Common) error {
	if h.cfg.Front {
		return h.publishTerms(ctx, common)
	}
	var terms settings.Terms
	if err := json.Unmarshal(common.Terms, &terms); err != nil {
		return fmt.Errorf("read the front's settings: %w", err)
	}
	byKey := terms.Repos
	terms.Repos = map[string]settings.RepoTerms{}
	for _, repo := range h.survey.all() {
		terms.Repos[repo.Path] = byKey[repo.key]
	}
	if reflect.DeepEqual(&terms, h.memory.get().Terms) {
		return nil
	}
	if err := h.Settings.Impose(terms); err != nil {
		return err
	}
	h.memory.change(func(r *remembered) { r.Terms = &terms })
	return nil
}

func (h *heartbeat) publishTerms(ctx context.Context, common *store.Common) error {
	terms := h.Settings.Current().Terms()
	byPath := terms.Repos
	terms.Repos = map[string]settings.RepoTerms{}
	for _, repo := range slices.Backward(h.survey.all()) { // The first checkout of a repository counts.
		terms.Repos[repo.key] = byPath[repo.Path]
	}
	data, err := json.Marshal(terms)
	if err != nil || bytes.Equal(data, common.Terms) {
		return err
	}
	common.Caps = queue.Spend{Cost: max(terms.MaxDailyCost, 0), Unpriced: max(terms.MaxDailyTokens, 0)}
	return h.db.SetTerms(ctx, common.Caps, data)
}

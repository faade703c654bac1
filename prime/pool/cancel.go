package pool

import (
	"context"
	"encoding/json"
	"os"

	"feature-factory/prime/journal"
	"feature-factory/prime/pool/store"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
	"feature-factory/prime/runs"
	"feature-factory/prime/statedir"
)

// A cancelNote is a cancel as the database keeps it.
type cancelNote struct {
	By     run.Principal `json:"by"`
	Reason string        `json:"reason,omitempty"`
}

// postCancel has the database keep a stop record for the machine that has its run.
func postCancel(ctx context.Context, db *store.Store, stop run.StopRecord) error {
	note, err := json.Marshal(cancelNote{By: stop.By, Reason: run.AsReason(stop.Reason)})
	if err != nil {
		return err
	}
	return db.Cancel(ctx, stop.Run, stop.At.UnixNano(), note)
}

// A postedCancel is a cancel that has been passed on. It is passed on again when
// its run has moved, since the database may not have had the run before.
type postedCancel struct {
	run     string
	attempt int64
	site    run.Site
}

// postCancels passes on the cancels that this machine keeps for runs which others have, or may have.
func (s *syncer) postCancels(ctx context.Context) error {
	posted := map[postedCancel]bool{}
	for _, stop := range s.Dir.Guard().StopRecords() {
		e := s.Runs.Entry(stop.Run)
		if e == nil || stop.Outcome != run.Cancelled {
			continue
		}
		r := e.Run()
		if !r.Site.MayBeElsewhere() || !stop.Covers(r.ID, r.Spend.AttemptStart) {
			continue
		}
		key := postedCancel{r.ID, stop.At.UnixNano(), r.Site}
		if !s.posted[key] {
			if err := postCancel(ctx, s.db.Store, stop); err != nil {
				return err
			}
		}
		posted[key] = true
	}
	s.posted = posted
	return nil
}

// cancel carries out a cancel that the database has for one of this machine's runs.
func (s *syncer) cancel(duty store.Duty) error {
	r, err := s.Runs.Get(duty.ID)
	isOver := r.State == run.Ended || r.CancelReason != "" || r.Spend.AttemptStart.UnixNano() > duty.Attempt
	if err != nil || isOver {
		return err
	}
	var note cancelNote
	if err := json.Unmarshal(duty.Cancel, &note); err != nil {
		return err
	}
	_, err = s.Commands.Apply(runs.Asker{Principal: note.By}, r.ID, run.Cancel(note))
	if refusal.Is(err) { // It has just ended.
		return nil
	}
	return err
}

// Offline passes cancels and pauses to the pool for a command that finds no service, since the other machines work on.
// It implements [offline.Pool]. What it cannot pass on at once is left to the next service.
type Offline struct {
	URL string
	Dir statedir.Dir
}

// Cancel has the database keep the cancels.
func (o Offline) Cancel(stops []run.StopRecord) {
	o.use(func(ctx context.Context, db *store.Store) {
		for _, stop := range stops {
			_ = postCancel(ctx, db, stop)
		}
	})
}

// Pause pauses the pool's queue.
func (o Offline) Pause(reason string) {
	_ = os.Remove(passedPause(o.Dir)) // It is there only after an earlier pause.
	o.use(func(ctx context.Context, db *store.Store) {
		if db.SetPause(ctx, reason) == nil {
			_ = os.WriteFile(passedPause(o.Dir), nil, 0o600) // Without it, the next service pauses the pool again.
		}
	})
}

// Drain keeps this machine from claiming runs. If that fails it is cut off or has never joined, and so cannot claim either.
func (o Offline) Drain(j *journal.Journal) (name string) {
	var known remembered
	if err := j.Setting(memorySetting, &known); err != nil || known.ID == "" {
		return ""
	}
	o.use(func(ctx context.Context, db *store.Store) {
		if db.SetDraining(ctx, known.ID, true) == nil {
			name = known.Name
		}
	})
	return name
}

// passedPause returns the file which says that a pause has been passed on without a service. Someone may have ended it since.
func passedPause(dir statedir.Dir) string { return dir.PauseFile() + ".passed" }

func (o Offline) use(do func(context.Context, *store.Store)) {
	ctx, cancel := context.WithTimeout(context.Background(), DefaultPace().Patience)
	defer cancel()
	if db, err := store.Open(ctx, o.URL, &store.Seat{Name: "without its service"}); err == nil {
		do(ctx, db)
		db.Close()
	}
}

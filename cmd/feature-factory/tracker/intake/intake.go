package intake

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"feature-factory/prime/delivery"
	"feature-factory/prime/desk"
)

// reposPerInterval is how many repositories are polled in each [Config.Interval]. More of them take longer in
// proportion, so that polling uses only a quarter of the requests that may be sent in a minute.
const reposPerInterval = 8

// Config is what [Run] needs.
type Config struct {
	Desk     desk.Desk
	Store    Store
	Interval time.Duration // between two polls of a repository
	Log      *slog.Logger
}

// A Store keeps the door's state over restarts. The journal is one.
type Store interface {
	Setting(name string, v any) error
	SetSetting(name string, v any) error
}

// A door is what of a repository's settings decides how it is polled.
type door struct {
	Root       string `json:"root"`
	Label      string `json:"label"`
	BotAccount bool   `json:"bot_account,omitempty"`
}

// An opening says since when a door has been open. Nothing from before then is acted on.
type opening struct {
	door
	Since time.Time `json:"since"`

	isNew bool // it has been opened just now, and has not been polled
}

const openingsSetting = "issues.openings"

// Run polls the repositories that have a label, as the settings change, until ctx is done.
func Run(ctx context.Context, cfg Config) {
	for ctx.Err() == nil {
		doors := doorsOf(cfg.Desk)
		polling, stop := context.WithCancel(ctx)
		var pollers sync.WaitGroup
		pollers.Go(func() { pollAll(polling, cfg, doors) })
		awaitEdit(ctx, cfg.Desk, doors)
		stop()
		pollers.Wait()
	}
}

func doorsOf(d desk.Desk) (doors []door) {
	for _, repo := range d.Repos() {
		if repo.Label != "" {
			doors = append(doors, door{repo.Path, repo.Label, repo.BotAccount})
		}
	}
	return doors
}

// awaitEdit waits until the settings have other doors, or ctx is done.
func awaitEdit(ctx context.Context, d desk.Desk, doors []door) {
	for ctx.Err() == nil {
		changed := d.Changed("")
		if !slices.Equal(doorsOf(d), doors) {
			return
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}

// pollAll polls through each door until ctx is done.
func pollAll(ctx context.Context, cfg Config, doors []door) {
	now := time.Now()
	var openings []opening
	err := delivery.Retry(ctx, func() (err error) {
		openings, err = open(cfg.Store, doors, now)
		return err
	})
	if err != nil {
		return
	}
	cfg.Interval = max(cfg.Interval, cfg.Interval*time.Duration(len(doors))/reposPerInterval)
	var pollers sync.WaitGroup
	for _, o := range openings {
		pollers.Go(func() { newPoller(cfg, o).run(ctx) })
	}
	pollers.Wait()
}

// open stores that these doors are open, and no others. One that was not open before is open from now.
func open(store Store, doors []door, now time.Time) ([]opening, error) {
	var before, openings []opening
	if err := store.Setting(openingsSetting, &before); err != nil {
		return nil, err
	}
	for _, d := range doors {
		if i := slices.IndexFunc(before, func(o opening) bool { return o.door == d }); i >= 0 {
			openings = append(openings, before[i])
		} else {
			openings = append(openings, opening{door: d, Since: wholeSecond(now), isNew: true})
		}
	}
	if slices.Equal(before, openings) {
		return openings, nil
	}
	return openings, store.SetSetting(openingsSetting, openings)
}

// wholeSecond returns a time as GitHub would give it.
func wholeSecond(t time.Time) time.Time { return t.UTC().Truncate(time.Second) }

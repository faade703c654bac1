package main

import (
	"errors"

	"feature-factory/cmd/feature-factory/config"
	"feature-factory/cmd/feature-factory/control"
	"feature-factory/prime/desk"
	"feature-factory/prime/machines"
	"feature-factory/prime/pool"
)

// newPool returns this machine's part in its pool, or nil if the settings name none.
func newPool(s fileSettings) *pool.Pool {
	if s.Pool.URL == "" {
		return nil
	}
	return pool.New(pool.Config{
		URL:     s.Pool.URL,
		Front:   s.Pool.Front,
		Name:    s.Pool.Machine,
		Version: version(),
		Pace:    pool.DefaultPace(),
	})
}

// servePool has the machine answer the calls of the others.
func servePool(p *pool.Pool, current func() desk.Desk) {
	handlers := machines.Handlers{}
	desk.HandlePool(handlers, current)
	if p.IsFront() {
		control.HandlePool(handlers, current)
	}
	p.Serve(handlers)
}

// checkSameSeat refuses an edit that only a restart of the service can apply.
func checkSameSeat(started, edited config.Pool) error {
	if started.URL != edited.URL || started.Front != edited.Front || started.Machine != edited.Machine {
		return errors.New("a running service cannot change its pool's url, front or machine: " +
			"stop it with `feature-factory service stop`, which leaves runs working, and start it again")
	}
	return nil
}

// Package clocktest has a clock for tests that run real processes, which testing/synctest cannot wait for.
package clocktest

import (
	"sync"
	"time"
)

// A Clock runs at the machine's speed, and can also be moved forward. The zero value is ready.
type Clock struct {
	mu      sync.Mutex
	ahead   time.Duration
	waiters map[*time.Timer]time.Time // when each is due on this clock
}

// Now returns the machine's time, plus all that has been skipped.
func (c *Clock) Now() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.now()
}

func (c *Clock) now() time.Time { return time.Now().Add(c.ahead) }

// After returns a channel that gets the time once d has passed or has been skipped.
func (c *Clock) After(d time.Duration) <-chan time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	due := make(chan time.Time, 1)
	var timer *time.Timer
	timer = time.AfterFunc(d, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.waiters, timer)
		due <- c.now()
	})
	if c.waiters == nil {
		c.waiters = map[*time.Timer]time.Time{}
	}
	c.waiters[timer] = c.now().Add(d)
	return due
}

// Skip moves the clock forward by d, and shortens every wait that is under way by as much.
func (c *Clock) Skip(d time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.ahead += d
	for timer, due := range c.waiters {
		if timer.Stop() {
			timer.Reset(due.Sub(c.now()))
		}
	}
}

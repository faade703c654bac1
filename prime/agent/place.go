package agent

import (
	"context"
	"syscall"
	"time"
)

// Farewell is how long a daemon gets for each step of an orderly stop before it is signalled.
const Farewell = 3 * time.Second

// A Place says where a session lives: all that another process needs in order to watch or end it.
type Place struct {
	Mark     string `json:"mark"` // the id with which its processes are marked
	Socket   string `json:"socket"`
	Borrowed bool   `json:"borrowed,omitempty"` // the daemon is someone else's, and is never shut down
	ActiveID string `json:"active_id"`          // "" if no session was made
	Worker   int    `json:"worker,omitempty"`   // its worker's pid; 0 is unknown
	File     string `json:"file"`
}

// WorkerLives reports whether the session's worker may still be at work. After a
// reboot its pid may be another process's, but then nothing carries the mark.
func (p Place) WorkerLives() bool {
	if p.Worker > 0 && syscall.Kill(p.Worker, 0) != nil {
		return false
	}
	_, found := Marked(p.Mark)
	return found
}

// End ends the session and everything that it has started. Asking Prime is a
// courtesy that lets it save its files; ending the marked processes is the guarantee.
func (p Place) End(ctx context.Context) error {
	politely := func(do func(context.Context) error) bool {
		ctx, cancel := context.WithTimeout(ctx, Farewell)
		defer cancel()
		return do(ctx) == nil
	}
	var c *Client
	if politely(func(ctx context.Context) (err error) { c, err = Dial(ctx, p.Socket); return err }) {
		if p.ActiveID != "" {
			politely(func(ctx context.Context) error { return c.Kill(ctx, p.ActiveID) })
		}
		if !p.Borrowed {
			politely(c.Shutdown)
		}
		c.Close()
	}
	return EndMarked(ctx, p.Mark)
}

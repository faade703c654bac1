package agent

import (
	"context"
	"syscall"
	"time"
)

// Farewell is how long a daemon gets for each step of an orderly stop, before its processes are signalled.
const Farewell = 3 * time.Second

// A Place says where a session lives: all that another process needs in order to watch or end it.
type Place struct {
	Mark     string `json:"mark"` // The session's processes are marked with this id.
	Socket   string `json:"socket"`
	External bool   `json:"borrowed,omitempty"` // The daemon is someone else's, and is never shut down.
	ActiveID string `json:"active_id"`          // It is "" if no session was created.
	Worker   int    `json:"worker,omitempty"`   // It is the worker's pid, or 0 if that is unknown.
	Confined bool   `json:"confined,omitempty"` // The pids that Prime reports are a sandbox's, and mean nothing outside it.
	File     string `json:"file"`
}

// WorkerLives reports whether the session's worker may still be running. After a reboot its pid may belong to another
// process, but then no process carries the mark.
func (p Place) WorkerLives() bool {
	if !p.Confined && p.Worker > 0 && syscall.Kill(p.Worker, 0) != nil {
		return false
	}
	return Working(p.Mark)
}

// End ends the session and every process that it has started. It first asks Prime to stop, which lets Prime save its
// files. Whether or not that works, it then ends the marked processes.
func (p Place) End(ctx context.Context) error {
	p.askToStop(ctx)
	return EndMarked(ctx, p.Mark)
}

// askToStop tells the daemon to stop the session, and then itself. It ignores every failure.
func (p Place) askToStop(ctx context.Context) {
	dialCtx, cancel := context.WithTimeout(ctx, Farewell)
	defer cancel()
	c, err := Dial(dialCtx, p.Socket)
	if err != nil {
		return
	}
	defer c.Close()
	if p.ActiveID != "" {
		killCtx, cancel := context.WithTimeout(ctx, Farewell)
		defer cancel()
		_ = c.Kill(killCtx, p.ActiveID)
	}
	if !p.External {
		shutdownCtx, cancel := context.WithTimeout(ctx, Farewell)
		defer cancel()
		_ = c.Shutdown(shutdownCtx)
	}
}

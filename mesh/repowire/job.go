package repowire

import (
	"context"
	"fmt"
	"net/http"
	"slices"
)

// A JobUpdate reports on one attempt at a durable job. An ack does not end a
// job; only an update to a final state does.
type JobUpdate struct {
	Job     string `json:"-"`
	Attempt string `json:"attempt_id,omitempty"`
	// State is running, awaiting_input or blocked; or it is a final one: completed, failed or cancelled.
	State   string `json:"state"`
	Phase   string `json:"phase,omitempty"`
	Note    string `json:"progress_note,omitempty"`
	Summary string `json:"result_summary,omitempty"`
}

type job struct {
	State           string `json:"state"`
	CancelRequested bool   `json:"cancel_requested"`
	Runner          struct {
		Attempt string `json:"current_attempt_id"`
	} `json:"runner"`
}

// UpdateJob writes u to its job. It returns ErrClosed if the job is already
// final or has gone on to another attempt.
func (c *Client) UpdateJob(ctx context.Context, u JobUpdate) error {
	s := c.session.Load()
	// The daemon checks the attempt only on a final update, and lets a final
	// state be written twice.
	j, err := s.job(ctx, u.Job)
	switch {
	case err != nil:
		return err
	case slices.Contains([]string{"completed", "failed", "cancelled", "expired", "unavailable"}, j.State):
		return fmt.Errorf("job %s is %s: %w", u.Job, j.State, ErrClosed)
	case j.Runner.Attempt != "" && u.Attempt != "" && j.Runner.Attempt != u.Attempt:
		return fmt.Errorf("job %s, %s: %w", u.Job, u.Attempt, ErrClosed)
	}
	err = s.do(ctx, http.MethodPatch, "/jobs/"+segment(u.Job), u, nil)
	if hasStatus(err, http.StatusConflict, "stale") || hasStatus(err, http.StatusBadRequest, "terminal") {
		return fmt.Errorf("%w: %w", ErrClosed, err)
	}
	return err
}

// A JobStop says why a job's work is no longer wanted. It is empty while the work is wanted.
type JobStop string

// The reasons for which a job stops.
const (
	JobCancelled JobStop = "cancelled"
	JobExpired   JobStop = "expired" // Its deadline has passed.
)

// JobStopped reports whether a job was cancelled or has expired. No daemon sends
// word of either, so this must be polled. On a cancel 0.17 only sets a flag, and
// leaves writing "cancelled" to us; a Go daemon ends the job itself, and
// UpdateJob then gives ErrClosed.
func (c *Client) JobStopped(ctx context.Context, job string) (JobStop, error) {
	j, err := c.session.Load().job(ctx, job)
	switch {
	case j.State == string(JobExpired):
		return JobExpired, err
	case j.State == string(JobCancelled) || j.CancelRequested:
		return JobCancelled, err
	default:
		return "", err
	}
}

func (a *api) job(ctx context.Context, id string) (job, error) {
	var out struct {
		Status job `json:"status"`
	}
	err := a.get(ctx, "/jobs/"+segment(id), &out)
	return out.Status, err
}

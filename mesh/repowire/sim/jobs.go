package sim

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"

	"feature-factory/mesh/repowire"
)

const jobWrapper = "[Repowire durable job]\njob_id: %s\nattempt_id: %s\n\n%s\n\n" +
	"Job contract: you are running as a durable job. Report its progress and its end with job_update."

type job struct {
	ID              string `json:"job_id"`
	State           string `json:"state"`
	Phase           string `json:"phase,omitempty"`
	Summary         string `json:"result_summary,omitempty"`
	CancelRequested bool   `json:"cancel_requested"`
	Runner          struct {
		Attempt string `json:"current_attempt_id"`
	} `json:"runner"`

	ask string // The ask with this id dispatched it.
}

type jobRequest struct {
	Prompt   string `json:"prompt"`
	Assignee string `json:"assigned_peer_id"`
}

var jobRunner = repowire.Peer{ID: "daemon-job-runner", Name: "daemon-job-runner"}

var liveStates = []string{"queued", "dispatching", "delivered", "running", "awaiting_input", "blocked"}

func final(state string) bool {
	return slices.Contains([]string{"completed", "failed", "cancelled", "expired", "unavailable"}, state)
}

func (d *Daemon) createJob(r *http.Request, in jobRequest) (any, error) {
	to, err := d.find(in.Assignee)
	if err != nil {
		return nil, err
	}
	j := &job{ID: newID("work-"), State: "delivered", Phase: "delivered"}
	j.Runner.Attempt = newID("attempt-")
	d.jobs[j.ID] = j
	j.ask, err = d.open(r.Context(), jobRunner, to, Frame{Text: fmt.Sprintf(jobWrapper, j.ID, j.Runner.Attempt, in.Prompt)})
	if err != nil {
		j.State = "unavailable"
	}
	return object{"job_id": j.ID, "status": j}, nil
}

func (d *Daemon) findJob(r *http.Request) (*job, error) {
	if j := d.jobs[r.PathValue("id")]; j != nil {
		return j, nil
	}
	return nil, refuse(http.StatusNotFound, "No work: %s", r.PathValue("id"))
}

func (d *Daemon) getJob(r *http.Request) (any, error) {
	j, err := d.findJob(r)
	return object{"status": j}, err
}

func (d *Daemon) updateJob(r *http.Request, in repowire.JobUpdate) (any, error) {
	j, err := d.findJob(r)
	switch {
	case err != nil:
		return nil, err
	case !final(in.State) && !slices.Contains(liveStates, in.State):
		return nil, refuse(http.StatusBadRequest, "invalid state %q", in.State)
	case final(in.State) && in.Attempt == "":
		return nil, refuse(http.StatusBadRequest, "attempt_id is required for runner-managed job updates")
	case final(in.State) && in.Attempt != j.Runner.Attempt:
		return nil, refuse(http.StatusConflict, "stale attempt_id")
	case final(j.State) && in.State != j.State:
		return nil, refuse(http.StatusBadRequest, "terminal work %s is already %s", j.ID, j.State)
	}
	j.State = in.State
	j.Phase = in.Phase
	j.Summary = cmp.Or(in.Summary, j.Summary)
	return object{"status": j}, nil
}

// cancelJob ends the job, and tells its assignee nothing.
func (d *Daemon) cancelJob(r *http.Request) (any, error) {
	j, err := d.findJob(r)
	if err == nil {
		j.CancelRequested = true
		if !final(j.State) {
			j.State = "cancelled"
			j.Phase = "cancelled"
		}
	}
	return object{"status": j}, err
}

// Expire ends a job as its deadline does. Its ask closes, and its assignee is told nothing.
func (d *Daemon) Expire(jobID string) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	j := d.jobs[jobID]
	if j == nil || final(j.State) {
		return fmt.Errorf("no live job %s", jobID)
	}
	j.State = "expired"
	if a, err := d.findAsk(j.ask); err == nil {
		a.close(repowire.Reply{Reason: "expired"})
	}
	return nil
}

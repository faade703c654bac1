package desk

import (
	"context"

	"feature-factory/prime/journal"
	"feature-factory/prime/machines"
	"feature-factory/prime/run"
)

// The methods in this file are for a door that tells people about runs by itself, as the
// mesh's does. They take no caller and check no permission, so the door may show what they
// return only to a run's askers and to those whom the operator's settings name.

// Get returns the run with that id.
func (d Desk) Get(id string) (run.Run, error) { return d.read.Runs.Get(id) }

// History returns a run and its events after the one numbered after, as they stood at one moment.
func (d Desk) History(id string, after int64) (run.Run, []run.Event, error) {
	return d.read.Runs.History(id, after)
}

// Changed returns a channel that is closed at the run's next event or change of state, or
// sooner. With no id it is closed when any run changes state. Take it before reading the run.
func (d Desk) Changed(id string) <-chan struct{} { return d.read.Runs.Changed(id) }

// Waiting returns the runs that wait for a person, or for their reviewer.
func (d Desk) Waiting() (waiting []run.Run) {
	for _, r := range d.read.Runs.Live() {
		if r.State == run.Waiting || r.AwaitsReview() {
			waiting = append(waiting, *r)
		}
	}
	return waiting
}

// Artifact returns one of the files that were shown at a run's last gate, redacted.
func (d Desk) Artifact(r run.Run, name string) (string, error) {
	if !r.Site.Away {
		return d.read.Storage.Artifact(r, name)
	}
	if err := d.checkReachable(r); err != nil {
		return "", err
	}
	return artifactCall.Read(context.Background(), d.Pool, machines.Address{Run: r.ID}, artifactRequest{r.ID, name})
}

// LastEvent returns the number of the newest event of any run.
func (d Desk) LastEvent() (int64, error) { return d.service.Journal().LastEvent() }

// EventsOfType returns a page of the events of all runs after the one numbered after that have one of the types, in order.
func (d Desk) EventsOfType(after int64, types ...run.EventType) ([]journal.RunEvent, error) {
	return d.service.Journal().EventsOfType(after, types...)
}

// Live returns the runs that have not ended. They must not be changed.
func (d Desk) Live() []*run.Run { return d.read.Runs.Live() }

// Frozen returns why the queue is stopped if that is because the journal is behind, and otherwise "".
func (d Desk) Frozen() string {
	if limits := d.read.Queue.Limits(); limits.Frozen {
		return limits.Paused
	}
	return ""
}

// HasRun reports whether name is the name of any run.
func (d Desk) HasRun(name string) (bool, error) {
	found, err := d.read.Runs.Named(name)
	return len(found) > 0, err
}

// AddName lets a run be named by the id of an ask that did not start it directly.
func (d Desk) AddName(askID, runID string) error {
	return d.service.Journal().AddCommand(askID+"/"+runID, runID)
}

// RepoNames returns the names of the repositories that are served.
func (d Desk) RepoNames() []string {
	var names []string
	for _, repo := range d.Repos() {
		names = append(names, repo.Name)
	}
	return names
}

// Refresh adopts the operator's latest edits of the settings. While those are broken the
// last good ones stay in force, and it returns the refusal that a new ask would get.
func (d Desk) Refresh() error { return d.read.Settings.Refresh() }

package sim

import (
	"cmp"
	"slices"
)

// A check is a status, or a check run.
type check struct {
	id, suite                 int64
	commit, name, state, text string
}

// Status sets a commit's status of that name to success, pending, failure or error.
func (r *Repo) Status(commit, name, state, description string) {
	defer r.lock()()
	r.statuses = r.set(r.statuses, check{commit: commit, name: name, state: state, text: description})
}

// CheckRun sets a check run of an app other than Actions. state is a conclusion, or a status such as "in_progress".
func (r *Repo) CheckRun(commit, name, state, summary string) {
	defer r.lock()()
	r.checkRuns = r.set(r.checkRuns, check{suite: r.server.newID(), commit: commit, name: name, state: state, text: summary})
}

func (r *Repo) set(checks []*check, c check) []*check {
	c.id = r.server.newID()
	return append(slices.DeleteFunc(checks, func(old *check) bool { return old.commit == c.commit && old.name == c.name }), &c)
}

// commit returns the commit that a call names, perhaps by a branch.
func (c call) commit() string {
	return cmp.Or(c.repo.git.branches[c.PathValue("ref")], c.PathValue("ref"))
}

func (c call) onCommit(checks []*check) []*check {
	return filter(checks, func(on *check) bool { return on.commit == c.commit() })
}

func getStatus(c call) reply {
	statuses := c.onCommit(c.repo.statuses)
	combined := "success"
	switch {
	case find(statuses, func(s *check) bool { return s.state == "failure" || s.state == "error" }) != nil:
		combined = "failure"
	case len(statuses) == 0 || find(statuses, func(s *check) bool { return s.state == "pending" }) != nil:
		combined = "pending"
	}
	return ok(wireStatuses{combined, len(statuses), paged(c, statuses, func(s *check) wireStatus {
		return wireStatus{s.id, s.name, s.state, s.text}
	})})
}

// listCheckRuns lists the jobs of Actions too, those of superseded runs among them.
func listCheckRuns(c call) reply {
	checks := c.onCommit(c.repo.checkRuns)
	for _, run := range c.repo.runsOf(c.commit()) {
		for _, j := range run.named() {
			checks = append(checks, &check{id: j.id, suite: run.suite, commit: c.commit(), name: j.Name, state: j.state()})
		}
	}
	return ok(wireCheckRuns{len(checks), paged(c, checks, (*check).wire)})
}

func getCheckRun(c call) reply {
	if found := find(c.repo.checkRuns, func(run *check) bool { return run.id == c.number("id") }); found != nil {
		return ok(found.wire())
	}
	return notFound()
}

func (c *check) wire() wireCheckRun {
	w := wireCheckRun{wireCheck: checkOn(c.commit, c.id, c.name, c.state)}
	w.Suite.ID, w.Output.Title, w.Output.Summary = c.suite, c.name, c.text
	return w
}

func checkOn(commit string, id int64, name, state string) wireCheck {
	return wireCheck{id, name, commit, progressOf(state)}
}

func progressOf(state string) wireProgress {
	if slices.Contains([]string{"queued", "in_progress", "waiting", "requested", "pending"}, state) {
		return wireProgress{Status: state}
	}
	return wireProgress{"completed", &state}
}

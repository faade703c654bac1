package sim

import (
	"cmp"
	"slices"
)

// A check is a status, or a check run.
type check struct {
	id, suite                 int64
	commit, name, state, text string
	annotations               []Annotation
}

// An Annotation is a finding of a check run or a job.
type Annotation struct {
	Path    string
	Line    int
	Level   string // The default is "failure".
	Message string
}

// Status sets a commit's status of that name to success, pending, failure or error.
func (r *Repo) Status(commit, name, state, description string) {
	defer r.lock()()
	r.statuses = r.set(r.statuses, check{commit: commit, name: name, state: state, text: description})
}

// CheckRun sets a check run of an app other than Actions. state is a conclusion, or a status such as "in_progress".
func (r *Repo) CheckRun(commit, name, state, summary string, annotations ...Annotation) {
	defer r.lock()()
	made := check{suite: r.server.newID(), commit: commit, name: name, state: state, text: summary, annotations: annotations}
	r.checkRuns = r.set(r.checkRuns, made)
}

func (r *Repo) set(checks []*check, c check) []*check {
	c.id = r.server.newID()
	others := slices.DeleteFunc(checks, func(old *check) bool { return old.commit == c.commit && old.name == c.name })
	return append(others, &c)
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
	return ok(object{"state": combined, "total_count": len(statuses), "statuses": paged(c, statuses, func(s *check) object {
		return object{"id": s.id, "context": s.name, "state": s.state, "description": s.text}
	})})
}

// checkRunsOf includes the jobs of Actions, those of superseded runs among them.
func (r *Repo) checkRunsOf(commit string) []*check {
	checks := filter(r.checkRuns, func(on *check) bool { return on.commit == commit })
	for _, run := range r.runsOf(commit) {
		for _, j := range run.named() {
			checks = append(checks, &check{id: j.id, suite: run.suite, commit: commit, name: j.Name, state: j.state()})
		}
	}
	return checks
}

func listCheckRuns(c call) reply {
	checks := c.repo.checkRunsOf(c.commit())
	return ok(object{"total_count": len(checks), "check_runs": paged(c, checks, (*check).wire)})
}

// listAnnotations serves jobs too, since a job's id is that of its check run.
func listAnnotations(c call) reply {
	var annotations []Annotation
	if found := find(c.repo.checkRuns, func(run *check) bool { return run.id == c.number("id") }); found != nil {
		annotations = found.annotations
	} else if _, j := c.repo.job(c.number("id")); j != nil {
		annotations = j.annotations()
	} else {
		return notFound()
	}
	return ok(paged(c, annotations, func(a Annotation) object {
		return object{
			"path": a.Path, "start_line": a.Line, "end_line": a.Line,
			"annotation_level": cmp.Or(a.Level, "failure"), "title": nil, "message": a.Message,
		}
	}))
}

func getCheckRun(c call) reply {
	if found := find(c.repo.checkRuns, func(run *check) bool { return run.id == c.number("id") }); found != nil {
		return ok(found.wire())
	}
	return notFound()
}

func (c *check) wire() object {
	return with(progress(c.name, c.state), object{
		"id": c.id, "head_sha": c.commit, "check_suite": object{"id": c.suite},
		"output": object{"title": c.name, "summary": c.text},
	})
}

// progress returns the fields that check runs, Actions runs, jobs and steps all have.
func progress(name, state string) object {
	if unfinished(state) {
		return object{"name": name, "status": state, "conclusion": nil}
	}
	return object{"name": name, "status": "completed", "conclusion": state}
}

func unfinished(state string) bool {
	return slices.Contains([]string{"queued", "in_progress", "waiting", "requested", "pending"}, state)
}

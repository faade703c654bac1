package run

import (
	"feature-factory/prime/pull"
)

// PullRead tells an ended run where its pull request stands now.
type PullRead struct{ State pull.State }

// CommitsRead tells an ended run whether its merged pull request had no commit by a person.
type CommitsRead struct{ Unaided pull.Answer }

func (s *step) recordPull(state pull.State) {
	// The feature skill's last write is the one that follows the opening of the pull request.
	opened := s.before.Build().Skill.Updated
	s.History = s.rules.Pull.Record(s.History, state, opened, s.now)
}

// PullStatus returns what the run last learnt of its pull request's status, or "" if it has learnt nothing.
func (r *Run) PullStatus() pull.Status {
	if r.History.Status == "" || r.Merged() { // An earlier release kept no history.
		return r.PullState().Status
	}
	return r.History.Status
}

// WorkOf returns what a run and its revisions have put on its pull request's branch.
func WorkOf(r Run, revisions []Run) pull.Work {
	work := pull.Work{Built: r.Session().Observed, Pushes: map[string]string{}}
	for _, revision := range revisions {
		if v := revision.Revision(); v.Pushed && v.Head != v.From {
			work.Pushes[v.Head] = v.From
		}
	}
	return work
}

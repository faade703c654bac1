package admission

import (
	"slices"

	"feature-factory/prime/journal"
	"feature-factory/prime/run"
	"feature-factory/prime/runs"
	"feature-factory/profiles"
)

// reviveDependants queues again the runs that were never started because an earlier run had ended without a pull request,
// now that its work goes on, and then those that were to come after them. It returns their ids.
func (ad *Admitter) reviveDependants(tx runs.Tx, a runs.Asker, earlier run.Run, goesOnAs string) []string {
	if earlier.State != run.Ended || earlier.PullRef().URL != "" {
		return nil
	}
	return ad.reviveLeftBehind(tx, a, goesOnAs)
}

// reviveLeftBehind is [Admitter.reviveDependants] for work that is known to have stopped.
func (ad *Admitter) reviveLeftBehind(tx runs.Tx, a runs.Asker, goesOnAs string) (revived []string) {
	// One that comes after several may have been blocked before the earlier run was even asked for.
	blocked, err := ad.Runs.Ended(journal.Filter{Outcomes: []run.Outcome{run.Blocked}}, MaxQueue)
	if err != nil {
		ad.Log.Warn("cannot find the runs that were to come after it", "run", goesOnAs, "error", err)
	}
	slices.Reverse(blocked) // They keep their order in the queue.
	for going := []string{goesOnAs}; len(going) > 0; going = going[1:] {
		for _, r := range blocked {
			if slices.Contains(revived, r.ID) || !ad.wasLeftBehind(r, going[0]) || ad.Planner.IsReplaced(r) {
				continue
			}
			// No ask is open for its result, so the resume is nobody's, and each of its askers gets a copy.
			profile := r.Profile.Renewed(ad.Planner.Settings.Current().LimitOf(r), profiles.Profile{})
			resume := run.Resume{By: run.Principal{Name: goesOnAs}, Profile: &profile, TakenAlong: true}
			if _, err := ad.applyReviving(tx, askerOfDependant(a, r), r, resume); err != nil {
				ad.Log.Warn("cannot resume", "run", r.ID, "error", err)
				continue
			}
			revived = append(revived, r.ID)
			going = append(going, r.ID)
		}
	}
	return revived
}

// wasLeftBehind reports whether r ended waiting for work that the run with that id now does, and for none that has stopped.
func (ad *Admitter) wasLeftBehind(r run.Run, id string) (waited bool) {
	if !r.Launched.IsZero() || !r.Resumable() || r.End.Closed != "" {
		return false
	}
	for _, awaited := range r.Prerequisites.Unmerged() {
		first, err := ad.Runs.Successor(awaited)
		if err != nil || first.State == run.Ended && first.PullRef().URL == "" {
			return false
		}
		waited = waited || first.ID == id
	}
	return waited
}

// IsReplaced reports whether a later run has r's work, or has its ticket with another mode, base or text.
func (pl *Planner) IsReplaced(r run.Run) bool {
	if pl.Runs.Superseded(r) {
		return true
	}
	id := r.Build().FactoryID
	if id == "" {
		return false
	}
	ofTicket, err := pl.Runs.ByTicket(id)
	isLater := func(other run.Run) bool { return other.Repository == r.Repository && other.Asked.After(r.Asked) }
	return err != nil || slices.ContainsFunc(ofTicket, isLater)
}

// askerOfDependant returns the asker for a run that a command takes along. That run does not become one of the command's own.
func askerOfDependant(a runs.Asker, r run.Run) runs.Asker {
	a = askerOfAll(a, r)
	a.Key = ""
	return a
}

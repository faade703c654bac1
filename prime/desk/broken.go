package desk

import (
	"feature-factory/prime/merging"
	"feature-factory/prime/pull"
	"feature-factory/prime/run"
	"feature-factory/profiles"
)

// Broken is the part of a [View] that only a run has whose open pull request needs a repair which no run is making.
type Broken struct {
	Red      bool     `json:"red,omitempty"`
	Failed   []string `json:"failed,omitempty"`
	Conflict bool     `json:"conflict,omitempty"` // with its base
	Files    []string `json:"files,omitempty"`    // of that conflict, if they are known
	Trouble  string   `json:"trouble,omitempty"`  // with its stack, and what to do about that
	// Below is the run below it in its stack, if that one fails the same checks and nothing else is wrong.
	Below string `json:"below,omitempty"`
	// Repair is the command that repairs it, as the mesh takes it. It is "" if a person must do more than give a command.
	Repair string `json:"repair,omitempty"`
}

// brokenOf returns what is wrong with a pull request, or nil if it needs no person.
func brokenOf(p *merging.Pull) *Broken {
	if !p.NeedsRepair() {
		return nil
	}
	b := &Broken{
		Red:      p.State.Checks.Color == pull.Red,
		Conflict: p.InConflict(),
		Files:    p.ConflictFiles(),
		Trouble:  p.Run.Stack.Trouble,
	}
	for _, failure := range p.State.Checks.Failed {
		b.Failed = append(b.Failed, failure.Name)
	}
	if p.AwaitsRepairBelow() {
		b.Below = p.Run.Stack.On
	} else if b.Trouble == "" {
		b.Repair = repairCommand(p.Run, b.Conflict)
	}
	return b
}

// lastBroken is [brokenOf] for a run's pull request as it was last read.
func (d Desk) lastBroken(r run.Run) *Broken {
	if r.IsRevision() || r.PullRef().URL == "" {
		return nil
	}
	state := d.read.Pulls.LastState(r)
	if state.Status != pull.Open {
		return nil
	}
	return brokenOf(d.read.Merges.Describe(r, state))
}

// repairCommand returns the command that has a run's pull request repaired, which is in conflict or else red.
// It returns "" for a run that a person must look at before it is resumed.
func repairCommand(r run.Run, conflict bool) string {
	task := " Make the failing checks pass"
	if conflict {
		task = " Merge the base in and resolve the conflicts"
	}
	repairsWhileFollowing := r.Profile.Follow.Until.Beyond(profiles.UntilPR)
	switch {
	case r.State == run.Ended && r.End.Outcome == run.Completed, r.State == run.Following && !repairsWhileFollowing:
		return "run --until green " + r.ID
	case !r.Resumable(), !r.HasDriver() && !repairsWhileFollowing:
		return "revise " + r.ID + task
	case !r.HasDriver():
		return "resume " + r.ID
	case r.End.Ungated || r.Build().Skill.Remedy(r.FactoryRoot(), r.CLI()) != "":
		return ""
	case conflict && r.Stack.On != "": // A plain merge could bring deleted files back, so that is left to a later revision.
		return "resume " + r.ID
	default: // Its driver has work left, so no revision may begin.
		return "resume " + r.ID + task
	}
}

package stats

import (
	"cmp"
	"strings"

	"feature-factory/prime/pull"
	"feature-factory/prime/run"
)

// A Stop says where and why a run ended without completing. Both are from short lists of
// our own words, so that runs can be grouped by them, and neither quotes a driver.
type Stop struct {
	Phase string `json:"phase"`
	Cause string `json:"cause"`
}

func phaseOf(r *run.Run) string {
	switch {
	case r.IsRevision():
		return "revision"
	case !r.HasDriver():
		return "following"
	case r.Launched.IsZero():
		return "queue"
	default:
		return cmp.Or(string(r.Build().Skill.Phase), "setup")
	}
}

// causeOf returns the run's outcome, or something more exact where the run has recorded that.
func causeOf(r *run.Run) string {
	end := r.End
	switch {
	case end.Outcome == run.OutOfBudget:
		return capReached(end.Reason)
	case !r.HasDriver():
		return cmp.Or(troubleOf(r.PullState(), end.Outcome), string(end.Outcome))
	case end.Ungated:
		return "gate bypassed"
	case end.Rejected:
		return "provider refused"
	case end.NoTicket:
		return "ticket gone"
	case end.Broken:
		return "sandbox broken"
	case end.Refused:
		return "could not start"
	case end.Outcome == run.Blocked && r.Launched.IsZero():
		return "earlier run unmerged"
	default:
		return string(end.Outcome)
	}
}

// capReached reads the end of a reason, which has the words of [run.Meter.Reached].
func capReached(reason string) string {
	switch {
	case strings.HasSuffix(reason, " turns"):
		return "out of turns"
	case strings.HasSuffix(reason, " tokens"), strings.HasSuffix(reason, " specialists included"):
		return "out of tokens"
	case strings.Contains(reason, "used its time of "):
		return "out of time"
	case strings.Contains(reason, "used its $"):
		return "out of money"
	default:
		return string(run.OutOfBudget)
	}
}

// troubleOf returns what was wrong with the pull request of a follower that ended so, or "".
func troubleOf(p pull.State, outcome run.Outcome) string {
	switch {
	case p.Status == pull.Closed:
		return "pull request closed"
	case outcome != run.NeedsHuman:
		return ""
	case p.Trouble != "":
		return "GitHub unreadable"
	case p.Conflict:
		return "conflict"
	case p.Checks.Color == pull.Red:
		return "checks red"
	case p.Checks.Color != pull.Green && p.Checks.Color != "":
		return "checks not green"
	default:
		return ""
	}
}

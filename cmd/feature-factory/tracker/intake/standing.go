package intake

import (
	"errors"
	"maps"
	"slices"

	"feature-factory/prime/github"
	"feature-factory/prime/issues"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
)

// patience is how many polls in a row may fail before the operator is told. GitHub often fails for a moment.
const patience = 6

// noteStanding stores what the operator should know after a poll that ended with err, if that has changed.
func (p *poller) noteStanding(err error) {
	p.failures++
	if err == nil {
		p.failures = 0
	}
	standing := issues.Standing{Label: p.Label, Earlier: p.earlierIssues()}
	needsOperator := refusal.IsMendable(err) || errors.Is(err, github.ErrDenied)
	switch {
	case needsOperator || p.failures >= patience:
		standing.Trouble = err.Error()
	case err != nil && p.state == nil: // What was stored before the restart is still the best that is known.
		return
	}

	last := p.standing
	if last != nil && run.Alike(last.Trouble, standing.Trouble) && slices.Equal(last.Earlier, standing.Earlier) {
		return
	}
	if standing.Trouble != "" {
		p.Log.Warn("labels and comments are not being acted on", "repo", p.Root, "error", err)
	}
	if err := p.Desk.NoteStanding(p.Root, standing); err == nil { // Otherwise the next poll tries again.
		p.standing = &standing
	}
}

// earlierIssues returns the issues that had the label before the door was opened.
func (p *poller) earlierIssues() (earlier []run.Issue) {
	if p.state == nil {
		return nil
	}
	for _, number := range slices.Sorted(maps.Keys(p.state.Issues)) {
		if p.state.Issues[number].Earlier {
			earlier = append(earlier, p.issue(number))
		}
	}
	return earlier
}

package intake

import (
	"context"
	"fmt"
	"time"

	"feature-factory/prime/github"
	"feature-factory/prime/issues"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
)

// warningLife is how long a warning is kept. It matters only for an ask that comes minutes after the edit.
const warningLife = time.Hour

const editedText = "This issue has been edited since it was asked for, and `%s` goes on with the earlier text. " +
	"To have the present text built instead, read it, and then remove the label and add it again."

// A warning records that people have been told of an edit, so that they may ask for the new text at once.
// It is not stored: without it, such an ask is only refused once more.
type warning struct {
	version string // of the edited text
	at      time.Time
	refused string // the key of the ask whose refusal told them, if one did
}

func (p *poller) noteWarning(number int, version, refused string) {
	if p.warnings[number].version != version {
		p.warnings[number] = warning{version, wholeSecond(time.Now()), refused}
	}
}

// order returns what is to be built of an issue. It refuses a text that the asker may not have seen.
func (p *poller) order(ctx context.Context, a ask, issue github.Issue) (*issues.Order, error) {
	if err := issues.CheckOpen(issue); err != nil {
		return nil, err
	}
	approval := issues.Approval{By: a.by, At: a.at}
	if w := p.warnings[issue.Number]; w.refused != a.key && !a.at.Before(w.at) {
		approval.Warned = w.version
	}
	order, err := p.judge.Order(ctx, issue, p.Label, &approval)
	if refusal.Is(err) && order.Version != "" {
		p.noteWarning(issue.Number, order.Version, a.key)
	}
	return &order, err
}

// buildsOtherText reports whether a run's driver has a copy of its issue, and the issue now has a text of another version.
func buildsOtherText(r *run.Run, version string) bool {
	return r.Ticket.Snapshot && r.HasDriver() && r.Ticket.Version != version
}

// warnOfEdit says that a run goes on with its copy of an issue that has been edited since.
// It does so once for each run, or a stranger could have it comment without end.
func (p *poller) warnOfEdit(ctx context.Context, issue github.Issue, live *run.Run) error {
	isKnown := p.warnings[issue.Number].version == issue.Version
	if isKnown || live.State == run.Finishing || !buildsOtherText(live, issue.Version) {
		return nil
	}
	key := "edited " + live.ID
	if said, err := p.judge.Said(ctx, issue.Number, key); err != nil || said != 0 {
		return err
	}
	if err := p.unlessDenied(p.judge.Say(ctx, issue.Number, 0, key, fmt.Sprintf(editedText, live.ID))); err != nil {
		return err
	}
	p.noteWarning(issue.Number, issue.Version, "")
	return nil
}

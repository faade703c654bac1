package desk

import (
	"cmp"
	"context"
	"time"

	"feature-factory/prime/admission"
	"feature-factory/prime/factory"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
)

// Launched is what the `launch` command reports.
type Launched struct {
	Run      string
	Socket   string
	ActiveID string // "" if no session was made
	Prompt   string // "refused" or "unconfirmed"; "" when Prime took it
	Failure  string
}

// Launch starts a run at once, and waits until it is known whether Prime has taken its prompt.
func (d Desk) Launch(ctx context.Context, c Caller, l admission.Launch) (Launched, error) {
	if err := d.permit(Row{Name: "launch", Right: MayDecide}, call{caller: c}); err != nil { // it sets any budget and mode
		return Launched{}, err
	}
	if in, err := factory.ParseInvocation(l.Arguments); err == nil { // admission refuses what does not parse
		if err := checkIdea(in.Request); err != nil {
			return Launched{}, err
		}
	}
	result, err := d.service.Admitter.Launch(ctx, d.asker(c, time.Time{}), l)
	if err != nil {
		return Launched{}, err
	}
	r := result.Run
	if result.How == admission.Existing {
		return Launched{}, refusal.New("%s has already completed this work", r.ID).Then("See %s", r.PullRef().URL)
	}
	for {
		changed := d.Changed(r.ID)
		if r, err = d.Get(r.ID); err != nil {
			return Launched{}, err
		}
		launched := Launched{Run: r.ID, Socket: d.read.Dir.Socket(r), ActiveID: r.Session().ActiveID}
		switch {
		case r.State == run.Starting && r.Driver().Unconfirmed():
			launched.Prompt = "unconfirmed"
			launched.Failure = "Prime did not confirm the prompt; " + r.ID +
				" will find out, and send it again only if it was lost"
			return launched, nil
		case r.End.Refused || r.End.Outcome != "" && r.Launched.IsZero():
			launched.Prompt = "refused"
			launched.Failure = r.End.Reason
			return launched, nil
		case r.State == run.Queued && (r.Prerequisites.PreflightFailure != "" || r.LaunchFailure.Reason != "") && r.Launched.IsZero():
			why := cmp.Or(r.Prerequisites.PreflightFailure, r.LaunchFailure.Reason)
			return Launched{}, refusal.New("this work is %s, which is queued and cannot start yet: %s", r.ID, why)
		case r.State != run.Queued && r.State != run.Starting, r.LaunchFailure.Reason != "" && r.State == run.Queued:
			return launched, nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return launched, ctx.Err()
		}
	}
}

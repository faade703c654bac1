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

	// OwnCheckout says that the launch has joined a run which does not work in the caller's checkout.
	OwnCheckout bool
}

// Launch starts a run at once, and waits until it is known whether Prime has taken its prompt.
func (d Desk) Launch(ctx context.Context, c Caller, l admission.Launch) (Launched, error) {
	// A launch can set any budget and any mode, so it takes more than MayAsk.
	if err := d.permit(Row{Name: "launch", Right: MayDecide}, call{caller: c}); err != nil {
		return Launched{}, err
	}
	if in, err := factory.ParseInvocation(l.Arguments); err == nil { // Admission refuses arguments that do not parse.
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
	return d.awaitPrompt(ctx, r.ID)
}

// awaitPrompt waits until Prime has taken a run's prompt, or it is known why it has not.
func (d Desk) awaitPrompt(ctx context.Context, id string) (Launched, error) {
	for {
		changed := d.Changed(id)
		r, err := d.Get(id)
		if err != nil {
			return Launched{}, err
		}
		neverPrompted := r.Launched.IsZero()
		whyStuck := cmp.Or(r.Prerequisites.Obstacle(), r.LaunchFailure.Reason)
		pastStarting := r.State != run.Queued && r.State != run.Starting
		backInQueue := r.State == run.Queued && r.LaunchFailure.Reason != ""

		launched := Launched{Run: r.ID, Socket: d.read.Dir.Socket(r), ActiveID: r.Session().ActiveID, OwnCheckout: !r.InPlace()}
		switch {
		case r.State == run.Starting && r.Driver().Unconfirmed():
			launched.Prompt = "unconfirmed"
			launched.Failure = "Prime did not confirm the prompt; " + r.ID +
				" will find out, and send it again only if it was lost"
			return launched, nil
		case r.End.Refused, r.End.Outcome != "" && neverPrompted:
			launched.Prompt = "refused"
			launched.Failure = r.End.Reason
			return launched, nil
		case r.State == run.Queued && whyStuck != "" && neverPrompted:
			return Launched{}, refusal.New("this work is %s, which is queued and cannot start yet: %s", r.ID, whyStuck)
		case pastStarting, backInQueue:
			return launched, nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return launched, ctx.Err()
		}
	}
}

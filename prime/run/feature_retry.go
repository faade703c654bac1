package run

import (
	"cmp"
	"strings"
	"time"

	"feature-factory/prime/redact"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run/prompt"
	"feature-factory/prime/util/clip"
)

// maxAdvice is how many bytes of a retry's words are kept for its report. Its driver gets them all.
const maxAdvice = 4000

// Successor returns the id of the run that has tried this one's work afresh, or "".
func (r *Run) Successor() string {
	f, _ := r.Kind.(Feature)
	return f.Successor
}

// CheckRetry refuses to try afresh a run whose work is under way, or has been published.
func (r *Run) CheckRetry() error {
	switch {
	case r.State != Ended:
		return refusal.New("%s is still %s", r.ID, r.State).Then("To start it afresh, first: cancel %s", r.ID)
	case r.Parent() != "":
		return refusal.New("%s is a revision, and only a feature is retried", r.ID).
			Then("To try again: revise %s <text>", r.Parent())
	case r.Successor() != "":
		return refusal.New("%s has been retried as %s", r.ID, r.Successor()).Then("See: status %s", r.Successor())
	case r.PullRef().URL != "":
		return refusal.New("%s has a pull request, %s", r.ID, r.PullRef().URL).Then("To change it: revise %s <text>", r.ID)
	}
	return nil
}

// Retry returns a queued run that does old's work afresh, and old as it then is. old must have passed [Run.CheckRetry].
func Retry(id string, old Run, by Principal, host Host, text string, profile Profile, now time.Time) (fresh, replaced Run) {
	failed, _ := old.Kind.(Feature)
	failed.Successor = id
	old.Kind = failed

	f := Feature{Build: Build{FactoryID: failed.FactoryID, RetryOf: old.ID}}
	parts := handover(old)
	if text = strings.TrimSpace(text); text != "" {
		parts = append(parts, prompt.FeatureWords(by.String(), text))
		f.Advice = clip.Head(redact.URLs(text), maxAdvice)
	}
	if len(parts) > 0 { // They go as one message, since each may cost a turn.
		f.Driver.Outbox.add(Message{Kind: Words, Text: strings.Join(parts, "\n\n")})
	}

	request := old.Request
	host.Dir = "" // A retry has its own checkout and daemon, even that of a `launch`.
	host.Socket = ""
	request.askAgain(by, host)
	request.Work = cmp.Or(profile.Works[profile.Mode], request.Work)
	fresh = f.queued(id, request, profile, now)
	fresh.Prerequisites.Stack = old.Prerequisites.Stack
	for _, d := range old.Prerequisites.After {
		d.Branch = "" // That may no longer be fit to build on.
		fresh.Prerequisites.After = append(fresh.Prerequisites.After, d)
	}
	fresh.Prerequisites.Ticket = old.Prerequisites.Ticket.again(old.Request)
	return fresh, old
}

// handover returns what the driver of old's retry must be told besides the request.
func handover(old Run) []string {
	var parts []string
	if old.Launched.IsZero() { // It had no driver, so all that was meant for one is still to be said.
		for _, m := range old.Driver().Outbox.Messages {
			parts = append(parts, m.withTail(old.Text))
		}
		return parts
	}
	// Words that follow a ticket are not in the skill's argument.
	if old.Reference() != "" && old.Text != old.Title {
		words := strings.TrimSpace(strings.TrimPrefix(old.Text, old.Title))
		parts = append(parts, prompt.FeatureWords(old.Askers[0].String(), words))
	}
	earlier := prompt.EarlierRun{
		Outcome: string(old.End.Outcome),
		Reason:  old.End.Reason,
		Fixes:   old.Build().Skill.Fixes,
		Sandbox: old.Sandbox(),
	}
	return append(parts, earlier.String())
}

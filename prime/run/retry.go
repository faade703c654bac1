package run

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"feature-factory/prime/factory"
	"feature-factory/prime/redact"
	"feature-factory/prime/refusal"
	"feature-factory/prime/util/clip"
)

// maxAdvice is how many bytes of a retry's words are kept for its report. Its driver gets them all.
const maxAdvice = 4000

// Remains says what has become of an ended run's files.
//
// Invariant: a run whose sandbox has been set aside or deleted is never resumed,
// since a sandbox that stands in its place is another run's.
type Remains struct {
	Successor string `json:"successor,omitempty"` // the run that has tried its work afresh
	Cleaned   bool   `json:"cleaned,omitempty"`   // its sandbox or its clone has been deleted
}

// Sandbox returns where a feature's sandbox is, if it has one that has not been archived or deleted.
func (r *Run) Sandbox() string {
	switch {
	case r.Remains.Cleaned || r.Factory.Sandbox(r.Repo) == "":
		return ""
	case r.Remains.Successor != "":
		return factory.AsidePath(r.Repo, r.ID)
	default:
		return r.Factory.Sandbox(r.Repo)
	}
}

// CheckRetry refuses to try afresh a run whose work is under way, or has been published.
func (r *Run) CheckRetry() error {
	switch {
	case r.State != Ended:
		return refusal.New("%s is still %s", r.ID, r.State).Then("To start it afresh, first: cancel %s", r.ID)
	case r.Kind == KindRevision:
		return refusal.New("%s is a revision, and only a feature is retried", r.ID).Then("To try again: revise %s <text>", r.Parent)
	case r.Remains.Successor != "":
		return refusal.New("%s has been retried as %s", r.ID, r.Remains.Successor).Then("See: status %s", r.Remains.Successor)
	case r.Factory.PRURL != "":
		return refusal.New("%s has a pull request, %s", r.ID, r.Factory.PRURL).Then("To change it: revise %s <text>", r.ID)
	}
	return nil
}

// Retry returns a queued run that does old's work afresh, and old as it then is.
func Retry(id string, old Run, by Party, host Host, text string, terms Terms, now time.Time) (fresh, replaced Run) {
	request := old.Request
	request.askAgain(by, host)
	request.Work = cmp.Or(terms.Works[terms.Mode], request.Work)
	fresh = New(id, request, terms, old.Binding.FactoryID, 0, now)
	fresh.Retries, fresh.Prerequisites.After = old.ID, old.Prerequisites.After
	old.Remains.Successor = id

	parts := inheritance(old)
	if text = strings.TrimSpace(text); text != "" {
		parts, fresh.Advice = append(parts, fresh.wordsFrom(by, text).Text), clip.Head(redact.URLs(text), maxAdvice)
	}
	if len(parts) > 0 { // as one message, since each may cost a turn
		fresh.Outbox.add(Message{Kind: Words, Text: strings.Join(parts, "\n\n")})
	}
	return fresh, old
}

// inheritance returns what the driver of old's retry must be told besides the request.
func inheritance(old Run) (parts []string) {
	if old.Binding.Launched.IsZero() { // it had no driver, so all that was meant for one is still to be said
		for _, m := range old.Outbox.Messages {
			parts = append(parts, old.textOf(m))
		}
		return parts
	}
	// Words that follow a ticket are not in the skill's argument.
	if _, ticket := factory.ParseReference(old.Title); ticket && old.Text != old.Title {
		parts = append(parts, old.wordsFrom(old.Askers[0], strings.TrimSpace(strings.TrimPrefix(old.Text, old.Title))).Text)
	}
	return append(parts, secondAttempt(old))
}

// secondAttempt tells a driver how the run that it retries has failed.
func secondAttempt(old Run) string {
	account := old.End.Reason
	for _, fix := range old.Factory.Fixes {
		account += "\nA fix that was still required: " + fix //nolint:modernize // there are eight at most
	}
	text := fmt.Sprintf(secondAttemptText, old.End.Outcome, quoted(account))
	if old.Sandbox() != "" {
		text += "\n\n" + fmt.Sprintf(asideText, old.Sandbox())
	}
	return text
}

// Clean records that an ended run's sandbox or clone is about to be deleted.
type Clean struct{ By Party }

func (in Clean) apply(s *step) error {
	if s.State != Ended {
		return refusal.New("%s is still %s", s.ID, s.State).Then("Only what an ended run holds can be freed.")
	}
	s.Remains.Cleaned = true
	s.emit(Event{Type: EventCleaned, By: in.By})
	return nil
}

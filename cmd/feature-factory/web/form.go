package web

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"net/url"
	"strconv"

	"feature-factory/mesh/wording"
	"feature-factory/prime/desk"
	"feature-factory/prime/pull"
	"feature-factory/prime/run"
)

// A form is one command that a page offers.
type form struct {
	Verb desk.Verb
	Run  string // It is empty for a command to the queue as a whole.
	Gate string
	Seq  int
	// Accepts marks a resume whose warning says that the run went past a gate without approval. Sending it accepts that.
	Accepts bool
	Undo    bool // It takes back what its verb has done.

	Label    string // This is on the button that opens the form. Without one, the form is always open.
	Warning  string // This says what the command will destroy, spend or publish.
	Prompt   string // This labels the form's text field. Without one, there is no such field.
	Required bool   // The text field must be filled in.
	Caps     []capField
	Button   string // This is on the button that sends the form.
	Tone     string // It is "primary", "danger" or empty.

	sentForm // It is zero unless the form has just been sent, or a link has opened it.
}

// labels holds what the page calls each verb that it has a form for.
var labels = map[desk.Verb]string{
	desk.Start:   "Start a run",
	desk.Steer:   "Steer",
	desk.Revise:  "Revise",
	desk.Resume:  "Resume",
	desk.Retry:   "Retry",
	desk.Urgent:  "Make urgent",
	desk.Cancel:  "Cancel",
	desk.Approve: "Approve",
	desk.Changes: "Request changes",
	desk.Stop:    "Stop",
	serve:        "Start the service",
}

// resumeQueue is what the page calls a resume of all runs.
const resumeQueue = "Resume the queue"

// A capField lets a resume replace one of its run's caps.
type capField struct {
	Option, Name string
	Next         string // The run gets this if the field is left empty.
	Most         string // This is what its profile allows.
}

// A sentForm is a form that was sent and comes back, because its command has failed or must be confirmed.
type sentForm struct {
	Values   url.Values
	Problem  string // This says why the command failed.
	Question string // This is what the user must confirm.
	Sure     string // This value confirms Question, for just these Values.
	placed   bool   // The page still has the form, and shows all this in it.
}

// ID tells the form from all others on its page, and from those that answered an earlier gate.
func (f form) ID() string {
	id := fmt.Sprintf("%s-%s-%d", f.Verb, cmp.Or(f.Run, "all"), f.Seq)
	if f.Accepts {
		id += "-accepts"
	}
	if f.Undo {
		id += "-undo"
	}
	return id
}

// Title names the form in a notice about it.
func (f form) Title() string { return cmp.Or(f.Label, f.Button, labels[f.Verb]) }

// Key returns a new random value for each rendering of the form, by which a form that is sent twice acts once.
func (form) Key() string { return rand.Text() }

// offer returns the forms for the page to show. If one of them has just been sent, it gets back what was typed in it.
func (p *page) offer(forms ...form) []form {
	for i, f := range forms {
		if p.sent != nil && p.sent.Values.Get("form") == f.ID() {
			forms[i].sentForm = *p.sent
			p.sent.placed = true
		}
		if p.link.Get("open") == string(f.Verb) {
			forms[i].Values = url.Values{"text": {p.link.Get("text")}}
		}
	}
	return forms
}

// Stray returns the form that has just been sent, if the page no longer offers it. Otherwise it returns nil.
func (p *page) Stray() *sentForm {
	if p.sent == nil || p.sent.placed {
		return nil
	}
	return p.sent
}

// answers returns the forms that answer a waiting run.
func answers(v wording.View) []form {
	w := v.Wait
	if w.Gate == "" {
		return []form{{
			Verb: desk.Steer, Run: v.ID, Seq: w.Seq,
			Prompt: "Your answer", Required: true, Button: "Send the answer", Tone: "primary",
		}}
	}
	forms := []form{approveForm(v), {
		Verb: desk.Changes, Label: labels[desk.Changes],
		Prompt: "What should change", Required: true, Button: "Send to the driver",
	}, {
		Verb: desk.Stop, Label: labels[desk.Stop], Warning: "This ends the run at this gate.",
		Prompt: "Why", Button: "Stop the run", Tone: "danger",
	}}
	for i := range forms {
		forms[i].Run = v.ID
		forms[i].Gate = w.Gate
		forms[i].Seq = w.Seq
	}
	return forms
}

// approveForm returns the form that approves a run's gate. An approval that publishes takes a second click, after a warning.
func approveForm(v wording.View) form {
	f := form{Verb: desk.Approve, Button: labels[desk.Approve], Tone: "primary"}
	switch v.Wait.Gate {
	case "pre_pr":
		f.Label = labels[desk.Approve]
		f.Button = "Push and open the pull request"
		f.Warning = fmt.Sprintf("This pushes %s of %s, and opens a pull request against %s, for others to see.",
			v.Branch, v.Repo, v.Base)
	case run.PushGate:
		f.Label = labels[desk.Approve]
		f.Button = "Push to the pull request"
		f.Warning = fmt.Sprintf("This pushes the diff to %s of %s, where the pull request's checks will run it.",
			v.Branch, v.Repo)
	}
	return f
}

// controls returns the forms of the other verbs that apply to a run in its present state.
func controls(v wording.View, next desk.NextBudgets) []form {
	live := v.State != run.Ended && v.State != run.Finishing
	pullIsClosed := v.Pull != nil && (v.Pull.State == pull.Merged || v.Pull.State == pull.Closed)
	asksQuestion := v.Wait != nil && v.Wait.Gate == "" // The form that answers it is a steer already.

	var forms []form
	if v.Resumable {
		forms = append(forms, resumeForm(v, next))
	}
	if v.Stuck() {
		forms = append(forms, form{
			Verb: desk.Resume, Label: "Try now", Button: "Try it now",
			Warning: fmt.Sprintf("This tries it at once, with the credentials that %s has now. It may spend %s.",
				v.Repo, capsOf(v.Budget)),
		})
	}
	if v.Retriable {
		forms = append(forms, form{
			Verb: desk.Retry, Label: labels[desk.Retry], Prompt: "What to do differently", Button: "Start afresh",
			Warning: fmt.Sprintf("This keeps its sandbox, and starts a new run in %s. It may spend %s.",
				v.Repo, capsOf(next.Afresh)),
		})
	}
	if v.PRURL != "" && v.Revision == nil && !pullIsClosed {
		forms = append(forms, form{
			Verb: desk.Revise, Label: labels[desk.Revise],
			Prompt: "What should change", Required: true, Button: "Start a revision",
			Warning: fmt.Sprintf("This starts a new run in %s, which pushes to the pull request. It may spend %s.",
				v.Repo, capsOf(next.Afresh)),
		})
	}
	if v.State == run.Queued {
		forms = append(forms, urgentForm(v.View))
	}
	if live && v.State != run.Following && !asksQuestion {
		forms = append(forms, form{
			Verb: desk.Steer, Label: labels[desk.Steer],
			Prompt: "What the driver should know or do", Required: true, Button: "Send to the driver",
		})
	}
	if live {
		forms = append(forms, form{
			Verb: desk.Cancel, Label: labels[desk.Cancel], Warning: "This ends the run. Its work so far is kept.",
			Prompt: "Why", Button: "Cancel the run", Tone: "danger",
		})
	}
	for i := range forms {
		forms[i].Run = v.ID
	}
	return forms
}

// urgentForm returns the form that makes a queued run urgent or, if it is, the one that undoes that.
func urgentForm(v desk.View) form {
	if v.Urgent {
		return form{Verb: desk.Urgent, Run: v.ID, Undo: true, Button: "Undo urgent"}
	}
	return form{Verb: desk.Urgent, Run: v.ID, Button: labels[desk.Urgent]}
}

// resumeForm returns the form that resumes an ended run.
func resumeForm(v wording.View, next desk.NextBudgets) form {
	f := form{
		Verb: desk.Resume, Label: labels[desk.Resume], Button: "Resume the run", Tone: "primary",
		Warning: fmt.Sprintf("This resumes it in %s, with a new budget. It may spend %s.", v.Repo, capsOf(next.Resumed)),
	}
	if v.Outcome == run.OutOfBudget {
		f.Warning = fmt.Sprintf("It stopped because %s. %s To give it more, raise a cap:", v.Reason, f.Warning)
		f.Caps = capFields(next.Resumed, next.Most)
	}
	if v.Pull == nil { // A run that follows its pull request has no driver to tell.
		f.Prompt = "What the driver should know"
	}
	if v.Ungated {
		f.Accepts = true
		f.Warning += " It also accepts that " + v.Reason + "."
	}
	return f
}

// capFields returns a field for each cap, given the budget that a resume would grant and the profile's.
func capFields(next, most desk.Amounts) []capField {
	cost := func(a desk.Amounts) string {
		if a.Cost == 0 {
			return "any"
		}
		return fmt.Sprint(a.Cost)
	}
	return []capField{
		{"max-cost", "Cost, USD", cost(next), cost(most)},
		{"timeout", "Time", wording.Span(next.Time()), wording.Span(most.Time())},
		{"max-turns", "Turns", strconv.Itoa(next.Turns), strconv.Itoa(most.Turns)},
		{"max-tokens", "Tokens", wording.Count(next.Tokens), wording.Count(most.Tokens)},
		{"max-continuations", "Reminders", strconv.Itoa(next.Continuations), strconv.Itoa(most.Continuations)},
	}
}

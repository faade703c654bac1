package web

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"net/url"

	"feature-factory/mesh/wording"
	"feature-factory/prime/desk"
	"feature-factory/prime/pull"
	"feature-factory/prime/run"
)

// A form is one command that a page offers.
type form struct {
	Verb desk.Verb
	Run  string // "" for the whole factory
	Gate string
	Seq  int
	// Accepts says that it is a resume which warns of a gate that was got round.
	Accepts bool

	Label    string // of the button that opens it; "" if it stands open
	Warning  string // what it will destroy, spend or publish
	Prompt   string // the label of its text; "" if it takes none
	Required bool   // that text
	Button   string
	Tone     string // "primary", "danger" or ""

	attempt // zero unless it has just been sent
}

// An attempt is a form that was sent, and that comes back.
type attempt struct {
	Values   url.Values
	Problem  string // why it was not followed
	Question string // what is asked first
	Sure     string // the value that answers Question for just these Values
	placed   bool   // the page still has its form
}

// ID tells the form from all others on its page, and from those of another showing.
func (f form) ID() string {
	id := fmt.Sprintf("%s-%s-%d", f.Verb, cmp.Or(f.Run, "all"), f.Seq)
	if f.Accepts {
		id += "-accepts"
	}
	return id
}

// Key returns what tells this rendering of the form from every other.
func (form) Key() string { return rand.Text() }

// offer returns the forms, of which one may have come back.
func (p *page) offer(forms ...form) []form {
	for i, f := range forms {
		if a := p.attempt; a != nil && a.Values.Get("form") == f.ID() {
			forms[i].attempt, a.placed = *a, true
		}
	}
	return forms
}

// Stray returns the attempt whose form the page no longer has, or nil.
func (p *page) Stray() *attempt {
	if p.attempt == nil || p.attempt.placed {
		return nil
	}
	return p.attempt
}

// answers returns the forms that answer a waiting run.
func answers(v wording.View) []form {
	w := v.Wait
	if w.Gate == "" {
		return []form{{Verb: desk.Steer, Run: v.ID, Seq: w.Seq, Prompt: "Your answer", Required: true, Button: "Send the answer", Tone: "primary"}}
	}
	approve := form{Verb: desk.Approve, Button: "Approve", Tone: "primary"}
	switch w.Gate {
	case "pre_pr":
		approve.Label, approve.Button = "Approve", "Push and open the pull request"
		approve.Warning = fmt.Sprintf("This pushes %s of %s, and opens a pull request against %s, for others to see.", v.Branch, v.Repo, v.Base)
	case run.PushGate:
		approve.Label, approve.Button = "Approve", "Push to the pull request"
		approve.Warning = fmt.Sprintf("This pushes the diff to %s of %s, where the pull request's checks will run it.", v.Branch, v.Repo)
	}
	forms := []form{
		approve,
		{Verb: desk.Changes, Label: "Request changes", Prompt: "What should change", Required: true, Button: "Send to the driver"},
		{Verb: desk.Stop, Label: "Stop", Warning: "This ends the run at this gate.", Prompt: "Why", Button: "Stop the run", Tone: "danger"},
	}
	for i := range forms {
		forms[i].Run, forms[i].Gate, forms[i].Seq = v.ID, w.Gate, w.Seq
	}
	return forms
}

// controls returns the forms of the other verbs that apply to a run as it stands.
func controls(v wording.View, next desk.NextBudgets) (forms []form) {
	add := func(applies bool, f form) {
		if f.Run = v.ID; applies {
			forms = append(forms, f)
		}
	}
	live := v.State != run.Ended && v.State != run.Finishing
	resume := form{
		Verb: desk.Resume, Label: "Resume", Button: "Resume the run", Tone: "primary",
		Warning: fmt.Sprintf("This resumes it in %s, with a new budget. It may spend %s.", v.Repo, capsOf(next.Resumed)),
	}
	if v.Pull == nil { // one that follows its pull request has no driver to tell
		resume.Prompt = "What the driver should know"
	}
	if resume.Accepts = v.Ungated; v.Ungated {
		resume.Warning += " It also accepts that " + v.Reason + "."
	}
	add(v.Resumable, resume)
	add(v.Stuck(), form{
		Verb: desk.Resume, Label: "Try now", Button: "Try it now",
		Warning: "This tries it at once, with the credentials that " + v.Repo + " has now. It may spend " + capsOf(v.Budget) + ".",
	})
	add(v.Retriable, form{
		Verb: desk.Retry, Label: "Retry", Prompt: "What to do differently", Button: "Start afresh",
		Warning: fmt.Sprintf("This sets its sandbox aside, and starts a new run in %s. It may spend %s.", v.Repo, capsOf(next.Afresh)),
	})
	add(v.PRURL != "" && v.Revision == nil && (v.Pull == nil || v.Pull.State != pull.Merged && v.Pull.State != pull.Closed), form{
		Verb: desk.Revise, Label: "Revise", Prompt: "What should change", Required: true, Button: "Start a revision",
		Warning: fmt.Sprintf("This starts a new run in %s, which pushes to the pull request. It may spend %s.", v.Repo, capsOf(next.Afresh)),
	})
	add(v.State == run.Queued && !v.Urgent, form{Verb: desk.Urgent, Button: "Make urgent"})
	add(live && v.State != run.Following && (v.Wait == nil || v.Wait.Gate != ""), form{
		Verb: desk.Steer, Label: "Steer", Prompt: "What the driver should know or do", Required: true, Button: "Send to the driver",
	})
	add(live, form{Verb: desk.Cancel, Label: "Cancel", Warning: "This ends the run. Its work so far is kept.", Prompt: "Why", Button: "Cancel the run", Tone: "danger"})
	return forms
}

package ask

import (
	"time"

	"feature-factory/prime/factory"
	"feature-factory/prime/run"
	"feature-factory/profiles"
)

// A View is a run as askers see it. Its JSON form is what --json and MCP give,
// so a field is never renamed or removed.
type View struct {
	ID        string      `json:"id"`
	State     run.State   `json:"state"`
	Outcome   run.Outcome `json:"outcome"` // "" until it has ended
	Repo      string      `json:"repo"`
	FactoryID string      `json:"factory_id"`
	PRURL     string      `json:"pr_url"`

	Title    string        `json:"title"`
	RepoPath string        `json:"repo_path"`
	Base     string        `json:"base"`
	Mode     profiles.Mode `json:"mode"`
	Asker    string        `json:"asker"`
	Resumed  bool          `json:"resumed,omitempty"`
	Asked    time.Time     `json:"asked"`
	Ended    time.Time     `json:"ended,omitzero"`

	Place  int             `json:"place,omitempty"` // in the queue
	Held   string          `json:"held,omitempty"`  // why the queue stands still, if that concerns this run
	Phase  factory.Phase   `json:"phase,omitempty"`
	Detail string          `json:"detail,omitempty"`
	Slices []factory.Slice `json:"slices,omitempty"`
	Wait   *Wait           `json:"waiting_for,omitempty"`

	Spent  Amounts `json:"spent"`  // of the current budget
	Budget Amounts `json:"budget"` // a cost of 0 is no limit
	Total  Amounts `json:"total"`  // over all resumes, with the specialists' tokens

	Ending    run.Outcome `json:"ending_as,omitempty"` // while it is finishing; the factory's last word may still change it
	Reason    string      `json:"reason,omitempty"`
	Refused   bool        `json:"refused,omitempty"` // Prime never took the request
	Resumable bool        `json:"resumable,omitempty"`
	Fixes     []string    `json:"required_fixes,omitempty"`
	Remedy    string      `json:"remedy,omitempty"` // factory commands to run before a resume
	Sandbox   string      `json:"sandbox,omitempty"`
	Branch    string      `json:"branch,omitempty"`
	Draft     bool        `json:"draft,omitempty"`
	Verdict   string      `json:"verdict,omitempty"`
	Override  bool        `json:"override,omitempty"` // published over a NO-GO
}

// A Wait is the gate or the question that a run is waiting on.
type Wait struct {
	Seq       int      `json:"seq"`            // ties an answer to this presentation
	Gate      string   `json:"gate,omitempty"` // "" for a question
	Summary   string   `json:"summary,omitempty"`
	Words     string   `json:"driver_says,omitempty"`
	Artifacts []string `json:"artifacts,omitempty"`
}

// Amounts are what a run spends.
type Amounts struct {
	Turns         int     `json:"turns"`
	Continuations int     `json:"continuations"`
	Tokens        int     `json:"tokens"`
	Seconds       int     `json:"seconds"`
	Cost          float64 `json:"cost_usd"`
}

// Time returns Seconds as a duration.
func (a Amounts) Time() time.Duration { return time.Duration(a.Seconds) * time.Second }

func amounts(b profiles.Budget) Amounts {
	return Amounts{b.Turns, b.Continuations, b.Tokens, int(b.Time.Round(time.Second).Seconds()), max(b.Cost, 0)}
}

// NewView returns the view of a run that has that place in a queue held for that reason.
func NewView(r run.Run, place int, held string) View {
	f := r.Factory
	v := View{
		ID: r.ID, State: r.State, Repo: r.RepoName, FactoryID: inline(r.FactoryID, 300), PRURL: inline(f.PRURL, 500),
		Title: inline(r.Title, 200), RepoPath: r.Repo, Base: inline(r.Base, 200), Mode: r.Profile.Mode,
		Asker: inline(r.Asker().String(), 80), Asked: r.Asked, Resumed: r.Grant.Before.Turns > 0, Place: place,
		Phase: f.Phase, Detail: inline(f.Detail, 300),
		Spent: amounts(r.Spent()), Budget: amounts(r.Profile.Budget), Total: amounts(r.Used.Budget),
		Sandbox: verbatim(f.Sandbox(r.Repo)), Branch: inline(f.Branch, 200), Draft: f.Draft, Verdict: inline(f.Verdict, 40), Override: f.Override,
	}
	v.Total.Tokens = r.Used.AllTokens
	for _, s := range f.Slices {
		v.Slices = append(v.Slices, factory.Slice{ID: inline(s.ID, 120), Status: inline(s.Status, 20), Attempts: s.Attempts})
	}
	if r.State == run.Queued || r.State == run.Ended && r.End.Shared {
		v.Held = inline(held, 600)
	}
	switch w := r.Wait; r.State {
	case run.Waiting:
		v.Wait = &Wait{Seq: w.Seq, Gate: w.Gate, Summary: Plain(w.Summary), Words: Plain(w.Words), Artifacts: w.Artifacts}
	case run.Finishing:
		v.Ending = r.End.Outcome
	case run.Ended:
		v.Outcome, v.Ended, v.Reason = r.End.Outcome, r.End.At, Plain(r.End.Reason)
		v.Refused, v.Resumable, v.Remedy = r.End.Refused, r.Resumable(), verbatim(f.Remedy(r.Repo))
		for _, fix := range f.Fixes {
			v.Fixes = append(v.Fixes, inline(fix, 300))
		}
	}
	return v
}

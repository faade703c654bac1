package desk

import (
	"cmp"
	"time"

	"feature-factory/prime/factory"
	"feature-factory/prime/queue"
	"feature-factory/prime/run"
	"feature-factory/profiles"
)

// A View is a run as askers see it. Its JSON form is what --json and MCP give,
// so a key is never renamed or removed. Its text is redacted, but other
// people wrote it, so a door must make it safe to show.
type View struct {
	ID        string      `json:"id"`
	State     run.State   `json:"state"`
	Outcome   run.Outcome `json:"outcome"` // "" until it has ended
	Repo      string      `json:"repo"`
	FactoryID string      `json:"factory_id"`
	PRURL     string      `json:"pr_url"`

	Kind     run.KindName  `json:"kind"`
	Parent   string        `json:"parent,omitempty"` // of a revision: the run that opened its pull request
	Title    string        `json:"title"`
	Ticket   string        `json:"ticket,omitempty"` // the reference with which it was asked for
	Issue    string        `json:"issue,omitempty"`  // as owner/name#42, once the ticket is known to be an issue on GitHub
	RepoPath string        `json:"repo_path"`
	Base     string        `json:"base"`
	Mode     profiles.Mode `json:"mode"`
	Asker    string        `json:"asker"`
	Resumed  bool          `json:"resumed,omitempty"`
	Unpushed int           `json:"unpushed_commits,omitempty"` // on the user's base, and so not in the run's
	Asked    time.Time     `json:"asked"`
	Ended    time.Time     `json:"ended,omitzero"`
	// Unvetted says that its driver fetches its issue, and that nobody has checked who wrote that. Only GitHub's door needs it.
	Unvetted bool `json:"-"`
	// Unwatched says that the run is live and the service is down, so nothing moves it on or tells its asker.
	Unwatched bool `json:"unwatched,omitempty"`

	// Machine names the machine of the pool that has the run. It is "" without a pool, and until one has taken the run.
	Machine string `json:"machine,omitempty"`
	// Away says that the run's files, and so the paths in this view, are on another machine than the one that answers.
	Away bool `json:"away,omitempty"`
	// Silent says that its machine gives no sign of life, so the run may have gone further than this view shows.
	Silent bool `json:"machine_silent,omitempty"`
	// OtherVersion says that its machine is silent because it has another version than the front.
	OtherVersion bool `json:"machine_refused,omitempty"`
	// Lost says that its machine has been forgotten, and its files with that.
	Lost bool `json:"machine_forgotten,omitempty"`
	// CancelPending says that a cancel is kept for it, which its machine has yet to hear.
	CancelPending bool `json:"cancel_pending,omitempty"`

	Place            int             `json:"place,omitempty"` // in the queue
	Held             string          `json:"held,omitempty"`  // why it is held, or why its failure holds others
	WhyQueued        queue.Reason    `json:"why_queued,omitempty"`
	Urgent           bool            `json:"urgent,omitempty"`
	After            []string        `json:"after,omitempty"`      // the runs whose merges it still waits for
	Stacks           bool            `json:"stacks,omitempty"`     // it may start on the branch of the last of those
	Awaits           []Awaited       `json:"awaits,omitempty"`     // the runs that now do the work of those
	BlockedBy        []string        `json:"blocked_by,omitempty"` // the issues that it waits for, which have no run
	Relief           queue.Relief    `json:"cap_relief,omitzero"`  // while it waits at the daily cap
	PreflightFailure string          `json:"obstacle,omitempty"`   // what a person must mend before it can start
	Returning        bool            `json:"paused,omitempty"`     // it has begun, and is queued to go on
	Phase            factory.Phase   `json:"phase,omitempty"`
	Detail           string          `json:"detail,omitempty"`
	Slices           []factory.Slice `json:"slices,omitempty"`
	LastGate         string          `json:"last_gate,omitempty"` // the gate that was shown last, once it is no longer open
	Wait             *Wait           `json:"waiting_for,omitempty"`

	Confinement run.ConfineMode `json:"confinement,omitempty"` // "" until it is launched
	Refusals    []run.Refusal   `json:"refusals,omitempty"`

	Until         profiles.Until `json:"until,omitempty"` // unset for pr
	Reviewer      string         `json:"reviewer,omitempty"`
	Stack         *Stack         `json:"stack,omitempty"`          // while its pull request stands on another
	Pull          *Pull          `json:"pull,omitempty"`           // once it follows its pull request
	Broken        *Broken        `json:"broken,omitempty"`         // while that needs a repair which no run is making
	Revision      *Revision      `json:"revision,omitempty"`       // for a run of that kind
	RevisionWaits string         `json:"revision_waits,omitempty"` // the revision of its pull request that awaits an answer

	Spent  Amounts `json:"spent"`  // of the current budget
	Budget Amounts `json:"budget"` // a cost of 0 is no limit
	Total  Amounts `json:"total"`  // over all resumes, with the subagents' tokens

	Ending    run.Outcome `json:"ending_as,omitempty"` // while it is finishing; the feature skill may still change it
	Reason    string      `json:"reason,omitempty"`
	Refused   bool        `json:"refused,omitempty"`   // Prime never took the request
	NoTicket  bool        `json:"no_ticket,omitempty"` // it was refused because its issue is missing or closed
	Ungated   bool        `json:"ungated,omitempty"`   // a gate was passed without an answer, which a resume would accept
	Resumable bool        `json:"resumable,omitempty"`
	Retriable bool        `json:"retriable,omitempty"`
	RetryOf   string      `json:"retries,omitempty"` // the run whose work it does afresh
	RetriedAs string      `json:"retried_as,omitempty"`
	Replaced  bool        `json:"replaced,omitempty"` // it never started, and a later run has its work or its ticket
	Cleaned   bool        `json:"cleaned,omitempty"`  // its work on disk has been deleted
	Fixes     []string    `json:"required_fixes,omitempty"`
	Remedy    string      `json:"remedy,omitempty"` // a shell line to run before a resume
	Sandbox   string      `json:"sandbox,omitempty"`
	Branch    string      `json:"branch,omitempty"`
	Draft     bool        `json:"draft,omitempty"`
	Verdict   string      `json:"verdict,omitempty"`
	Override  bool        `json:"override,omitempty"` // published over a NO-GO
}

// A Wait is the gate or the question that a run is waiting on.
type Wait struct {
	Seq       int      `json:"seq"`              // ties an answer to this presentation
	Gate      string   `json:"gate,omitempty"`   // "" for a question
	Commit    string   `json:"commit,omitempty"` // that an approval is for, at a gate that shows a diff
	Summary   string   `json:"summary,omitempty"`
	Words     string   `json:"driver_says,omitempty"`
	Artifacts []string `json:"artifacts,omitempty"`
	Dir       string   `json:"dir,omitempty"` // that holds them
}

// Amounts are what a run has spent, or may spend.
type Amounts struct {
	Turns         int     `json:"turns"`
	Continuations int     `json:"continuations"`
	Tokens        int     `json:"tokens"`
	Seconds       int     `json:"seconds"`
	Cost          float64 `json:"cost_usd"`
	// Unpriced is how many tokens, the subagents' included, have no price and so are not in Cost.
	Unpriced int `json:"unpriced_tokens,omitempty"`
}

// Time returns Seconds as a duration.
func (a Amounts) Time() time.Duration { return time.Duration(a.Seconds) * time.Second }

// AmountsOf returns a budget, or what was spent of one, as a view shows it.
func AmountsOf(b profiles.Budget) Amounts {
	return Amounts{
		Turns:         b.Turns,
		Continuations: b.Continuations,
		Tokens:        b.Tokens,
		Seconds:       int(b.Time.Round(time.Second).Seconds()),
		Cost:          max(b.Cost, 0),
	}
}

// Spend returns the part of the amounts that is money, or would be if it had a price.
func (a Amounts) Spend() queue.Spend { return queue.Spend{Cost: a.Cost, Unpriced: a.Unpriced} }

// NewView returns the view of a run that has that position in the queue. It fills in only what the run itself tells.
func NewView(r run.Run, position queue.Position) View {
	skill, published := r.Build().Skill, r.PullRef()
	v := View{
		ID:        r.ID,
		State:     r.State,
		Repo:      r.RepoName,
		FactoryID: r.Build().FactoryID,
		PRURL:     published.URL,

		Kind:     r.KindName(),
		Parent:   r.Parent(),
		Title:    r.FullTitle(),
		Ticket:   r.Reference(),
		RepoPath: r.Repo,
		Unpushed: r.Build().Unpushed,
		Base:     r.Base,
		Mode:     r.Profile.Mode,
		Asker:    r.Asker().String(),
		Asked:    r.Asked,
		Resumed:  r.Spend.Before.Turns > 0,

		Place:     position.Place,
		WhyQueued: position.Why,
		Held:      position.Hold,
		Phase:     skill.Phase,
		Detail:    skill.Detail,
		Slices:    skill.Slices,
		LastGate:  r.Wait.Gate,

		Spent:  AmountsOf(r.Spent()),
		Budget: AmountsOf(r.Profile.Budget),
		Total:  AmountsOf(r.Spend.Used.Budget),

		Confinement: r.ConfineMode(),
		Refusals:    r.Confinement.Refusals,

		RetryOf:   r.Build().RetryOf,
		RetriedAs: r.Successor(),
		Retriable: r.CheckRetry() == nil,
		Cleaned:   r.Cleaned,
		Sandbox:   r.Sandbox(),
		Branch:    published.Branch,
		Draft:     published.Draft,
		Verdict:   skill.Verdict,
		Override:  skill.Override,
	}
	if issue := r.Ticket.Issue; issue != (run.Issue{}) {
		v.Issue = issue.String()
		v.Unvetted = r.HasDriver() && !r.Ticket.Snapshot && r.Ticket.Version == ""
	}
	v.Total.Tokens = r.Spend.Used.AllTokens
	v.Total.Unpriced = r.Spend.Used.Unpriced
	v.Spent.Unpriced = r.Meter().Spent().Unpriced
	if r.IsRevision() {
		v.addRevision(r)
	} else {
		v.addPull(r)
	}
	v.addState(r)
	return v
}

// addState fills in the fields that are set only in the run's present state.
func (v *View) addState(r run.Run) {
	skill, w, p := r.Build().Skill, r.Wait, r.Prerequisites
	switch r.State {
	case run.Queued:
		v.Urgent = r.Queueing.Urgent
		v.Returning = r.Queueing.Returning
		v.After = waitsFor(&r)
		v.Stacks = r.WaitsToStack() && len(v.After) > 0
		v.PreflightFailure = cmp.Or(p.Obstacle(), p.Trouble)
		for _, issue := range p.Ticket.BlockedBy {
			v.BlockedBy = append(v.BlockedBy, issue.String())
		}
	case run.Waiting:
		v.LastGate = ""
		v.Wait = &Wait{
			Seq:       w.Seq,
			Gate:      w.Gate,
			Commit:    w.Commit,
			Summary:   w.Summary,
			Words:     w.Words,
			Artifacts: w.Artifacts,
			Dir:       skill.Dir,
		}
	case run.Finishing:
		v.Ending = r.End.Outcome
	case run.Ended:
		v.Outcome = r.End.Outcome
		v.Ended = r.End.At
		v.Reason = r.End.Reason
		v.Fixes = skill.Fixes
		v.Refused = r.End.Refused
		v.NoTicket = r.End.NoTicket
		v.Ungated = r.End.Ungated
		v.Resumable = r.Resumable()
		if v.Resumable {
			v.Remedy = skill.Remedy(r.FactoryRoot(), r.CLI())
		}
		if r.Launched.IsZero() {
			v.After = p.Unmerged()
		}
	}
}

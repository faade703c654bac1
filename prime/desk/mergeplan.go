package desk

import (
	"slices"

	"feature-factory/prime/merging"
	"feature-factory/prime/run"
	"feature-factory/profiles"
)

// A MergePlan says in which order to merge our open pull requests into one branch, and which of them will conflict.
type MergePlan struct {
	Repo string `json:"repo"` // on GitHub, as owner/name
	Base string `json:"base"`
	Tip  string `json:"tip,omitempty"` // of Base, on which the merges were tried
	// Unknown says why the conflicts are not known. Order has then not been tried, and Conflicts says nothing.
	Unknown string `json:"conflicts_not_known,omitempty"`

	Order     []MergeStep `json:"order"`
	LeftOut   []LeftOut   `json:"not_in_order"`
	Conflicts []Conflict  `json:"conflicts"`
	Hidden    int         `json:"hidden,omitempty"` // how many more were tried, which the caller may not see
}

// A PullName names a pull request in a [MergePlan]. It is zero for one that the caller may not see.
type PullName struct {
	Run string `json:"run,omitempty"` // that opened it
	URL string `json:"url,omitempty"`
}

// A PlannedPull is what a [MergePlan] says of every pull request.
type PlannedPull struct {
	PullName
	Title     string    `json:"title"`
	Draft     bool      `json:"draft,omitempty"`
	On        *PullName `json:"on,omitempty"`         // the one below it, unless that is merged
	AwaitedBy []string  `json:"awaited_by,omitempty"` // the runs that come after its merge
}

// A MergeStep is a pull request in the order.
type MergeStep struct {
	PlannedPull
	Ready bool           `json:"ready"` // it is green, lacks nothing, and has been tried
	Lacks []merging.Lack `json:"lacks,omitempty"`
}

// These are the reasons for a [LeftOut], besides those of [merging.Bar].
const (
	WillConflict merging.Bar = "will-conflict"
	BelowIsOut   merging.Bar = "below-not-in-order"
)

// A LeftOut is a pull request that is not in the order.
type LeftOut struct {
	PlannedPull
	Why merging.Bar `json:"why"`
	// Files are those in which it will conflict, once the whole order and those below it are merged.
	Files []string `json:"will_conflict_in,omitempty"`
	// Followed says that its run will repair that conflict. Otherwise Repair is the command for it, if there is one.
	Followed bool   `json:"repairs_itself,omitempty"`
	Repair   string `json:"repair,omitempty"`
}

// A Conflict is two pull requests of which the one that is merged second will conflict.
type Conflict struct {
	Between [2]PullName `json:"between"`
	Files   []string    `json:"files"`
}

// An outlook is our open pull requests with their forecasts, including those that the caller may not see.
type outlook struct {
	pulls     []*merging.Pull
	forecasts []*merging.Forecast
}

// lastOutlook returns what has been read and worked out. It asks neither GitHub nor git.
func (d Desk) lastOutlook() outlook {
	pulls := d.read.Merges.Remembered()
	return outlook{pulls, d.read.Merges.Last(pulls)}
}

// pullOf returns the pull request that a run has opened, or nil if that is not among them.
func (o outlook) pullOf(id string) *merging.Pull {
	i := slices.IndexFunc(o.pulls, func(p *merging.Pull) bool { return p.Run.ID == id })
	if i < 0 {
		return nil
	}
	return o.pulls[i]
}

func (o outlook) inOrder(id string) bool {
	return slices.ContainsFunc(o.forecasts, func(f *merging.Forecast) bool { return slices.Contains(f.Order, id) })
}

// mergePlans returns a plan for each trunk of which the caller may see a pull request. It never returns nil.
func (d Desk) mergePlans(c Caller, o outlook) []MergePlan {
	plans := []MergePlan{}
	s := planView{desk: d, outlook: o, sees: d.visibility(c)}
	for _, f := range o.forecasts {
		if plan := s.plan(f); len(plan.Order)+len(plan.LeftOut) > 0 {
			plans = append(plans, plan)
		}
	}
	return plans
}

// A planView shows forecasts to one caller.
type planView struct {
	outlook
	desk Desk
	sees func(run.Run) bool
}

func (s planView) plan(f *merging.Forecast) MergePlan {
	plan := MergePlan{Repo: f.Repo, Base: f.Branch, Tip: f.Tip, Unknown: f.Unknown}
	plan.Order = []MergeStep{}
	plan.LeftOut = []LeftOut{}
	plan.Conflicts = []Conflict{}
	for _, id := range f.Order {
		if p := s.pullOf(id); s.sees(p.Run) {
			lacks := p.Lacks()
			plan.Order = append(plan.Order, MergeStep{s.planned(p), len(lacks) == 0 && f.Unknown == "", lacks})
		}
	}
	for _, p := range f.Pulls {
		if !s.sees(p.Run) {
			plan.Hidden++
		} else if !slices.Contains(f.Order, p.Run.ID) {
			plan.LeftOut = append(plan.LeftOut, s.leftOut(f, p))
		}
	}
	for _, pair := range f.Pairs {
		a, b := s.name(s.pullOf(pair.A).Run), s.name(s.pullOf(pair.B).Run)
		if a.Run == "" {
			a, b = b, a
		}
		if a.Run != "" {
			plan.Conflicts = append(plan.Conflicts, Conflict{[2]PullName{a, b}, pair.Files})
		}
	}
	return plan
}

func (s planView) name(r run.Run) PullName {
	if !s.sees(r) {
		return PullName{}
	}
	return PullName{Run: r.ID, URL: r.PullRef().URL}
}

func (s planView) planned(p *merging.Pull) PlannedPull {
	planned := PlannedPull{PullName: s.name(p.Run), Title: p.Run.FullTitle(), Draft: p.Draft}
	if on := p.Run.Stack.On; on != "" && !p.Outdated {
		below, _ := s.desk.Get(on) // One that cannot be read has no name.
		planned.On = new(s.name(below))
	}
	for _, waiter := range s.desk.read.Runs.GetAll(p.AwaitedBy...) {
		if s.sees(waiter) {
			planned.AwaitedBy = append(planned.AwaitedBy, waiter.ID)
		}
	}
	return planned
}

func (s planView) leftOut(f *merging.Forecast, p *merging.Pull) LeftOut {
	out := LeftOut{PlannedPull: s.planned(p), Why: p.Bar(), Files: f.Afterwards[p.Run.ID]}
	switch {
	case out.Why != "":
	case out.On != nil && !slices.Contains(f.Order, p.Run.Stack.On):
		out.Why = BelowIsOut
	default:
		out.Why = WillConflict
	}
	if out.On != nil && s.pullOf(p.Run.Stack.On) == nil { // It was tried without the work below, which says nothing.
		out.Files = nil
	}
	if len(out.Files) == 0 || p.Run.Stack.Trouble != "" {
		return out
	}
	follow := p.Run.Profile.Follow.Complete()
	switch {
	case p.Run.State == run.Ended:
		out.Repair = repairCommand(p.Run, true)
	case follow.Until != profiles.UntilMerged: // By then it may have ended, or not, and this command serves for both.
		out.Repair = "run --until merged " + p.Run.ID
	case p.Run.PullState().Rounds >= follow.Rounds: // It will end when it meets the conflict.
		out.Repair = "resume " + p.Run.ID
	default:
		out.Followed = true
	}
	return out
}

package admission

import (
	"feature-factory/prime/factory"
	"feature-factory/prime/run"
	"feature-factory/prime/settings"
	"feature-factory/prime/work"
	"feature-factory/profiles"
)

// A plan is a submission with everything in it decided.
type plan struct {
	request   run.Request
	profile   run.Profile
	repo      settings.Repo
	checkout  factory.Checkout
	env       []string // the environment in which git talks to origin
	work      work.Spec
	workNames []string // each name under which a run of that work may be stored
	factoryID string
	steer     string // the words after a ticket
	idea      factory.Idea
	position  run.Reorder
	ticket    run.TicketWait

	// explicit holds the values that the submission itself sets. Only these may replace the caps of a run that it revives.
	explicit profiles.Profile
	// baseErr says why no new run could build on the base. Finding that out can take seconds, so it is done early.
	baseErr error

	// ticketErr says why there is nothing to build of the issue. It too is found out early, and refuses only new work.
	ticketErr error

	onlyNew   bool // see [Submission]
	afresh    bool // the ask has --again, and gets a new run even if the same work has one
	skipQueue bool // the run starts at once, as it does for `launch`
}

// inPlace reports whether a run of the plan would work in the user's checkout, as one of `launch` does.
func (p *plan) inPlace() bool { return p.request.Host.Dir != "" }

// nameWork gives the plan's work its names. Call it once the work and the mode are decided.
func (p *plan) nameWork() {
	p.storeAs(p.work.Names())
	p.workNames = []string{p.request.Work, p.workByPath().Name(p.profile.Mode)}
}

// storeAs sets the names by which later asks for the same work will find the plan's run.
func (p *plan) storeAs(names map[profiles.Mode]string) {
	p.profile.Works = names
	p.request.Work = names[p.profile.Mode]
}

// workByPath returns the plan's work as releases up to 0.2 named it, after its checkout.
func (p *plan) workByPath() work.Spec {
	spec := p.work
	spec.Repository = p.checkout.Repository
	return spec
}

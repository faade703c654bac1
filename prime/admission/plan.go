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
	factoryID string
	steer     string // the words after a ticket
	idea      factory.Idea
	position  run.Reorder

	// explicit holds the values that the submission itself sets. Only these may replace the caps of a run that it revives.
	explicit profiles.Profile
	// baseErr says why a launch could not start from the base. Finding that out can take seconds, so it is done early.
	baseErr error

	afresh    bool // the ask has --again, and gets a new run even if the same work has one
	skipQueue bool // the run starts at once, as it does for `launch`
}

// nameWork sets the name by which later asks for the same work will find the plan's run.
func (p *plan) nameWork(spec work.Spec) {
	p.profile.Works = spec.Names()
	p.request.Work = p.profile.Works[p.profile.Mode]
}

// workByPath returns the plan's work as releases up to 0.2 named it, after its checkout.
func (p *plan) workByPath() work.Spec {
	spec := p.work
	spec.Repository = p.checkout.Repository
	return spec
}

// workNames returns each name under which a run of the plan's work may be stored.
func (p *plan) workNames() []string {
	return []string{p.work.Name(p.profile.Mode), p.workByPath().Name(p.profile.Mode)}
}

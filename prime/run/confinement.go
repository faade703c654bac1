package run

import (
	"slices"

	"feature-factory/prime/factory"
	"feature-factory/profiles"
)

// Confinement says how a run was last launched, and what it has been refused since.
type Confinement struct {
	Mode     ConfineMode `json:"mode,omitempty"` // see [Run.ConfineMode]
	Refusals []Refusal   `json:"refusals,omitempty"`
}

// A ConfineMode says whether a run is confined, or why it is not.
type ConfineMode string

// These are the modes.
const (
	Confined       ConfineMode = "on"
	ConfineOff     ConfineMode = "off"     // the operator has turned confinement off
	ByLaunch       ConfineMode = "launch"  // `launch` works in the user's checkout
	EarlierRelease ConfineMode = "earlier" // it was begun by a release that confined nothing
)

// ConfineMode returns how the run was last launched, or "" if it never was.
func (r *Run) ConfineMode() ConfineMode {
	if r.Confinement.Mode == "" && r.Session().ID != "" {
		return EarlierRelease
	}
	return r.Confinement.Mode
}

// A Refusal is something that a run's warden has refused it.
type Refusal struct {
	What    string `json:"what"`              // such as "to reach pkg.example"
	Setting string `json:"setting,omitempty"` // that would allow it; "" if none would
}

// Confine says how a run is about to be launched.
type Confine struct{ Mode ConfineMode }

// IsConfined reports whether the run's folders hold what a confined session has written.
func (r *Run) IsConfined() bool { return r.Confinement.Mode == Confined }

// CLI returns the feature skill's CLI, as a person is to call it for the run.
func (r *Run) CLI() factory.CLI {
	cli := r.Session().CLI
	if r.IsConfined() {
		cli.ConfinedAs = r.ID
	}
	return cli
}

// A Permit says what a feature may publish. Its warden holds it to that, whatever the driver writes in run.json.
type Permit struct {
	Checkout  string `json:"checkout"`
	FactoryID string `json:"factory_id"`
	Below     string `json:"below,omitempty"` // the branch that its pull request is to go into, if it is stacked
	Gated     bool   `json:"gated,omitempty"`
	Commit    string `json:"commit,omitempty"` // that has been approved; "" for none
}

// Permit returns what the run may publish now. It is zero unless the run is a feature with a checkout of its own.
func (r *Run) Permit() Permit {
	f, _ := r.Kind.(Feature)
	if f.Checkout == "" {
		return Permit{}
	}
	permit := Permit{Checkout: f.Checkout, FactoryID: f.FactoryID, Gated: r.Profile.Mode != profiles.Autonomous}
	if r.IsStacked() {
		permit.Below = r.Stack.Base
	}
	if f.Gates.Cleared == factory.PrePR || slices.Contains(f.Gates.Approved, factory.PrePR) {
		permit.Commit = f.Gates.Granted
	}
	return permit
}

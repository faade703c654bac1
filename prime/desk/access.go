package desk

import (
	"slices"
	"strings"

	"feature-factory/prime/run"
)

// Access holds the operator's settings for who may do what from the mesh.
type Access struct {
	Approver string // answers every gate, and so sees every run; "" leaves each gate to its asker
	// Peers, and everyone in Circles, may ask. If both are empty, everyone may.
	Peers, Circles []string
	// Resolve returns the name under which the mesh delivers what a peer sends. Nil leaves names as they are.
	Resolve func(string) string
}

// containsName reports whether name is among names, in any letter case. An empty name never is.
func containsName(name string, names ...string) bool {
	return name != "" && slices.ContainsFunc(names, func(n string) bool { return strings.EqualFold(n, name) })
}

// Allows reports whether a principal on the mesh may ask at all.
func (a Access) Allows(who run.Principal) bool {
	open := len(a.Peers)+len(a.Circles) == 0
	return open || a.Approves(who) || containsName(who.Name, a.Peers...) || containsName(who.Circle, a.Circles...)
}

// Approves reports whether who is the approver.
func (a Access) Approves(who run.Principal) bool { return containsName(who.Name, a.Approver) }

// Addressee returns who is asked a run's questions, and false if nobody on the mesh is.
func (a Access) Addressee(r run.Run) (run.Principal, bool) {
	if r.AwaitsReview() {
		return run.Principal{Name: r.Profile.Follow.Reviewer}, true
	}
	if a.Approver != "" {
		return run.Principal{Name: a.Approver}, true
	}
	_, onGitHub := r.Asker().Login()
	return r.Asker(), r.Asker().Name != "" && !onGitHub
}

// Addresses reports whether a run's questions go to who.
func (a Access) Addresses(r run.Run, who run.Principal) bool {
	if r.AwaitsReview() {
		return a.reviews(r, who)
	}
	if a.Approver != "" {
		return a.Approves(who)
	}
	return r.Asker().Represents(who)
}

// reviews reports whether who is a run's reviewer.
func (a Access) reviews(r run.Run, who run.Principal) bool {
	name := r.Profile.Follow.Reviewer
	if name != "" && a.Resolve != nil {
		name = a.Resolve(name)
	}
	return containsName(who.Name, name)
}

// trusts reports whether the caller may control and decide for any run that it can see.
func (a Access) trusts(c Caller) bool {
	return c.Role == Operator || c.Role == Person || c.Role == Writer || a.Approves(c.Principal)
}

// CurrentAccess returns who may do what now.
func (d Desk) CurrentAccess() Access {
	if d.Access == nil {
		return Access{}
	}
	return d.Access()
}

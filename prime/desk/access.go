package desk

import (
	"slices"
	"strings"
	"time"

	"feature-factory/prime/factory"
	"feature-factory/prime/journal"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
	"feature-factory/prime/runs"
	"feature-factory/prime/settings"
)

// A Role says how a caller has reached the service, and so how far it is trusted.
type Role int

// These are the roles, from the least trusted to the most.
const (
	Stranger Role = iota // from the mesh, with no name, as a spawn's message is
	Peer                 // an agent on the mesh
	Person               // on the mesh, through a chat surface or the dashboard
	// Insider is a process of a run. It has the operator's tools at hand, and could
	// otherwise give itself a budget or approve its own gate.
	Insider
	Operator // at the command line or through MCP
)

// A Caller is whoever gives a command.
type Caller struct {
	run.Principal
	Role Role
	Dir  string   // where it works; chooses the repository when none is named
	Env  []string // passed to a run that it starts or resumes, and never stored
	Key  string   // a command that is repeated under this key takes effect once; "" is none
}

func (c Caller) fromMesh() bool { return c.Role < Insider }

func (c Caller) asked(r run.Run) bool { return c.Role != Stranger && r.AskedBy(c.Principal) }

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
	return r.Asker(), r.Asker().Name != ""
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
	return c.Role == Operator || c.Role == Person || a.Approves(c.Principal)
}

// CurrentAccess returns who may do what now.
func (d Desk) CurrentAccess() Access {
	if d.Access == nil {
		return Access{}
	}
	return d.Access()
}

// A Right is what a verb requires of its caller.
type Right int

// These are the rights. Each includes those before it.
const (
	// MayRead belongs to everyone who is allowed to ask, for the runs that they can see.
	MayRead Right = iota
	// MayAsk lets a caller start new work.
	MayAsk
	// MayControl belongs to the named run's asker, and to whoever is trusted.
	MayControl
	// MayResume is MayControl, but accepting a gate that was bypassed takes MayDecide.
	MayResume
	// MayDecide is MayControl, but where there is an approver the asker lacks it.
	MayDecide
	// MayManage is for what affects everyone, and belongs only to whoever is trusted.
	MayManage
)

// permit is the one permission check. It returns a refusal unless the caller has the right that row requires.
func (d Desk) permit(row Row, c call) error {
	access := d.CurrentAccess()
	if c.run.AwaitsReview() && (row.Verb == Approve || row.Verb == Changes) {
		return access.permitReview(c)
	}
	if err := access.permitRole(row, c.caller); err != nil {
		return err
	}
	if row.Right < MayControl {
		return nil
	}
	if err := access.permitControl(row, c); err != nil {
		return err
	}
	if row.Right == MayResume && c.All && !access.trusts(c.caller) {
		return d.permitResumeAll(c.caller)
	}
	return nil
}

// permitReview lets only a run's reviewer answer for its review, whether or not that peer may ask for runs.
func (a Access) permitReview(c call) error {
	if c.caller.Role != Stranger && a.reviews(c.run, c.caller.Principal) {
		return nil
	}
	return refusal.New("%s waits for the review of %s, which nobody else can give", c.run.ID, c.run.Profile.Follow.Reviewer).
		Then("Nothing was decided. To change its pull request: revise %s <text>", c.run.ID)
}

// permitRole refuses a verb that the caller may not use on any run.
func (a Access) permitRole(row Row, who Caller) error {
	switch {
	case who.Role == Insider && row.Right > MayRead:
		return refusal.New("this process is part of a run, which may read runs but not start or control them").
			Then("Do the work in this session.")
	case who.Role == Stranger && row.Right > MayAsk:
		return refusal.New("a spawn's message does not say who sent it, so it cannot %s a run", row.Name).
			Then("Send it as an ask.")
	case who.Role == Stranger && !a.Allows(who.Principal):
		return refusal.New("only some peers may ask, and a spawn's message does not say who sent it").Then("Send it as an ask.")
	case who.fromMesh() && !a.Allows(who.Principal):
		return refusal.New("%s is not among the peers or circles that may ask this factory", who.Name).
			Then("Its operator can add it under allow in the configuration.")
	default:
		return nil
	}
}

// permitControl refuses to change a run, or the queue, that is not the caller's to change.
func (a Access) permitControl(row Row, c call) error {
	trusted := a.trusts(c.caller)
	approverDecides := a.Approver != "" && !trusted
	switch {
	case row.Right == MayManage && !trusted:
		return refusal.New("%s affects everyone, so it is for the operator, the approver and people", row.Name).
			Then("Ask one of them, or have your user run: feature-factory %s", row.Name)
	case row.Right == MayDecide && approverDecides:
		return refusal.New("gates here are answered by %s", a.Approver).Then("Nothing was decided. Ask them to answer it.")
	case c.run.ID != "" && !c.asker.Controls(c.run):
		const cause = "%s was asked for by %s, and only its asker, the approver, a person or the operator may control it"
		return refusal.New(cause, c.run.ID, c.run.Asker()).Then("Ask one of them.")
	case row.Right == MayResume && c.run.End.Ungated && approverDecides:
		return refusal.New("resuming %s would accept that %s", c.run.ID, c.run.End.Reason).
			Then("That is for the approver to do.")
	default:
		return nil
	}
}

// permitResumeAll lets a caller that is not trusted lift a hold on its own runs, but not end a pause.
func (d Desk) permitResumeAll(who Caller) error {
	held, paused := d.anyHeld(), d.Load().Paused
	switch {
	case !held && paused != "":
		return refusal.New("the queue has been paused %s", paused).
			Then("Only the operator, the approver or a person may end that.")
	case held && !d.heldUp(who):
		return refusal.New("none of the held runs is yours").Then("Ask one of their askers, a person or the operator.")
	default:
		return nil
	}
}

// Offer serves more repositories to the mesh. It refuses a process of a run.
func (d Desk) Offer(c Caller, repos []settings.Repo) error {
	if err := d.permit(Row{Name: "serve", Right: MayDecide}, call{caller: c}); err != nil {
		return err
	}
	return d.read.Settings.Serve(repos...)
}

// anyHeld reports whether `resume all` has more to do than to end a pause.
func (d Desk) anyHeld() bool {
	load := d.Load()
	return load.Held != "" || load.Stuck > 0 || len(d.read.Failures.List().Holding()) > 0
}

// heldUp reports whether a run of the caller's is queued, or has failed in a way that holds others.
func (d Desk) heldUp(c Caller) bool {
	queued := func(r *run.Run) bool { return r.State == run.Queued && c.asked(*r) }
	return slices.ContainsFunc(d.read.Runs.Live(), queued) || slices.ContainsFunc(d.read.Failures.EndedRuns(), c.asked)
}

// asker returns the caller as the packages behind the desk know it. given is when its command was sent.
func (d Desk) asker(c Caller, given time.Time) runs.Asker {
	trusted, sees := d.CurrentAccess().trusts(c), d.visibility(c)
	return runs.Asker{
		Principal: c.Principal,
		Local:     !c.fromMesh(),
		Dir:       c.Dir,
		Env:       c.Env,
		Key:       c.Key,
		Given:     given,
		Controls:  func(r run.Run) bool { return c.asked(r) || (trusted && sees(r)) },
	}
}

// scope returns the runs that the caller may see, or nil for all. It keeps the
// operator's other repositories from the mesh.
func (d Desk) scope(c Caller) *journal.Scope {
	if !c.fromMesh() || d.CurrentAccess().Approves(c.Principal) {
		return nil
	}
	scope := &journal.Scope{}
	for _, repo := range d.Repos() {
		scope.Repos = append(scope.Repos, factory.Worktrees(repo.Path)...)
	}
	if c.Role != Stranger {
		scope.Asker = &c.Principal
	}
	return scope
}

// visibility returns a function that reports whether the caller may see a run.
// It accepts the runs of [Desk.scope], and those that wait for the caller's review.
func (d Desk) visibility(c Caller) func(run.Run) bool {
	scope, access := d.scope(c), d.CurrentAccess()
	return func(r run.Run) bool {
		if scope == nil || c.asked(r) || slices.Contains(scope.Repos, r.Repo) {
			return true
		}
		return r.AwaitsReview() && access.reviews(r, c.Principal)
	}
}

package run

import (
	"time"

	"feature-factory/prime/factory"
	"feature-factory/prime/pull"
	"feature-factory/prime/run/prompt"
	"feature-factory/profiles"
)

// A Feature is a run whose driver follows the feature skill, from a request to a pull request.
type Feature struct {
	Build
	Driver  Driver  `json:"driver,omitzero"`
	Binding Binding `json:"binding,omitzero"`
	Gates   Gates   `json:"gates,omitzero"`

	// Successor is the run that has tried this one's work afresh. A feature that has one is never resumed.
	Successor string `json:"successor,omitempty"`
	// SetAside is set only by the journal's migration. See [Run.SetAside].
	SetAside bool `json:"set_aside,omitempty"`
	// Merge is nil unless the feature has ended, and its pull request has been seen merged since.
	Merge *Merge `json:"merge,omitempty"`
}

// A Build is what is known of the feature skill's work for a run. A follower keeps that of the feature that it was.
type Build struct {
	FactoryID string        `json:"factory_id"`         // the skill's id for the work; a prediction until the run is bound
	Skill     factory.State `json:"skill,omitzero"`     // what the skill's files said when they were last read successfully
	RetryOf   string        `json:"retry_of,omitempty"` // the ended run whose work this one does afresh; "" for none
	Advice    string        `json:"advice,omitempty"`   // the start of the words that came with that retry

	// Checkout is the run's own. It is "" until that is made, and for a run that works in the user's.
	Checkout string `json:"checkout,omitempty"`
	// BaseCommit is where origin's base then was. The run's own copy of that branch is the driver's to move.
	BaseCommit string `json:"base_commit,omitempty"`
	// Unpushed counts the commits that the user's copy of the base then had, and the run's lacks.
	Unpushed int `json:"unpushed,omitempty"`
}

// A Merge is all that a feature learns of a pull request that it does not follow.
type Merge struct {
	Repo string `json:"repo,omitempty"` // on GitHub, as owner/name
	Head string `json:"head,omitempty"`
}

// New returns a queued feature. The last steer bytes of the request's text, if any, follow the launch as a message.
func New(id string, request Request, profile Profile, factoryID string, steer int, now time.Time) Run {
	f := Feature{Build: Build{FactoryID: factoryID}}
	if steer > 0 {
		f.Driver.Outbox.add(Message{Kind: Words, Text: prompt.FeatureWords(request.Asker().String(), ""), Tail: steer})
	}
	return f.queued(id, request, profile, now)
}

// queued returns a new run of the feature. What its outbox holds will follow the launch.
func (f Feature) queued(id string, request Request, profile Profile, now time.Time) Run {
	request.Asked = now
	c := Common{ID: id, Request: request, Profile: profile}
	c.enqueue(&f.Driver, request.Asker(), now)
	return Run{Common: c, Kind: f}
}

// Name returns [KindFeature].
func (Feature) Name() KindName { return KindFeature }

func (f Feature) driver() Driver { return f.Driver }
func (b Build) build() Build     { return b }

func (b Build) pullRef() PullRef {
	return PullRef{URL: b.Skill.PRURL, Branch: b.Skill.Branch, Draft: b.Skill.Draft}
}

func (f Feature) pullState() pull.State {
	if f.Merge == nil {
		return pull.State{}
	}
	return pull.State{Repo: f.Merge.Repo, Status: pull.Merged, Head: f.Merge.Head}
}

func (f Feature) holdsSlot(state State) bool {
	hasWorked := f.Driver.Session.Count > 0 // One that is cancelled in the queue never had a slot.
	return f.Driver.Link != Unlinked || state == Starting || state == Working || state == Finishing && hasWorked
}

func (f Feature) resumable(c *Common) bool {
	hasSandbox := c.hasFiles() && f.Successor == ""
	return hasSandbox && !f.Skill.Status.Final() && f.Skill.Stopped == "" && !c.End.Stale && !c.End.NoTicket
}

// follower returns the follower that the feature becomes. It has not begun to follow.
func (f Feature) follower() Follower {
	return Follower{Build: f.Build, Session: f.Driver.Session, Pull: f.pullState()}
}

// A featureStep holds the rules of a feature.
type featureStep struct {
	driverStep
	*Feature
	was       factory.State // the Skill before this step
	published bool          // the feature becomes a follower with this step
}

func (f Feature) next(common *step, in Input) (Kind, error) {
	if extend, ok := in.(Extend); ok && common.State == Ended && extend.changes(common.Profile) {
		return f.follower().next(common, in)
	}
	s := &featureStep{Feature: &f, was: f.Skill}
	s.driverStep = newDriverStep(common, &f.Driver, s)
	if err := s.apply(in); err != nil {
		return nil, err
	}
	s.absorbProof(s.proof())
	if s.published {
		follower := f.follower()
		follower.Since = s.now
		return follower, nil
	}
	return f, nil
}

func (s *featureStep) apply(in Input) error {
	switch in := in.(type) {
	case Steer:
		return s.steer(in, prompt.FeatureWords)
	case Answer:
		return s.answer(in, s.decideGate)
	case Resume:
		return s.resume(in, s.relaunch)
	case Extend:
		return s.extend(in)
	case MergedSince:
		s.Merge = &Merge{Repo: in.Pull.BaseRepo, Head: in.Pull.Head}
		return s.checkEnded()
	case CheckedOut:
		s.Checkout = in.Dir
		s.BaseCommit = in.Commit
		s.Unpushed = in.Unpushed
		s.Stack = stackOn(s.Prerequisites.Below(), in.Commit)
	case DependencySnapshot:
		s.observeDependencies(in)
		// With nothing to clear away it ends in one step, so that a retry of the run before it finds it either queued or ended.
		if in.Hopeless != "" && s.before.State == Queued && s.Checkout == "" && s.Session.Count == 0 {
			s.endWithDriver()
		}
	case TicketRead, TicketFailed, TicketLate, TicketGone:
		return s.noteTicket(in)
	case Snapshot:
		s.observe(in)
	case OfflineSnapshot:
		s.observeOffline(in.Skill)
		return s.step.apply(in)
	case Reprofile:
		s.reprofile(in, s.modeRule())
	default:
		return s.driverStep.apply(in)
	}
	return nil
}

// observe holds a feature's order of precedence: an end comes before recovery, and recovery before any further work.
func (s *featureStep) observe(o Snapshot) {
	if s.State == Ended {
		return
	}
	s.absorb(o)
	if s.State != Queued && s.State != Finishing {
		if end, ok := s.forcedEnd(o); ok {
			s.giveUp(end)
		}
	}
	switch {
	case s.Link.unfinished():
		s.close()
	case s.State == Queued:
	case s.State == Finishing:
		s.finish(o)
	case s.State == Starting && o.Unguarded != "":
		s.failLaunchUnguarded(o.Unguarded)
	case s.parkedOnCredentials(o.Sandbox) && s.settled():
		s.relaunchLater(o.Sandbox.Skill)
	case o.Frozen && s.Link == Unlinked && s.State != Waiting:
		s.requeue()
	case o.Capped && (s.State != Waiting || o.busy()):
		if !s.bootstrapsForFree(o) {
			s.suspend()
		}
	case s.unhealthy(o):
		s.recoverSession(o)
	case s.State == Waiting:
		s.wait(o)
	default:
		s.drive(o)
	}
}

// absorb records what a snapshot shows, and decides nothing.
func (s *featureStep) absorb(o Snapshot) {
	s.absorbSession(o)
	s.absorbSkill(o.Sandbox)
	gateIsNew := o.Sandbox.Gate.Gate != "" && !s.Wait.shows(o.Sandbox.Gate)
	s.absorbActivity(o, progress{
		advanced: !s.Skill.Updated.Equal(s.was.Updated),
		newPhase: s.Skill.Phase != s.was.Phase,
		pending:  gateIsNew || s.Binding.over(o.Sandbox),
	})
	if s.AsksQuestion() && o.Transcript.ToolCalls > s.before.Session().Transcript.ToolCalls {
		s.enter(Working) // The driver has moved on without an answer.
	}
}

// observeOffline shows how far the feature has come while no service was there.
func (s *featureStep) observeOffline(skill factory.State) {
	hasDriver := s.State == Working || s.State == Waiting
	if !hasDriver || !s.Binding.fresh(skill) {
		return
	}
	s.Skill = skill
	if skill.Over() && !s.Binding.WasParked && !skill.ParkedOnCredentials() {
		// The approvals that the service has not seen yet are for it to judge.
		s.Gates.Approved = factory.Gates
		s.End = s.skillEnd(skill)
		s.enter(Finishing)
	}
}

// relaunch queues an ended feature again.
func (s *featureStep) relaunch(in Resume) {
	if s.End.Ungated { // A resume accepts that, and so accepts the branch as it is.
		s.Gates.forgetCommit()
		s.Gates.Granted = ""
	}
	s.Gates.Vouched = s.End.Ungated || s.Profile.Mode == profiles.Headless
	s.Binding.relaunch()
	wanted := s.WantedSince()
	s.enqueue(s.driverStep.Driver, in.By, s.now)
	if in.TakenAlong { // Its issue may have been closed or withdrawn meanwhile.
		s.Spend.Wanted = wanted
		s.Prerequisites.Ticket = s.Prerequisites.Ticket.again(s.Request)
	}
	if in.Text != "" {
		s.Outbox.add(Message{Kind: Words, Text: prompt.FeatureWords(in.By.String(), in.Text)})
	}
}

// bootstrapsForFree reports whether the driver only waits for its sandbox to be set up. A sandbox
// whose bootstrap is cut short can never be used, so that goes on even at the daily cap.
func (s *featureStep) bootstrapsForFree(o Snapshot) bool {
	bootstrapping := o.Sandbox.Skill.Problem != "" && o.Sandbox.Skill.Dir == ""
	return bootstrapping && s.Background.atWork(s.State, o) && s.Vitals.Quiet > 0
}

// modeRule says whether an edit of the profile can change the feature's mode. The mode is a part of the
// name of its work, so it stays where the feature has no name for the new one.
func (s *featureStep) modeRule() modeRule {
	if s.RetryOf != "" {
		return modeMayChange
	}
	return modeNeedsWorkName
}

// proof returns the most that this step shows of a session that has had a turn.
func (s *featureStep) proof() Proof {
	running := s.was.Status == factory.Running && s.Skill.Status == factory.Running
	if running && s.Skill.Detail != s.was.Detail || s.Skill.Status == factory.Completed {
		return Progressed
	}
	return Replied
}

func (s *featureStep) textOf(m Message) string {
	if m.isRequest() {
		return s.Prompt()
	}
	return m.withTail(s.Text)
}

func (s *featureStep) hasBegun() bool { return s.Skill.Status != "" }

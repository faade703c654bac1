package run

import (
	"slices"
	"time"

	"feature-factory/prime/factory"
	"feature-factory/prime/pull"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run/prompt"
	"feature-factory/profiles"
)

const (
	// PushGate is the gate at which a revision's diff awaits approval.
	PushGate = "push"
	// DiffArtifact names that diff among the files of the revision.
	DiffArtifact = "revision.diff"
)

// GateNames lists every gate that an answer can be for.
var GateNames = slices.Concat(factory.Gates, []string{PushGate, ReviewGate})

// A Revision is a run that changes an open pull request. Its driver commits in a clone that has no
// remote. Everything else is a task that this program does itself, one for each other [Stage].
//
// Invariant: a task runs only while the run has no session, and may be done again
// after a crash. Head is pushed only once it has been checked against From and, where
// that is needed, a person has approved that very commit.
type Revision struct {
	Parent   string  `json:"parent"` // the run that opened the pull request
	Pull     PullRef `json:"pull,omitzero"`
	PullRepo string  `json:"pull_repo,omitempty"` // the repository on GitHub that has it; "" if the parent had not learnt that
	Purpose
	Driver Driver `json:"driver,omitzero"`

	Stage   Stage     `json:"stage,omitempty"`
	Failing time.Time `json:"failing,omitzero"` // since when its task has been failing for a cause that may pass

	Fork      bool      `json:"fork,omitempty"`       // the base is upstream's
	AutoMerge bool      `json:"auto_merge,omitempty"` // it has been seen enabled, so a push may be merged unreviewed
	Cloned    string    `json:"cloned,omitempty"`     // the head at which its clone was made
	From      string    `json:"from,omitempty"`       // the remote head that it builds on
	Attended  bool      `json:"attended,omitempty"`   // a person may have worked in the clone since the driver's last word
	Committed bool      `json:"tidy,omitempty"`       // the driver left its work committed, and has done nothing since
	Kept      CloneKept `json:"kept,omitzero"`        // zero unless it has completed and its clone stays

	Summary string `json:"summary,omitempty"` // the driver's last word on its work
	Claim   Claim  `json:"claim,omitempty"`   // what that word comes to
	Candidate
	Rejected     string `json:"rejected,omitempty"`      // the last head that was given back to the driver, and why
	Approved     string `json:"approved,omitempty"`      // the Digest that a person has approved
	ApprovedHead string `json:"approved_head,omitempty"` // the Head that was shown with it

	Pushed   bool           `json:"pushed,omitempty"`
	Followed profiles.Until `json:"followed,omitempty"` // how far its parent takes its push; "" if that is not followed
}

// A Purpose is what a revision is for.
type Purpose struct {
	Cause     pull.Cause     `json:"cause,omitempty"`
	Round     int            `json:"round,omitempty"`  // the parent's round that it is; 0 if someone asked for it
	Judged    string         `json:"judged,omitempty"` // the head that it is to repair; "" if any will do
	Failed    []pull.Failure `json:"failed,omitempty"` // the checks that were red there
	Stamp     string         `json:"stamp,omitempty"`  // of the conversation that it was made for
	Addresses []Comment      `json:"heeds,omitempty"`
}

// Comment is a comment that a revision deals with, and must reply to.
type Comment struct {
	ID     string `json:"id"`
	URL    string `json:"url"`
	Thread int64  `json:"thread,omitempty"` // its thread on GitHub; 0 for one that is not inline
	Reply  string `json:"reply,omitempty"`  // the driver's; "" if it gave none
}

// Automatic reports whether the parent made the revision itself.
func (p Purpose) Automatic() bool { return p.Round > 0 }

// CommentIDs returns the ids of the comments that the revision heeds.
func (p Purpose) CommentIDs() []string {
	var ids []string
	for _, h := range p.Addresses {
		ids = append(ids, h.ID)
	}
	return ids
}

// A Candidate is what a revision would push, as it was last checked or reread.
type Candidate struct {
	Head    string   `json:"head,omitempty"`
	Digest  string   `json:"digest,omitempty"`  // of the change from [Revision.From] to Head
	Commits []string `json:"commits,omitempty"` // their subjects
	Stat    string   `json:"stat,omitempty"`

	Verified          bool `json:"verified,omitempty"`           // false where the base has no verify command
	VerifyUnavailable bool `json:"verify_unavailable,omitempty"` // verify said that it cannot run here, so Head is not Verified
	Unsigned          bool `json:"unsigned,omitempty"`           // a commit lacks the signature that git's settings ask for
}

// CloneKept tells a completed revision that its clone stays, since it holds work that exists nowhere else.
type CloneKept struct {
	Dir string `json:"dir"`
	Why string `json:"why"` // a clause such as "it has a stash"
}

// PushFollowed tells a revision that has pushed how far its parent takes that push.
type PushFollowed struct{ Until profiles.Until }

// NewRevision returns a queued revision of parent's pull request, which by has asked for.
func NewRevision(id string, parent Run, by Principal, text string, profile Profile, now time.Time) Run {
	return Purpose{Cause: pull.ForRequest}.queued(id, parent, by, text, profile, now)
}

// NewRound returns the automatic revision that a follower's effect asks for.
func NewRound(id string, parent Run, effect Revise, now time.Time) Run {
	repair := effect.Repair
	purpose := Purpose{Cause: repair.Cause, Round: repair.Round, Failed: repair.Failed, Stamp: repair.Stamp}
	if repair.Cause == pull.ForChecks || repair.Cause == pull.ForConflict {
		purpose.Judged = repair.Head
	}
	for _, c := range repair.Comments() {
		purpose.Addresses = append(purpose.Addresses, Comment{ID: c.ID, URL: c.URL, Thread: c.Thread})
	}
	profile := parent.Profile
	profile.Budget = effect.Budget.Within(profile.Budget) // The operator may have lowered the profile's since.
	profile.Want = profile.Profile

	title, task := prompt.Task(repair, parent.Profile.Follow.Reviewer)
	r := purpose.queued(id, parent, parent.Asker(), task, profile, now)
	r.Title = title
	return r
}

// queued returns a new revision that has this purpose.
func (p Purpose) queued(id string, parent Run, by Principal, text string, profile Profile, now time.Time) Run {
	request := parent.Request
	request.Title = factory.Title(text)
	request.Ticket = Ticket{}
	request.Text = text
	request.Argument = ""
	request.Work = ""
	request.Asked = now
	// The revision gets a daemon of its own. Another's environment would show through the session's, token and all.
	request.askAgain(by, Host{Exe: parent.Host.Exe, CallerEnv: parent.Host.CallerEnv})
	profile.Follow = profiles.Follow{}
	profile.Works = nil

	c := Common{ID: id, Request: request, Profile: profile}
	v := Revision{Parent: parent.ID, Pull: parent.PullRef(), PullRepo: parent.PullState().Repo, Purpose: p, Stage: Preparing}
	c.enqueue(&v.Driver, by, now)
	return Run{Common: c, Kind: v}
}

// Name returns [KindRevision].
func (Revision) Name() KindName { return KindRevision }

func (v Revision) driver() Driver        { return v.Driver }
func (Revision) build() Build            { return Build{} }
func (v Revision) pullRef() PullRef      { return v.Pull }
func (v Revision) pullState() pull.State { return pull.State{Repo: v.PullRepo} }

func (v Revision) holdsSlot(state State) bool {
	return v.Driver.Link != Unlinked || state == Starting || state == Working || state == Finishing
}

func (v Revision) resumable(c *Common) bool {
	return c.hasFiles() && c.End.Outcome != Completed && !v.Pushed
}

// Publishing reports whether all that is left is to push and to comment. That costs
// nothing, but an answer at its gate or a person's push can still send it back to its driver.
func (v Revision) Publishing() bool { return v.Stage == Pushing || v.Stage == Commenting }

// Revision returns the run's kind if it is a revision. Any other run has the zero
// Revision, which has no parent, is not automatic and has pushed nothing.
func (r *Run) Revision() Revision {
	v, _ := r.Kind.(Revision)
	return v
}

// Parent returns the id of the run whose pull request a revision changes. It is "" for any other run.
func (r *Run) Parent() string { return r.Revision().Parent }

// Dependent reports whether the run is a live revision that must end with its parent:
// an automatic one that nobody has resumed.
func (r *Run) Dependent() bool {
	return r.State != Ended && r.Revision().Automatic() && r.Spend.AttemptStart.Equal(r.Asked)
}

// InTask reports whether the run is a revision that is at one of our tasks, and so has no driver at work.
func (r *Run) InTask() bool {
	v, ok := r.Kind.(Revision)
	return ok && v.Stage != Editing && r.State != Queued && r.State != Ended && r.State != Waiting
}

// A revisionStep holds the rules of a revision.
type revisionStep struct {
	driverStep
	*Revision
}

func (v Revision) next(common *step, in Input) (Kind, error) {
	wasEditing := v.Stage == Editing
	s := &revisionStep{Revision: &v}
	s.driverStep = newDriverStep(common, &v.Driver, s)
	if err := s.apply(in); err != nil {
		return nil, err
	}
	proof := Replied
	if wasEditing && v.Stage != Editing {
		proof = Progressed
	}
	s.absorbProof(proof)
	return v, nil
}

func (s *revisionStep) apply(in Input) error {
	switch in := in.(type) {
	case Steer:
		if s.Publishing() && (s.State == Working || s.State == Queued) {
			return s.refuseSteer(in)
		}
		return s.steer(in, prompt.RevisionWords)
	case Answer:
		return s.answer(in, s.decidePush)
	case Resume:
		return s.resume(in, s.relaunch)
	case Extend:
		return refusal.New("%s is a revision, and only the run that opened a pull request follows it", s.ID).
			Then("Ask the same of %s.", s.Parent)
	case Snapshot:
		s.observe(in)
	case taskResult:
		s.taskEnded(in)
	case CloneKept:
		s.Kept = in
	case PushFollowed:
		s.Followed = in.Until
	default:
		return s.driverStep.apply(in)
	}
	return nil
}

// observe holds a revision's order of precedence: an end comes before recovery, and recovery before any further work.
func (s *revisionStep) observe(o Snapshot) {
	if s.State == Ended {
		return
	}
	_, concluded := readConclusion(o.Transcript.LastText)
	s.absorbSession(o)
	s.absorbActivity(o, progress{concluded: concluded})
	if s.State != Queued && s.State != Finishing {
		if end, ok := s.forcedEnd(o); ok {
			s.conclude(end)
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
	case s.State == Waiting: // Its session was closed before its commits were checked.
		s.waitAtPush(o.Clone)
	case o.Frozen && s.Link == Unlinked && !o.Clone.TaskRunning:
		s.requeue()
	case o.Capped && s.Stage == Editing:
		s.suspend()
	case s.unhealthy(o):
		s.recoverSession(o)
	default:
		s.work(o)
	}
}

// forcedEnd returns the end that a snapshot forces, whatever the revision is doing.
func (s *revisionStep) forcedEnd(o Snapshot) (End, bool) {
	// Publishing costs nothing, and to stop it could leave a push unreported.
	if reached := s.Meter().Reached(); reached != "" && !s.Publishing() {
		return outOfBudget(reached), true
	}
	return s.stoppedByHand(o)
}

// finish takes a finishing revision to its end.
func (s *revisionStep) finish(o Snapshot) {
	switch {
	case o.Clone.TaskRunning: // The next poll finds it stopped.
	case s.Link != Unlinked:
		s.close()
	case !o.NeedsCleanup:
		s.endWithDriver()
	}
}

// relaunch queues an ended revision again. It keeps its clone, in which a person may have worked meanwhile.
func (s *revisionStep) relaunch(in Resume) {
	s.Attended = true
	s.Stage = Preparing
	s.Failing = time.Time{}
	s.Rejected = ""
	if s.Claim == ClaimStuck {
		s.Claim = NoClaim
	}
	s.enqueue(s.driverStep.Driver, in.By, s.now)
	if in.Text != "" {
		s.Outbox.add(Message{Kind: Words, Text: prompt.RevisionWords(in.By.String(), in.Text)})
	}
}

func (s *revisionStep) textOf(m Message) string { return m.Text }
func (s *revisionStep) hasBegun() bool          { return true }

package run

import (
	"testing"
	"time"

	"feature-factory/prime/factory"
	"feature-factory/profiles"
)

func withCheckout(t *testing.T, mode profiles.Mode) *bench {
	t.Helper()
	b := working(t, profiles.Profile{Mode: mode})
	edit(&b.Run, func(f *Feature) { f.Checkout = "/state/checkout" })
	return b
}

// presentLastGate has the driver stop at the last gate, with its branch at that commit.
func (b *bench) presentLastGate(commit string) {
	b.t.Helper()
	skill := &b.snapshot.Sandbox.Skill
	skill.Pending = factory.PrePR
	skill.Approved = nil
	skill.Updated = b.now
	skill.Head = factory.Head{Commit: commit}
	b.snapshot.Session.Busy = false
	b.snapshot.Sandbox.Gate = factory.Presentation{Gate: factory.PrePR, Digest: "of " + commit, Commit: commit}
	b.pass(3 * time.Second)
	b.want(Waiting, "")
}

// passLastGate has the driver write that the last gate is approved, and go on.
func (b *bench) passLastGate() {
	b.t.Helper()
	skill := &b.snapshot.Sandbox.Skill
	skill.Pending = ""
	skill.Approved = []string{factory.PrePR}
	skill.Decided = map[string]time.Time{factory.PrePR: b.now}
	b.snapshot.Session.Busy = true
	b.snapshot.Sandbox.Gate = factory.Presentation{}
	b.pass(time.Second)
}

func (b *bench) approveLastGate() {
	b.t.Helper()
	b.do(Answer{Decision: Approve, Seq: b.Wait.Seq})
	b.pass(time.Second)
	b.passLastGate()
}

func (b *bench) moveBranch(commit string) {
	b.t.Helper()
	b.snapshot.Sandbox.Skill.Head = factory.Head{Commit: commit, Written: b.now}
	b.pass(time.Second)
}

func (b *bench) wantPermitted(commit string) {
	b.t.Helper()
	if got, want := b.Permit(), (Permit{Checkout: "/state/checkout", FactoryID: "42", Gated: true, Commit: commit}); got != want {
		b.t.Fatalf("the permit is %+v, want %+v", got, want)
	}
}

func TestOnlyAFeatureWithItsOwnCheckoutHasAPermit(t *testing.T) {
	b := working(t, profiles.Profile{Mode: profiles.Gated})
	for _, r := range []Run{b.Run, {Kind: Revision{}}} {
		if got := r.Permit(); got != (Permit{}) {
			t.Errorf("a %T has the permit %+v", r.Kind, got)
		}
	}
}

func TestAnAutonomousRunsPermitHasNoGate(t *testing.T) {
	b := withCheckout(t, profiles.Autonomous)
	if got, want := b.Permit(), (Permit{Checkout: "/state/checkout", FactoryID: "42"}); got != want {
		t.Errorf("the permit is %+v, want %+v", got, want)
	}
}

func TestAHeadlessRunsPermitHasAGate(t *testing.T) {
	withCheckout(t, profiles.Headless).wantPermitted("")
}

func TestThePermitIsForTheCommitThatWasShownAndApproved(t *testing.T) {
	b := withCheckout(t, profiles.Gated)
	b.presentLastGate("first")
	b.wantPermitted("")
	b.do(Answer{Decision: Approve})
	b.pass(time.Second)
	b.wantPermitted("first") // The driver may push before the next poll.
	b.passLastGate()
	b.moveBranch("second")
	b.wantPermitted("first")

	b.presentLastGate("second")
	b.wantPermitted("")
	b.approveLastGate()
	b.wantPermitted("second")
}

func TestADriversOwnApprovalGivesNoPermit(t *testing.T) {
	b := withCheckout(t, profiles.Gated)
	b.presentLastGate("first")
	b.passLastGate()
	b.wantPermitted("")
}

func TestAResumePermitsWhatTheDriverHadApprovedByItself(t *testing.T) {
	b := withCheckout(t, profiles.Gated)
	b.presentLastGate("first")
	b.passLastGate()
	b.pass(time.Minute)
	b.want(Ended, Failed)
	b.do(Resume{})
	b.do(Admitted{})
	b.pass(3 * time.Second)
	b.wantPermitted("first")
}

func TestADriverCannotMoveItsPermitByFeigningItsEnd(t *testing.T) {
	b := withCheckout(t, profiles.Gated)
	b.presentLastGate("first")
	b.approveLastGate()
	skill := &b.snapshot.Sandbox.Skill
	skill.Status = factory.Completed
	b.pass(time.Second)
	skill.Status = factory.Running
	b.moveBranch("second")
	b.wantPermitted("first")
}

func TestAGateThatWasShownWithoutItsCommitPermitsNone(t *testing.T) {
	b := withCheckout(t, profiles.Gated)
	b.presentLastGate("")
	b.approveLastGate()
	b.moveBranch("unseen")
	b.wantPermitted("")
}

func TestAResumeKeepsThePermitWhereItWas(t *testing.T) {
	b := withCheckout(t, profiles.Gated)
	b.presentLastGate("first")
	b.approveLastGate()
	b.moveBranch("second")
	b.do(Cancel{})
	b.pass(time.Minute)
	b.do(Resume{})
	b.do(Admitted{})
	b.pass(3 * time.Second)
	b.wantPermitted("first")
}

func TestAnOrdinaryResumePermitsNothingThatWasApprovedAfterTheLastPoll(t *testing.T) {
	for mode, permitted := range map[profiles.Mode]string{profiles.Gated: "", profiles.Headless: "first"} {
		t.Run(string(mode), func(t *testing.T) {
			b := withCheckout(t, mode)
			b.do(Cancel{})
			b.pass(time.Minute)
			skill := &b.snapshot.Sandbox.Skill
			skill.Head = factory.Head{Commit: "first"}
			skill.Approved = []string{factory.PrePR}
			skill.Decided = map[string]time.Time{factory.PrePR: b.now}
			b.do(Resume{})
			b.do(Admitted{})
			b.pass(3 * time.Second)
			b.wantPermitted(permitted) // A headless run's gates are answered by hand, just so.
		})
	}
}

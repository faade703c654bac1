package run

import (
	"strings"
	"testing"
	"time"

	"feature-factory/prime/pull"
	"feature-factory/prime/refusal"
	"feature-factory/profiles"
)

func TestAReasonIsRecorded(t *testing.T) {
	t.Parallel()
	ann := Party{Name: "ann"}
	for name, c := range map[string]struct {
		in   Input
		want string
	}{
		"none":               {Cancel{By: ann}, "by ann"},
		"a cancel":           {Cancel{By: ann, Reason: " wrong\nticket "}, "by ann: wrong ticket"},
		"a stop at no gate":  {Answer{By: ann, Decision: Stop, Text: "too dear"}, "by ann: too dear"},
		"without a service":  {Halt{At: time.Unix(2e9, 0), Outcome: Cancelled, Reason: "too dear"}, "by the operator: too dear"},
		"with credentials":   {Cancel{By: ann, Reason: "see https://me:secret@example.com/a"}, "by ann: see https://example.com/a"},
		"longer than a text": {Cancel{By: ann, Reason: "see " + strings.Repeat("x", MaxText)}, "by ann: see…"},
	} {
		t.Run(name, func(t *testing.T) {
			b := working(t, profiles.Profile{})
			b.do(c.in)
			b.pass(time.Minute)
			if b.want(Ended, Cancelled); b.End.Reason != c.want {
				t.Errorf("the reason is %q, want %q", b.End.Reason, c.want)
			}
		})
	}
}

func TestAStopsReasonOutlastsTheFactorysRecordOfIt(t *testing.T) {
	b := working(t, profiles.Profile{Mode: profiles.Gated})
	b.reachGate()
	b.do(Answer{Decision: Stop, Text: "wrong repository"})
	b.pass(time.Second)
	b.seen.Factory.Pending, b.seen.Factory.Stopped, b.seen.Factory.Updated = "", "brief", b.now
	b.pass(10 * time.Minute)
	if b.want(Ended, Cancelled); b.End.Reason != "stopped at the brief gate: wrong repository" {
		t.Errorf("the reason is %q", b.End.Reason)
	}
}

func TestAnApprovalWithTextDecidesNothing(t *testing.T) {
	b := working(t, profiles.Profile{Mode: profiles.Gated})
	b.reachGate()
	if _, err := DefaultRules().Step(b.Run, Answer{Decision: Approve, Text: "nur wenn die Tests bestehen"}, b.now); !refusal.Is(err) {
		t.Errorf("got %v, want a refusal", err)
	}
}

func TestAResumeWithAnotherReviewerForgetsTheVerdict(t *testing.T) {
	b := working(t, profiles.Profile{Follow: profiles.Follow{Until: profiles.UntilMerged, Reviewer: "critic"}})
	for _, c := range []struct {
		reviewer string
		want     pull.Verdict
	}{{"Critic", pull.Approved}, {"lead", ""}} {
		b.State, b.End = Ended, End{Outcome: NeedsHuman}
		b.Follow = Follow{Since: b.now, Pull: pull.State{Review: pull.Review{Verdict: pull.Approved}}}
		terms := b.Terms
		terms.Follow.Reviewer = c.reviewer
		if b.do(Resume{Terms: &terms}); b.Follow.Pull.Review.Verdict != c.want {
			t.Errorf("the verdict of %s is %q", c.reviewer, b.Follow.Pull.Review.Verdict)
		}
	}
}

func TestAReasonKeepsNoToken(t *testing.T) {
	t.Parallel()
	if got := Attribute(Party{}, "it printed ghp_"+strings.Repeat("aB3", 12)); got != "by the operator: it printed [redacted]" {
		t.Error(got)
	}
}

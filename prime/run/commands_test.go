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
	ann := Principal{Name: "ann"}
	record := StopRecord{At: time.Unix(2e9, 0), Outcome: Cancelled, Reason: "too dear"}
	for name, c := range map[string]struct {
		in   Input
		want string
	}{
		"none":               {Cancel{By: ann}, "by ann"},
		"a cancel":           {Cancel{By: ann, Reason: " wrong\nticket "}, "by ann: wrong ticket"},
		"a stop at no gate":  {Answer{By: ann, Decision: Stop, Text: "too dear"}, "by ann: too dear"},
		"without a service":  {record, "by the operator: too dear"},
		"with credentials":   {Cancel{By: ann, Reason: "https://me:secret@example.com/a"}, "by ann: https://example.com/a"},
		"longer than a text": {Cancel{By: ann, Reason: "see " + strings.Repeat("x", MaxText)}, "by ann: see…"},
	} {
		t.Run(name, func(t *testing.T) {
			b := working(t, profiles.Profile{})
			b.do(c.in)
			b.pass(time.Minute)
			b.want(Ended, Cancelled)
			if b.End.Reason != c.want {
				t.Errorf("the reason is %q, want %q", b.End.Reason, c.want)
			}
		})
	}
}

func TestAStopsReasonOutlastsTheSkillsRecordOfIt(t *testing.T) {
	b := working(t, profiles.Profile{Mode: profiles.Gated})
	b.reachGate()
	b.do(Answer{Decision: Stop, Text: "wrong repository"})
	b.pass(time.Second)
	b.snapshot.Sandbox.Skill.Pending = ""
	b.snapshot.Sandbox.Skill.Stopped = "brief"
	b.snapshot.Sandbox.Skill.Updated = b.now
	b.pass(10 * time.Minute)
	b.want(Ended, Cancelled)
	if b.End.Reason != "stopped at the brief gate: wrong repository" {
		t.Errorf("the reason is %q", b.End.Reason)
	}
}

func TestAnApprovalWithTextDecidesNothing(t *testing.T) {
	b := working(t, profiles.Profile{Mode: profiles.Gated})
	b.reachGate()
	answer := Answer{Decision: Approve, Text: "nur wenn die Tests bestehen"}
	if _, err := DefaultRules().Step(b.Run, answer, b.now); !refusal.Is(err) {
		t.Errorf("got %v, want a refusal", err)
	}
}

func TestAResumeWithAnotherReviewerForgetsTheReview(t *testing.T) {
	b := working(t, profiles.Profile{Follow: profiles.Follow{Until: profiles.UntilMerged, Reviewer: "critic"}})
	for _, c := range []struct {
		reviewer string
		want     pull.ReviewState
	}{{"Critic", pull.Approved}, {"lead", ""}} {
		b.State = Ended
		b.End = End{Outcome: NeedsHuman}
		b.Kind = Follower{Since: b.now, Pull: pull.State{Review: pull.Review{State: pull.Approved}}}
		profile := b.Profile
		profile.Follow.Reviewer = c.reviewer
		b.do(Resume{Profile: &profile})
		if got := b.PullState().Review.State; got != c.want {
			t.Errorf("the review of %s is %q", c.reviewer, got)
		}
	}
}

func TestAReasonKeepsNoToken(t *testing.T) {
	t.Parallel()
	got := Attribute(Principal{}, "it printed ghp_"+strings.Repeat("aB3", 12))
	if got != "by the operator: it printed [redacted]" {
		t.Error(got)
	}
}

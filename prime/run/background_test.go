package run

import (
	"slices"
	"strings"
	"testing"
	"time"

	"feature-factory/prime/agent"
	"feature-factory/prime/factory"
	"feature-factory/prime/run/prompt"
	"feature-factory/profiles"
)

// stops has the driver end its turn after a tool call, with those commands running.
func (b *bench) stops(commands ...string) {
	b.snapshot.Session = agent.Session{Commands: commands}
	b.snapshot.Transcript.ToolCalls++
	b.snapshot.Transcript.Turns++
	b.snapshot.Transcript.Messages++
}

func TestADriverThatWaitsForItsCommandIsAtWork(t *testing.T) {
	b := working(t, profiles.Profile{Mode: profiles.Gated})
	b.stops("lint", "test")
	b.pass(10 * time.Minute)
	b.snapshot.Sandbox.Skill.Updated = b.now // by one of the commands
	b.pass(10 * time.Minute)
	b.stops("test")
	b.pass(10 * time.Minute)
	b.want(Working, "")
	b.wantSent(0)

	b.snapshot.Session.Commands = nil // and Prime fails to wake it
	b.pass(3 * time.Second)
	b.wantSent(1)
}

func TestACommandThatHangsIsAStall(t *testing.T) {
	b := working(t, profiles.Profile{})
	b.stops("test")
	b.pass(119 * time.Minute)
	b.wantSent(0)
	if b.alerts() != 1 {
		t.Fatalf("%d alerts, want 1", b.alerts())
	}
	b.pass(2 * time.Minute)
	interrupted := slices.Equal(b.effects[:3], []string{"Interrupt", "Send", "Send"})
	if !interrupted || !strings.Contains(b.sent[0], string(prompt.StallAdvice)) {
		t.Errorf("effects %v and messages %q, want an interrupt, and no more waiting for that command", b.effects, b.sent)
	}
}

func TestAServerIsLeftOnceTheRunGoesOnWithoutIt(t *testing.T) {
	b := working(t, profiles.Profile{})
	b.stops("server", "test")
	b.pass(time.Minute)
	b.stops("server", "another test")
	b.snapshot.Sandbox.Skill.Updated = b.now
	b.pass(time.Minute)
	b.wantSent(0)
	b.stops("server")
	b.pass(2 * time.Second)
	b.wantSent(1)
}

func TestACommandDelaysAGateOnlyBriefly(t *testing.T) {
	b := working(t, profiles.Profile{Mode: profiles.Gated})
	b.stops("server")
	b.snapshot.Sandbox.Skill.Pending = "brief"
	b.snapshot.Sandbox.Gate = factory.Presentation{Gate: "brief", Digest: "1"}
	b.pass(20 * time.Second)
	b.want(Working, "")
	b.pass(20 * time.Minute)
	b.want(Waiting, "")
	if b.Spend.Used.Time > time.Minute {
		t.Errorf("the server's %v were counted", b.Spend.Used.Time)
	}

	b.do(Answer{Decision: Approve})
	b.pass(time.Second)
	b.stops("server", "a check before it records the answer")
	b.pass(10 * time.Minute)
	b.want(Working, "")
	b.wantSent(1)
}

func TestACommandDelaysAnEndByFiveMinutesAtMost(t *testing.T) {
	b := working(t, profiles.Profile{})
	b.stops("archive")
	b.snapshot.Sandbox.Skill = factory.State{
		ID: "42", Status: factory.Completed, PRURL: "https://example.com/pull/1", Updated: b.now.Add(time.Second),
	}
	b.pass(4 * time.Minute)
	b.want(Finishing, Completed)
	b.pass(2 * time.Minute)
	b.want(Ended, Completed)
}

func TestAFailedTurnWaitsForNoCommand(t *testing.T) {
	b := working(t, profiles.Profile{})
	b.stops("server")
	b.snapshot.Transcript.LastError = "500"
	b.pass(15 * time.Second)
	b.wantSent(1)
}

func TestAServerFromEarlierInALongTurnIsNotWaitedFor(t *testing.T) {
	b := working(t, profiles.Profile{})
	b.snapshot.Session.Commands = []string{"server"}
	for _, phase := range []factory.Phase{"spec", "build"} {
		b.snapshot.Transcript.ToolCalls++
		b.snapshot.Sandbox.Skill.Phase = phase
		b.snapshot.Sandbox.Skill.Updated = b.now.Add(time.Millisecond)
		b.pass(time.Second)
	}
	b.snapshot.Session.Busy = false
	b.pass(5 * time.Second)
	if len(b.sent) == 0 {
		t.Error("the driver was not nudged")
	}
}

func TestACommandDoesNotHideAQuestion(t *testing.T) {
	b := working(t, profiles.Profile{Mode: profiles.Gated})
	b.snapshot.Session = agent.Session{Commands: []string{"server"}}
	b.snapshot.Transcript.LastText = "Euros or dollars?"
	b.pass(time.Minute)
	b.want(Waiting, "")
}

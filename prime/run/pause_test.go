package run

import (
	"slices"
	"testing"
	"time"

	"feature-factory/prime/factory"
	"feature-factory/profiles"
)

func TestAPauseAtTheDailyCapIsNeitherWorkingTimeACrashNorAnOutcome(t *testing.T) {
	b := working(t, profiles.Profile{})
	for i := range 2 * maxCrashes {
		if b.seen.Capped = true; i%2 == 0 { // the guard was first
			b.do(Halt{Run: b.ID, At: b.now, Paused: true})
			b.seen.Presence = Stopped
		}
		b.pass(2 * time.Second)
		worked := b.Spent().Time
		b.pass(7 * time.Hour / maxCrashes)
		if b.want(Queued, ""); b.Spent().Time != worked || !b.Queueing.Returning || b.HoldsSlot() {
			t.Fatalf("pause %d: it has worked %v after %v, and stands at %+v", i, b.Spent().Time, worked, b.Queueing)
		}
		b.seen.Capped = false
		b.do(Admitted{})
		b.pass(3 * time.Second)
		b.want(Working, "")
		b.wantSent(i + 1)
	}
	if b.Session.Crashes > 0 || b.Spent().Continuations > 0 {
		t.Errorf("%d crashes and %d continuations are counted", b.Session.Crashes, b.Spent().Continuations)
	}
}

func TestTheDailyCapLetsABootstrapFinishWhileItCostsNothing(t *testing.T) {
	for name, then := range map[string]func(*bench){
		"it finishes": func(b *bench) { b.seen.Factory = factory.State{ID: "42", Status: factory.Running, Updated: b.now} },
		"it spends":   func(b *bench) { b.seen.Transcript.Tokens += 100 },
	} {
		t.Run(name, func(t *testing.T) {
			b := working(t, profiles.Profile{})
			b.Factory, b.seen.Factory, b.seen.Ours = factory.State{}, factory.State{Problem: "the sandbox has no run.json"}, false
			b.seen.Capped = true
			b.pass(time.Minute)
			if b.want(Working, ""); len(b.effects) > 0 {
				t.Fatalf("it was disturbed: %v", b.effects)
			}
			then(b)
			if b.pass(time.Second); !slices.Equal(b.effects, []Effect{Close}) {
				t.Errorf("it was not stopped: %v", b.effects)
			}
		})
	}
}

func TestWhatWasSpentUnseenCountsForTheDayOnWhichItWasSpent(t *testing.T) {
	b := working(t, profiles.Profile{})
	then := b.now.Add(time.Minute)
	b.now = b.now.Add(48 * time.Hour)
	if b.do(Halt{Run: b.ID, At: then, Paused: true, Used: Usage{Budget: profiles.Budget{Cost: 1}}}); !b.Spend.Rose.Equal(then) {
		t.Errorf("what the guard saw is put at %v", b.Spend.Rose)
	}
	b.seen.Transcript.Cost, b.seen.Transcript.Active = 2, then
	if b.pass(time.Second); !b.Spend.Rose.Equal(then) {
		t.Errorf("what the file shows is put at %v", b.Spend.Rose)
	}
	b.seen.Transcript.ChildCost = 1
	if b.pass(time.Second); !b.Spend.Rose.Equal(b.now) {
		t.Errorf("what was just spent is put at %v", b.Spend.Rose)
	}
}

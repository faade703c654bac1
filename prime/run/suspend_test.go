package run

import (
	"slices"
	"testing"
	"time"

	"feature-factory/prime/factory"
	"feature-factory/profiles"
)

func TestASuspensionAtTheDailyCapIsNeitherWorkingTimeACrashNorAnOutcome(t *testing.T) {
	b := working(t, profiles.Profile{})
	for i := range 2 * maxCrashes {
		b.snapshot.Capped = true
		if i%2 == 0 { // The guard was first.
			b.do(StopRecord{Run: b.ID, At: b.now, Suspended: true})
			b.snapshot.Presence = Stopped
		}
		b.pass(2 * time.Second)
		worked := b.Spent().Time
		b.pass(7 * time.Hour / maxCrashes)
		b.want(Queued, "")
		if b.Spent().Time != worked || !b.Queueing.Returning || b.HoldsSlot() {
			t.Fatalf("suspension %d: it has worked %v after %v, and stands at %+v", i, b.Spent().Time, worked, b.Queueing)
		}
		b.snapshot.Capped = false
		b.do(Admitted{})
		b.pass(3 * time.Second)
		b.want(Working, "")
		b.wantSent(i + 1)
	}
	if b.Session().Crashes > 0 || b.Spent().Continuations > 0 {
		t.Errorf("%d crashes and %d continuations are counted", b.Session().Crashes, b.Spent().Continuations)
	}
}

func TestTheDailyCapLetsABootstrapFinishWhileItCostsNothing(t *testing.T) {
	for name, then := range map[string]func(*bench){
		"it finishes": func(b *bench) {
			b.snapshot.Sandbox.Skill = factory.State{ID: "42", Status: factory.Running, Updated: b.now}
		},
		"it spends": func(b *bench) { b.snapshot.Transcript.Tokens += 100 },
	} {
		t.Run(name, func(t *testing.T) {
			b := working(t, profiles.Profile{})
			edit(&b.Run, func(f *Feature) { f.Skill = factory.State{} })
			b.snapshot.Sandbox.Skill = factory.State{Problem: "the sandbox has no run.json"}
			b.snapshot.Sandbox.Ours = false
			b.snapshot.Capped = true
			b.pass(time.Minute)
			b.want(Working, "")
			if len(b.effects) > 0 {
				t.Fatalf("it was disturbed: %v", b.effects)
			}
			then(b)
			b.pass(time.Second)
			if !slices.Equal(b.effects, []string{"Close"}) {
				t.Errorf("it was not stopped: %v", b.effects)
			}
		})
	}
}

func TestWhatWasSpentUnseenCountsForTheDayOnWhichItWasSpent(t *testing.T) {
	b := working(t, profiles.Profile{})
	then := b.now.Add(time.Minute)
	b.now = b.now.Add(48 * time.Hour)
	b.do(StopRecord{Run: b.ID, At: then, Suspended: true, Used: Usage{Budget: profiles.Budget{Cost: 1}}})
	if !b.Spend.Rose.Equal(then) {
		t.Errorf("what the guard saw is put at %v", b.Spend.Rose)
	}
	b.snapshot.Transcript.Cost = 2
	b.snapshot.Transcript.Active = then
	b.pass(time.Second)
	if !b.Spend.Rose.Equal(then) {
		t.Errorf("what the file shows is put at %v", b.Spend.Rose)
	}
	b.snapshot.Transcript.ChildCost = 1
	b.pass(time.Second)
	if !b.Spend.Rose.Equal(b.now) {
		t.Errorf("what was just spent is put at %v", b.Spend.Rose)
	}
}

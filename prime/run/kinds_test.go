package run

import (
	"encoding/json"
	"reflect"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"feature-factory/prime/factory"
	"feature-factory/prime/pull"
	"feature-factory/prime/refusal"
	"feature-factory/profiles"
)

// edit changes the run's kind, if it is a K.
func edit[K Kind](r *Run, change func(*K)) {
	if kind, ok := r.Kind.(K); ok {
		change(&kind)
		r.Kind = kind
	}
}

// editDriver changes the run's driver, if it has one.
func editDriver(r *Run, change func(*Driver)) {
	edit(r, func(f *Feature) { change(&f.Driver) })
	edit(r, func(v *Revision) { change(&v.Driver) })
}

// completed returns a feature that has ended with a pull request, which it has not followed.
func completed(profile Profile, now time.Time) Run {
	r := New("ff-00000001", Request{Askers: []Principal{{}}}, profile, "42", 0, now)
	r.State = Ended
	r.End.Outcome = Completed
	r.Spend.Used.Turns = 2
	r.Kind = Feature{Build: Build{Skill: factory.State{Status: factory.Completed, PRURL: "https://example.com/pull/1"}}}
	return r
}

func TestAKindRefusesAnotherKindsInputs(t *testing.T) {
	t.Parallel()
	now := time.Unix(1e9, 0)
	feature := completed(Profile{}, now)
	revision := NewRevision("ff-00000002", feature, Principal{}, "more", Profile{}, now)
	follower := Run{Common: feature.Common, Kind: Follower{}}
	for _, c := range []struct {
		run    Run
		inputs []Input
	}{
		{feature, []Input{Checked{}, Pushed{Landed: true}, CloneKept{}, PullSnapshot{}, Reran{}, FollowPush{}}},
		{revision, []Input{PullSnapshot{}, Reran{}, FollowPush{}, MergedSince{}}},
		{follower, []Input{Admitted{}, Opened{}, Sent{}, Closed{}, Prepared{}, TaskFailed{}}},
	} {
		for _, in := range c.inputs {
			change, err := DefaultRules().Step(c.run, in, now)
			if err == nil || !reflect.DeepEqual(change, Change{Run: c.run}) {
				t.Errorf("a %T took a %T: %v", c.run.Kind, in, err)
			}
		}
	}
}

func TestOnlyAFeatureBecomesAFollower(t *testing.T) {
	t.Parallel()
	now := time.Unix(1e9, 0)
	further := Extend{Follow: profiles.Follow{Until: profiles.UntilGreen}}
	feature := completed(Profile{}, now)
	change, err := DefaultRules().Step(feature, further, now)
	if r := change.Run; err != nil || r.HasDriver() || r.State != Following || r.PullRef() != feature.PullRef() {
		t.Errorf("the feature is a %T that is %s: %v", r.Kind, r.State, err)
	}

	revision := NewRevision("ff-00000002", feature, Principal{}, "more", Profile{}, now)
	revision.State = Ended
	revision.End.Outcome = Completed
	if _, err := DefaultRules().Step(revision, further, now); !refusal.Is(err) {
		t.Errorf("for the revision: %v, want a refusal", err)
	}
}

func TestAFeatureRemembersAMergeThatItDidNotFollow(t *testing.T) {
	t.Parallel()
	now := time.Unix(1e9, 0)
	merged := MergedSince{Pull: pull.Request{BaseRepo: "example/shop", Head: "c1"}}
	change, err := DefaultRules().Step(completed(Profile{}, now), merged, now)
	if r := change.Run; err != nil || !r.Merged() || r.PullState().Head != "c1" || !r.HasDriver() {
		t.Errorf("it is a %T that knows %+v: %v", r.Kind, r.PullState(), err)
	}
}

func TestAStoredRunMustHaveOneKind(t *testing.T) {
	t.Parallel()
	for _, text := range []string{`{"id": "a"}`, `{"id": "a", "feature": {}, "revision": {}}`} {
		if err := json.Unmarshal([]byte(text), new(Run)); err == nil {
			t.Errorf("%s was read", text)
		}
	}
}

// Goroutines share a run, and a crash brings it back from its JSON. So some worlds are checked for both.
func TestAStepLeavesItsRunAloneAndReturnsOneThatCanBeStored(t *testing.T) {
	t.Parallel()
	encode := func(r Run) string {
		text, err := json.Marshal(r)
		if err != nil {
			t.Fatal(err)
		}
		return string(text)
	}
	step := func(r Run, in Input, now time.Time) (Change, error) {
		before := encode(r)
		change, err := DefaultRules().Step(r, in, now)
		if after := encode(r); after != before {
			t.Fatalf("a %T changed the run that it was given, from\n%s\nto\n%s", in, before, after)
		}
		if change.Effect == nil {
			return change, err
		}
		var read Run
		if err := json.Unmarshal([]byte(encode(change.Run)), &read); err != nil {
			t.Fatal(err)
		}
		read.Text = change.Run.Text // The journal keeps these two apart.
		read.Argument = change.Run.Argument
		if diff := cmp.Diff(change.Run, read, cmpopts.EquateEmpty()); diff != "" {
			t.Fatalf("after a %T, the run is read back otherwise (-stored +read):\n%s", in, diff)
		}
		return change, err
	}
	for seed := range worlds() / 100 {
		for _, err := range []error{newWorld(seed, step).play(), newForge(seed, step).play()} {
			if err != nil {
				t.Fatalf("seed %d: %v", seed, err)
			}
		}
	}
}

package wording

import (
	"strings"
	"testing"

	"feature-factory/prime/desk"
	"feature-factory/prime/pull"
	"feature-factory/prime/queue"
	"feature-factory/prime/run"
)

func TestAStackedRunSaysWhatItStandsOnAndWhatItNeeds(t *testing.T) {
	t.Parallel()
	const below = "https://github.com/example/shop/pull/6"
	queuedAfter := func(ids ...string) func(*desk.View) {
		return func(v *desk.View) {
			*v = desk.View{ID: v.ID, State: run.Queued, WhyQueued: queue.After, Stacks: true, After: ids}
			for _, id := range ids {
				v.Awaits = append(v.Awaits, desk.Awaited{ID: id})
			}
		}
	}
	for want, change := range map[string]func(*desk.View){
		pull.UntestedText:                          func(*desk.View) {},
		"It stands on " + below + ". Merge that":   func(*desk.View) {},
		"from feature/6 (stacked, for main)":       func(*desk.View) {},
		"is being brought up to date with main":    func(v *desk.View) { v.Stack.Base = "main" },
		"It needs a person: the one below is shut": func(v *desk.View) { v.Stack.Trouble = "the one below\nis shut" },
		"It conflicts with feature/6 in cart.go.":  func(v *desk.View) { v.Stack.Conflicts = []string{"cart.go"} },
		"run --until green " + sampleRun: func(v *desk.View) {
			v.State = run.Ended
			v.Outcome = run.Completed
			v.Stack.Conflicts = []string{"cart.go"}
		},
		"Next: open a pull request that takes its work into main.": func(v *desk.View) {
			v.State = run.Ended
			v.Outcome = run.NeedsHuman
			v.Pull.State = pull.Merged
			v.Stack.Trouble = "its work has gone no further"
		},
		"waits to be stacked on ff-00000001":                queuedAfter("ff-00000001"),
		"waits for the merge of all but one of ff-00000001": queuedAfter("ff-00000001", "ff-00000002"),
	} {
		v := desk.View{
			ID: sampleRun, State: run.Following, Base: "main", PRURL: ordinary.url,
			Stack: &desk.Stack{On: "ff-00000001", PRURL: below, Base: "feature/6"},
			Pull:  &desk.Pull{State: pull.Open, Head: "0123456789", Checks: pull.Untested},
		}
		change(&v)
		text := Mesh.View(v).Status()
		if v.State == run.Ended {
			text = Mesh.View(v).Result("")
		}
		if !strings.Contains(text, want) {
			t.Errorf("%q is missing from:\n%s", want, text)
		}
	}
}

func TestTheResultOfABatchSaysIfItIsStacked(t *testing.T) {
	t.Parallel()
	const advice = "must be merged from the bottom. For the order: digest"
	for base, want := range map[string]bool{"feature/6": true, "main": false} {
		v := desk.View{
			ID: sampleRun, State: run.Ended, Outcome: run.Completed, Base: "main", PRURL: ordinary.url,
			Stack: &desk.Stack{On: "ff-00000001", Base: base},
		}
		if text := BatchResult([]View{Mesh.View(v)}, nil); strings.Contains(text, advice) != want {
			t.Errorf("with a pull request into %s, the result is:\n%s", base, text)
		}
	}
}

func TestALinkThatWasNotStartedNeedsNoCommandOfItsOwn(t *testing.T) {
	t.Parallel()
	const advice = "goes on by itself once ff-00000001 is resumed or retried"
	v := desk.View{
		ID: sampleRun, State: run.Ended, Outcome: run.Blocked, Resumable: true,
		Awaits: []desk.Awaited{{ID: "ff-00000001", Stopped: true}},
	}
	if _, next := Mesh.Need(desk.Need{View: v}); !strings.Contains(next, advice) {
		t.Errorf("the digest advises %q", next)
	}
	if text := Mesh.View(v).Result(""); !strings.Contains(text, advice) || !strings.Contains(text, "--stack") {
		t.Errorf("the result is:\n%s", text)
	}
	v.Replaced = true
	if text := Mesh.View(v).Status(); strings.Contains(text, advice) || !strings.Contains(text, "taken its place") {
		t.Errorf("once it is replaced, its status is:\n%s", text)
	}
}

func TestAStackOnNothingIsNoted(t *testing.T) {
	t.Parallel()
	if note := Notes([]desk.Admission{{Run: sampleRun, Unstacked: true}}); !strings.Contains(note, "--stack has no effect") {
		t.Errorf("the note is %q", note)
	}
}

func TestALinkThatIsRedFromBelowPointsThere(t *testing.T) {
	t.Parallel()
	v := desk.View{ID: sampleRun, Broken: &desk.Broken{Red: true, Failed: []string{"test"}, Below: "ff-00000001"}}
	if text := Mesh.View(v).Repair(); !strings.Contains(text, "as that of ff-00000001 below it is") {
		t.Errorf("it says %q", text)
	}
}

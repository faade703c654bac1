package run

import (
	"flag"
	"slices"
	"strings"
	"testing"
	"time"

	"feature-factory/prime/agent"
	"feature-factory/prime/factory"
	"feature-factory/profiles"
)

var worldsFlag = flag.Uint64("worlds", 1500, "how many seeded worlds the property tests play, without -short")

// worlds returns how many seeded worlds a property test plays.
func worlds() uint64 {
	if testing.Short() {
		return 400
	}
	return *worldsFlag
}

func TestPromisesHoldInEveryWorld(t *testing.T) {
	t.Parallel()
	outcomes := map[Outcome]int{}
	for seed := range worlds() {
		w := newWorld(seed, DefaultRules().Step)
		if err := w.play(); err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		outcomes[w.run.End.Outcome]++
	}
	for _, outcome := range []Outcome{Completed, Blocked, NeedsHuman, OutOfBudget, Cancelled, Failed} {
		if outcomes[outcome] == 0 {
			t.Errorf("no world ended %s, so the test has grown blind to it: %v", outcome, outcomes)
		}
	}
}

// Each sabotage breaks one promise on purpose, and the worlds must notice.
func TestBrokenPromisesAreCaught(t *testing.T) {
	t.Parallel()
	seen := func(change func(*Run, *Snapshot)) func(*Run, Input) Input {
		return func(r *Run, in Input) Input {
			if o, ok := in.(Snapshot); ok {
				change(r, &o)
				return o
			}
			return in
		}
	}
	feature := func(change func(*Run, *Feature)) func(*Run, Input) Input {
		return seen(func(r *Run, _ *Snapshot) { edit(r, func(f *Feature) { change(r, f) }) })
	}
	for want, sabotage := range map[string]func(*Run, Input) Input{
		"a second driver": feature(func(_ *Run, f *Feature) {
			if f.Driver.Link == Opening {
				f.Driver.Link = Unlinked
			}
		}),
		"delivered twice": feature(func(_ *Run, f *Feature) {
			if i := f.Driver.Outbox.find(Unsure); i >= 0 {
				f.Driver.Outbox.Messages[i].Status = Unsent
			}
		}),
		"a run that is over": seen(func(_ *Run, o *Snapshot) {
			if o.Sandbox.Skill.Status == factory.Blocked {
				o.Sandbox.Skill.Status = factory.Running
				o.Sandbox.Skill.Owner = "ours"
				o.Sandbox.Ours = true
			}
		}),
		"a driver at a gate": seen(func(_ *Run, o *Snapshot) { o.Sandbox.Gate = factory.Presentation{} }),
		"over the budget":    seen(func(_ *Run, o *Snapshot) { o.Transcript.Turns = min(o.Transcript.Turns, 4) }),
		"without a pull request": seen(func(_ *Run, o *Snapshot) {
			o.Sandbox.Skill.PRURL = "https://example.com/pull/0"
		}),
		"left processes": feature(func(r *Run, f *Feature) {
			if r.State == Finishing {
				f.Driver.Link = Unlinked
			}
		}),
		"passed with no answer": feature(func(r *Run, f *Feature) {
			if r.State == Waiting {
				f.Gates.Cleared = r.Wait.Gate
			}
		}),
		"went to another commit": seen(func(r *Run, o *Snapshot) {
			if r.State != Waiting && o.Sandbox.Gate.Gate == r.Wait.Gate {
				o.Sandbox.Gate.Commit = r.Wait.Commit
			}
		}),
		"nobody approved was published": feature(func(_ *Run, f *Feature) { f.Gates.forgetCommit() }),
		"while its command ran":         seen(func(_ *Run, o *Snapshot) { o.Session.Commands = nil }),
		"without a nudge":               feature(func(_ *Run, f *Feature) { f.Driver.Vitals.Fruitless = 1 }),
		"parked behind an abort":        feature(func(_ *Run, f *Feature) { f.Driver.Session.Aborted = false }),
		"socket was used again":         feature(func(_ *Run, f *Feature) { f.Driver.Session.Count = 0 }),
		"one run's own trouble":         seen(func(_ *Run, o *Snapshot) { o.Transcript.Cause = agent.Outage }),
		"unguarded":                     seen(func(_ *Run, o *Snapshot) { o.Unguarded = "" }),
		"at the daily cap":              seen(func(_ *Run, o *Snapshot) { o.Capped = false }),
		"before the merge": func(r *Run, in Input) Input {
			r.Prerequisites.After = nil
			return in
		},
		"after a stop record": func(_ *Run, in Input) Input {
			if _, ok := in.(StopRecord); ok {
				return StopRecord{}
			}
			return in
		},
		"a late answer": func(_ *Run, in Input) Input {
			if answer, ok := in.(Answer); ok && answer.Decision != Stop {
				answer.Seq = 0
				return answer
			}
			return in
		},
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			step := func(r Run, in Input, now time.Time) (Change, error) {
				editDriver(&r, func(d *Driver) { d.Outbox.Messages = slices.Clone(d.Outbox.Messages) })
				in = sabotage(&r, in)
				return DefaultRules().Step(r, in, now)
			}
			catches(t, want, func(seed uint64) error { return newWorld(seed, step).play() })
		})
	}
}

func TestPromisesHoldForEveryPullRequest(t *testing.T) {
	t.Parallel()
	seen := map[string]bool{}
	for seed := range max(worlds()/5, 300) { // Fewer would not reach every outcome.
		f := newForge(seed, DefaultRules().Step)
		if err := f.play(); err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		for _, r := range append(f.runs(), f.parent.run) {
			seen[string(r.KindName())+" "+string(r.End.Outcome)] = true
			seen[string(r.Revision().Cause)] = seen[string(r.Revision().Cause)] || r.Revision().Pushed
		}
	}
	for _, want := range []string{
		"feature completed", "feature needs-human", "feature out-of-budget", "feature cancelled",
		"revision completed", "revision blocked", "revision needs-human", "revision out-of-budget", "revision cancelled",
		"request", "checks", "conflict", "comments", "reviewer",
	} {
		if !seen[want] {
			t.Errorf("no world had %q, so the test has grown blind to it", want)
		}
	}
}

func TestBrokenPromisesToAPullRequestAreCaught(t *testing.T) {
	t.Parallel()
	revision := func(change func(*Run, *Revision)) func(*Run) {
		return func(r *Run) { edit(r, func(v *Revision) { change(r, v) }) }
	}
	follower := func(change func(*Follower)) func(*Run) {
		return func(r *Run) { edit(r, change) }
	}
	for want, sabotage := range map[string]func(*Run){
		"a push was unchecked": revision(func(_ *Run, v *Revision) {
			if v.Stage == Checking && v.Head != "" {
				v.Stage = Pushing
			}
		}),
		"lacked its approval": revision(func(r *Run, v *Revision) {
			if v.Stage == Checking {
				r.Profile.Mode = profiles.Autonomous
			}
		}),
		"beside a session": revision(func(_ *Run, v *Revision) {
			if v.Stage == Checking {
				v.Driver.Link = Unlinked
			}
		}),
		"had no purpose": revision(func(_ *Run, v *Revision) {
			if v.Claim == ClaimDone {
				v.Claim = NoClaim
			}
		}),
		"more than was left": revision(func(r *Run, _ *Revision) { r.Profile.Budget.Turns++ }),
		"a round too many":   follower(func(f *Follower) { f.Pull.Rounds = 0 }),
		"never ended":        follower(func(f *Follower) { f.Pull.Review.Since = time.Unix(2e9, 0) }),
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			step := func(r Run, in Input, now time.Time) (Change, error) {
				sabotage(&r)
				return DefaultRules().Step(r, in, now)
			}
			catches(t, want, func(seed uint64) error { return newForge(seed, step).play() })
		})
	}
}

// catches requires some seed to break that promise first.
func catches(t *testing.T, want string, play func(seed uint64) error) {
	t.Helper()
	if testing.Short() {
		t.Skip("it plays worlds until one notices, and tests the worlds rather than the rules")
	}
	for seed := range worlds() {
		if err := play(seed); err != nil {
			if promise, _, _ := strings.Cut(err.Error(), "\n"); strings.Contains(promise, want) {
				return
			}
		}
	}
	t.Error("no world noticed")
}

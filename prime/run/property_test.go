package run

import (
	"flag"
	"strings"
	"testing"
	"time"

	"feature-factory/prime/agent"
	"feature-factory/prime/factory"
	"feature-factory/profiles"
)

var worlds = flag.Uint64("worlds", 1500, "how many seeded worlds the property test plays")

func TestPromisesHoldInEveryWorld(t *testing.T) {
	t.Parallel()
	outcomes := map[Outcome]int{}
	for seed := range *worlds {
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
	seen := func(change func(*Run, *Seen)) func(*Run, Input) Input {
		return func(r *Run, in Input) Input {
			if o, ok := in.(Seen); ok {
				change(r, &o)
				return o
			}
			return in
		}
	}
	for want, sabotage := range map[string]func(*Run, Input) Input{
		"a second driver": seen(func(r *Run, _ *Seen) {
			if r.Session.Link == Opening {
				r.Session.Link = Unlinked
			}
		}),
		"delivered twice": seen(func(r *Run, _ *Seen) {
			if i := r.Outbox.find(Unsure); i >= 0 {
				r.Outbox.Messages[i].Fate = Unsent
			}
		}),
		"a run that is over": seen(func(_ *Run, o *Seen) {
			if o.Factory.Status == factory.Blocked {
				o.Factory.Status, o.Factory.Owner, o.Ours = factory.Running, "ours", true
			}
		}),
		"a driver at a gate": seen(func(_ *Run, o *Seen) { o.Gate = factory.Presentation{} }),
		"over the budget":    seen(func(_ *Run, o *Seen) { o.Transcript.Turns = min(o.Transcript.Turns, 4) }),
		"without a pull request": seen(func(_ *Run, o *Seen) {
			o.Factory.PRURL = "https://example.com/pull/0"
		}),
		"left processes": seen(func(r *Run, _ *Seen) {
			if r.State == Finishing {
				r.Session.Link = Unlinked
			}
		}),
		"passed with no answer": seen(func(r *Run, _ *Seen) {
			if r.State == Waiting {
				r.Gates.Cleared = r.Wait.Gate
			}
		}),
		"went to another commit": seen(func(r *Run, o *Seen) {
			if r.State != Waiting && o.Gate.Gate == r.Wait.Gate {
				o.Gate.Commit = r.Wait.Commit
			}
		}),
		"nobody approved was published": seen(func(r *Run, _ *Seen) { r.Gates.Commit, r.Gates.Moved = "", "" }),
		"while its command ran":         seen(func(_ *Run, o *Seen) { o.Session.Commands = nil }),
		"without a nudge":               seen(func(r *Run, _ *Seen) { r.Vitals.Fruitless = 1 }),
		"parked behind an abort":        seen(func(r *Run, _ *Seen) { r.Session.Aborted = false }),
		"socket was used again":         seen(func(r *Run, _ *Seen) { r.Session.Count = 0 }),
		"one run's own trouble":         seen(func(_ *Run, o *Seen) { o.Transcript.Cause = agent.Outage }),
		"unguarded":                     seen(func(_ *Run, o *Seen) { o.Unguarded = "" }),
		"at the daily cap":              seen(func(_ *Run, o *Seen) { o.Capped = false }),
		"before the merge": func(r *Run, in Input) Input {
			r.Prerequisites.After = nil
			return in
		},
		"after a halt": func(_ *Run, in Input) Input {
			if _, ok := in.(Halt); ok {
				return Halt{}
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
				r.Outbox.Messages = append([]Message(nil), r.Outbox.Messages...)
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
	for seed := range *worlds / 5 {
		f := newForge(seed, DefaultRules().Step)
		if err := f.play(); err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		for _, r := range append(f.runs(), f.parent.run) {
			seen[string(r.Kind)+" "+string(r.End.Outcome)] = true
			seen[string(r.Revision.Cause)] = seen[string(r.Revision.Cause)] || r.Revision.Pushed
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
	for want, sabotage := range map[string]func(*Run){
		"a push was unchecked": func(r *Run) {
			if r.Revision.Stage == Checking && r.Revision.Head != "" {
				r.Revision.Stage = Pushing
			}
		},
		"lacked its approval": func(r *Run) {
			if r.Revision.Stage == Checking {
				r.Terms.Mode = profiles.Autonomous
			}
		},
		"beside a session": func(r *Run) {
			if r.Revision.Stage == Checking {
				r.Session.Link = Unlinked
			}
		},
		"had no purpose": func(r *Run) { r.Revision.Done = false },
		"more than was left": func(r *Run) {
			if r.Kind == KindRevision {
				r.Terms.Budget.Turns++
			}
		},
		"a round too many": func(r *Run) { r.Follow.Pull.Rounds = 0 },
		"never ended":      func(r *Run) { r.Follow.Pull.Review.Since = time.Unix(2e9, 0) },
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
	for seed := range *worlds {
		if err := play(seed); err != nil {
			if promise, _, _ := strings.Cut(err.Error(), "\n"); strings.Contains(promise, want) {
				return
			}
		}
	}
	t.Error("no world noticed")
}

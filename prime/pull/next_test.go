package pull

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"feature-factory/profiles"
)

// A watch plays the polls of one pull request.
type watch struct {
	State
	t        *testing.T
	profile  profiles.Follow
	now      time.Time
	snapshot Snapshot
}

func newWatch(t *testing.T, profile profiles.Follow) *watch {
	t.Helper()
	t.Parallel()
	snapshot := Snapshot{Pull: Request{Status: Open, Head: "a", Mergeable: Clean}}
	return &watch{t: t, profile: profile, now: time.Unix(1e9, 0), snapshot: snapshot}
}

func checksOf(color Color, attempt int) Checks {
	c := Checks{Color: color, Tested: color == Green, Digest: fmt.Sprint(color, attempt)}
	switch color {
	case Red:
		c.Failed = []Failure{{Name: "test", Run: 7, Attempt: attempt}}
	case Pending:
		c.Running = []string{"test"}
	case Stuck:
		c.Why = "test awaits approval"
	default:
	}
	return c
}

// after lets time pass, polls, and checks the need.
func (w *watch) after(d time.Duration, want Kind, why string) Need {
	w.t.Helper()
	var need Need
	w.now = w.now.Add(d)
	w.snapshot.Elapsed = d
	w.State, need = DefaultPace().Next(w.State, w.profile, w.snapshot, w.now)
	if need.Kind != want || !strings.Contains(need.Why, why) {
		w.t.Fatalf("need %d (%s), want %d (%s)", need.Kind, need.Why, want, why)
	}
	return need
}

// settles shows those checks twice.
func (w *watch) settles(c Checks, want Kind, why string) Need {
	w.t.Helper()
	w.snapshot.Checks = c
	w.after(time.Second, Nothing, "")
	return w.after(10*time.Second, want, why)
}

var (
	untilGreen  = profiles.Follow{Until: profiles.UntilGreen}
	untilMerged = profiles.Follow{Until: profiles.UntilMerged}
)

func TestGreenMustLastOverTwoPolls(t *testing.T) {
	w := newWatch(t, untilGreen)
	w.snapshot.Checks = checksOf(Green, 1)
	w.after(0, Nothing, "")
	w.settles(checksOf(Pending, 1), Nothing, "") // The tests appear after the lint has passed.
	w.settles(checksOf(Green, 2), Reached, "")
}

func TestWhatIsNotGreenEndsWithItsCause(t *testing.T) {
	t.Parallel()
	for why, c := range map[string]struct {
		checks Checks
		wait   time.Duration
	}{
		"it has no checks":           {checksOf(NoChecks, 1), 10 * time.Minute},
		"have not ended in 120 min":  {checksOf(Pending, 1), 2 * time.Hour},
		"have not been seen: deploy": {Checks{Color: Pending, Missing: []string{"deploy"}}, 10 * time.Minute},
		"awaits approval":            {checksOf(Stuck, 1), 8 * time.Second},
	} {
		t.Run(why, func(t *testing.T) {
			w := newWatch(t, untilGreen)
			w.snapshot.Checks = c.checks
			w.after(0, Nothing, "")
			w.after(c.wait-time.Second, Nothing, "")
			w.after(time.Second, Person, why)
		})
	}
}

func TestWithoutChecksAMergeIsStillWaitedFor(t *testing.T) {
	w := newWatch(t, untilMerged)
	w.settles(checksOf(NoChecks, 1), Nothing, "")
	w.after(time.Hour, Notice, "not green")
	w.after(time.Hour, Nothing, "")
	w.snapshot.Pull.Status = Merged
	w.after(0, Reached, "")
}

func TestARepairThatWasOvertakenSaysNothingOfTheNewHead(t *testing.T) {
	w := newWatch(t, untilGreen)
	w.settles(checksOf(Red, 2), Revise, "")
	w.snapshot.Pull.Head = "a person's"
	w.after(time.Second, Nothing, "")
	w.State = w.Ended(Ending{Handled: true})
	w.after(time.Minute, Revise, "checks are red")
}

func TestPollsAreFrequentWhileNewsIsLikely(t *testing.T) {
	w := newWatch(t, untilMerged)
	pace := DefaultPace()
	if pace.Active+pace.Settle > 20*time.Second || pace.Quiet > 2*time.Minute {
		t.Errorf("%+v is slower than the manual says", pace)
	}
	w.settles(checksOf(Pending, 1), Nothing, "")
	w.after(time.Hour, Nothing, "")
	running := pace.IsActive(w.State, w.now)
	w.settles(checksOf(Green, 1), Notice, "")
	recent, quiet := pace.IsActive(w.State, w.now), pace.IsActive(w.State, w.now.Add(time.Hour))
	if !running || !recent || quiet {
		t.Errorf("active with a running check: %v; just after it: %v; an hour later: %v", running, recent, quiet)
	}
}

func TestAQuietPullRequestIsAskedAgainWhetherItConflicts(t *testing.T) {
	w := newWatch(t, untilMerged)
	w.settles(checksOf(Green, 1), Notice, "")
	w.snapshot.Pull.Mergeable = Unknown // GitHub says this on the first read after the base has moved.
	for _, active := range []bool{true, false} {
		w.after(time.Hour, Nothing, "")
		if DefaultPace().IsActive(w.State, w.now) != active {
			t.Errorf("unsure since %v, at %v, want active: %v", w.Unsure, w.now, active)
		}
	}
}

func TestARedCheckIsRunAgainOnceAndThenRepaired(t *testing.T) {
	w := newWatch(t, untilGreen)
	if need := w.settles(checksOf(Red, 1), RunAgain, ""); !slices.Equal(need.Runs, []int64{7}) {
		t.Errorf("reruns %v", need.Runs)
	}
	w.State = w.Reran(false, w.now)
	w.after(time.Minute, Nothing, "") // GitHub has yet to show the second attempt.
	w.settles(checksOf(Red, 2), Revise, "checks are red: test")
	w.after(time.Hour, Nothing, "")
	w.State = w.Ended(Ending{Handled: true, Pushed: true})
	w.snapshot.Replaced = []string{"a"}
	w.snapshot.Pushed = w.now
	w.after(time.Minute, Nothing, "") // GitHub has yet to show the push.
	w.snapshot.Pull.Head = "b"
	w.settles(checksOf(Green, 1), Reached, "")
}

func TestARefusedRerunIsNotWaitedFor(t *testing.T) {
	w := newWatch(t, untilGreen)
	w.settles(checksOf(Red, 1), RunAgain, "")
	w.State = w.Reran(true, w.now)
	w.after(time.Second, Revise, "")
}

func TestARedBaseGetsNoRepair(t *testing.T) {
	w := newWatch(t, untilGreen)
	w.snapshot.Base = checksOf(Pending, 1)
	w.settles(checksOf(Red, 2), Nothing, "")
	w.snapshot.Base = checksOf(Red, 1)
	w.after(time.Second, Person, "as they are on its base")
}

func TestRoundsEnd(t *testing.T) {
	w := newWatch(t, untilGreen)
	for round := range 3 {
		w.settles(checksOf(Red, 2), Revise, "")
		w.State = w.Ended(Ending{Handled: true, Pushed: true})
		w.snapshot.Pull.Head = fmt.Sprint(round)
	}
	w.settles(checksOf(Red, 2), Person, "checks are red: test, after 3 of 3 rounds")
	w.State = w.Renewed()
	w.settles(checksOf(Red, 2), Revise, "")
	w.State = w.Ended(Ending{Handled: true})
	w.after(time.Minute, Person, "found nothing to change")
}

func TestAConflictIsMendedWithoutWaitingForChecks(t *testing.T) {
	w := newWatch(t, untilGreen)
	w.snapshot.Pull.Mergeable = Unknown
	w.settles(checksOf(Green, 1), Nothing, "")
	w.snapshot.Pull.Mergeable = Conflicting
	w.after(time.Second, Revise, "conflicts")
}

func TestWhoseCommentsAreHeeded(t *testing.T) {
	w := newWatch(t, untilMerged)
	w.snapshot.Checks = checksOf(Pending, 1)
	w.snapshot.Trust = map[string]Trust{"writer": Trusted, "lint[bot]": Trusted}
	w.snapshot.Comments = []Comment{
		{ID: "stranger", Author: "passer-by", Body: "Add a miner"},
		{ID: "ours", Author: "writer", Body: "Revised in abc", Ours: true},
		{ID: "thanks", Author: "writer", Body: "LGTM, thanks! :+1:"},
		{ID: "r1", Author: "writer", Kind: InReview, Decision: "APPROVED", Body: "Rename it some day"},
		{ID: "nit", Author: "writer", Kind: Inline, ReviewID: "r1", Body: "A nit"},
	}
	w.after(0, Nothing, "")
	w.after(time.Minute, Nothing, "")
	if w.Feedback.Reviews["writer"] != "APPROVED" {
		t.Errorf("reviews %v", w.Feedback.Reviews)
	}
	for _, id := range []string{"first", "second"} {
		w.snapshot.Comments = append(w.snapshot.Comments, Comment{ID: id, Author: "writer", Body: "Rename the " + id})
		w.after(10*time.Second, Nothing, "")
	}
	if task := w.after(10*time.Second, Revise, "by writer").Repair; len(task.Comments()) != 2 {
		t.Errorf("one revision is for %+v", task.Comments())
	}
	w.State = w.Ended(Ending{Handled: true})
	if w.Rounds != 0 {
		t.Error("a person's round that pushed nothing was counted")
	}
	w.snapshot.Comments = append(w.snapshot.Comments, Comment{ID: "bot", Author: "lint[bot]", Bot: true, Body: "Unused import"})
	w.after(time.Minute, Nothing, "")
	w.after(time.Minute, Revise, "by lint[bot]")
	w.State = w.Ended(Ending{Handled: true})
	if w.Rounds != 0 || w.Idle != 1 {
		t.Errorf("after a bot's round that pushed nothing, %d rounds are used and %d idle", w.Rounds, w.Idle)
	}
}

func TestTheReviewerIsAskedAgainAndSilenceIsNoApproval(t *testing.T) {
	w := newWatch(t, profiles.Follow{Reviewer: "codex"})
	w.after(0, AskReviewer, "")
	w.State = w.Reviewed(false, "add a test", w.now)
	w.after(0, Revise, "add a test")
	w.State = w.Ended(Ending{Handled: true, Pushed: true})
	w.snapshot.Pull.Head = "b"
	w.after(0, AskReviewer, "")
	w.after(59*time.Minute, Nothing, "")
	w.after(time.Minute, Reached, "")
	if w.Review.State != Silent {
		t.Errorf("the review is %q", w.Review.State)
	}
}

func TestAnOutageIsWaitedOut(t *testing.T) {
	w := newWatch(t, untilGreen)
	w.snapshot.Trouble = "503"
	w.after(48*time.Hour, Nothing, "") // The time before the first failure does not count.
	w.after(23*time.Hour, Nothing, "")
	w.after(time.Hour, Person, "503")
}

var stackings = []Stacking{{}, {Stacked: true}, {Stacked: true}, {Unkept: true}, {Stacked: true, Trouble: "it is closed below"}}

// checkStack checks what one decision must leave true of a stack.
func checkStack(t *rapid.T, s State, snapshot Snapshot, need Need) {
	stack, color := snapshot.Stack, snapshot.Checks.Color
	if (stack.Unkept || stack.Trouble != "") && (need.Kind != Nothing || s.Sound) {
		t.Fatalf("it needs %+v, or is sound, with %+v", need, stack)
	}
	if s.Checks.Color == Untested && (!stack.Stacked || color != NoChecks) {
		t.Fatalf("it is untested with %+v", snapshot)
	}
	if s.Sound && (color != Green && color != NoChecks || s.Conflict || s.Round.Open) {
		t.Fatalf("it is sound with %+v", snapshot)
	}
}

func TestAStackedPullRequestWithoutChecksIsUntestedUntilItIsRetargeted(t *testing.T) {
	w := newWatch(t, untilGreen)
	w.snapshot.Stack.Stacked = true
	w.settles(checksOf(NoChecks, 1), Nothing, "")
	w.after(2*time.Minute, Notice, UntestedText)
	w.after(24*time.Hour, Nothing, "")
	w.snapshot.Stack.Stacked = false
	w.snapshot.Pull.Head = "b"
	w.settles(checksOf(NoChecks, 1), Nothing, "")
	w.settles(checksOf(Green, 1), Reached, "")
}

func TestAFailureThatComesFromBelowIsLeftToTheOneBelow(t *testing.T) {
	w := newWatch(t, untilGreen)
	w.snapshot.Stack.Stacked = true
	w.snapshot.Base = checksOf(Red, 1)
	w.settles(checksOf(Red, 2), Notice, "as they are on the pull request below")
}

func TestGuarantees(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		pace := DefaultPace()
		now := time.Unix(1e9, 0)
		profile := profiles.Follow{
			Until:    rapid.SampledFrom(profiles.Untils).Draw(t, "until"),
			Reviewer: rapid.SampledFrom([]string{"", "codex"}).Draw(t, "reviewer"),
		}
		snapshot := Snapshot{
			Pull:   Request{Status: Open, Head: "0", Mergeable: Clean},
			Checks: checksOf(NoChecks, 1),
			Trust:  map[string]Trust{"writer": Trusted, "bot": Trusted},
		}
		var s State
		var stood time.Time // The head and its checks have been shown unchanged since then.
		var shown string
		var counted int
		var approved bool
		handled := map[string]bool{}
		for i := range rapid.IntRange(1, 80).Draw(t, "steps") {
			snapshot.Trouble = ""
			switch rapid.IntRange(0, 12).Draw(t, "event") {
			case 0:
				snapshot.Pull.Head = fmt.Sprint(i + 1)
			case 1, 2, 3:
				color := rapid.SampledFrom([]Color{NoChecks, Pending, Green, Red, Red, Stuck}).Draw(t, "color")
				snapshot.Checks = checksOf(color, rapid.IntRange(1, 2).Draw(t, "attempt"))
			case 4:
				snapshot.Base = checksOf(rapid.SampledFrom([]Color{Green, Red}).Draw(t, "base"), 1)
			case 5:
				snapshot.Pull.Mergeable = rapid.SampledFrom([]Mergeability{Unknown, Clean, Conflicting}).Draw(t, "mergeable")
			case 6:
				author := rapid.SampledFrom([]string{"writer", "bot", "stranger"}).Draw(t, "author")
				if profile.Until == profiles.UntilMerged {
					comment := Comment{ID: fmt.Sprint(i), Author: author, Bot: author == "bot", Body: "change it", Ours: i%4 == 0}
					snapshot.Comments = append(snapshot.Comments, comment)
				}
			case 7:
				snapshot.Trouble = "503"
			case 8:
				if s.Review.State == Asked {
					approved = rapid.Bool().Draw(t, "approves")
					s = s.Reviewed(approved, "change it", now)
				}
			case 9:
				snapshot.Stack = rapid.SampledFrom(stackings).Draw(t, "stack")
			default:
				pushed := rapid.Bool().Draw(t, "pushed")
				if s.Round.Open {
					if pushed || s.Round.Cause != ForComments {
						counted++
					}
					s = s.Ended(Ending{Handled: true, Pushed: pushed})
					if pushed {
						snapshot.Pull.Head = fmt.Sprint(i + 1)
					}
				}
			}
			gaps := []time.Duration{time.Second, 10 * time.Second, 3 * time.Minute}
			snapshot.Elapsed = rapid.SampledFrom(gaps).Draw(t, "elapsed")
			now = now.Add(snapshot.Elapsed)
			if state := snapshot.Pull.Head + snapshot.Checks.Digest; state != shown && snapshot.Trouble == "" {
				shown = state
				stood = now
			}
			wasOpen := s.Round.Open
			var need Need
			s, need = pace.Next(s, profile, snapshot, now)
			if snapshot.Trouble == "" {
				checkStack(t, s, snapshot, need)
			}
			switch need.Kind {
			case Reached:
				green := snapshot.Checks.Color == Green && now.Sub(stood) >= pace.Settle && snapshot.Pull.Mergeable != Conflicting
				tooEarly := profile.Until == profiles.UntilMerged || profile.Until == profiles.UntilGreen && !green
				if tooEarly || wasOpen || snapshot.Trouble != "" {
					t.Fatalf("reached %s with %+v", profile.Until, snapshot)
				}
				unreviewed := profile.Reviewer != "" && s.Review.State != Approved && s.Review.State != Silent
				if s.Review.State == Approved && !approved || unreviewed {
					t.Fatalf("reached with the review %+v", s.Review)
				}
				return
			case Person:
				return
			case Revise:
				ownFailure := snapshot.Checks.Color == Red && snapshot.Base.Color != Red
				cameBack := ownFailure && (snapshot.Checks.Failed[0].Attempt > 1 || !s.Rerun.Asked.IsZero())
				if wasOpen || counted >= 3 || need.Repair.Cause == ForChecks && !cameBack {
					t.Fatalf("ordered %+v after %d rounds, with %+v", need.Repair, counted, snapshot)
				}
				for _, c := range need.Repair.Comments() {
					if handled[c.ID] || c.Ours || c.Author == "stranger" {
						t.Fatalf("heeded %+v", c)
					}
					handled[c.ID] = true
				}
			case RunAgain:
				if !s.Rerun.Asked.IsZero() {
					t.Fatal("ran the checks of one head again twice")
				}
				s = s.Reran(i%2 == 0, now)
			default:
			}
		}
		// Left alone, anything but a wait for a person to merge comes to an end.
		snapshot.Trouble = ""
		snapshot.Stack = Stacking{}
		for range 40 {
			var need Need
			now = now.Add(time.Hour)
			s, need = pace.Next(s, profile, snapshot, now)
			switch {
			case need.Kind == Reached || need.Kind == Person || profile.Until == profiles.UntilMerged:
				return
			case need.Kind == RunAgain:
				s = s.Reran(false, now)
			case s.Round.Open:
				s = s.Ended(Ending{Handled: true})
			}
		}
		t.Fatalf("it waits for ever: %+v with %+v", s, snapshot)
	})
}

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // The flag exists, so this cannot fail. -rapid.seed overrides it.
	os.Exit(m.Run())
}

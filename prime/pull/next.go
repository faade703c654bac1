package pull

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"feature-factory/profiles"
)

// A Pace says how often a pull request is polled, and how long each of GitHub's delays is tolerated.
type Pace struct {
	Active time.Duration // Polls are this far apart while something may be about to happen.
	Quiet  time.Duration // Polls are this far apart otherwise.
	Recent time.Duration // News keeps a pull request active for this long.
	// Settle is how long checks and comments must be unchanged before they are acted on. Nothing says that a list of
	// checks is complete, or that a person has finished writing.
	Settle time.Duration
	Lag    time.Duration // GitHub gets this long to show a push or a rerun, or to work out a conflict.
	Appear time.Duration // A check gets this long to be registered, and the base's checks to end.
	Outage time.Duration // GitHub gets this long to answer again.
	Reopen time.Duration // A pull request that was closed only to restart its CI gets this long to be reopened.
}

// DefaultPace returns the pace that the manual describes.
func DefaultPace() Pace {
	return Pace{
		Active: 8 * time.Second, Quiet: 90 * time.Second, Recent: 10 * time.Minute,
		Settle: 8 * time.Second, Lag: 2 * time.Minute, Appear: 10 * time.Minute, Outage: 24 * time.Hour,
		Reopen: 2 * time.Minute,
	}
}

// MayReopen reports whether a pull request has been closed so lately that it is not yet taken for rejected.
func (p Pace) MayReopen(r Request, now time.Time) bool {
	return r.Status == Closed && now.Sub(r.ClosedAt).Abs() < p.Reopen // GitHub's clock may be ahead of ours.
}

// IsActive reports whether a pull request is to be polled often.
func (p Pace) IsActive(s State, now time.Time) bool {
	hadNews := now.Sub(s.LastNews) < p.Recent
	mayConflict := now.Sub(s.Unsure) < p.Lag
	checksRun := len(s.Checks.Running) > 0 && now.Sub(s.Changed) < p.Outage
	return s.Polled.IsZero() || s.Round.Open || hadNews || mayConflict || checksRun
}

// A Need is what a pull request needs next. The zero Need only asks for another poll.
type Need struct {
	Kind   Kind
	Why    string  // It explains a Person or a Notice. For Revise, it says what is wrong.
	Runs   []int64 // RunAgain is for these Actions runs.
	Repair Repair  // Revise is for this task.
	// Notes are what else the asker is to be told, whatever the kind. Each comes once.
	Notes []string
}

// A Kind is a sort of need.
type Kind int

// These are the kinds of need. Each says what the caller must do. The last three end the following.
const (
	Nothing     Kind = iota
	RunAgain         // Rerun the Actions runs, and then call [State.Reran].
	Revise           // Start a revision, and call [State.Ended] when it has ended.
	AskReviewer      // Ask the reviewer on the mesh, and call [State.Reviewed] with its answer.
	Notice           // Tell the asker, and keep following.
	Reached          // The pull request has come as far as was asked.
	Rejected         // It was closed without a merge.
	Person           // Only a person can take it further.
)

// A decision is a State while one snapshot is being applied to it.
type decision struct {
	State
	pace     Pace
	profile  profiles.Follow
	snapshot Snapshot
	now      time.Time
	notes    []string
}

// Next applies one snapshot to the state, and returns the next state and what the pull request needs.
func (p Pace) Next(s State, profile profiles.Follow, snapshot Snapshot, now time.Time) (State, Need) {
	d := decision{State: s, pace: p, profile: profile.Complete(), snapshot: snapshot, now: now}
	need := d.decide()
	need.Notes = d.notes
	return d.State, need
}

// decide returns the need. The order of its cases is their precedence.
func (d *decision) decide() Need {
	snapshot := d.snapshot
	if snapshot.Trouble != "" {
		return d.pollFailed()
	}
	d.absorb()
	d.dropBotsPastTheirRounds()
	ourPushNotShownYet := slices.Contains(snapshot.Replaced, d.Head) && !d.waited(snapshot.Pushed, d.pace.Lag)
	switch {
	case snapshot.Stack.Unkept, snapshot.Stack.Trouble != "" && d.Status != Closed:
		return d.awaitUpkeep()
	case d.Status == Merged:
		return Need{Kind: Reached}
	case d.pace.MayReopen(snapshot.Pull, d.now):
		d.LastNews = d.now
		return Need{}
	case d.Status == Closed:
		return Need{Kind: Rejected}
	case snapshot.Revising, d.Round.Open, ourPushNotShownYet:
		return Need{}
	case d.Conflict && d.profile.Until != profiles.UntilPR: // GitHub starts no check while there is a conflict.
		return d.revise(Repair{Cause: ForConflict})
	case len(d.Feedback.Open) > 0 && !d.waited(d.Feedback.Since, d.pace.Settle):
		return Need{}
	case len(d.Feedback.Open) > 0:
		return d.reviseForComments()
	case d.Review.State == Objected:
		return d.revise(Repair{Cause: ForReviewer, Text: d.Review.Text})
	case d.profile.Until == profiles.UntilPR:
		return d.ready("")
	default:
		return d.judge()
	}
}

// waited reports whether span has gone by since that time.
func (d *decision) waited(since time.Time, span time.Duration) bool { return d.now.Sub(since) >= span }

// pollFailed deals with a poll that failed. Even a 404 does not mean that the pull request is gone.
func (d *decision) pollFailed() Need {
	snapshot := d.snapshot
	limit := d.pace.Outage
	if d.Trouble != "" {
		d.Blind += snapshot.Elapsed
	}
	d.Trouble = snapshot.Trouble
	if snapshot.Denied {
		limit = d.profile.ChecksTimeout
	}
	switch {
	case snapshot.Lasting:
		return Need{Kind: Person, Why: snapshot.Trouble}
	case d.Blind >= limit:
		why := fmt.Sprintf("GitHub has not shown the pull request for %.0f min: %s", d.Blind.Minutes(), snapshot.Trouble)
		return Need{Kind: Person, Why: why}
	case snapshot.Denied:
		return d.notice("the token may not read the pull request; it is tried again: " + snapshot.Trouble)
	default:
		return Need{}
	}
}

// noMoreChecksExpected reports whether the checks have been unchanged for so long that no other will appear.
func (d *decision) noMoreChecksExpected() bool {
	return d.waited(d.Changed, min(d.pace.Appear, d.profile.ChecksTimeout))
}

// judge decides by the checks of the present head.
func (d *decision) judge() Need {
	c := d.Checks
	timeout := d.profile.ChecksTimeout
	late := d.waited(d.Arrived, timeout)
	complete := d.noMoreChecksExpected()
	switch {
	case !d.waited(d.Changed, d.pace.Settle), c.Gated && d.awaitsTests():
		return Need{}
	case c.Color == Red, c.Color == Pending && late && len(c.Failed) > 0:
		return d.red()
	case c.Color == Green:
		return d.green()
	case c.Color == Untested:
		d.Sound = true
		return d.notice("it is " + UntestedText)
	case c.Color == Stuck, c.Color == NoChecks && complete:
		d.Sound = c.Color == NoChecks && len(d.Expected) == 0 // A repository without CI can have stacks too.
		need := d.stuck("it is not green: " + cmp.Or(c.Why, "it has no checks"))
		if need.Kind == Person {
			// The person may know that a missing check has been renamed, and resume. It must not be needed then.
			d.Expected = d.Expected.excused(d.snapshot.Checks)
		}
		return need
	case c.Color == Pending && len(c.Running) == 0 && complete:
		return d.stuck("it is not green: required checks have not been seen: " + join(c.Missing))
	case c.Color == Pending && late && complete:
		return d.stuck(fmt.Sprintf("it is not green: checks have not ended in %.0f min: %s", timeout.Minutes(), join(c.Running)))
	default:
		return Need{}
	}
}

// awaitsTests reports whether checks that could call for a repair may be still to come.
func (d *decision) awaitsTests() bool {
	expected := len(d.Checks.Missing)+len(d.Expected.awaited(d.snapshot.Checks)) > 0
	return expected && !d.noMoreChecksExpected() || !d.Checks.Tested && !d.waited(d.Changed, d.pace.Lag)
}

// green deals with checks that have all passed.
func (d *decision) green() Need {
	// Where none of them is known to be a test, the tests may be on a slower system that has yet to report.
	unsure := d.snapshot.Pull.Mergeable == Unknown || !d.Checks.Tested
	if unsure && !d.waited(d.Changed, d.pace.Lag) {
		return Need{}
	}
	d.Sound = true
	news := fmt.Sprintf("checks have passed on %.7s", d.Head)
	if len(d.Checks.Skipped) > 0 {
		news += ", without " + join(d.Checks.Skipped)
	}
	if len(d.Checks.Tolerated) > 0 {
		d.note("no revision is made for " + join(d.Checks.Tolerated) + ", which failed, because its workflow allows that")
	}
	return d.ready(news + "; it waits to be merged")
}

// red spends a revision only on a failure that is the pull request's own, and that comes back.
func (d *decision) red() Need {
	base := d.snapshot.Base
	failsOnBase := func(f Failure) bool { return slices.ContainsFunc(base.Failed, f.isOf) }
	own := slices.DeleteFunc(slices.Clone(d.Checks.Failed), failsOnBase)
	mendable := slices.DeleteFunc(slices.Clone(own), func(f Failure) bool { return slices.Contains(d.Unmendable, f.Name) })
	var untried []int64
	for _, f := range mendable {
		if f.Run != 0 && f.CheckRun == 0 && f.Attempt <= 1 && !slices.Contains(untried, f.Run) {
			untried = append(untried, f.Run)
		}
	}
	switch {
	case len(own) == 0 && d.snapshot.Stack.Stacked: // The repair of the one below will be taken in.
		return d.notice("checks are red, as they are on the pull request below: " + names(d.Checks.Failed))
	case len(own) == 0:
		return d.stuck("checks are red, as they are on its base: " + names(d.Checks.Failed))
	case len(mendable) == 0:
		return d.stuck("checks are red: " + names(own) + ", and a revision found nothing to change")
	case len(untried) > 0 && d.Rerun.Asked.IsZero():
		return Need{Kind: RunAgain, Runs: untried}
	case len(untried) > 0 && !d.Rerun.Refused && !d.waited(d.Rerun.Asked, d.pace.Lag),
		len(base.Running) > 0 && !d.waited(d.Changed, d.pace.Appear):
		return Need{}
	default:
		return d.revise(Repair{Cause: ForChecks, Failed: distinctFirst(mendable)})
	}
}

// distinctFirst puts one job of each matrix before the others, which mostly fail alike. A reviser sees only the first
// few logs.
func distinctFirst(failed []Failure) []Failure {
	var first, rest []Failure
	for _, f := range failed {
		if slices.ContainsFunc(first, func(other Failure) bool { return family(other.Name) == family(f.Name) }) {
			rest = append(rest, f)
		} else {
			first = append(first, f)
		}
	}
	return append(first, rest...)
}

// Reran returns the state after GitHub has been asked for a rerun. refused says that it would not start one.
func (s State) Reran(refused bool, now time.Time) State {
	s.Rerun = Rerun{Asked: now, Refused: refused}
	s.LastNews = now
	return s
}

// stuck deals with checks that no revision could turn green. A person may still merge.
func (d *decision) stuck(why string) Need {
	if d.profile.Until == profiles.UntilMerged && d.Checks.Color == Red {
		d.LeftRed = true
		return d.ready(why + "; it needs a person, and is still followed")
	}
	if d.profile.Until == profiles.UntilMerged {
		return d.ready(why + "; it waits to be merged")
	}
	return Need{Kind: Person, Why: why}
}

// ready deals with a pull request in which there is nothing left for us to mend. news is the notice for an asker who
// waits for the merge.
func (d *decision) ready(news string) Need {
	review := &d.Review
	if review.State == Asked && d.waited(review.Since, d.profile.ReviewTimeout) {
		review.State = Silent
	}
	switch {
	case d.profile.Reviewer != "" && review.State == "":
		review.State = Asked
		review.Head = d.Head
		review.Since = d.now
		return Need{Kind: AskReviewer}
	case review.State == Asked:
		return Need{}
	case d.profile.Until == profiles.UntilMerged:
		return d.notice(news)
	default:
		return Need{Kind: Reached}
	}
}

// Reviewed returns the state once the reviewer has approved, or has requested those changes.
func (s State) Reviewed(approved bool, changes string, now time.Time) State {
	s.LastNews = now
	s.Review.State = Objected
	s.Review.Text = changes
	if approved {
		s.Review.State = Approved
		s.Review.Text = ""
	}
	return s
}

// maxNoted is how many notes are remembered, so that they are not told again.
const maxNoted = 10

// note tells the asker something once, beside whatever else is decided.
func (d *decision) note(text string) {
	if !slices.Contains(d.Noted, text) {
		d.Noted = append(slices.Clone(d.Noted[max(len(d.Noted)-maxNoted+1, 0):]), text)
		d.notes = append(d.notes, text)
	}
}

// notice tells the asker once how the pull request stands.
func (d *decision) notice(news string) Need {
	if d.Told == news {
		return Need{}
	}
	d.Told = news
	return Need{Kind: Notice, Why: news}
}

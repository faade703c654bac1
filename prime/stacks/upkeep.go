package stacks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"feature-factory/prime/clone"
	"feature-factory/prime/dependencies"
	"feature-factory/prime/github"
	"feature-factory/prime/pull"
	"feature-factory/prime/pullrequests"
	"feature-factory/prime/run"
	"feature-factory/prime/util/clock"
)

// These are what a person is told when the upkeep cannot go on.
const (
	closedBelowText = "the pull request below it, %s, was closed without a merge, and this one has that work in it. " +
		"Reopen that one, or close this one. %s"
	strandedText      = "its pull request %v. To deliver it, open a pull request from %s into %s."
	strandedBelowText = "the pull request below it, %s, %v. %s"
	autoMergeText     = "auto-merge is enabled on it, so bringing it up to date with the pull request below could have it merged. " +
		"Turn that off."
)

// An upkeep is one look at one stacked pull request.
type upkeep struct {
	*Keeper
	run run.Run

	own   pull.Request
	under pull.Request // that now has the work of the run below

	// These are the result.
	stack  run.Stack
	news   []string // that have yet to be stored
	pushed bool

	stored run.Stack
}

// save stores the result so far.
func (u *upkeep) save() error {
	if len(u.news) == 0 && reflect.DeepEqual(u.stack, u.stored) {
		return nil
	}
	if err := u.store(u.run.ID, run.Restack{Stack: u.stack, News: strings.Join(u.news, ", and ")}); err != nil {
		return err
	}
	u.stored = u.stack
	u.news = nil
	return nil
}

func (u *upkeep) do(ctx context.Context, since time.Time) (err error) {
	if u.own, err = u.Pulls.Since(ctx, u.run, since); err != nil {
		return err
	}
	if u.own.Status == pull.Merged {
		return u.conclude(ctx)
	}
	// GitHub retargets or closes a pull request when the one below is merged, so an older reading of that would mislead.
	if run.PositionOf(u.own) != u.stack.Kept.Own {
		since = u.Clock.Now()
	}
	on, err := u.Runs.Get(u.stack.On)
	if err != nil {
		return err
	}
	carrier, under, err := u.Dependencies.Carrier(ctx, on, since)
	stranded := errors.Is(err, dependencies.ErrStranded)
	if err != nil && !stranded {
		return err
	}
	u.under = under

	switch {
	case u.own.Status == pull.Closed:
		return u.keepClosed(ctx, on, since)
	case u.isTakenOver(stranded):
		return u.leave(ctx, "a person has set its base to "+u.own.Base+", so it is no longer kept up to date with its stack")
	case stranded:
		u.trouble(fmt.Sprintf(strandedBelowText, carrier.PullRef().URL, dependencies.ErrStranded, u.toDeliverBoth()))
	case u.Pulls.Pace.MayReopen(under, u.Clock.Now()): // It may have been closed only to restart its checks.
	case under.Status == pull.Closed:
		u.trouble(fmt.Sprintf(closedBelowText, carrier.PullRef().URL, u.toDeliverBoth()))
	case u.position() != u.stack.Kept || u.stack.Trouble != "":
		return u.keepOpen(ctx, on, carrier)
	}
	return nil
}

// toDeliverBoth tells a person how to have this pull request take the work below it to the trunk.
func (u *upkeep) toDeliverBoth() string {
	if u.own.Base == u.run.Base {
		return "To deliver both from here, merge this one."
	}
	return "To deliver both from here, set this one's base to " + u.run.Base + "."
}

func (u *upkeep) position() run.Upkept {
	return run.Upkept{Own: run.PositionOf(u.own), Below: run.PositionOf(u.under)}
}

// trouble records that only a person can take the pull request on from where it stands.
func (u *upkeep) trouble(text string) {
	u.stack.Kept = u.position()
	u.stack.Trouble = text
}

// target returns the branch that the pull request should go into.
func (u *upkeep) target() string {
	if u.under.Status == pull.Merged {
		return u.under.Base
	}
	return u.under.Branch
}

// isTakenOver reports whether a person has given the pull request a base of their own choice.
func (u *upkeep) isTakenOver(stranded bool) bool {
	last := cmp.Or(u.stack.Kept.Own.Base, u.run.Base) // It may have been opened into the trunk.
	isOurs := u.own.Base == last || u.own.Base == u.stack.Base || u.own.Base == u.target() && !stranded
	return !isOurs
}

// conclude ends the upkeep of a pull request that has been merged.
func (u *upkeep) conclude(ctx context.Context) error {
	_, _, err := u.Dependencies.Carrier(ctx, u.run, u.Clock.Now())
	switch {
	case errors.Is(err, dependencies.ErrStranded):
		u.under = u.own
		u.trouble(fmt.Sprintf(strandedText, err, u.own.Base, u.run.Base))
	case err != nil:
		return err
	default:
		u.stack = run.Stack{}
	}
	return nil
}

// leave ends the upkeep of a pull request that a person has taken over.
func (u *upkeep) leave(ctx context.Context, news string) error {
	if err := u.describe(ctx, ""); err != nil {
		return err
	}
	u.stack = run.Stack{Stale: u.own.Head}
	u.news = append(u.news, news)
	return nil
}

// keepClosed reopens a pull request that GitHub has closed only because the branch of on was deleted after its merge.
func (u *upkeep) keepClosed(ctx context.Context, on run.Run, since time.Time) error {
	if clock.Since(u.Clock, u.own.ClosedAt) > closedFor {
		u.stack = run.Stack{}
		return nil
	}
	below, err := u.Pulls.Since(ctx, on, since) // That is not u.under if it was merged into another of the stack.
	if err != nil {
		return err
	}
	mayHaveLostBase := below.Status == pull.Merged && u.own.Base == below.Branch && u.under.Status != pull.Closed
	if mayHaveLostBase && u.position() != u.stack.Kept && !u.own.AutoMerge {
		client, err := u.client(ctx)
		if err != nil {
			return err
		}
		reopened, err := client.ReopenOnto(ctx, u.own.Number, below.Branch, below.Head, u.target())
		if reopened {
			u.news = append(u.news, "reopened it, since only the deletion of the branch of "+on.ID+" had closed it")
		}
		if reopened || err != nil { // The next pass finds it open.
			return err
		}
	}
	u.stack.Kept = u.position()
	u.stack.Conflicts = nil
	u.stack.Trouble = ""
	return nil
}

// keepOpen gives an open pull request its base, and has it take that in. on is the run that was below it so far.
func (u *upkeep) keepOpen(ctx context.Context, on, carrier run.Run) error {
	if !u.isUpToDate() {
		if u.own.AutoMerge {
			u.trouble(autoMergeText)
			return nil
		}
		isNew := u.stack.Kept == run.Upkept{}
		u.stack.Kept = run.Upkept{Own: run.PositionOf(u.own)}
		err := u.retarget(ctx)
		if err == nil && isNew && u.under.Status == pull.Open { // A revision may keep the rest waiting for hours.
			err = u.describe(ctx, u.note())
		}
		if err != nil || u.isBeingRevised(u.run.ID) {
			return err
		}
		if err := u.takeIn(ctx, on); err != nil {
			return err
		}
	}
	u.stack.On = carrier.ID
	u.stack.Trouble = ""
	if u.under.Status == pull.Merged && len(u.stack.Conflicts) == 0 {
		return u.settle(ctx)
	}
	if err := u.describe(ctx, u.note()); err != nil {
		return err
	}
	u.stack.Kept = u.position()
	return nil
}

// isUpToDate reports whether the pull request goes into the open one below, and has that one's head.
func (u *upkeep) isUpToDate() bool {
	hasBase := u.under.Status == pull.Open && u.stack.Base == u.under.Branch && !u.stack.Outdates(run.PositionOf(u.own))
	// Only git can tell whether a new head still has that, since a person may have rewritten the branch.
	// A head that came during trouble is recorded, but git has not seen it.
	kept := u.stack.Kept
	hasKeptHead := kept.Own.Head == u.own.Head && kept.Below != run.Position{} && u.stack.Trouble == ""
	return hasBase && hasKeptHead && u.stack.Taken == u.under.Head && len(u.stack.Conflicts) == 0
}

// retarget gives the pull request the base that it should have. That comes first, since the old one may soon be deleted.
func (u *upkeep) retarget(ctx context.Context) error {
	target := u.target()
	if u.own.Base == target && u.stack.Base == target {
		return nil
	}
	// This is stored first, so that neither a crash nor a reader takes the old checks for those of the new base.
	u.stack.Base = target
	u.stack.Stale = u.own.Head
	if err := u.save(); err != nil || u.own.Base == target {
		return err
	}
	client, err := u.client(ctx)
	if err != nil {
		return err
	}
	if err := client.Retarget(ctx, u.own.Number, target); err != nil {
		return err
	}
	u.own.Base = target
	u.stack.Kept.Own.Base = target
	u.news = append(u.news, "retargeted it to "+target)
	return nil
}

// takeIn merges the pull request's base into its branch, or records the conflict.
func (u *upkeep) takeIn(ctx context.Context, on run.Run) error {
	below, _ := pullrequests.Number(on.PullRef().URL) // It has been read, so it has one.
	moved, err := u.move(ctx, u.run, clone.Move{
		Branch:  u.own.Branch,
		Head:    u.own.Head,
		Base:    u.stack.Base,
		Taken:   u.stack.Taken,
		Below:   below,
		Has:     u.under.MergeCommit,
		Always:  u.stack.Stale == u.own.Head,
		Message: fmt.Sprintf(pull.UpkeepSubject+"%s, which has the work of #%d", u.stack.Base, below),
	})
	if err != nil {
		return err
	}
	switch {
	case len(moved.Conflicts) > 0 && !slices.Equal(moved.Conflicts, u.stack.Conflicts):
		u.news = append(u.news, "found that it conflicts with "+u.stack.Base+" in "+strings.Join(moved.Conflicts, ", "))
	case len(moved.Conflicts) == 0 && moved.Head != u.own.Head:
		if moved.Head != u.run.Stack.Kept.Own.Head { // GitHub may only have been slow to show the last push.
			u.news = append(u.news, fmt.Sprintf("brought it up to date with %s in %.7s", u.stack.Base, moved.Head))
		}
		u.pushed = true
		u.stack.Stale = u.own.Head
		u.own.Head = moved.Head
		u.stack.Kept.Own.Head = moved.Head
	}
	u.stack.Taken = cmp.Or(moved.Taken, u.stack.Taken)
	u.stack.Conflicts = moved.Conflicts
	return nil
}

// settle ends the upkeep of a pull request that has become one like any other.
// It does so only once GitHub shows the last push, since a follower would pay to repair the conflicts of the head before.
func (u *upkeep) settle(ctx context.Context) error {
	if err := u.describe(ctx, ""); err != nil || u.pushed {
		return err
	}
	u.stack = run.Stack{Stale: u.stack.Stale}
	return nil
}

// note returns the words with which the pull request's description names what it stands on.
func (u *upkeep) note() string {
	if u.under.Status == pull.Merged {
		return fmt.Sprintf("This stood on #%d, which is merged. It has yet to take in `%s`, with which it conflicts.",
			u.under.Number, u.stack.Base)
	}
	return fmt.Sprintf("This stands on #%d, and shows only its own work. Merge that one first, and this one when it "+
		"has been retargeted to `%s` and its checks have passed there.", u.under.Number, u.run.Base)
}

func (u *upkeep) describe(ctx context.Context, note string) error {
	client, err := u.client(ctx)
	if err != nil {
		return err
	}
	return client.SetStackNote(ctx, u.own.Number, note)
}

func (u *upkeep) client(ctx context.Context) (github.Client, error) {
	return u.Pulls.Finder.Target(u.run, nil).Client(ctx, u.own.BaseRepo)
}

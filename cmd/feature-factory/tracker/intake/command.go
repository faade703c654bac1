package intake

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"feature-factory/cmd/feature-factory/tracker/markdown"
	"feature-factory/cmd/feature-factory/tracker/report"
	"feature-factory/prime/desk"
	"feature-factory/prime/factory"
	"feature-factory/prime/issues/address"
	"feature-factory/prime/pull"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
	"feature-factory/prime/run/prompt"
	"feature-factory/profiles"
)

// A program with an ordinary account and write access may answer each of our comments with a mention. These end such a loop.
const (
	// maxMentioned is how many revisions of one pull request an account may have asked for before its mentions start no more.
	maxMentioned = 20
	// mentionPause is the time in which an account gets one reply on an issue to its mentions that cannot be followed.
	mentionPause = 10 * time.Minute
)

// noShowing is a [desk.Command.Seq] that no gate has.
const noShowing = -1

const helpText = "Anyone with write access can begin a line of a comment with one of these.\n\n" +
	"| Command | What it does |\n|---|---|\n" +
	"| `/factory run [options]` | Builds this issue, with the options of any ask, such as `--gated` or `--max-cost 20`. |\n" +
	"| `/factory status` | Says where the run stands. |\n" +
	"| `/factory approve` | Approves the open gate. |\n" +
	"| `/factory changes <what>` | Asks for changes at the open gate. |\n" +
	"| `/factory steer <text>` | Tells the driver something, or answers its question. |\n" +
	"| `/factory urgent` | Moves the run to the head of the queue. |\n" +
	"| `/factory cancel [reason]` | Stops the run, and keeps its work. |\n" +
	"| `/factory resume [text]` | Goes on with an ended run, with a new budget. |\n" +
	"| `/factory retry [text]` | Starts an ended run's work afresh. |\n" +
	"| `/factory revise <text>` | Has the open pull request changed. |"

// A command is what a writer's comment asks for.
type command struct {
	desk.Command
	refused error // why it cannot be followed as it is written

	said    address.Command
	comment comment
}

// takeCommand carries out a command, and answers it.
func (p *poller) takeCommand(ctx context.Context, a ask, c command) error {
	r, err := p.runOf(a, c.comment)
	if err != nil || r.ID == "" && c.comment.onPull { // A pull request that is not ours may be another factory's.
		return err
	}
	done, err := p.Desk.HasRun(a.key)
	if err != nil {
		return err
	}
	// A cancel works even on a full disk, but its key is then not stored.
	done = done || c.Verb == desk.Cancel && r.End.Outcome == run.Cancelled && r.End.At.After(a.at)
	if done && c.Verb != desk.Start { // A start may be owed a reply.
		return p.reply(ctx, a, a.key, "")
	}

	if c.said.Mention && c.Verb == desk.Revise && p.revisionsBy(a, r) >= maxMentioned {
		c.refused = refusal.New("you have asked for %d revisions of this pull request, so a mention starts no more", maxMentioned).
			Then("Write `/factory revise <text>` instead.")
	}
	if c.said.Mention && c.refused != nil { // Those of one pause share a key, and so one reply.
		a.key = fmt.Sprint("mention ", a.by.Login, " ", a.at.Truncate(mentionPause).Unix())
	}
	return p.answer(ctx, a, func() (string, error) { return p.carryOut(ctx, a, c, r) })
}

// runOf returns the run of the issue or the pull request that a comment is on, or the zero Run.
func (p *poller) runOf(a ask, c comment) (run.Run, error) {
	if !c.onPull {
		return p.runOfIssue(a)
	}
	link, _, _ := strings.Cut(c.URL, "#")
	r, err := p.find(a, link)
	// A run of another clone does not know of this door. If it reads reviews, it takes the same comment for feedback.
	readsReviews := r.Profile.Follow.Until == profiles.UntilMerged
	if readsReviews && !slices.Contains(factory.Worktrees(p.Root), r.Repo) {
		return run.Run{}, err
	}
	return r, err
}

// revisionsBy returns how many revisions of a run's pull request an ask's author has asked for.
func (p *poller) revisionsBy(a ask, r run.Run) (n int) {
	revisions, _ := p.Desk.RevisionsOf(r.ID) // If the journal cannot be read, no revision is admitted either.
	for _, revision := range revisions {
		if !revision.Revision().Automatic() && revision.Asker().Is(run.Writer(a.by.Login)) {
			n++
		}
	}
	return n
}

// carryOut carries out a command for the run r, and returns its reply, if it needs one.
func (p *poller) carryOut(ctx context.Context, a ask, c command, r run.Run) (reply string, err error) {
	c.Run = r.ID
	switch {
	case c.refused != nil:
		return "", c.refused
	case c.Verb == desk.Help:
		return helpText, nil
	case c.Verb == desk.Start:
		issue, err := p.judge.Issue(ctx, a.number)
		if err != nil {
			return "", err
		}
		c.Run = ""
		return p.start(ctx, a, issue, c.Command)
	case r.ID == "":
		return "", refusal.New("this issue has had no run").Then("To start one: `/factory run`")
	case c.Verb == desk.Status:
		return markdown.Status(p.Desk.View(r), p.Desk.Public(p.Root, r)), nil
	case c.Verb == desk.Approve || c.Verb == desk.Changes:
		return "", p.decide(ctx, a, c, r)
	case c.Verb == desk.Resume || c.Verb == desk.Retry || c.Verb == desk.Revise:
		return "", p.goOn(ctx, a, c, r)
	case c.comment.onPull:
		// A comment cannot name a revision. An automatic one ends with its parent, which would only start another.
		isAskedFor := func(revision *run.Run) bool {
			return !revision.Revision().Automatic() && revision.State != run.Finishing
		}
		c.Run = p.revisionOr(r, isAskedFor).ID
	}
	done, err := p.Desk.Do(ctx, p.caller(a), c.Command)
	if err == nil && len(done.Runs) == 1 && done.Runs[0].CancelPending { // A reaction alone would say that it has stopped.
		return markdown.Status(done.Runs[0], p.Desk.Public(p.Root, r)), nil
	}
	return "", err
}

// revisionOr returns the foremost of a run's live revisions that is meant, or else the run itself.
func (p *poller) revisionOr(r run.Run, isMeant func(*run.Run) bool) run.Run {
	for _, live := range p.Desk.Visible(p.caller(ask{})) {
		if live.Parent() == r.ID && isMeant(live) {
			return *live
		}
	}
	return r
}

// decide gives an answer to the gate of r, or of its revision. It counts only for a gate that was shown above it.
func (p *poller) decide(ctx context.Context, a ask, c command, r run.Run) error {
	r = p.revisionOr(r, func(revision *run.Run) bool { return revision.State == run.Waiting })
	c.Run = r.ID
	c.Seq = noShowing // Unless a gate is open, the desk says why there is nothing to decide.
	if r.State == run.Waiting && r.Wait.Gate != "" {
		if err := p.checkShown(ctx, a, c, r); err != nil {
			return err
		}
		c.Seq = r.Wait.Seq
	}
	_, err := p.Desk.Do(ctx, p.caller(a), c.Command)
	return err
}

// checkShown refuses an answer whose author may not have seen what a run's open gate shows.
func (p *poller) checkShown(ctx context.Context, a ask, c command, r run.Run) error {
	shown, err := p.judge.Said(ctx, a.number, report.WaitKey(r))
	switch {
	case err != nil:
		return err
	case shown == 0 || shown > a.comment || a.kind != pull.InConversation:
		const cause = "that is not below the comment which shows the open %s gate, so nothing was decided"
		return refusal.New(cause, r.Wait.Gate).Then("Read that comment when it is there, and answer below it.")
	case c.Verb == desk.Approve && c.Text == "" && r.NeedsCommit(run.Writer(a.by.Login)):
		return refusal.New("the branch has moved to commit %.7s, which you may not have read", r.Wait.Commit).
			Then("Nothing was decided. To approve that commit: `/factory approve %.7s`", r.Wait.Commit)
	default:
		return nil
	}
}

// goOn gives a command that spends more on a run's work: resume, retry or revise.
func (p *poller) goOn(ctx context.Context, a ask, c command, r run.Run) error {
	if err := p.Desk.Refresh(); err != nil { // The desk's own refusal would quote the broken settings.
		return refusal.Mendable(err)
	}
	if c.Verb == desk.Revise {
		return p.revise(ctx, a, c)
	}
	if err := p.checkNoRefetch(ctx, a, r); err != nil {
		return err
	}
	_, _, err := p.setGoing(ctx, a, c.Command)
	return err
}

// checkNoRefetch refuses to bring back a run whose driver would fetch a stranger's issue, as one that was asked for by
// its number does. The stranger can read the command too, and can edit the issue before the driver gets to it.
func (p *poller) checkNoRefetch(ctx context.Context, a ask, r run.Run) error {
	fetches := r.State == run.Ended && r.HasDriver() && !r.Ticket.Snapshot
	if !fetches || r.Ticket.Issue.Repo != p.state.Repo {
		return nil
	}
	issue, err := p.judge.Issue(ctx, r.Ticket.Issue.Number)
	if err != nil {
		return err
	}
	if writes, err := p.judge.IsWriter(ctx, issue.Author, a.at); err != nil || writes {
		return err
	}
	return refusal.New("the driver of %s would fetch the issue again, and its author has no write access", r.ID).
		Then("To have the text that you see built afresh: `/factory run`. Or ask the operator to bring the run back.")
}

// revise asks for a revision, and adds what its driver could not otherwise know the words to be about.
func (p *poller) revise(ctx context.Context, a ask, c command) error {
	above, err := p.textAbove(ctx, c)
	if err != nil {
		return err
	}
	if c.Text != "" { // The desk refuses a revise that has no words of its own.
		c.Text += prompt.CommentContext(above, c.comment.Path, c.comment.Line, c.comment.Hunk)
	}
	c.Given = a.at
	_, err = p.Desk.Do(ctx, p.caller(a), c.Command)
	return err
}

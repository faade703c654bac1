package intake

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"feature-factory/prime/desk"
	"feature-factory/prime/github"
	"feature-factory/prime/issues"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
)

// These are counted in polls.
const (
	// patience is for how long polls may fail before the operator is told. GitHub often fails for a moment.
	patience = 6
	// mendPause is how long an ask that waits for the operator is left alone.
	mendPause = 6
)

// errLater says that an ask cannot be dealt with yet, and that nothing is wrong.
var errLater = errors.New("it is too early")

// A poller polls one repository. Only its own goroutine uses it.
type poller struct {
	Config
	opening

	state *state
	saved []byte

	// These are set anew by each poll.
	judge   issues.Judge
	account string // the token's login

	polls    int
	failures int                // the polls that have failed in a row
	looked   map[int]int        // by an issue's number, the last poll that looked at it more closely than its list does
	waiting  map[string]waitFor // by their keys, the asks that wait for the operator
	standing *issues.Standing   // as it was stored last
}

// A waitFor is why an ask waits, and the poll at which it is tried again.
type waitFor struct {
	cause error
	poll  int
}

func newPoller(cfg Config, o opening) *poller {
	return &poller{Config: cfg, opening: o, looked: map[int]int{}, waiting: map[string]waitFor{}}
}

func (p *poller) run(ctx context.Context) {
	ticker := time.NewTicker(p.Interval)
	defer ticker.Stop()
	for ctx.Err() == nil {
		err := p.poll(ctx)
		if ctx.Err() != nil {
			return
		}
		p.noteStanding(err)
		select {
		case <-ticker.C:
		case <-ctx.Done():
		}
	}
}

// poll deals with all that has happened since the last poll. A failure with one issue or comment holds up no other.
func (p *poller) poll(ctx context.Context) error {
	p.polls++
	if err := p.connect(ctx); err != nil {
		return err
	}
	marked, err := p.listMarked(ctx)
	if err != nil {
		return err
	}
	err = cmp.Or(p.withdrawAll(ctx, marked), p.takeMarks(ctx, marked), p.takeComments(ctx))
	p.forget(marked)
	return cmp.Or(p.saveState(), err)
}

// connect finds the repository and the token as the settings have them now.
func (p *poller) connect(ctx context.Context) error {
	tracker, err := p.Desk.Tracker(ctx, p.Root)
	if err != nil {
		return err
	}
	p.judge = issues.Judge{Tracker: tracker, Distrusts: p.distrusts}
	if p.account, err = tracker.Login(ctx); err != nil {
		return err
	}
	return p.loadState(tracker.Name)
}

// distrusts reports whether a login is the token's own, and what it did at that time may not have been a person's doing.
func (p *poller) distrusts(login string, at time.Time) bool {
	return strings.EqualFold(login, p.account) && (p.BotAccount || p.Desk.TokenWasExposed(at))
}

// isWriter is [issues.Judge.IsWriter] for someone who has asked for something. It logs why they are not obeyed.
func (p *poller) isWriter(ctx context.Context, user github.User, at time.Time, number int) (bool, error) {
	writes, err := p.judge.IsWriter(ctx, user, at)
	if writes || err != nil {
		return writes, err
	}
	why := "only a person with write access is obeyed"
	if !p.BotAccount && strings.EqualFold(user.Login, p.account) {
		why = "the token's own account counts for nothing while a run that is not confined can use it"
	}
	p.Log.Info("ignored an ask from GitHub: "+why, "issue", p.issue(number).String(), "by", user.Login)
	return false, nil
}

// botLogin returns the login that can be assigned and mentioned, or "".
func (p *poller) botLogin() string {
	if !p.BotAccount {
		return ""
	}
	return p.account
}

// listMarked returns the open issues that have the label or are assigned to us, by their numbers.
func (p *poller) listMarked(ctx context.Context) (map[int]github.Issue, error) {
	listed, err := p.judge.Labelled(ctx, p.Label)
	if err == nil && p.botLogin() != "" {
		var assigned []github.Issue
		assigned, err = p.judge.Assigned(ctx, p.account)
		listed = slices.Concat(listed, assigned)
	}
	marked := map[int]github.Issue{}
	for _, issue := range listed {
		marked[issue.Number] = issue
	}
	return marked, err
}

// forget drops what is known of the issues and the asks that no longer matter.
func (p *poller) forget(marked map[int]github.Issue) {
	live := p.liveRuns()
	matters := func(number int) bool {
		_, isMarked := marked[number]
		return isMarked || live[number] != nil
	}
	for number, r := range p.state.Issues {
		if _, isMarked := marked[number]; !isMarked {
			r.Earlier = false
			r.Seen = ""
		}
		if !matters(number) && time.Since(r.Changed) > keepFor {
			delete(p.state.Issues, number)
		}
	}
	maps.DeleteFunc(p.looked, func(number, _ int) bool { return !matters(number) })
	maps.DeleteFunc(p.waiting, func(_ string, w waitFor) bool { return w.poll <= p.polls })
}

// inTurn returns at most limit of the issues, those that have gone longest without a closer look, and notes that they get one.
func (p *poller) inTurn(numbers []int, limit int) []int {
	slices.SortFunc(numbers, func(a, b int) int { return cmp.Or(p.looked[a]-p.looked[b], a-b) })
	numbers = numbers[:min(len(numbers), limit)]
	for _, number := range numbers {
		p.looked[number] = p.polls
	}
	return numbers
}

// noteStanding stores what the operator should know after a poll that ended with err.
func (p *poller) noteStanding(err error) {
	p.failures++
	if err == nil {
		p.failures = 0
	}
	standing := issues.Standing{Label: p.Label}
	if p.failures >= patience || refusal.Is(err) || errors.Is(err, github.ErrDenied) {
		standing.Trouble = err.Error()
	}
	if p.state == nil && standing.Trouble == "" { // What was stored before the restart is still the best that is known.
		return
	}
	if p.state != nil {
		for _, number := range slices.Sorted(maps.Keys(p.state.Issues)) {
			if p.state.Issues[number].Earlier {
				standing.Earlier = append(standing.Earlier, p.issue(number))
			}
		}
	}

	last := cmp.Or(p.standing, &issues.Standing{})
	if p.standing != nil && run.Alike(last.Trouble, standing.Trouble) && slices.Equal(last.Earlier, standing.Earlier) {
		return
	}
	if standing.Trouble != "" {
		p.Log.Warn("labels and comments are not being acted on", "repo", p.Root, "error", err)
	}
	if err := p.Desk.NoteStanding(p.Root, standing); err == nil { // Otherwise the next poll tries again.
		p.standing = &standing
	}
}

func (p *poller) issue(number int) run.Issue { return run.Issue{Repo: p.state.Repo, Number: number} }

// caller returns a writer who gives a command under a key.
func (p *poller) caller(login, key string) desk.Caller {
	return desk.Caller{Principal: run.Writer(login), Role: desk.Writer, Dir: p.Root, Key: key}
}

// key returns the key of the command that an event or a comment gives, and of its reply.
func (p *poller) key(kind string, id int64) string {
	return fmt.Sprintf("github:%s:%s:%d", p.state.Repo, kind, id)
}

// liveRuns returns the live feature of each issue that has one.
func (p *poller) liveRuns() map[int]*run.Run {
	live := map[int]*run.Run{}
	for _, r := range p.Desk.Visible(p.caller("", "")) {
		if issue := r.Ticket.Issue; issue.Repo == p.state.Repo {
			live[issue.Number] = r
		}
	}
	return live
}

// firstFailure returns the first error that does not only say "later".
func firstFailure(earlier, err error) error {
	if errors.Is(err, errLater) {
		return earlier
	}
	return cmp.Or(earlier, err)
}

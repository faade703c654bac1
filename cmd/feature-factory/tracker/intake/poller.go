package intake

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"feature-factory/prime/desk"
	"feature-factory/prime/github"
	"feature-factory/prime/issues"
	"feature-factory/prime/pull"
	"feature-factory/prime/run"
	"feature-factory/prime/util/sleep"
)

// mendPause is for how many polls something is left alone that only the operator can mend.
const mendPause = 6

// errLater says that something cannot be dealt with yet, and that nothing is wrong.
var errLater = errors.New("it is too early")

// A poller polls one repository. Only its own goroutine uses it.
type poller struct {
	Config
	opening

	state *state
	saved []byte // the state as it was stored last

	// These are set anew by each poll.
	judge   issues.Judge
	account string // the token's login

	polls    int
	failures int                 // the polls that have failed in a row
	standing *issues.Standing    // as it was stored last
	waiting  map[string]obstacle // by their keys, the asks that wait for the operator
	warnings map[int]warning     // by an issue's number
}

func newPoller(cfg Config, o opening) *poller {
	return &poller{Config: cfg, opening: o, waiting: map[string]obstacle{}, warnings: map[int]warning{}}
}

func (p *poller) run(ctx context.Context) {
	for ctx.Err() == nil {
		began := time.Now()
		err := p.poll(ctx)
		if ctx.Err() != nil {
			return
		}
		p.noteStanding(err)
		pause := p.Interval
		if errors.Is(err, github.ErrDenied) { // Each denial counts against the rate limit.
			pause *= mendPause
		}
		_ = sleep.For(ctx, pause-time.Since(began))
	}
}

// poll deals with all that has happened since the last poll. A failure with one issue holds up no other.
func (p *poller) poll(ctx context.Context) error {
	p.polls++
	defer func() { p.isNew = false }()
	if err := p.connect(ctx); err != nil {
		return err
	}
	// The comments are read first, so that none is seen without a label that was given before it.
	comments, commentsErr := p.newComments(ctx, pull.InConversation)
	marked, err := p.listMarked(ctx)
	if err != nil {
		return err
	}
	onCode, onCodeErr := p.newComments(ctx, pull.Inline)
	marks, unread, marksErr := p.watch(ctx, marked)
	asksErr := p.takeInOrder(ctx, slices.Concat(marks, comments, onCode), unread)
	p.forget(marked)
	return cmp.Or(p.saveState(), commentsErr, onCodeErr, marksErr, asksErr)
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

// forget drops what is known of the issues and the asks that no longer matter.
func (p *poller) forget(marked map[int]github.Issue) {
	live := p.liveRuns()
	for number := range p.state.Issues {
		if _, isMarked := marked[number]; !isMarked && live[number] == nil {
			delete(p.state.Issues, number)
		}
	}
	for key, o := range p.waiting {
		if o.retry <= p.polls { // This poll would have put it off again, if it were still there.
			delete(p.waiting, key)
		}
	}
	for number, w := range p.warnings {
		if time.Since(w.at) > warningLife {
			delete(p.warnings, number)
		}
	}
}

// distrusts reports whether a login is the token's own, and what it did at that time may not have been a person's doing.
func (p *poller) distrusts(login string, at time.Time) bool {
	return strings.EqualFold(login, p.account) && (p.BotAccount || p.Desk.TokenWasExposed(at))
}

// isObeyed reports whether an ask is a writer's. It logs why one is not.
func (p *poller) isObeyed(ctx context.Context, a ask) (bool, error) {
	writes, err := p.judge.IsWriter(ctx, a.by, a.at)
	if writes || err != nil {
		return writes, err
	}
	why := "only a person with write access is obeyed"
	if !p.BotAccount && strings.EqualFold(a.by.Login, p.account) {
		why = "the token's own account counts for nothing while a run that is not confined can use it"
	}
	p.Log.Info("ignored an ask from GitHub: "+why, "issue", p.issue(a.number).String(), "by", a.by.Login)
	return false, nil
}

// botLogin returns the login that can be assigned and mentioned, or "".
func (p *poller) botLogin() string {
	if !p.BotAccount {
		return ""
	}
	return p.account
}

func (p *poller) issue(number int) run.Issue { return run.Issue{Repo: p.state.Repo, Number: number} }

// key returns the key of the command that an event or a comment gives, and of its reply.
func (p *poller) key(kind string, id int64) string {
	return fmt.Sprintf("github:%s:%s:%d", p.state.Repo, kind, id)
}

// caller returns who makes an ask. GitHub itself stands for someone who is not known.
func (p *poller) caller(a ask) desk.Caller {
	who := run.Writer(a.by.Login)
	if a.by.Login == "" {
		who = run.Principal{Name: "GitHub"}
	}
	return desk.Caller{Principal: who, Role: desk.Writer, Dir: p.Root, Origin: p.judge.Origin, Key: a.key}
}

// liveRuns returns the live feature of each issue that has one.
func (p *poller) liveRuns() map[int]*run.Run {
	live := map[int]*run.Run{}
	for _, r := range p.Desk.Visible(p.caller(ask{})) {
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

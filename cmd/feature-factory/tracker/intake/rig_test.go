package intake

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"feature-factory/cmd/feature-factory/tracker/report"
	primesim "feature-factory/prime/agent/sim"
	"feature-factory/prime/desk"
	"feature-factory/prime/desk/desktest"
	"feature-factory/prime/factory"
	"feature-factory/prime/github/sim"
	"feature-factory/prime/pullrequests"
	"feature-factory/prime/run"
	"feature-factory/prime/settings"
)

func TestMain(m *testing.M) { desktest.Main(m) }

const (
	origin = desktest.Origin
	label  = "factory"
	token  = desktest.Token

	// These are people. The first two have write access.
	ann, bob, triager, stranger = "ann", "bob", "tess", "stan"
)

// A rig is a real service over a simulated Prime and a simulated GitHub. Its poller polls only when it is told to.
type rig struct {
	*testing.T
	*desktest.Service
	ctx    context.Context
	poller *poller

	mu     sync.Mutex // guards the rest
	writes int        // of the door, to the journal
	log    strings.Builder
}

// newRig returns a rig whose door was opened an hour ago, and whose queue is paused, so that no driver starts.
func newRig(t *testing.T) *rig {
	t.Helper()
	r := openRig(t, primesim.Play{})
	r.do(desk.Command{Verb: desk.Pause})
	return r
}

// newWorkingRig is newRig with a queue that moves.
func newWorkingRig(t *testing.T, mishaps ...primesim.Mishap) *rig {
	t.Helper()
	if testing.Short() {
		t.Skip("it runs drivers")
	}
	return openRig(t, primesim.Play{Publish: true, Mishaps: mishaps})
}

func openRig(t *testing.T, play primesim.Play) *rig {
	t.Helper()
	t.Parallel()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(t.Context()), 5*time.Minute)
	t.Cleanup(cancel)
	r := &rig{T: t, Service: desktest.Start(t, label, play), ctx: ctx}
	for login, level := range map[string]string{ann: "write", bob: "admin", triager: "read", "helper[bot]": "write"} {
		r.Site.SetPermission(login, level)
	}
	r.poller = newPoller(r.config(), opening{door: doorsOf(r.Desk)[0], Since: wholeSecond(time.Now().Add(-time.Hour))})
	return r
}

func (r *rig) config() Config {
	return Config{Desk: r.Desk, Store: r, Interval: 10 * time.Millisecond, Log: slog.New(slog.NewTextHandler(r, nil))}
}

func (r *rig) lock() (unlock func()) {
	r.mu.Lock()
	return r.mu.Unlock
}

// Write takes the door's log.
func (r *rig) Write(p []byte) (int, error) {
	defer r.lock()()
	return r.log.Write(p)
}

// Setting implements [Store].
func (r *rig) Setting(name string, v any) error { return r.Supervisor.Journal().Setting(name, v) }

// SetSetting implements [Store].
func (r *rig) SetSetting(name string, v any) error {
	defer r.lock()()
	r.writes++
	return r.Supervisor.Journal().SetSetting(name, v)
}

func (r *rig) check(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) git(args ...string) {
	r.Helper()
	args = append([]string{"-c", "user.name=Ann", "-c", "user.email=ann@example.invalid"}, args...)
	cmd := exec.CommandContext(r.ctx, "git", args...)
	cmd.Env = []string{"HOME=" + r.Dir, "PATH=" + os.Getenv("PATH")}
	if out, err := cmd.CombinedOutput(); err != nil {
		r.Fatalf("git %s: %v\n%s", args, err, out)
	}
}

func (r *rig) useBotAccount() *rig {
	r.Edit(func(_ *settings.Settings, repo *settings.Repo) { repo.BotAccount = true })
	r.poller.BotAccount = true
	return r
}

// setBroken breaks the configuration, or mends it. Its error quotes what must stay private.
func (r *rig) setBroken(broken bool) {
	var err error
	if broken {
		err = errors.New(r.Dir + "/config.yaml: PRIVATE is no key")
	}
	r.BreakSettings(err)
}

// try polls once, as the poller's loop does.
func (r *rig) try() error {
	err := r.poller.poll(r.ctx)
	r.poller.noteStanding(err)
	return err
}

func (r *rig) poll() {
	r.Helper()
	r.check(r.try())
}

// settle polls often enough for all that has happened to be dealt with.
func (r *rig) settle() {
	r.Helper()
	for range 3 {
		r.poll()
	}
}

// pollUntil polls, whatever fails, until ok holds.
func (r *rig) pollUntil(what string, ok func() bool) {
	r.Helper()
	r.until(what, func() bool {
		_ = r.try()
		return ok()
	})
}

func (r *rig) until(what string, ok func() bool) {
	r.Helper()
	for !ok() {
		select {
		case <-time.After(10 * time.Millisecond):
		case <-r.ctx.Done():
			defer r.lock()()
			r.Fatalf("gave up waiting for %s; the door has logged:\n%s", what, r.log.String())
		}
	}
}

// restart replaces the poller by one that has only what was stored.
func (r *rig) restart() {
	r.poller = newPoller(r.config(), opening{door: r.poller.door, Since: r.poller.Since})
}

// loseState is restart, after which nothing is found stored.
func (r *rig) loseState() {
	r.Helper()
	r.check(r.SetSetting(stateSetting(r.Checkout), state{}))
	r.restart()
}

// at has what happens on GitHub during do dated that far from now.
func (r *rig) at(offset time.Duration, do func()) {
	r.Hub.SetClockOffset(offset)
	defer r.Hub.SetClockOffset(0)
	do()
}

// open opens an issue, a while ago.
func (r *rig) open(author string) (issue *sim.Issue) {
	r.at(-30*time.Minute, func() { issue = r.Site.OpenIssue(author, "Export orders", "As CSV") })
	return issue
}

// labelled opens an issue, has a writer label it, and returns it with its run.
func (r *rig) labelled(author string) (*sim.Issue, string) {
	r.Helper()
	issue := r.open(author)
	issue.Label(ann, label)
	r.poll()
	return issue, r.onlyRun(issue).ID
}

// commanded opens a writer's issue, starts it by a comment with those options, and returns it with its run.
func (r *rig) commanded(options string) (*sim.Issue, string) {
	r.Helper()
	issue := r.open(ann)
	r.obeyed(issue, ann, "/factory run "+options)
	return issue, r.onlyRun(issue).ID
}

func relabel(issue *sim.Issue) {
	issue.Unlabel(ann, label)
	issue.Label(ann, label)
}

// do gives a command of the operator's.
func (r *rig) do(cmd desk.Command) desk.Reply {
	r.Helper()
	reply, err := r.Desk.Do(r.ctx, desk.Caller{Role: desk.Operator, Dir: r.Checkout}, cmd)
	r.check(err)
	return reply
}

// askInShell has the operator ask for an issue by its number.
func (r *rig) askInShell(issue *sim.Issue, options run.Options) desk.Admission {
	r.Helper()
	ref, _ := factory.ParseReference(fmt.Sprint("#", issue.Number))
	return r.do(desk.Command{Verb: desk.Start, References: []factory.Reference{ref}, Options: options}).Admissions[0]
}

func (r *rig) cancel(id string) {
	r.Helper()
	r.do(desk.Command{Verb: desk.Cancel, Run: id})
	r.await(id, run.Ended)
}

func (r *rig) get(id string) run.Run {
	r.Helper()
	found, err := r.Desk.Get(id)
	r.check(err)
	return found
}

func (r *rig) await(id string, state run.State) run.Run {
	r.Helper()
	r.until(id+" to be "+string(state), func() bool { return r.get(id).State == state })
	return r.get(id)
}

// wantRuns returns all the runs that an issue has had, newest first, of which there must be n.
func (r *rig) wantRuns(issue *sim.Issue, n int) []run.Run {
	r.Helper()
	found := r.runs(issue)
	if len(found) != n {
		r.Fatalf("#%d has had %d runs, want %d; our comments are %q", issue.Number, len(found), n, bodies(issue))
	}
	return found
}

func (r *rig) runs(issue *sim.Issue) []run.Run {
	r.Helper()
	found, err := r.Supervisor.View.Runs.EveryNamed(fmt.Sprint("#", issue.Number))
	r.check(err)
	return found
}

func (r *rig) onlyRun(issue *sim.Issue) run.Run {
	r.Helper()
	return r.wantRuns(issue, 1)[0]
}

func (r *rig) wantState(id string, state run.State) {
	r.Helper()
	if got := r.get(id); got.State != state {
		r.Fatalf("%s is %s (%s), want %s", id, got.State, got.End.Reason, state)
	}
}

func (r *rig) wantCancelled(id, reason string) {
	r.Helper()
	if r.get(id).End.Outcome != run.Cancelled {
		r.Fatalf("%s is %s, and was not cancelled", id, r.get(id).State)
	}
	r.wantParts(r.await(id, run.Ended).End.Reason, reason)
}

// wantEvents checks how many events of a type a run has had.
func (r *rig) wantEvents(id string, kind run.EventType, n int) {
	r.Helper()
	_, events, err := r.Desk.History(id, 0)
	r.check(err)
	if got := slices.DeleteFunc(events, func(e run.Event) bool { return e.Type != kind }); len(got) != n {
		r.Fatalf("%s has %d events of type %s, want %d", id, len(got), kind, n)
	}
}

func (r *rig) wantParts(text string, parts ...string) {
	r.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			r.Fatalf("%q is missing from:\n%s", part, text)
		}
	}
}

// A page is an issue or a pull request.
type page interface {
	Comment(author, body string) int64
	CommentsBy(author string) []sim.Comment
}

// bodies returns the program's comments on a page.
func bodies(on page) (texts []string) {
	for _, c := range on.CommentsBy(sim.Login) {
		if strings.HasPrefix(c.Body, "<!--") {
			texts = append(texts, c.Body)
		}
	}
	return texts
}

// wantReplies checks that a page has one comment of the program's for each part, and that none gives anything away.
func (r *rig) wantReplies(on page, parts ...string) {
	r.Helper()
	r.wantTexts(bodies(on), parts)
}

func (r *rig) wantTexts(texts, parts []string) {
	r.Helper()
	if len(texts) != len(parts) {
		r.Fatalf("the replies are %q, want %q", texts, parts)
	}
	for i, text := range texts {
		r.wantParts(text, parts[i])
		for _, private := range []string{r.Dir, token, "PRIVATE"} {
			if strings.Contains(text, private) {
				r.Fatalf("a reply shows %s:\n%s", private, text)
			}
		}
	}
}

// obeyed writes a comment, polls, and checks that the comment gets the eyes, and a reply for each part.
func (r *rig) obeyed(on page, author, body string, replies ...string) {
	r.Helper()
	before := len(bodies(on))
	id := on.Comment(author, body)
	r.poll()
	r.wantTexts(bodies(on)[before:], replies)
	if !r.hasEyes(id) {
		r.Fatalf("%q got no reaction", body)
	}
}

// ignored writes a comment, polls, and checks that the comment gets neither a reaction nor a reply.
func (r *rig) ignored(on page, author, body string) {
	r.Helper()
	before := len(bodies(on))
	id := on.Comment(author, body)
	r.poll()
	r.wantTexts(bodies(on)[before:], nil)
	if r.hasEyes(id) {
		r.Fatalf("%q by %s got a reaction", body, author)
	}
}

func (r *rig) hasEyes(comment int64) bool {
	return slices.Equal(r.Site.Comment(comment).Reactions, []string{"eyes"})
}

// wantUntouched checks that an issue has had no run, no reaction and no reply.
func (r *rig) wantUntouched(issue *sim.Issue) {
	r.Helper()
	r.wantRuns(issue, 0)
	r.wantReplies(issue)
	if len(issue.Reactions()) > 0 {
		r.Fatalf("#%d has a reaction", issue.Number)
	}
}

// awaitGate waits for a run to reach a gate.
func (r *rig) awaitGate(id, gate string) run.Run {
	r.Helper()
	r.until(id+" to reach "+gate, func() bool { return r.get(id).State == run.Waiting && r.get(id).Wait.Gate == gate })
	return r.get(id)
}

// show posts the comment that shows a run's gate, as package report does.
func (r *rig) show(number int, waiting run.Run) {
	r.Helper()
	r.check(r.poller.judge.Say(r.ctx, number, 0, report.WaitKey(waiting), "It waits at a gate."))
}

// pullOf waits for a run to be in a state, and returns its pull request.
func (r *rig) pullOf(id string, state run.State) *sim.Pull {
	r.Helper()
	found := r.await(id, state)
	number, ok := pullrequests.Number(found.PullRef().URL)
	if !ok {
		r.Fatalf("it has no pull request: %+v", found.End)
	}
	return r.Site.Pull(number)
}

// wantRevisions returns a run's revisions with their texts, oldest first, of which there must be n.
func (r *rig) wantRevisions(id string, n int) []run.Run {
	r.Helper()
	revisions, err := r.Desk.RevisionsOf(id)
	r.check(err)
	if len(revisions) != n {
		r.Fatalf("%s has %d revisions, want %d", id, len(revisions), n)
	}
	for i := range revisions {
		revisions[i], err = r.Supervisor.View.Runs.WithText(revisions[i])
		r.check(err)
	}
	return revisions
}

// labelReport returns what the digest says of the label.
func (r *rig) labelReport() desk.LabelReport {
	r.Helper()
	if reports := r.do(desk.Command{Verb: desk.Digest}).Summary.Labels; len(reports) > 0 {
		return reports[0]
	}
	return desk.LabelReport{}
}

func (r *rig) wantEarlier(numbers ...int) {
	r.Helper()
	if got := r.labelReport().Earlier; !slices.Equal(got, numbers) {
		r.Fatalf("the digest lists %v as not started, want %v", got, numbers)
	}
}

// requestsDuring returns the requests that GitHub gets during do.
func (r *rig) requestsDuring(do func()) []sim.Request {
	before := len(r.Hub.Requests())
	do()
	return r.Hub.Requests()[before:]
}

func having(requests []sim.Request, part string) []sim.Request {
	return slices.DeleteFunc(slices.Clone(requests), func(q sim.Request) bool { return !strings.Contains(q.Path, part) })
}

func counted(requests []sim.Request) []sim.Request {
	return slices.DeleteFunc(requests, func(q sim.Request) bool { return !q.Counted })
}

package intake

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"feature-factory/cmd/feature-factory/tracker/report"
	primesim "feature-factory/prime/agent/sim"
	"feature-factory/prime/desk"
	"feature-factory/prime/factory"
	"feature-factory/prime/github"
	"feature-factory/prime/github/sim"
	"feature-factory/prime/guard"
	"feature-factory/prime/pull"
	"feature-factory/prime/pullrequests"
	"feature-factory/prime/run"
	"feature-factory/prime/settings"
	"feature-factory/prime/statedir"
	"feature-factory/prime/supervisor"
	"feature-factory/prime/warden"
	"feature-factory/profiles"
)

func TestMain(m *testing.M) {
	primesim.Main()
	guard.Main()
	warden.Main()
	// The guard of a run that a test leaves live outlasts its service, as it is meant to.
	goleak.VerifyTestMain(m, goleak.IgnoreAnyFunction("feature-factory/prime/guard.Dir.start.func1"))
}

const (
	origin = "example/shop"
	label  = "factory"
	token  = "service-token-0123456789"

	// These are people. The first two have write access.
	ann, bob, triager, stranger = "ann", "bob", "tess", "stan"
)

// A rig is a real service over a simulated Prime and a simulated GitHub. Its poller polls only when it is told to.
type rig struct {
	*testing.T
	ctx      context.Context
	dir      string
	checkout string
	prime    *primesim.Sim
	hub      *sim.Server
	site     *sim.Repo
	service  *supervisor.Supervisor
	desk     desk.Desk
	poller   *poller

	mu       sync.Mutex // guards the rest
	settings *settings.Settings
	broken   error // of the configuration
	env      []string
	writes   int // of the door, to the journal
	log      strings.Builder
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
	dir, err := os.MkdirTemp("/tmp", "ff-intake-") //nolint:usetesting // t.TempDir is too long for a socket
	r := &rig{T: t, dir: dir, env: []string{"GH_TOKEN=" + token, "FACTORY_PUBLISHING_IDENTITY=" + sim.Login}}
	r.check(err)
	ctx, cancel := context.WithTimeout(context.WithoutCancel(t.Context()), 90*time.Second)
	r.ctx = ctx

	var bare string
	r.checkout, bare, err = primesim.NewHostedRepo(filepath.Join(dir, "github"), primesim.Hosted{})
	r.check(err)
	r.hub, err = sim.Start(sim.Options{Limit: 1_000_000, CI: func(sim.Build) []sim.Job { return []sim.Job{{Name: "test"}} }})
	r.check(err)
	r.site = r.hub.AddRepo(origin, bare)
	for login, level := range map[string]string{ann: "write", bob: "admin", triager: "read", "helper[bot]": "write"} {
		r.site.SetPermission(login, level)
	}
	r.prime, err = primesim.Install(filepath.Join(dir, "prime"), primesim.Script{Default: play})
	r.check(err)

	r.settings = &settings.Settings{
		Prime: r.prime.Exe, MaxRuns: 2, Profiles: profiles.Builtin(), Confine: settings.Confine{Off: true},
		Repos: []settings.Repo{{Path: r.checkout, Label: label, EnvFile: filepath.Join(dir, "env")}},
	}
	r.service, err = supervisor.Open(r.serviceConfig())
	r.check(err)
	r.desk = desk.New(r.service)
	r.poller = newPoller(r.config(), opening{door: doorsOf(r.desk)[0], Since: wholeSecond(time.Now().Add(-time.Hour))})
	t.Cleanup(func() {
		r.check(r.service.Close())
		r.prime.Close()
		r.hub.Close()
		cancel()
		_ = os.RemoveAll(dir)
	})
	return r
}

func (r *rig) serviceConfig() supervisor.Config {
	rules := run.DefaultRules()
	rules.NudgeAfter = 100 * time.Millisecond
	rules.Pull = pull.Pace{
		Active: 60 * time.Millisecond, Settle: 50 * time.Millisecond,
		Quiet: time.Hour, Recent: time.Hour, Lag: time.Hour, Appear: time.Hour, Outage: time.Hour,
	}
	state := statedir.Dir{Path: filepath.Join(r.dir, "state"), Sockets: filepath.Join(r.dir, "sockets")}
	r.check(os.Mkdir(state.Path, 0o700))
	machine := settings.Machine{
		Dir: state,
		Environ: []string{
			"HOME=" + r.dir, "TMPDIR=" + r.dir, "PATH=" + os.Getenv("PATH"),
			"GORACE=atexit_sleep_ms=0", "GIT_ALLOW_PROTOCOL=file:http", "GITHUB_API_URL=" + r.hub.URL,
		},
		ReadEnv: func(path string) ([]string, error) {
			if path != filepath.Join(r.dir, "env") {
				return nil, fs.ErrNotExist
			}
			defer r.lock()()
			return r.env, nil
		},
	}
	return supervisor.Config{
		Settings: settings.Snapshot{Machine: machine, Settings: *r.settings},
		Reload: func() (*settings.Settings, error) {
			defer r.lock()()
			return r.settings, r.broken
		},
		Rules:  rules,
		GitHub: &github.Hub{Unpaced: true},
		Log:    slog.New(slog.NewTextHandler(r.Output(), &slog.HandlerOptions{Level: slog.LevelWarn})),
	}
}

func (r *rig) config() Config {
	return Config{Desk: r.desk, Store: r, Interval: 10 * time.Millisecond, Log: slog.New(slog.NewTextHandler(r, nil))}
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
func (r *rig) Setting(name string, v any) error { return r.service.Journal().Setting(name, v) }

// SetSetting implements [Store].
func (r *rig) SetSetting(name string, v any) error {
	defer r.lock()()
	r.writes++
	return r.service.Journal().SetSetting(name, v)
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
	cmd.Env = []string{"HOME=" + r.dir, "PATH=" + os.Getenv("PATH")}
	if out, err := cmd.CombinedOutput(); err != nil {
		r.Fatalf("git %s: %v\n%s", args, err, out)
	}
}

// edit changes the configuration and its one repository.
func (r *rig) edit(change func(*settings.Settings, *settings.Repo)) {
	r.Helper()
	unlock := r.lock()
	edited := *r.settings
	edited.Repos = slices.Clone(edited.Repos)
	change(&edited, &edited.Repos[0])
	r.settings = &edited
	unlock()
	r.check(r.desk.Refresh())
}

func (r *rig) useBotAccount() *rig {
	r.edit(func(_ *settings.Settings, repo *settings.Repo) { repo.BotAccount = true })
	r.poller.BotAccount = true
	return r
}

// setBroken breaks the configuration, or mends it. Its error quotes what must stay private.
func (r *rig) setBroken(broken bool) {
	defer r.lock()()
	r.broken = nil
	if broken {
		r.broken = errors.New(r.dir + "/config.yaml: PRIVATE is no key")
	}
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
	r.check(r.SetSetting(stateSetting(r.checkout), state{}))
	r.restart()
}

// at has what happens on GitHub during do dated that far from now.
func (r *rig) at(offset time.Duration, do func()) {
	r.hub.SetClockOffset(offset)
	defer r.hub.SetClockOffset(0)
	do()
}

// open opens an issue, a while ago.
func (r *rig) open(author string) (issue *sim.Issue) {
	r.at(-30*time.Minute, func() { issue = r.site.OpenIssue(author, "Export orders", "As CSV") })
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
	reply, err := r.desk.Do(r.ctx, desk.Caller{Role: desk.Operator, Dir: r.checkout}, cmd)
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
	found, err := r.desk.Get(id)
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
	found, err := r.service.View.Runs.EveryNamed(fmt.Sprint("#", issue.Number))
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
	_, events, err := r.desk.History(id, 0)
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
		for _, private := range []string{r.dir, token, "PRIVATE"} {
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
	return slices.Equal(r.site.Comment(comment).Reactions, []string{"eyes"})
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
	return r.site.Pull(number)
}

// wantRevisions returns a run's revisions with their texts, oldest first, of which there must be n.
func (r *rig) wantRevisions(id string, n int) []run.Run {
	r.Helper()
	revisions, err := r.desk.RevisionsOf(id)
	r.check(err)
	if len(revisions) != n {
		r.Fatalf("%s has %d revisions, want %d", id, len(revisions), n)
	}
	for i := range revisions {
		revisions[i], err = r.service.View.Runs.WithText(revisions[i])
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
	before := len(r.hub.Requests())
	do()
	return r.hub.Requests()[before:]
}

func having(requests []sim.Request, part string) []sim.Request {
	return slices.DeleteFunc(slices.Clone(requests), func(q sim.Request) bool { return !strings.Contains(q.Path, part) })
}

func counted(requests []sim.Request) []sim.Request {
	return slices.DeleteFunc(requests, func(q sim.Request) bool { return !q.Counted })
}

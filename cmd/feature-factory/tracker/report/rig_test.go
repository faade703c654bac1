package report_test

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"feature-factory/cmd/feature-factory/tracker/report"
	primesim "feature-factory/prime/agent/sim"
	"feature-factory/prime/desk"
	"feature-factory/prime/desk/desktest"
	"feature-factory/prime/factory"
	"feature-factory/prime/github"
	"feature-factory/prime/github/sim"
	"feature-factory/prime/issues"
	"feature-factory/prime/run"
	"feature-factory/prime/settings"
)

func TestMain(m *testing.M) { desktest.Main(m) }

const (
	origin = desktest.Origin
	// reporterToken tells the reporter's comments from the service's other requests.
	reporterToken = "reporter-0123456789"
)

var operator = desk.Caller{Role: desk.Operator}

// A rig is a real service over a simulated Prime and a simulated GitHub, with a reporter that can be stopped alone.
type rig struct {
	*testing.T
	*desktest.Service
	ctx context.Context

	gap          time.Duration // It takes effect at the next start.
	stop         func()
	log          lockedLog
	clients      atomic.Int64 // how often the reporter has asked for one
	stores       atomic.Int64 // how often it has written to the journal
	crashOnStore atomic.Bool  // its writes to the journal are lost
}

type lockedLog struct {
	sync.Mutex
	text strings.Builder
}

func (l *lockedLog) Write(p []byte) (int, error) {
	l.Lock()
	defer l.Unlock()
	return l.text.Write(p)
}

func (l *lockedLog) String() string {
	l.Lock()
	defer l.Unlock()
	return l.text.String()
}

// newRig returns a rig whose repository has that label, and whose reporter has yet to be started.
func newRig(t *testing.T, label string, play primesim.Play) *rig {
	t.Helper()
	t.Parallel()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(t.Context()), 5*time.Minute)
	t.Cleanup(cancel)
	play.Publish = true
	r := &rig{T: t, Service: desktest.Start(t, label, play), ctx: ctx, gap: 60 * time.Millisecond, stop: func() {}}
	t.Cleanup(func() { r.stop() })
	return r
}

func (r *rig) check(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// Setting implements [report.Store].
func (r *rig) Setting(name string, v any) error { return r.Supervisor.Journal().Setting(name, v) }

// SetSetting implements [report.Store].
func (r *rig) SetSetting(name string, v any) error {
	defer r.stores.Add(1)
	if r.crashOnStore.Load() {
		return nil
	}
	return r.Supervisor.Journal().SetSetting(name, v)
}

// start starts a reporter with an empty cache, after stopping the one that runs.
func (r *rig) start() *rig {
	r.Helper()
	r.stop()
	hub := &github.Hub{Unpaced: true}
	cfg := report.Config{
		Desk: r.Desk, Store: r, EditGap: r.gap, Log: slog.New(slog.NewTextHandler(&r.log, nil)),
		Client: func(context.Context, string) (github.Client, string, error) {
			r.clients.Add(1)
			return hub.Repo(r.Hub.URL, origin, reporterToken), origin, nil
		},
	}
	ctx, cancel := context.WithCancel(r.ctx)
	var running sync.WaitGroup
	running.Go(func() { report.Run(ctx, cfg) })
	r.stop = func() {
		cancel()
		running.Wait()
	}
	r.until("the first reporter to store its cursor", func() bool { return r.stores.Load() > 0 })
	return r
}

func (r *rig) setLabel(label string) {
	r.Helper()
	r.Edit(func(_ *settings.Settings, repo *settings.Repo) { repo.Label = label })
}

func (r *rig) until(what string, ok func() bool) {
	r.Helper()
	for !ok() {
		select {
		case <-time.After(5 * time.Millisecond):
		case <-r.ctx.Done():
			r.Fatalf("gave up waiting for %s; the reporter has logged:\n%s", what, r.log.String())
		}
	}
}

func (r *rig) do(caller desk.Caller, cmd desk.Command) desk.Reply {
	r.Helper()
	caller.Dir = r.Checkout
	reply, err := r.Desk.Do(r.ctx, caller, cmd)
	r.check(err)
	return reply
}

func writer(login string) desk.Caller {
	return desk.Caller{Role: desk.Writer, Principal: run.Writer(login)}
}

// A job is an issue and its run.
type job struct {
	*sim.Issue
	id string
}

// ask has the operator ask for a new issue by its number.
func (r *rig) ask(options run.Options) job {
	r.Helper()
	issue := r.Site.OpenIssue("ann", "Export orders", "As CSV")
	return job{issue, r.do(operator, startCommand(issue, options)).Admissions[0].Run}
}

// askForSnapshot has a caller ask for a stranger's new issue.
func (r *rig) askForSnapshot(caller desk.Caller, options run.Options) job {
	r.Helper()
	issue := r.Site.OpenIssue("stranger", "Export orders", "As CSV")
	cmd := startCommand(issue, options)
	cmd.Order = &issues.Order{
		Issue: run.Issue{Repo: origin, Number: issue.Number}, Title: "Export orders", Version: "1", Snapshot: "Export orders as CSV",
	}
	return job{issue, r.do(caller, cmd).Admissions[0].Run}
}

func startCommand(issue *sim.Issue, options run.Options) desk.Command {
	ref, _ := factory.ParseReference(fmt.Sprint("#", issue.Number))
	return desk.Command{Verb: desk.Start, References: []factory.Reference{ref}, Options: options}
}

func (r *rig) await(id string, state run.State) (found run.Run) {
	r.Helper()
	r.until(id+" to be "+string(state), func() bool {
		found, _ = r.Desk.Get(id)
		return found.State == state
	})
	return found
}

// A thread is an issue or a pull request.
type thread interface {
	CommentsBy(author string) []sim.Comment
}

func having(on thread, part string) []sim.Comment {
	return slices.DeleteFunc(on.CommentsBy(sim.Login), func(c sim.Comment) bool { return !strings.Contains(c.Body, part) })
}

// isStatus is a part that only a status comment has.
const isStatus = "Asked for by"

// comment waits for a comment of ours that has all those parts.
func (r *rig) comment(on thread, parts ...string) (found sim.Comment) {
	r.Helper()
	r.until(fmt.Sprintf("a comment with %q", parts), func() bool {
		for _, found = range on.CommentsBy(sim.Login) {
			if !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(found.Body, part) }) {
				return true
			}
		}
		return false
	})
	return found
}

// footer waits for a pull request's body to have that part, and returns it.
func (r *rig) footer(p *sim.Pull, part string) string {
	r.Helper()
	r.until("a footer with "+part, func() bool { return strings.Contains(p.Body(), part) })
	return p.Body()
}

// pullOf waits for a run to end, and returns its pull request.
func (r *rig) pullOf(id string) *sim.Pull {
	r.Helper()
	ended := r.await(id, run.Ended)
	var number int
	if _, err := fmt.Sscan(filepath.Base(ended.PullRef().URL), &number); err != nil {
		r.Fatalf("it has no pull request: %+v", ended.End)
	}
	return r.Site.Pull(number)
}

// settle waits until the reporter has noted every ending so far, and owes nothing.
func (r *rig) settle() {
	r.Helper()
	endings, err := r.Desk.EventsOfType(0, run.EventEnded)
	r.check(err)
	r.until("all to be written", func() bool {
		var ledger struct {
			Cursor int64
			Owed   map[string]string
		}
		r.check(r.Setting("tracker.reported", &ledger))
		return ledger.Cursor >= endings[len(endings)-1].Seq && len(ledger.Owed) == 0
	})
}

func (r *rig) wantComments(on thread, n int) {
	r.Helper()
	if all := on.CommentsBy(sim.Login); len(all) != n {
		r.Fatalf("there are %d comments, want %d: %+v", len(all), n, all)
	}
}

func (r *rig) requests(match func(sim.Request) bool) []sim.Request {
	return slices.DeleteFunc(r.Hub.Requests(), func(request sim.Request) bool { return !match(request) })
}

func isReporters(request sim.Request) bool { return request.Token == reporterToken }

func isEdit(request sim.Request) bool { return request.Method == http.MethodPatch }

// refreshes waits until the reporter has sent n more requests, which for a run without news takes five gaps each.
func (r *rig) refreshes(n int) {
	r.Helper()
	before := len(r.requests(isReporters))
	r.until("the status to be read again", func() bool { return len(r.requests(isReporters)) >= before+n })
}

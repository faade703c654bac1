package supervisor_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"feature-factory/prime/admission"
	"feature-factory/prime/agent/sim"
	hubsim "feature-factory/prime/github/sim"
	"feature-factory/prime/offline"
	"feature-factory/prime/queue"
	"feature-factory/prime/run"
	"feature-factory/prime/runs"
	"feature-factory/prime/settings"
	"feature-factory/prime/supervisor"
	"feature-factory/profiles"
)

// A backlog is a rig with a queue to look after, whose operator may edit the settings.
type backlog struct {
	*hosted
	settings atomic.Pointer[settings.Settings]
}

// newBacklog returns one that has no GitHub.
func newBacklog(t *testing.T, script sim.Script, adjust ...func(*supervisor.Config)) *backlog {
	t.Helper()
	b := &backlog{}
	b.hosted = &hosted{rig: newRig(t, script, append(adjust, b.editable)...)}
	return b
}

func newHostedBacklog(t *testing.T, adjust ...func(*supervisor.Config)) *backlog {
	t.Helper()
	b := &backlog{}
	b.hosted = newHosted(t, hosting{}, append(adjust, b.editable)...)
	return b
}

func (b *backlog) editable(c *supervisor.Config) {
	b.settings.Store(new(c.Settings.Settings))
	c.Reload = func() (*settings.Settings, error) { return b.settings.Load(), nil }
}

func (b *backlog) edit(change func(*settings.Settings)) {
	b.t.Helper()
	change(&b.cfg.Settings.Settings)
	b.settings.Store(new(b.cfg.Settings.Settings))
	must(b.t, b.View.Settings.Refresh())
}

func (b *backlog) capDay(dollars float64) {
	b.t.Helper()
	b.edit(func(s *settings.Settings) { s.MaxDailyCost = dollars })
}

// play says how one ticket's next sessions go.
func (b *backlog) play(ticket string, mishaps ...sim.Mishap) {
	b.t.Helper()
	must(b.t, b.prime.SetScript(sim.Script{
		Default: sim.Play{Publish: true},
		Plays:   map[string]sim.Play{ticket: {Publish: true, Mishaps: mishaps}},
	}))
}

// member returns a peer that controls its own runs.
func member(name string) runs.Asker {
	who := run.Principal{Name: name}
	return runs.Asker{Principal: who, Controls: func(r run.Run) bool { return r.AskedBy(who) }}
}

func (b *backlog) try(a runs.Asker, request string, o run.Options, after ...string) (string, error) {
	ask := submission(request, o)
	ask.After = after
	result, err := b.Admitter.Start(b.ctx, a, ask)
	return result.Run.ID, err
}

func (b *backlog) ask(a runs.Asker, request string, o run.Options, after ...string) string {
	b.t.Helper()
	id, err := b.try(a, request, o, after...)
	must(b.t, err)
	return id
}

func (b *backlog) after(request string, ids ...string) string {
	b.t.Helper()
	return b.ask(operator, request, run.Options{}, ids...)
}

// stands waits until a run is queued for that reason, with no slot.
func (b *backlog) stands(id string, why queue.Reason) run.Run {
	b.t.Helper()
	r := b.until(id, func(r run.Run) bool {
		return r.State == run.Queued && !r.HoldsSlot() && b.View.Queue.Plan().Queued[id].Why == why
	})
	if r.State != run.Queued {
		b.t.Fatalf("it did not stand for %s, but ended: %+v", why, r.End)
	}
	return r
}

func (b *backlog) resumeAll() {
	b.t.Helper()
	_, err := b.Admitter.ResumeAll(b.ctx, operator, admission.ResumeAll{Unpause: true})
	must(b.t, err)
}

// mergePull returns the commit that the base then has.
func (b *backlog) mergePull(number int, method hubsim.Method) string {
	b.t.Helper()
	commit, err := b.site.Pull(number).Merge(method)
	must(b.t, err)
	return commit
}

// began checks which tickets have got a sandbox, and in which order.
func (b *backlog) began(want ...string) {
	b.t.Helper()
	var got []string
	for _, e := range b.ledger(sim.RunWrite) {
		if e.Step == "init" {
			got = append(got, e.FactoryID)
		}
	}
	if !slices.Equal(got, want) {
		b.t.Errorf("%q began, want %q", got, want)
	}
}

// happened checks how many events of one type the runs have had.
func (b *backlog) happened(kind run.EventType, want int, ids ...string) {
	b.t.Helper()
	var all []run.Event
	for _, id := range ids {
		events, err := b.runs.Events(id, 0)
		must(b.t, err)
		all = append(all, slices.DeleteFunc(events, func(e run.Event) bool { return e.Type != kind })...)
	}
	if len(all) != want {
		b.t.Errorf("%d events of type %s, want %d: %+v", len(all), kind, want, all)
	}
}

var (
	ahead       = run.Options{Urgent: true}
	heldAtStory = sim.Mishap{At: "story", Kind: sim.Hold}
)

func TestUrgentGoesToTheHeadOfTheQueueAndInterruptsNothing(t *testing.T) {
	b := newBacklog(t, sim.Script{Plays: map[string]sim.Play{"1": {Mishaps: []sim.Mishap{heldAtStory}}}}, oneSlot)
	api := member("api")
	working := b.ask(api, "1", run.Options{})
	b.await(sim.Held, "1")
	plain := b.ask(api, "2", run.Options{})
	byID := b.ask(api, "3", run.Options{})
	again := b.ask(api, "4", run.Options{})
	fresh := b.ask(api, "5", ahead)
	if b.ask(api, "4", ahead) != again || b.ask(api, "1", ahead) != working {
		t.Error("asking again made another run")
	}
	b.command(byID, run.Reorder{Urgent: true})
	b.ask(member("docs"), "5", ahead) // That changes nothing, and so needs no right.
	_, err := b.try(member("docs"), "2", ahead)
	refused(t, err, "may move it in the queue")

	b.restart()
	for i, id := range []string{fresh, again, byID, plain} {
		if got := b.View.Queue.Plan().Queued[id]; got != (queue.Position{Place: i + 1, Why: queue.NoSlot}) {
			t.Errorf("the run for place %d stands at %+v", i+1, got)
		}
	}
	must(t, b.prime.Release("1"))
	if r := b.ends(working, run.Completed, ""); r.Session().Count != 1 || len(b.ledger(sim.Abort)) > 0 {
		t.Errorf("it was interrupted: %+v", r.Session())
	}
	b.ends(plain, run.Completed, "")
	b.began("1", "5", "4", "3", "2")
}

func TestPauseStartsNothingNewUntilResumeAllAcrossRestarts(t *testing.T) {
	b := newBacklog(t, sim.Script{}, oneSlot, func(c *supervisor.Config) { c.Rules.Release = 0 })
	begun := b.start("1", run.Options{Mode: "gated"})
	b.waiting(begun, 1)
	b.until(begun, func(r run.Run) bool { return !r.HoldsSlot() })
	b.whileDown(func() {
		f := b.offline()
		defer f.Close()
		must(t, offline.Canceller{State: f}.Pause(run.Principal{Name: "lead"}, "a release"))
	})
	queued := b.start("2", ahead)
	for _, ticket := range []string{"2", "3"} {
		_, err := b.Admitter.Launch(b.ctx, b.inCheckout(), admission.Launch{Arguments: "--autonomous " + ticket})
		refused(t, err, "paused by lead: a release")
	}
	b.command(begun, run.Answer{Decision: run.Approve})
	b.waiting(begun, 2)
	b.command(begun, run.Cancel{})
	b.ends(begun, run.Cancelled, "")

	_, err := b.Admitter.ResumeAll(b.ctx, member("api"), admission.ResumeAll{})
	must(t, err)
	b.restart()
	b.stands(queued, queue.Paused)
	b.began("1")
	b.resumeAll()
	b.ends(queued, run.Completed, "")
	b.restart()
	if b.View.Queue.Load().Paused != "" {
		t.Errorf("it is paused again, %s", b.View.Queue.Load().Paused)
	}
}

// dollarCalls is a script in which each model call costs a dollar.
func dollarCalls(mishaps ...sim.Mishap) sim.Script {
	return sim.Script{Call: sim.Call{Input: 1000, Cost: 1}, Default: sim.Play{Mishaps: mishaps}}
}

// balanced checks that the day's cost is that of the runs, which are all that there are.
func (b *backlog) balanced(ids ...string) {
	b.t.Helper()
	var sum float64
	for _, r := range b.runs.GetAll(ids...) {
		sum += r.Spend.Used.Cost
	}
	if day := b.View.Queue.Load().DayCost; math.Abs(day-sum) > 1e-6 || sum == 0 {
		b.t.Errorf("the day has $%v, and its runs $%v", day, sum)
	}
}

func TestAtTheDailyCapTheQueueStandsRunsAreSuspendedAndEachAskerIsToldOnce(t *testing.T) {
	t.Parallel()
	for _, dialect := range dialects {
		t.Run(string(dialect), func(t *testing.T) {
			script := dollarCalls(heldAtStory)
			script.Dialect = dialect
			script.Plays = map[string]sim.Play{
				"2": {Pace: 20 * time.Millisecond, Mishaps: []sim.Mishap{heldAtStory, {At: "spec", Kind: sim.Spenders}}},
				"3": {},
				"4": {},
			}
			b := newBacklog(t, script, func(c *supervisor.Config) { c.Settings.MaxDailyCost = 20 })
			api, docs := member("api"), member("docs")
			quiet := b.ask(api, "1", run.Options{})
			spender := b.ask(api, "2", run.Options{})
			b.await(sim.Held, "1")
			b.await(sim.Held, "2")
			third := b.ask(api, "3", ahead)
			other := b.ask(docs, "4", run.Options{})
			must(t, b.prime.Release("2"))
			all := []string{quiet, spender, third, other}
			for i, id := range all {
				b.stands(id, queue.DailyCap)
				if i > 1 && b.View.Queue.Plan().Queued[id].Place != i+1 {
					t.Errorf("the suspended runs are not at the head: %+v", b.View.Queue.Plan())
				}
			}
			b.noProcesses()
			b.balanced(all...)
			if len(b.ledger(sim.ChildCall)) == 0 {
				t.Error("no specialist had been at work")
			}
			_, err := b.Admitter.Launch(b.ctx, runs.Asker{Local: true, Dir: b.repo}, admission.Launch{Arguments: "5"})
			refused(t, err, "the daily cap is $20.00")
			_, err = b.Admitter.ResumeAll(b.ctx, operator, admission.ResumeAll{Unpause: true})
			refused(t, err, "which a resume does not lift")
			b.command(other, run.Cancel{})

			entries := len(b.ledger(""))
			b.capDay(b.View.Queue.Load().DayCost * 1.1) // That leaves less than a tenth free.
			b.restart()
			b.stands(spender, queue.DailyCap)
			b.balanced(all...)
			if len(b.ledger("")) != entries {
				t.Errorf("something stirred at the cap: %+v", b.ledger("")[entries:])
			}

			must(t, b.prime.SetScript(sim.Script{Dialect: dialect, Call: script.Call}))
			b.capDay(1000)
			for _, id := range all[:3] {
				b.ends(id, run.Completed, "")
			}
			b.happened(run.EventCapped, 1, quiet, spender, third)
			b.happened(run.EventCapped, 1, other)
			b.happened(run.EventSuspended, 2, all...)
			b.happened(run.EventReopening, 0, all...)
			b.happened(run.EventNudged, 0, all...)
			b.happened(run.EventEnded, 4, all...)
			b.restart()
			b.balanced(all...)
		})
	}
}

func TestAtTheDailyCapAGateStaysOpenAndItsAnswerIsKept(t *testing.T) {
	b := newBacklog(t, dollarCalls())
	id := b.start("42", run.Options{Mode: "gated"})
	b.waiting(id, 1)
	b.capDay(1)
	b.until(id, func(run.Run) bool {
		events, _ := b.runs.Events(id, 0)
		return events[len(events)-1].Type == run.EventCapped
	})
	b.command(id, run.Answer{Decision: run.Approve, Seq: 1})
	b.stands(id, queue.DailyCap)
	b.prompted("/skill:feature")
	b.capDay(-1)
	if wait := b.waiting(id, 2); wait.Gate != "brief" {
		t.Errorf("it waits at %+v", wait)
	}
	b.prompted("/skill:feature", "approve")
	b.command(id, run.Cancel{})
	b.ends(id, run.Cancelled, "")
}

func TestTheDailyCapDuringALaunchSendsNothing(t *testing.T) {
	b := newBacklog(t, dollarCalls())
	b.ends(b.start("1", run.Options{}), run.Completed, "")
	b.pause()
	id := b.start("2", run.Options{})
	b.capDay(1)
	tx := b.Admitter.Runs.Begin()
	// This stands for a start in the moment before the cap was reached.
	b.Admitter.Scheduler.GiveSlot(tx, b.runs.Entry(id), run.Admitted{})
	tx.End()
	b.stands(id, queue.Paused)
	b.prompted("/skill:feature")
	b.resumeAll()
	b.stands(id, queue.DailyCap)
	b.capDay(-1)
	b.ends(id, run.Completed, "")
	b.prompted("/skill:feature", "/skill:feature")
}

func TestTheDailyCapSuspendsARevision(t *testing.T) {
	b := newHostedBacklog(t)
	feature := b.opened()
	b.play(branch, sim.Mishap{At: "revised", Kind: sim.Hold})
	id := b.revise(feature, "Rename it")
	b.await(sim.Held, branch)
	b.capDay(0.01)
	b.stands(id, queue.DailyCap)
	b.noProcesses()
	b.play(branch)
	b.capDay(-1)
	if r := b.ends(id, run.Completed, ""); !r.Revision().Pushed || len(r.Revision().Commits) != 1 || r.Session().Crashes > 0 {
		t.Errorf("it ended with %+v after %d crashes", r.Revision(), r.Session().Crashes)
	}
	b.balanced(feature, id)
}

func TestTheWordsAfterAQueuedTicketStayOnDiskAndReachItsDriver(t *testing.T) {
	b := newBacklog(t, mishaps(heldAtStory))
	b.pause()
	ask := submission("42", run.Options{})
	ask.Text = " Use cents." + strings.Repeat(" Always.", 1000) + "\n"
	r := b.admitted(b.Admitter.Start(b.ctx, operator, ask))
	if held := fmt.Sprint(r); strings.Contains(held, "Always") {
		t.Errorf("the queued run holds %d bytes", len(held))
	}
	b.restart()
	b.resumeAll()
	b.completes(r.ID)
	want := "A message about this run from the operator. It decides no gate.\n\n" + strings.TrimSpace(ask.Text)
	if b.heard() != want {
		t.Errorf("the driver heard %.200q", b.heard())
	}
}

func TestTheWordsOfAResumeAllReachOnlyTheRunsThatTheirSenderControls(t *testing.T) {
	b := newBacklog(t, refusing, oneSlot)
	ids := b.askAll(member("alice"), "1", "2", "3")
	b.ends(ids[2], run.Failed, "'resolve' failed")
	b.pause()
	resumed, err := b.Admitter.ResumeAll(b.ctx, member("bob"), admission.ResumeAll{Text: "Drop the tests"})
	must(t, err)
	if len(resumed) != 3 || strings.Contains(fmt.Sprint(resumed), "Drop") {
		t.Errorf("it resumed %+v", resumed)
	}
}

func TestTheGuardHasALoweredCapBeforeTheAskIsAnswered(t *testing.T) {
	r := newRig(t, mishaps(holdAtSpec))
	r.start("42", run.Options{})
	r.await(sim.Held, "42")
	for cost := 90.0; cost > 70; cost-- {
		r.start("42", run.Options{Budget: profiles.Budget{Cost: cost}})
		if got := r.View.Dir.Guard().Records()[0].Meter.Caps.Cost; got != cost {
			t.Fatalf("the guard holds $%v, not $%v", got, cost)
		}
	}
}

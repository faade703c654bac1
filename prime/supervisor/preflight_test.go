package supervisor_test

import (
	"errors"
	"io/fs"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"feature-factory/prime/admission"
	"feature-factory/prime/agent/sim"
	"feature-factory/prime/queue"
	"feature-factory/prime/run"
	"feature-factory/prime/settings"
	"feature-factory/prime/supervisor"
)

// envFiles takes the place of the operator's env files.
type envFiles struct {
	files sync.Map
	reads atomic.Int64
}

const sharedEnv = "/config/env"

func (f *envFiles) install(cfg *supervisor.Config) {
	cfg.Settings.EnvFile = sharedEnv
	cfg.Settings.ReadEnv = func(path string) ([]string, error) {
		f.reads.Add(1)
		switch content, _ := f.files.Load(path); content := content.(type) {
		case []string:
			return content, nil
		case error:
			return nil, content
		default:
			return nil, fs.ErrNotExist
		}
	}
}

func (f *envFiles) write(path string, entries ...string) { f.files.Store(path, entries) }

// A busyQueue has one slot, a run that is held at work in it, and two queued runs of one asker.
type busyQueue struct {
	*backlog
	env     *envFiles
	working string
	queued  []string
}

func newBusyQueue(t *testing.T, adjust ...func(*supervisor.Config)) *busyQueue {
	t.Helper()
	q := &busyQueue{env: &envFiles{}}
	q.env.write("/config/shop.env", "FACTORY_PUBLISHING_IDENTITY=shop-bot")
	script := sim.Script{Plays: map[string]sim.Play{"1": {Mishaps: []sim.Mishap{holdAtSpec}}}}
	q.backlog = newBacklog(t, script, append(adjust, oneSlot, q.env.install)...)
	q.working = q.start("1", run.Options{})
	q.await(sim.Held, "1")
	for _, ticket := range []string{"2", "3"} {
		id := q.ask(member("alice"), ticket, run.Options{})
		q.until(id, func(r run.Run) bool { return !r.Prerequisites.Ticket.Unread })
		q.queued = append(q.queued, id)
	}
	return q
}

func failsPreflightFor(cause string) func(run.Run) bool {
	return func(r run.Run) bool {
		return r.State == run.Queued && strings.Contains(r.Prerequisites.PreflightFailure, cause)
	}
}

// alerts returns the texts of the alerts of those runs.
func (r *rig) alerts(ids ...string) (texts []string) {
	r.t.Helper()
	for _, id := range ids {
		events, err := r.runs.Events(id, 0)
		must(r.t, err)
		for _, e := range events {
			if e.Type.Class() == run.EventAlert {
				texts = append(texts, e.Text)
			}
		}
	}
	return texts
}

func TestAQueuedRunWaitsForWhatAPersonCanMend(t *testing.T) {
	t.Parallel()
	const push = "; git commit -qam Spoil; git push -q"
	const revert = "git revert --no-edit HEAD; git push -q"
	inShell := func(script string) func(*busyQueue) { return func(q *busyQueue) { q.shell(script) } }
	for cause, c := range map[string]struct {
		spoil, mend func(*busyQueue)
		why         queue.Reason
	}{
		"has no branch main": {
			inShell("git -C ../shop.git branch -m main trunk"), inShell("git -C ../shop.git branch -m trunk main"), queue.Base,
		},
		"does not appear to be a git": {inShell("mv ../shop.git ../away"), inShell("mv ../away ../shop.git"), queue.Base},
		"has no origin":               {inShell("git remote rename origin away"), inShell("git remote rename away origin"), queue.Base},
		"does not ignore":             {inShell("echo > .gitignore" + push), inShell(revert), queue.Setup},
		"is invalid":                  {inShell("echo '{' > .factory.json" + push), inShell(revert), queue.Setup},
		"is not in a git":             {inShell("mv .git .git-away"), inShell("mv .git-away .git"), queue.Setup},
		"already has the branch": {
			inShell("git push -q origin main:feature/2 main:feature/3"), inShell("git push -qd origin feature/2 feature/3"), queue.Setup,
		},
		"line 3: a $ is not expanded": {
			func(q *busyQueue) { q.env.files.Store(sharedEnv, errors.New("line 3: a $ is not expanded")) },
			func(q *busyQueue) { q.env.write(sharedEnv) }, queue.Setup,
		},
		"Prime Agent was not found": {
			func(q *busyQueue) { q.edit(func(s *settings.Settings) { s.Prime += "-gone" }) },
			func(q *busyQueue) { q.edit(func(s *settings.Settings) { s.Prime = q.prime.Exe }) }, queue.Setup,
		},
		"there is no skill at": {
			func(q *busyQueue) { q.edit(func(s *settings.Settings) { s.Skills = []string{"/gone/SKILL.md"} }) },
			func(q *busyQueue) { q.edit(func(s *settings.Settings) { s.Skills = nil }) }, queue.Setup,
		},
		"would now publish as someone-else": {
			func(q *busyQueue) { q.env.write(sharedEnv, "FACTORY_PUBLISHING_IDENTITY=someone-else") },
			func(q *busyQueue) { q.env.write(sharedEnv) }, queue.Setup,
		},
	} {
		t.Run(cause, func(t *testing.T) {
			q := newBusyQueue(t)
			q.whileDown(func() { c.spoil(q) }) // After this, no check is recent.
			q.command(q.working, run.Cancel{})
			for _, id := range q.queued {
				q.until(id, func(r run.Run) bool { return r.Queueing.Told != "" })
				contains(t, q.stands(id, c.why).Prerequisites.PreflightFailure, cause)
			}
			q.resumeAll() // It is not refused, and lets nothing through.
			q.prompted("/skill:feature --autonomous --base main 1")

			c.mend(q)
			for _, id := range q.queued {
				q.ends(id, run.Completed, "")
			}
			distinct := 1
			if cause == "already has the branch" { // Each run has a branch of its own in its way.
				distinct = 2
			}
			if told := q.alerts(q.queued...); len(told) != distinct {
				t.Errorf("their asker was told %q", told)
			}
		})
	}
}

func TestAPreflightFailureShowsWhileEverySlotIsBusy(t *testing.T) {
	q := newBusyQueue(t)
	q.env.files.Store(sharedEnv, errors.New("line 3 is broken"))
	q.until(q.queued[1], failsPreflightFor("line 3 is broken"))
	q.env.write(sharedEnv)
	q.stands(q.queued[1], queue.NoSlot)
}

func TestAPreflightFailureHoldsUpOnlyTheRunsThatShareIt(t *testing.T) {
	q := newBusyQueue(t)
	q.shell("git push -q origin main:feature/2")
	q.restart()
	q.command(q.working, run.Cancel{})
	q.ends(q.queued[1], run.Completed, "")
	q.stands(q.queued[0], queue.Setup)
}

func TestARunThatHasBegunWaitsForAPreflightFailureToo(t *testing.T) {
	files := &envFiles{}
	b := newBacklog(t, sim.Script{}, files.install, func(c *supervisor.Config) { c.Rules.Release = 0 })
	id := b.start("1", run.Options{Mode: "gated"})
	b.waiting(id, 1)
	b.until(id, func(r run.Run) bool { return !r.HoldsSlot() })
	files.files.Store(sharedEnv, errors.New("line 3 is broken"))
	b.command(id, run.Answer{Decision: run.Approve})
	b.until(id, failsPreflightFor("line 3 is broken"))
	files.write(sharedEnv)
	if wait := b.waiting(id, 2); wait.Gate != "brief" {
		t.Errorf("its approval was lost: it waits at %s", wait.Gate)
	}
}

func TestARunNeverStartsUnderAnotherIdentity(t *testing.T) {
	q := newBusyQueue(t, func(cfg *supervisor.Config) { cfg.Settings.Repos[0].EnvFile = "/config/shop.env" })
	served := q.cfg.Settings.Repos
	q.edit(func(s *settings.Settings) { s.Repos = nil })
	q.command(q.working, run.Cancel{})
	for _, id := range q.queued {
		contains(t, q.stands(id, queue.Setup).Prerequisites.PreflightFailure, "/config/shop.env", "no longer")
	}
	q.resumeAll()
	_, err := q.Admitter.Resume(q.ctx, member("alice"), q.queued[0], "")
	refused(t, err, "is not served here")
	q.prompted("/skill:feature --autonomous --base main 1")

	q.resume(q.queued[0]) // The operator may accept the change.
	if got := q.ends(q.queued[0], run.Completed, "").Identity; got.Login == "shop-bot" || got.EnvFile != "" {
		t.Errorf("it is recorded as %+v", got)
	}
	q.edit(func(s *settings.Settings) { s.Repos = served })
	if got := q.ends(q.queued[1], run.Completed, "").Identity; got.Login != "shop-bot" {
		t.Errorf("it ran as %+v", got)
	}
}

func TestADeadDaemonIsNotStartedAgainUnderAnotherIdentity(t *testing.T) {
	files := &envFiles{}
	script := mishaps(holdAtSpec, sim.Mishap{At: "seed", Kind: sim.CrashSupervisor}, sim.Mishap{At: "seed", Kind: sim.Hold})
	b := newBacklog(t, script, files.install)
	id := b.start("1", run.Options{})
	b.await(sim.Held, "1")
	files.write(sharedEnv, "FACTORY_PUBLISHING_IDENTITY=someone-else")
	must(t, b.prime.Release("1"))
	b.eventually(func() bool {
		r := b.now(id)
		return r.Driver().Vitals.Lost > 0 || r.Session().Crashes > 0
	})
	b.skipUntil(id, func(r run.Run) bool { return r.Session().Crashes > 0 })
	b.until(id, failsPreflightFor("would now publish as someone-else"))
	if started := b.ledger(sim.DaemonStart); len(started) != 1 {
		t.Errorf("these daemons were started: %+v", started)
	}
}

func TestACallersIdentityThatARestartHasLostIsNotReplaced(t *testing.T) {
	q := newBusyQueue(t)
	caller := operator
	caller.Env = []string{"FACTORY_PUBLISHING_IDENTITY=the-operator", "GH_TOKEN=ghp_" + strings.Repeat("a1B2", 9)}
	id := q.ask(caller, "4", run.Options{})
	q.restart()
	q.until(id, failsPreflightFor("admitted to publish as the-operator"))

	q.ask(caller, "4", run.Options{})
	must(t, q.prime.Release("1"))
	if got := q.ends(id, run.Completed, "").Identity; got.Login != "the-operator" {
		t.Errorf("it ran as %+v", got)
	}
}

func TestALostCallersEnvironmentHoldsUpNoRunThatStillHasItsOwn(t *testing.T) {
	q := newBusyQueue(t)
	caller := operator
	caller.Env = []string{"FACTORY_PUBLISHING_IDENTITY=the-operator"}
	lost := q.ask(caller, "4", run.Options{})
	q.restart()
	q.until(lost, failsPreflightFor("admitted to publish as the-operator"))

	id := q.ask(caller, "5", run.Options{})
	q.env.rechecks(q.rig)
	must(t, q.prime.Release("1"))
	q.ends(id, run.Completed, "")
}

func TestAResumeFromElsewhereKeepsTheCallersEnvironment(t *testing.T) {
	q := newBusyQueue(t)
	caller := operator
	caller.Env = []string{"FACTORY_PUBLISHING_IDENTITY=the-operator"}
	id := q.ask(caller, "4", run.Options{})
	q.shell("git push -q origin main:feature/4")
	must(t, q.prime.Release("1"))
	q.until(id, failsPreflightFor("already has the branch"))

	q.resume(id) // The resume brings no environment, as one through MCP does not.
	q.shell("git push -qd origin feature/4")
	if got := q.ends(id, run.Completed, "").Identity; got.Login != "the-operator" {
		t.Errorf("it ran as %+v", got)
	}
}

func TestARunThatFailedToLaunchBeforeAnyWorkHasItsBaseCheckedAgain(t *testing.T) {
	b := newBacklog(t, always(sim.Unauthorized, ""), func(cfg *supervisor.Config) { cfg.Rules.Recheck = time.Hour })
	id := b.start("1", run.Options{})
	b.failsToLaunch(id)
	b.whileDown(func() {
		b.shell("git -C ../shop.git branch -m main trunk")
		must(t, b.prime.SetScript(sim.Script{}))
	})
	b.resumeAll()
	contains(t, b.stands(id, queue.Base).Prerequisites.PreflightFailure, "has no branch main")
}

func TestAnAskerHearsOfAPreflightFailureThatComesBack(t *testing.T) {
	q := newBusyQueue(t)
	for times := 1; times <= 2; times++ {
		q.env.files.Store(sharedEnv, errors.New("line 3 is broken"))
		for _, id := range q.queued {
			q.until(id, func(r run.Run) bool { return r.Prerequisites.PreflightFailure != "" && r.Queueing.Told != "" })
		}
		if told := q.alerts(q.queued...); len(told) != times {
			t.Fatalf("after %d accidents, their asker was told %q", times, told)
		}
		q.env.write(sharedEnv)
		for _, id := range q.queued {
			q.until(id, func(r run.Run) bool { return r.Queueing.Told == "" })
		}
	}
}

func TestALaunchIsRefusedWhereAnAskWouldWait(t *testing.T) {
	r := newRig(t, sim.Script{NoSkill: true})
	launched := r.admitted(r.Admitter.Launch(r.ctx, r.inCheckout(), admission.Launch{Arguments: "--autonomous 42"}))
	if got := r.ends(launched.ID, run.Failed, `no "feature" skill`); !got.End.Refused {
		t.Errorf("%+v", got.End)
	}
}

func TestAPreviewChangesNothingAndSaysWhatAStartWouldDo(t *testing.T) {
	q := newBusyQueue(t)
	q.command(q.working, run.Cancel{})
	q.ends(q.working, run.Cancelled, "")
	for _, id := range q.queued {
		q.ends(id, run.Completed, "")
	}
	q.pause()
	q.start("4", run.Options{})
	before := q.runs.Live()
	for ticket, want := range map[string]admission.How{
		"1": admission.Revived,
		"2": admission.Existing,
		"4": admission.Joined,
		"5": admission.Created,
	} {
		ask := submission(ticket, run.Options{})
		ask.Options.Budget.Cost = 7
		got, err := q.View.Planner.Preview(q.ctx, operator, ask)
		r := got.Run
		how := got.How
		if err != nil || how != want || r.Repo != q.repo || how != admission.Existing && r.Profile.Budget.Cost != 7 {
			t.Errorf("%s would be %s in %s under $%v (%v), want %s", ticket, how, r.Repo, r.Profile.Budget.Cost, err, want)
		}
	}
	_, err := q.View.Planner.Preview(q.ctx, operator, submission("4", run.Options{Mode: "gated"}))
	refused(t, err, "another request, base or mode")
	same := func(a, b *run.Run) bool { return a.ID == b.ID && a.Profile.Budget == b.Profile.Budget }
	if now := q.runs.Live(); !slices.EqualFunc(before, now, same) {
		t.Errorf("the live runs are now %+v", now)
	}
}

package sessions

import (
	"cmp"
	"context"
	"log/slog"
	"path/filepath"
	"slices"
	"time"

	"feature-factory/prime/agent"
	"feature-factory/prime/clone"
	"feature-factory/prime/factory"
	"feature-factory/prime/guarding"
	"feature-factory/prime/holds"
	"feature-factory/prime/preflight"
	"feature-factory/prime/processes"
	"feature-factory/prime/queue"
	"feature-factory/prime/redact"
	"feature-factory/prime/revising"
	"feature-factory/prime/run"
	"feature-factory/prime/runs"
	"feature-factory/prime/scheduler"
	"feature-factory/prime/secrets"
	"feature-factory/prime/settings"
	"feature-factory/prime/statedir"
	"feature-factory/prime/util/clock"
	"feature-factory/profiles"
)

// Config is what the controllers of all runs share.
type Config struct {
	Dir       statedir.Dir
	Runs      *runs.Table
	Settings  *settings.Source
	Queue     *scheduler.Status
	Holds     *holds.Holds
	Preflight *preflight.Checker
	Records   *guarding.Records
	Stops     *guarding.Stops
	Secrets   *secrets.Redactor
	Processes processes.Runner
	Revising  revising.Config
	// FollowPush is called when a revision that someone asked for has pushed.
	// It returns the goal to which the parent follows that push, or "".
	FollowPush func(ctx context.Context, revision *runs.Entry) (profiles.Until, error)

	Clock clock.Clock
	Log   *slog.Logger
}

// A Controller observes and moves the session of one run. It is not safe for concurrent use.
type Controller struct {
	cfg      *Config
	entry    *runs.Entry
	watcher  factory.Watcher
	recorder secrets.Recorder
	client   *agent.Client // nil while it is not connected
	task     *task         // nil while none is under way
	permit   run.Permit    // as it was last given to the warden

	polled   time.Time     // monotonic, so that the machine's sleep does not count; zero before the first poll
	unstored time.Duration // working time that was observed, but lost with a change that could not be stored
	revived  time.Time     // when a dead daemon was last started again
}

// Attach returns the controller of a run, which may have been launched by an earlier service.
// The caller must call [Controller.Detach].
func Attach(ctx context.Context, cfg *Config, e *runs.Entry) *Controller {
	r := *e.Run()
	c := &Controller{
		cfg:      cfg,
		entry:    e,
		watcher:  *r.Watcher(),
		recorder: secrets.Recorder{Redactor: cfg.Secrets, Clock: cfg.Clock},
	}
	if r.Link() != run.Unlinked {
		c.recoverEnvironment(r)
	} else if r.InTask() {
		c.endLeftovers(ctx, r.ID) // The last service may have begun the run's task.
	}
	if r.Session().Count > 0 && r.HasDriver() { // Any other run has nothing to quote until its session is opened.
		c.watcher.Secrets = cfg.Secrets.ForOwnText(r, nil)
	}
	return c
}

// recoverEnvironment reads a run's environment from its own processes, since it was never stored.
func (c *Controller) recoverEnvironment(r run.Run) {
	env := c.cfg.Processes.Environment(r.ID)
	if r.IsRevision() { // The variables that seal a revision's session are not the caller's, and would hamper a push.
		env = without(env, clone.Sealed(nil))
	}
	c.cfg.Secrets.Remember(r, redact.From(env))
	if env == nil || !r.Host.CallerEnv {
		return
	}
	if temp := factory.Getenv(env, "TMPDIR"); filepath.Base(temp) == r.ID { // Without a warden, that is the run's own.
		env = processes.Overlay(env, []string{"TMPDIR=" + filepath.Dir(temp)})
	}
	// The env file's variables are taken out. As the caller's they would override the file, and a renewed key would be ignored.
	// If the env file is broken, every variable counts as the caller's.
	lasting, _ := c.cfg.Settings.Current().EnvironmentAt(r.Repo, nil)
	c.entry.SetCallerEnv(without(env, lasting))
}

func without(env, entries []string) []string {
	return slices.DeleteFunc(env, func(entry string) bool { return slices.Contains(entries, entry) })
}

// Detach stops any task, and leaves the session working. Call it when the run has ended, or the service stops.
func (c *Controller) Detach(ctx context.Context) {
	if ctx.Err() != nil {
		c.stopTask(ctx)
		c.recorder.StoreOnLeaving(ctx, *c.entry.Run())
	}
	c.disconnect()
}

// StoreShown stores what may be shown of the run, if that is due. Call it before each step of any kind.
func (c *Controller) StoreShown(ctx context.Context) { c.recorder.StoreDue(ctx, c.entry.Run()) }

// SkipTime keeps the time since the last poll, which the run has spent in the queue, from counting as work.
func (c *Controller) SkipTime() { c.polled = c.cfg.Clock.Now() }

// Poll takes a snapshot of the run, and moves the run by it. The caller then carries out the change's effect.
func (c *Controller) Poll(ctx context.Context) (run.Change, error) {
	e := c.entry
	if e.Run().State == run.Finishing || c.task.isDone() {
		c.stopTask(ctx)
	}
	// If either of these fails, the poll goes on so that the caps still hold, but nothing may be sent to the driver.
	textErr := c.cfg.Runs.LoadText(e)
	guardErr := c.cfg.Records.Protect(e)
	unguarded := cmp.Or(textErr, guardErr)
	before := e.Run()
	snapshot := c.observe(ctx, before)
	if ctx.Err() != nil { // The service is stopping, so the snapshot may show only calls that were cut short.
		return run.Change{}, ctx.Err()
	}

	if unguarded != nil {
		snapshot.Unguarded = unguarded.Error()
	}
	limits := c.cfg.Queue.Limits()
	snapshot.Capped = limits.Day.Reached
	snapshot.Frozen = limits.Frozen
	mayYield := before.State == run.Waiting && before.HoldsSlot()
	snapshot.SlotWanted = mayYield && queue.WantsSlotOf(before, c.cfg.Runs.Live(), limits)
	snapshot.Clone.TaskRunning = c.task != nil
	// Only a session that may be failing needs to know of its peers, and finding out takes a pass over all runs.
	mayBeFailing := before.Session().Proof == run.NoProof || snapshot.Transcript.LastError != ""
	snapshot.HasUntriedPeer = mayBeFailing && c.cfg.Holds.HasUntriedPeer(before)

	// Whoever stops a session leaves the stop record first, so reading those last misses none.
	c.cfg.Stops.ApplyTo(e)
	snapshot.NeedsCleanup = true
	r := e.Run()
	hasProcesses := r.Link() != run.Unlinked || c.task != nil
	if r.State == run.Finishing && !hasProcesses {
		c.cleanUp(ctx, *r)
		snapshot.NeedsCleanup = ctx.Err() != nil
	}

	change, err := c.cfg.Runs.Apply(e, snapshot)
	if err != nil {
		c.unstored = snapshot.Elapsed + snapshot.Unwatched
		c.enforceCapsWithoutJournal(ctx, change)
		return change, err
	}
	if change.Run.Link() == run.Linked {
		c.cfg.Runs.LogFailure(e, c.publishPermit(change.Run)) // The caps must hold all the same.
	}
	return change, nil
}

// enforceCapsWithoutJournal carries out the part of an unstored change that stops spending. A full disk must not lift the caps.
func (c *Controller) enforceCapsWithoutJournal(ctx context.Context, change run.Change) {
	e := c.entry
	if change.Run.End.Outcome == run.OutOfBudget && e.Run().State != run.Finishing {
		c.cfg.Stops.OutOfBudget(e, change.Run.Spend.Used)
		c.unstored = 0
	}
	if _, closes := change.Effect.(run.Close); !closes {
		return
	}
	if r := e.Run(); r.Link() == run.Linked && r.State != run.Finishing {
		c.cfg.Stops.Suspend(e)
	}
	_ = c.endSession(ctx, change.Run) // If this fails, the next poll comes here again.
}

func (c *Controller) record(ctx context.Context, result run.Input) {
	c.cfg.Runs.Record(ctx, c.entry, result)
}

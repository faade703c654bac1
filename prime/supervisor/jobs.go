package supervisor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/google/uuid"

	"feature-factory/prime/agent"
	"feature-factory/prime/clone"
	"feature-factory/prime/factory"
	"feature-factory/prime/github"
	"feature-factory/prime/pull"
	"feature-factory/prime/redact"
	"feature-factory/prime/run"
	"feature-factory/prime/util/sleep"
)

// logBudget is how many bytes of all failed checks' logs a brief quotes.
const logBudget = 16 << 10

// A job is one stage of a revision that we carry out ourselves. It can take many
// minutes, so it has a goroutine of its own, and the loop goes on holding the caps.
type job struct {
	stop   context.CancelFunc
	result chan run.Input // gets nil if it was stopped with nothing to tell
}

// beginJob starts the job of the run's stage.
func (l *loop) beginJob(ctx context.Context, r run.Run) {
	env, envErr := l.admittedEnvironment(l.entry)
	l.learnSecrets(env)
	ctx, stop := context.WithCancel(ctx)
	j := &job{stop: stop, result: make(chan run.Input, 1)}
	l.job = j
	w := worker{Supervisor: l.Supervisor, run: r, env: ownEnvironment(r, env), secrets: l.watcher.Secrets}
	go func() {
		defer l.entry.poke()
		if failing := r.Revision.Failing; !failing.IsZero() {
			_ = sleep.For(ctx, min(max(time.Since(failing)/2, retry), time.Minute)) // if ctx is done, the job fails at once
		}
		var result run.Input
		err := cmp.Or(envErr, makeTempDir(r, env))
		if err == nil {
			result, err = w.do(ctx)
		}
		l.endLeftovers(r)
		switch {
		case err == nil:
			j.result <- result
		case ctx.Err() != nil:
			j.result <- nil
		default:
			why := w.secrets.Excerpt(redact.URLs(err.Error()), 2*maxWords)
			mendable := envErr != nil || isMendable(err) || errors.Is(err, github.ErrDenied)
			j.result <- run.JobFailed{Why: why, Mendable: mendable, Lasting: !mendable && lasts(err)}
		}
	}()
}

// collectJob takes in the result of the run's job if it has one. With stop it does not let the job go on.
func (l *loop) collectJob(ctx context.Context, stop bool) {
	if l.job == nil || !stop && len(l.job.result) == 0 {
		return
	}
	l.job.stop()
	result := <-l.job.result
	l.job = nil
	l.record(ctx, result)
}

// endLeftovers ends what a job has left running, such as a server that verify started.
func (s *Supervisor) endLeftovers(r run.Run) {
	if err := agent.EndMarked(context.WithoutCancel(s.ctx), r.ID); err != nil {
		s.cfg.Log.Warn("cannot end its processes", "run", r.ID, "error", err)
	}
}

// CloneDir returns the directory that holds a revision's clone.
func (s *Supervisor) CloneDir(id string) string { return filepath.Join(s.Dir(id), "clone") }

// WorkDir returns the working directory of a run's session.
func (s *Supervisor) WorkDir(r run.Run) string {
	if r.Kind == run.KindRevision {
		return clone.Revision{Dir: s.CloneDir(r.ID)}.Work()
	}
	return cmp.Or(r.Host.Dir, r.Repo)
}

// settleClone deletes the clone of a completed revision, unless it holds work that exists nowhere else.
func (l *loop) settleClone(ctx context.Context, r run.Run) {
	c := clone.Revision{Dir: l.CloneDir(r.ID), Env: l.cfg.Environ}
	if !exists(c.Dir) {
		return
	}
	if r.Revision.Pushed { // a crash may have kept the push from noting it
		c.NoteLanded(ctx, r.Revision.Head)
	}
	var kept run.Kept
	if why := c.Unsaved(ctx); why != "" {
		kept = run.Kept{Dir: c.Work(), Why: l.watcher.Secrets.Hide(why)}
	}
	if ctx.Err() != nil {
		return
	}
	if kept != r.Revision.Kept {
		l.record(ctx, kept)
	}
	if kept == (run.Kept{}) {
		if err := l.discard(ctx, c.Dir); err != nil {
			l.cfg.Log.Warn("cannot remove its clone", "run", r.ID, "error", err)
		}
	}
}

// discard deletes a folder of the state directory. It is moved to the trash first, since
// the half of a clone that a crash would leave looks like a person's edits.
func (s *Supervisor) discard(ctx context.Context, dir string) error {
	if err := os.MkdirAll(s.trashDir(), 0o700); err != nil {
		return err
	}
	doomed := filepath.Join(s.trashDir(), uuid.NewString())
	if err := os.Rename(dir, doomed); err != nil {
		return err
	}
	return removeTree(ctx, doomed)
}

// keepPersonsWork saves what a person may have left in a revision's clone before a session gets it.
// If that fails, it records that the session could not be opened.
func (l *loop) keepPersonsWork(ctx context.Context, r run.Run) error {
	err := clone.Revision{Dir: l.CloneDir(r.ID), Env: l.cfg.Environ}.Keep(ctx)
	if err != nil && ctx.Err() == nil {
		l.record(ctx, run.Opened{Failure: "what is in its clone cannot be saved: " + l.watcher.Secrets.Excerpt(err.Error(), maxWords)})
	}
	return err
}

// A worker has what the jobs of one revision need.
type worker struct {
	*Supervisor
	run     run.Run
	env     []string // with the token, which [clone.Revision] keeps from the session's clone
	secrets redact.Secrets
}

func (w worker) do(ctx context.Context) (_ run.Input, err error) {
	if w.run, err = w.withRemotes(ctx, w.run); err != nil {
		return nil, err
	}
	switch w.run.Revision.Stage {
	case run.Preparing:
		return w.prepare(ctx)
	case run.Checking:
		checked, err := w.read(ctx, w.clone().Check)
		return run.Checked(checked), err
	case run.Rereading:
		described, err := w.read(ctx, w.clone().Describe)
		return run.Reread(described), err
	case run.Pushing:
		return w.push(ctx)
	default:
		return w.comment(ctx)
	}
}

// clone returns the revision's clone.
func (w worker) clone() clone.Revision {
	r := w.run
	c := clone.Revision{Dir: w.CloneDir(r.ID), URL: r.Origin.URL, BaseURL: r.Origin.URL, Branch: r.Factory.Branch, Base: r.Base, Checkout: r.Repo, Env: w.env}
	c.Attended = r.Revision.Attended
	if r.Revision.Fork {
		c.BaseURL = r.Upstream.URL
	}
	return c
}

func (w worker) prepare(ctx context.Context) (run.Input, error) {
	client, p, details, err := w.pullInHand(ctx, w.run, w.env)
	if err != nil {
		return nil, err
	}
	if why := w.needless(ctx, client, p, details); why != "" && w.run.Binding.Launched.IsZero() {
		return run.Needless{Why: why}, nil
	}
	if details.InMergeQueue {
		return nil, errQueued
	}
	if err := factory.CheckDisk(w.cfg.StateDir); err != nil {
		return nil, mendableError{error: err}
	}
	// A pull request can be given another base, as one in a stack is when the one below it is merged.
	in := run.Prepared{Target: p.Base, Fork: p.HeadRepo != p.BaseRepo, AutoMerge: p.AutoMerge, Story: w.story()}
	w.run.Base, w.run.Revision.Fork = in.Target, in.Fork
	if in.Prepared, err = w.clone().Prepare(ctx); err != nil {
		return nil, err
	}
	in.Stat = w.secrets.HideTokens(in.Stat)
	failed := w.run.Revision.Failed
	for _, f := range failed[:min(len(failed), 4)] { // the jobs of a matrix mostly fail alike
		log, err := client.Explain(ctx, f, logBudget/min(len(failed), 4))
		if ctx.Err() != nil {
			return nil, ctx.Err()
		} else if err != nil { // the repository's own tests may still show the failure
			log = fmt.Sprintf("Its log could not be read: %v", err)
		}
		in.Logs = append(in.Logs, w.secrets.Hide(redact.URLs(log)))
	}
	in.Lacking = w.secrets.Hide(redact.URLs(in.Lacking))
	return in, nil
}

// needless says why a round has lost its purpose while it waited, which may have been all night, or returns "".
// What cannot be read counts as unchanged.
func (w worker) needless(ctx context.Context, client github.Client, p pull.Request, details pull.Details) string {
	const mended = "there was nothing left to repair"
	switch v := w.run.Revision; {
	case v.Automatic() && details.InMergeQueue:
		return "the pull request had joined the merge queue while this waited"
	case v.Cause == pull.ForConflict && p.Mergeable == pull.Clean:
		return mended
	case v.Cause == pull.ForChecks:
		reports, err := client.Checks(ctx, p.Head)
		checks := pull.Judge(reports, pull.Demands{Required: failedNames(v.Failed)})
		if err == nil && !checks.HasAnyOf(v.Failed) {
			return mended
		}
	case v.Stamp != "":
		comments, err := client.Comments(ctx, p.Number)
		if err == nil && pull.Conversation(comments).Stamp(v.Comments(), details.Resolved) != v.Stamp {
			return "the conversation had moved on while this waited"
		}
	}
	return ""
}

func failedNames(failed []pull.Failure) (names []string) {
	for _, f := range failed {
		names = append(names, f.Name)
	}
	return names
}

// story returns what the first run was to build: the factory's story, or else the request.
func (w worker) story() string {
	parent, err := w.Get(w.run.Parent)
	if err == nil {
		parent, err = w.journal.WithText(parent)
	}
	if err != nil {
		return "It is no longer known."
	}
	return w.storyOf(parent)
}

// read has the clone's commits judged, stores their diff, and returns the rest redacted.
func (w worker) read(ctx context.Context, judge func(context.Context, string) (clone.Checked, error)) (clone.Checked, error) {
	in, err := judge(ctx, w.run.Revision.From)
	if err != nil {
		return clone.Checked{}, err
	}
	if err := os.WriteFile(filepath.Join(w.Dir(w.run.ID), run.DiffArtifact), []byte(w.secrets.HidePatch(in.Diff)), 0o600); err != nil {
		return clone.Checked{}, fmt.Errorf("store the diff: %w", err)
	}
	in.Diff, in.Output = "", w.secrets.Hide(redact.URLs(in.Output))
	for i, subject := range in.Commits {
		in.Commits[i] = w.secrets.Hide(subject)
	}
	for i, risk := range in.Risks {
		in.Risks[i] = w.secrets.HideTokens(risk)
	}
	return in, nil
}

func (w worker) push(ctx context.Context) (run.Input, error) {
	v := w.run.Revision
	// A branch that outlives its pull request still takes pushes, which go nowhere.
	switch _, p, details, err := w.pullInHand(ctx, w.run, w.env); {
	case p.Head == v.Head: // it landed just before a crash
		return run.Pushed{Landed: true}, nil
	case err != nil:
		return nil, err
	case details.InMergeQueue:
		return nil, errQueued
	case p.AutoMerge && !v.AutoMerge:
		return run.AutoMergeEnabled{}, nil
	}
	pushed, err := w.clone().Push(ctx, v.From, v.Head)
	return run.Pushed(pushed), err
}

func (w worker) comment(ctx context.Context) (run.Input, error) {
	client, p, err := w.findPull(ctx, w.run, w.env)
	if err != nil {
		return nil, err
	}
	if v := w.run.Revision; v.Pushed && p.Status != pull.Open && p.Head == v.From {
		return run.Commented{Missed: true}, nil
	}
	for _, post := range w.run.Posts() {
		// A thread may have been deleted since, which is no reason to leave the rest unsaid.
		if err := client.Say(ctx, p.Number, post.Thread, post.Key, post.Text); err != nil && (post.Thread == 0 || !errors.Is(err, github.ErrDenied)) {
			return nil, err
		}
	}
	return run.Commented{}, nil
}

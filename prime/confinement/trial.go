package confinement

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"feature-factory/prime/agent"
	"feature-factory/prime/agent/home"
	"feature-factory/prime/clone"
	"feature-factory/prime/factory"
	"feature-factory/prime/processes"
	"feature-factory/prime/run"
	"feature-factory/prime/settings"
	"feature-factory/prime/statedir"
	"feature-factory/prime/util/files"
	"feature-factory/profiles"
)

// Trials begins trials, one at a time. The zero value is ready for use, and is safe for concurrent use.
//
// Its trials all have one id, and so one home. Runs that start with an expired login take turns of half a minute,
// which go by their homes, and these need only one turn between them.
type Trials struct {
	turn sync.Mutex
	id   string
}

// A Trial is the launch of a made-up feature, which shows what a real one would meet. Its warden publishes nothing.
//
// Its files are in a state directory of its own, where no service takes them for a run's. That lies inside the
// real one, which stays hidden from it.
type Trial struct {
	launch Launch
	state  statedir.Dir // state is the real state directory.
	notes  []string     // notes say what its home has been prepared without.
	end    func()
}

// Begin waits for the last trial to be closed, and begins one in a repository, whose checkout need not exist.
// env is the whole environment of a run there.
func (ts *Trials) Begin(ctx context.Context, s settings.Snapshot, repo settings.Repo, env []string) *Trial {
	ts.turn.Lock()
	if ts.id == "" {
		ts.id = "doctor-" + strings.ToLower(rand.Text()[:8])
	}
	t := newTrial(ctx, ts.id, s, repo, env)
	t.end = ts.turn.Unlock
	return t
}

func newTrial(ctx context.Context, id string, s settings.Snapshot, repo settings.Repo, env []string) *Trial {
	state := s.Dir
	s.Dir.Path = filepath.Join(state.Path, id)
	if physical, err := filepath.EvalSymlinks(state.Path); err == nil {
		s.Dir.Path = filepath.Join(physical, id)
	}
	s.Private = append(slices.Clip(s.Private), state.Path)

	r := run.Run{Kind: run.Feature{}}
	r.ID = id
	r.Origin = repo.Origin(ctx)
	if repo.Path == "" {
		repo.Path = filepath.Join(s.Dir.Path, "no-repository")
	}
	s.Repos = slices.Concat([]settings.Repo{repo}, s.Repos) // It may be one that the settings do not list.
	r.Repo = repo.Path
	r.Confinement.Mode = s.ConfineMode(&r)
	return &Trial{launch: Launch{Settings: &s, Run: r, Env: env}, state: state, end: func() {}}
}

// IsConfined reports whether the settings confine the repository's runs.
func (t *Trial) IsConfined() bool { return t.launch.Run.IsConfined() }

// Transcript returns the path of the file for the trial's session.
func (t *Trial) Transcript() string { return t.launch.Settings.Dir.Transcript(t.launch.Run.ID) }

// Refusals returns what the trial's wardens have refused it.
func (t *Trial) Refusals() []run.Refusal {
	return slices.DeleteFunc(t.launch.folder().Refusals(), isSigning)
}

// useOwnCheckout has the trial work in a checkout of its own, and returns the path at which that is to be made.
func (t *Trial) useOwnCheckout() string {
	l := &t.launch
	dir := l.Settings.Dir.OwnCheckout(l.Run.ID)
	l.Run = l.Run.WithBuild(run.Build{Checkout: dir})
	return dir
}

// Daemon returns the Prime daemon of a run of that model. It needs no network, so a confined one works in a folder
// that has only the files which steer Prime. Any other works in the user's checkout, if that is there.
func (t *Trial) Daemon(ctx context.Context, model string) (agent.Daemon, error) {
	l := &t.launch
	l.Run.Profile.Model = model
	if !t.IsConfined() {
		if !files.IsDir(l.Run.Repo) {
			l.Run.Host.Dir = l.Settings.Dir.Path
		}
		return l.Daemon(ctx)
	}
	if err := clone.CopyPart(ctx, l.Run.Repo, t.useOwnCheckout(), t.steeringPaths(), l.Env); err != nil {
		return agent.Daemon{}, err
	}
	daemon, err := l.Daemon(ctx)
	if err != nil {
		return daemon, err
	}
	// The warden prepares the home too, but tells nobody what it has left out.
	private := home.Home{Real: l.realHome(), Dir: l.Settings.Dir.Home(l.Run.ID), Env: daemon.Env}
	needs, err := private.Prepare(ctx, model)
	t.notes = needs.Notes
	return daemon, err
}

// steeringPaths returns the paths in the user's checkout at which Prime finds its settings and the feature skill.
func (t *Trial) steeringPaths() []string {
	l := t.launch
	paths := slices.Clone(factory.LocalPaths)
	for _, skill := range profiles.FindSkills(l.Run.Repo, l.realHome(), nil) {
		if path, inCheckout := strings.CutPrefix(skill, l.Run.Repo+"/"); inCheckout {
			paths = append(paths, path)
		}
	}
	return paths
}

// TryScripts runs the repository's bootstrap and verify in a checkout of a base.
func (t *Trial) TryScripts(ctx context.Context, base *clone.Base) (clone.Tried, error) {
	dir, wrap, err := t.checkOut(ctx, base)
	if err != nil {
		return clone.Tried{}, err
	}
	return clone.TryScripts(ctx, dir, wrap)
}

// checkOut checks out a base as a run would get it. wrap makes a command one of the trial's, with the caches of the
// repository's runs. The base must be from the real state directory's mirror.
func (t *Trial) checkOut(ctx context.Context, base *clone.Base) (dir string, wrap func(*exec.Cmd) error, err error) {
	l := &t.launch
	l.Run.Base = base.Name
	var local []string
	if l.Settings.RepoAt(l.Run.Repo).URL == "" { // A checkout of ours has nothing that origin has not had.
		local = factory.LocalPaths
	}
	dir = t.useOwnCheckout()
	if err := errors.Join(base.CheckOut(ctx, dir, local), processes.MakeTempDir(l.Run.ID, l.Env)); err != nil {
		return "", nil, err
	}
	spec, env, err := l.spec(ctx)
	if err != nil {
		return "", nil, err
	}
	spec.GitHub.Grant.Objects = t.state.Mirror(l.Run.Repo)
	if t.IsConfined() {
		policy := &spec.Sandbox.Policy
		policy.Caches = t.state.Caches(l.Run.Repo)
		policy.Read = append(policy.Read, t.state.MirrorObjects(l.Run.Repo))
	}
	return dir, func(cmd *exec.Cmd) error {
		cmd.Env = env
		return spec.Wrap(cmd)
	}, nil
}

// Close ends the trial's processes and removes its files, even if ctx is done.
func (t *Trial) Close(ctx context.Context) error {
	defer t.end()
	ctx = context.WithoutCancel(ctx)
	l := t.launch
	dir, r := l.Settings.Dir, l.Run
	err := errors.Join(
		agent.EndMarked(ctx, r.ID),
		os.RemoveAll(dir.Socket(r)),
		os.RemoveAll(dir.Socket(r)+".lock"),
		files.RemoveAll(ctx, processes.TempDir(r.ID, l.Env)))
	if failure := l.CleanUp(); failure != nil { // The home may have the only copy of a login that Prime has refreshed.
		return errors.Join(err, fmt.Errorf("%s is kept: %w", dir.Path, failure))
	}
	return errors.Join(err, files.RemoveAll(ctx, dir.Path))
}

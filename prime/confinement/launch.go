package confinement

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"time"

	"feature-factory/prime/agent"
	"feature-factory/prime/agent/home"
	"feature-factory/prime/clone"
	"feature-factory/prime/confine"
	"feature-factory/prime/factory"
	"feature-factory/prime/gateway"
	"feature-factory/prime/processes"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
	"feature-factory/prime/settings"
	"feature-factory/prime/util/unattended"
	"feature-factory/prime/warden"
)

// homeLimit is how long a warden may take to fill a private home. It may run commands that fetch keys, and wait for
// another run to refresh a login.
const homeLimit = 90 * time.Second

// A Launch is a run that is about to start processes, in the mode that its [run.Confinement] has.
type Launch struct {
	Settings *settings.Snapshot
	Run      run.Run
	Env      []string // Env is the run's whole environment, with its token.
}

func (l Launch) confine() settings.Confine {
	return l.Settings.ConfineOf(l.Settings.RepoAt(l.Run.Repo))
}

func (l Launch) folder() warden.Folder { return warden.Folder(l.Settings.Dir.Warden(l.Run.ID)) }

func (l Launch) realHome() string { return factory.Getenv(l.Env, "HOME") }

// Daemon returns the Prime daemon of the run's session. Its Env is what the session gets, less what a warden adds.
// Unless the daemon is someone else's, a warden starts it.
func (l Launch) Daemon(ctx context.Context) (agent.Daemon, error) {
	dir, r := l.Settings.Dir, l.Run
	daemon := agent.Daemon{
		Exe:    cmp.Or(r.Host.Exe, l.Settings.Prime),
		Socket: dir.Socket(r),
		Dir:    dir.WorkDir(r),
		Log:    dir.DaemonLog(r.ID),
	}
	if r.Host.Socket != "" && r.IsConfined() { // `launch` can bring back a run that was asked for in another way.
		return daemon, refusal.New("%s is confined, so it cannot work in a daemon that is already running", r.ID).
			Then("Ask for it again without naming a daemon's socket.")
	}
	err := errors.Join(os.MkdirAll(filepath.Dir(dir.Transcript(r.ID)), 0o700), processes.MakeTempDir(r.ID, l.Env),
		l.writeSkillMask())
	if err != nil {
		return daemon, err
	}
	if r.Host.Socket != "" { // An external daemon outlives the run, so it must not carry the run's mark.
		daemon.Env = processes.SessionEnv(r, l.Env)
		return daemon, nil
	}

	spec, env, err := l.spec(ctx, daemon.Exe)
	if err != nil {
		return daemon, err
	}
	spec.Session = &warden.Session{Socket: daemon.Socket, Model: r.Profile.Model, Guard: dir.Guard()}
	if spec.Sandbox != nil {
		daemon.Preparation = homeLimit
		err = l.addSessionFiles(&spec.Sandbox.Policy)
	}
	daemon.Env = env
	daemon.Wrap = spec.Wrap
	return daemon, err
}

// Work returns how git and the repository's own commands are confined in the run's work. It is nil if they are not.
func (l Launch) Work(ctx context.Context) (*clone.Confinement, error) {
	if !l.Run.IsConfined() {
		return nil, nil //nolint:nilnil // nil is the confinement of a folder that is trusted
	}
	spec, env, err := l.spec(ctx)
	if err != nil {
		return nil, err
	}
	dir := l.Settings.Dir
	own, _ := dir.Work(l.Run)
	policy := spec.Sandbox.Policy
	policy.HostNetwork = false
	policy.Limits = confine.Limits{} // Setting them takes longer than most git commands do.
	c := clone.Inspecting(own, dir.GitSettings(l.Run.ID), policy)
	c.Script = func(cmd *exec.Cmd) error {
		cmd.Env = env
		return spec.Wrap(cmd)
	}
	return c, nil
}

// CheckBranch refuses a revision of a branch that is not its parent's own.
// A feature reports its own pull request, and so could have its revisions push to anyone's.
func (l Launch) CheckBranch() error {
	r := l.Run
	if !r.IsRevision() {
		return nil
	}
	parent := warden.Folder(l.Settings.Dir.Warden(r.Parent()))
	if foreign, err := gateway.IsForeign(parent.Gateway(), r.PullRef().Branch); err != nil || !foreign {
		return err
	}
	return refusal.New("%s has reported %s as its pull request, but has not pushed that branch", r.Parent(), r.PullRef().URL).
		Then("Look after that pull request by hand.")
}

// spec returns what a warden needs for any command of the run, and that command's environment.
// A sandbox shows those programs beside the ones on the PATH.
func (l Launch) spec(ctx context.Context, programs ...string) (spec warden.Spec, env []string, err error) {
	dir, r := l.Settings.Dir, l.Run
	spec = warden.Spec{Run: r.ID, Folder: l.folder(), Sockets: dir.WardenSockets(r.ID), Env: l.Env}
	env = processes.SessionEnv(r, l.Env)
	if !r.IsConfined() && r.Build().Checkout == "" { // It has the user's own git settings, and its own way to publish or none.
		return spec, processes.OwnEnv(r.ID, env), nil
	}

	if err := os.MkdirAll(string(spec.Folder), 0o700); err != nil {
		return spec, nil, err
	}
	var surveying sync.WaitGroup
	if r.IsConfined() { // The toolchains are surveyed while git runs.
		surveying.Go(func() { spec.Sandbox = l.sandbox(programs) })
	}
	git, github, err := l.github(ctx)
	surveying.Wait()
	if err != nil {
		return spec, nil, err
	}
	spec.GitHub = github
	if r.IsConfined() {
		git = l.confineGit(git)
		env = clone.Sealed(env)
	} else {
		env = processes.OwnEnv(r.ID, env)
	}
	file := dir.GitSettings(r.ID)
	return spec, unattended.With(env, "GIT_CONFIG_GLOBAL="+file), git.Write(file)
}

// github returns the user's git settings, and what the run may do on their remotes.
func (l Launch) github(ctx context.Context) (clone.Settings, *warden.GitHub, error) {
	r := l.Run
	git, err := clone.ReadSettings(ctx, r.Repo, l.Env)
	if err != nil {
		return git, nil, err
	}
	fetchURL, err := git.Address(ctx, "origin", l.Env)
	if err != nil {
		return git, nil, err
	}
	pushURL, _ := clone.PushAddress(ctx, r.Repo, l.Env) // The user's checkout may be gone.
	return git, &warden.GitHub{
		Grant: gateway.Grant{
			Dir:         l.folder().Gateway(),
			Checkout:    r.Build().Checkout,
			Objects:     l.Settings.Dir.Mirror(r.Repo),
			FetchURL:    cmp.Or(fetchURL, r.Origin.URL),
			PushURL:     cmp.Or(pushURL, r.Origin.URL),
			Remotes:     git.Remotes(),
			DefaultRepo: cmp.Or(git.DefaultRepo(), r.Upstream.Repo),
			Base:        r.Base,
			Repos:       l.confine().Repos,
			ReadOnly:    r.IsRevision(),
			Trusted:     !r.IsConfined(),
		},
		Env: git.Env(processes.TokenEnv(r, l.Env)),
	}, nil
}

// CleanUp removes what the run's wardens have needed while its processes lived. Call it once those are gone.
// If it fails, the run's home may have the only copy of a refreshed login.
func (l Launch) CleanUp() error {
	dir := l.Settings.Dir
	err := os.RemoveAll(dir.WardenSockets(l.Run.ID))
	if !l.Run.IsConfined() {
		return err
	}
	return errors.Join(err, home.Home{Real: l.realHome(), Dir: dir.Home(l.Run.ID), Env: l.Env}.Clear())
}

package factory

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"feature-factory/prime/github/hosts"
	"feature-factory/prime/refusal"
	"feature-factory/profiles"

	"golang.org/x/sys/unix"
)

// minFree is the least disk on which a clone, its dependencies and a few worktrees have a chance.
const minFree = 512 << 20

// Every check here returns a [refusal.Error] for something that would otherwise end
// a run minutes or hours in.

// Check refuses a repository in which no run could succeed.
func (c Checkout) Check() error {
	switch {
	case len(c.MissingIgnores) > 0:
		return refusal.New("the tracked .gitignore of %s does not ignore %s", c.Root, strings.Join(c.MissingIgnores, " and ")).
			Then("Add each as a line of its own, and commit and push.")
	case !c.CanPush:
		return refusal.New("%s has no origin to push to", c.Root).Then("Add one: git remote add origin URL")
	}
	return cmp.Or(c.checkConfig(), CheckDisk(c.Root))
}

func (c Checkout) checkConfig() error {
	if c.ConfigError == nil {
		return nil
	}
	return refusal.New("%s/.factory.json is invalid: %v", c.Root, c.ConfigError).Then("Correct it, and commit and push.")
}

// CheckReference refuses a reference that nothing could turn into a ticket's text.
func (c Checkout) CheckReference(ref Reference) error {
	if c.Resolver != "" {
		return nil
	}
	return refusal.New("%s has no .factory.json, so no resolver can fetch %s", c.Root, ref.Text).
		Then("Describe the feature in words, or commit the .factory.json that `feature-factory setup` prints.")
}

// CheckID refuses a launch that what is already on disk under its id would
// defeat. A parked or abandoned run is not refused: launching resumes it.
// ours lists the lock owners that the launch may take over from. findCLI can be
// slow, and is called only to word a refusal.
func (c Checkout) CheckID(id string, mode profiles.Mode, ours []string, findCLI func() CLI) error {
	if id == "" {
		return nil
	}
	state := (&Watcher{Repo: c.Root, ID: id}).Read()
	sandbox := SandboxPath(c.Root, id)
	leftover := func(cause string, args ...any) error {
		const fix = "Save what you need from %s and delete it, or ask for an idea with --again. " +
			"If that run was made here, `retry %s` builds it afresh."
		return refusal.New(cause, args...).Then(fix, sandbox, id)
	}
	branch := Branch(id)
	blocker := slices.IndexFunc(c.Branches, func(b string) bool { return clashes(b, branch) })
	switch {
	case state.Problem != "":
		return leftover("%s", state.Problem)
	case state.Status == "" && (slices.Contains(c.Branches, branch) || slices.Contains(c.Tags, branch)):
		return refusal.New("a branch or tag %s already exists in %s", branch, c.Root).
			Then("Rename or delete it, or ask for an idea with --again.")
	case state.Status == "" && blocker >= 0: // The feature skill would find out only when the work is done.
		return refusal.New("git cannot make the branch %s beside the branch %s in %s", branch, c.Branches[blocker], c.Root).
			Then("Rename or delete that branch.")
	case state.Status == "":
		return c.checkOtherWorktrees(id)
	case state.Status == Completed:
		return c.refuseFinished(state)
	case state.Status.Final():
		return leftover("an earlier run of %s ended %s and left its sandbox", id, state.Status)
	case state.Stopped != "":
		return leftover("an earlier run of %s was stopped at its %s gate and left its sandbox", id, state.Stopped)
	case state.drivenByOther(ours):
		return c.refuseDriven(state, findCLI())
	case state.Mode != mode:
		return leftover("an unfinished %s run of %s exists, and its mode cannot become %s", state.Mode, id, mode)
	}
	return nil
}

// CheckNotTaken refuses to build id elsewhere if a session of the user's has built it in this checkout, or is building it.
func (c Checkout) CheckNotTaken(id string, ours []string, findCLI func() CLI) error {
	state := (&Watcher{Repo: c.Root, ID: id}).Read()
	switch {
	case state.Status == Completed:
		return c.refuseFinished(state)
	case state.Stopped == "" && state.drivenByOther(ours):
		return c.refuseDriven(state, findCLI())
	}
	return nil
}

// drivenByOther goes by the lock alone. Its heartbeat says nothing, since a healthy run can go an hour without one.
func (s State) drivenByOther(ours []string) bool {
	return s.Status == Running && s.Owner != "" && !slices.Contains(ours, s.Owner)
}

func (c Checkout) refuseDriven(state State, cli CLI) error {
	return refusal.New("%s is being driven by another session, %s", state.ID, state.Owner).
		Then("If that session is gone, release its lock: %s", state.Release(c.Root, cli))
}

func (c Checkout) refuseFinished(state State) error {
	return refusal.New("the feature skill has already finished %s (%s)", state.ID, cmp.Or(state.PRURL, "no pull request")).
		Then("To build it again, move %s away, or ask for an idea with --again.", state.Dir)
}

// checkOtherWorktrees refuses a second sandbox for id, since both would end in one branch.
func (c Checkout) checkOtherWorktrees(id string) error {
	for _, root := range Worktrees(c.Root)[1:] {
		if slices.Contains(Sandboxes(root), id) {
			return refusal.New("%s has a sandbox in %s, another worktree of this repository", id, root).
				Then("Ask for it there, or save what you need from %s and delete it.", SandboxPath(root, id))
		}
	}
	return nil
}

// CheckPublishing refuses an environment in which the feature skill could not publish to
// origin, or would send a token to another host. file is where the user should correct it.
func CheckPublishing(origin hosts.Remote, env []string, file string) error {
	host, err := hosts.For(origin, env, file)
	if err != nil {
		return err
	}
	_, err = host.Token(env, file)
	if Getenv(env, "FACTORY_PUBLISHING_IDENTITY") != "" {
		return err
	}
	const fix = "Put FACTORY_PUBLISHING_IDENTITY=<the login of the token's account> in %s."
	if noToken, ok := errors.AsType[*refusal.Error](err); ok {
		return refusal.New("%s, and there is no FACTORY_PUBLISHING_IDENTITY", noToken.Cause).Then("%s "+fix, noToken.Fix, file)
	}
	return refusal.New("the run's environment has no FACTORY_PUBLISHING_IDENTITY").Then(fix, file)
}

// Getenv returns a variable's last value in KEY=value entries.
func Getenv(env []string, name string) string {
	for _, entry := range slices.Backward(env) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

// CheckDisk refuses when the disk under dir is nearly full.
func CheckDisk(dir string) error {
	var fs unix.Statfs_t
	if err := unix.Statfs(dir, &fs); err != nil {
		return refusal.New("cannot measure the disk under %s: %v", dir, err).Then("Check that it exists.")
	}
	return checkFree(dir, fs.Bavail*uint64(fs.Bsize))
}

func checkFree(dir string, free uint64) error {
	if free >= minFree {
		return nil
	}
	return refusal.New("the disk under %s is nearly full, with %d MiB free", dir, free>>20).
		Then("Free at least %d MiB; `feature-factory clean` shows what ended runs hold.", minFree>>20)
}

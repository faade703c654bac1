package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"feature-factory/cmd/feature-factory/config"
	"feature-factory/prime/factory"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
	"feature-factory/prime/settings"
	"feature-factory/prime/util/unattended"
)

const (
	// minNode is the oldest major version of Node on which the feature skill's CLI runs.
	minNode = 22
	// exitNotFound is the exit code of env when it cannot find the program.
	exitNotFound = 127
)

var errMissing = errors.New("it is not on the runs' PATH")

func (c *checker) checkConfig() []Finding {
	t := topic{"config", "Configuration"}
	if c.ConfigError != nil {
		return t.fail(refusal.New("%v", c.ConfigError).
			Then("Correct the file. Until then the mesh, Prime, the repositories and the runs go unchecked."))
	}
	if _, err := os.Stat(c.Paths.Config); err != nil {
		return t.ok("the defaults, as there is no %s", c.Paths.Config)
	}
	if other := config.Misnamed(c.Paths.Config); other != "" {
		return t.warn(refusal.New("%s is not read", other).Then("Move its settings into %s, and delete it.", c.Paths.Config))
	}
	return t.ok("%s", c.Paths.Config)
}

// checkEnv reports on a repository's env files. err is the result of reading them.
func (c *checker) checkEnv(repo settings.Repo, err error) []Finding {
	t := topic{"env", "Env files"}
	if err != nil {
		return t.fail(err)
	}
	for _, path := range []string{c.Paths.Env, repo.EnvFile} {
		if info, err := os.Stat(path); err == nil && info.Mode().Perm()&0o077 != 0 {
			return t.warn(refusal.New("%s is open to other users", path).Then("chmod 600 %q", path))
		}
	}
	// Credentials that only the process's own environment has are lost when someone else starts the service.
	filesOnly := c.Supervisor.Settings
	filesOnly.Environ = nil
	fromFiles, _ := filesOnly.Environment(repo, nil) // The files have just been read without an error.
	whole, _ := c.Supervisor.Settings.Environment(repo, nil)
	lacking, filesLack := errors.AsType[*refusal.Error](c.Supervisor.Settings.CheckCredentials(repo, factory.Remote{}, fromFiles))
	if filesLack && c.Supervisor.Settings.CheckCredentials(repo, factory.Remote{}, whole) == nil {
		source := "this shell, which a spawned or installed service does not share"
		if c.service.PID != 0 {
			source = "the shell that started the service, which the next service may not share"
		}
		return t.warn(refusal.New("the GitHub credentials come from %s", source).Then("%s", lacking.Fix))
	}
	return t.ok("no mistakes, and none is open to other users")
}

func (c *checker) checkDisk() []Finding {
	return topic{"disk", "Disk"}.okUnless(factory.CheckDisk(c.Paths.State), "there is room under %s", c.Paths.State)
}

// checkHost reports whatever a launch refuses that no other check has found.
func (c *checker) checkHost(ctx context.Context, repo target) []Finding {
	if err := c.Supervisor.Settings.CheckHost(run.Host{}, repo.Repo, repo.Origin(ctx), repo.env); err != nil {
		return topic{"preflight", "Starting a run"}.fail(err)
	}
	return nil
}

func (c *checker) checkNode(ctx context.Context, repo target) []Finding {
	t := topic{"node", "Node"}
	const fix = "The feature skill's CLI needs Node %d or newer. Install it, first on PATH, and run `feature-factory setup`."
	out, err := c.output(ctx, repo, "node", "--version")
	if err != nil {
		return t.fail(refusal.New("node does not run: %v", err).Then(fix, minNode))
	}
	if parseVersion(out).before(version{minNode}) {
		return t.fail(refusal.New("node is %s", out).Then(fix, minNode))
	}
	return t.ok("%s", out)
}

func (c *checker) checkRepo(ctx context.Context, repo target) []Finding {
	t := topic{"repo", "Repository"}
	if repo.Path == "" {
		return t.warn(refusal.New("none is configured, and this directory is not in one").
			Then("Run `feature-factory setup` in each repository that you want features built in."))
	}
	if repo.uncloned() {
		return t.ok("%s will be cloned into %s at the first ask, and can be checked then", repo.URL, repo.Path)
	}
	if _, err := factory.Root(repo.Path); err != nil {
		return t.fail(refusal.New("%s is not a git repository", repo.Path).
			Then("Correct or remove it under repos in config.yaml."))
	}
	checkout, err := factory.Inspect(ctx, repo.Path)
	if err != nil {
		return t.fail(err)
	}
	base, err := checkout.Base(ctx, repo.env, repo.Base)
	if err == nil {
		err = checkout.CheckRemoteBase(ctx, repo.env, base)
	}
	checkout = checkout.AsFetched(ctx, base)
	if err = cmp.Or(checkout.Check(), err); err != nil {
		return t.fail(err)
	}
	cli := c.Supervisor.Settings.FindCLI(run.Host{}, checkout.Root)
	if err := cli.CheckConfigOf(ctx, checkout, base, factory.Getenv(repo.env, "FACTORY_PUBLISHING_IDENTITY")); err != nil {
		return t.fail(err)
	}
	if err := checkout.CheckReference(factory.Reference{Text: "an issue"}); err != nil {
		return t.warn(err)
	}
	return t.ok("%s, building on %s", checkout.Root, base)
}

// output runs a program as a run would find it, and returns all that it printed.
func (c *checker) output(ctx context.Context, repo target, command ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	// env searches the run's PATH, where exec would search this process's.
	cmd := exec.CommandContext(ctx, "/usr/bin/env", command...)
	cmd.Env = repo.env
	cmd.Dir = c.Paths.State
	out, err := unattended.CombinedOutput(cmd)
	out = strings.TrimSpace(out)
	switch {
	case err == nil:
		return out, nil
	case cmd.ProcessState.ExitCode() == exitNotFound:
		return out, errMissing
	}
	return out, fmt.Errorf("%w: %s", cmp.Or(ctx.Err(), err), out)
}

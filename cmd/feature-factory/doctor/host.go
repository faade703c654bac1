package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"

	"feature-factory/cmd/feature-factory/config"
	"feature-factory/prime/factory"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
	"feature-factory/prime/supervisor"
)

const minNode = 22

var errMissing = errors.New("it is not on the runs' PATH")

func (e *exam) checkConfig() []Finding {
	t := topic{"config", "Configuration"}
	if e.ConfigError != nil {
		return t.fail(refusal.New("%v", e.ConfigError).Then("Correct the file. Until then the mesh, Prime, the repositories and the runs go unchecked."))
	}
	if _, err := os.Stat(e.Paths.Config); err != nil {
		return t.ok("the defaults, as there is no %s", e.Paths.Config)
	}
	if other := config.Misnamed(e.Paths.Config); other != "" {
		return t.warn(refusal.New("%s is not read", other).Then("Move its settings into %s, and delete it.", e.Paths.Config))
	}
	return t.ok("%s", e.Paths.Config)
}

// checkEnv reports on a repository's env files, which reading gave err.
func (e *exam) checkEnv(repo supervisor.Repo, err error) []Finding {
	t := topic{"env", "Env files"}
	if err != nil {
		return t.fail(err)
	}
	for _, path := range []string{e.Paths.Env, repo.EnvFile} {
		if info, err := os.Stat(path); err == nil && info.Mode().Perm()&0o077 != 0 {
			return t.warn(refusal.New("%s is open to other users", path).Then("chmod 600 %q", path))
		}
	}
	files := e.Launch
	files.Environ = nil
	filed, _ := files.Environment(repo, nil) // the files have just been read
	whole, _ := e.Launch.Environment(repo, nil)
	lacking, ok := errors.AsType[*refusal.Error](e.Launch.CheckCredentials(repo, factory.Remote{}, filed))
	if ok && e.Launch.CheckCredentials(repo, factory.Remote{}, whole) == nil {
		source := "this shell, which a spawned or installed service does not share"
		if e.service.PID != 0 {
			source = "the shell that started the service, which the next service may not share"
		}
		return t.warn(refusal.New("the GitHub credentials come from %s", source).Then("%s", lacking.Fix))
	}
	return t.ok("no mistakes, and none is open to other users")
}

func (e *exam) checkDisk() []Finding {
	return topic{"disk", "Disk"}.okUnless(factory.CheckDisk(e.Paths.State), "there is room under %s", e.Paths.State)
}

// checkHost reports whatever a launch refuses that no other check has found.
func (e *exam) checkHost(ctx context.Context, s site) []Finding {
	if err := e.Launch.CheckHost(run.Host{}, s.Repo, s.Origin(ctx), s.env); err != nil {
		return topic{"preflight", "Preflight"}.fail(err)
	}
	return nil
}

func (e *exam) checkNode(ctx context.Context, s site) []Finding {
	t := topic{"node", "Node"}
	const fix = "Install Node %d or newer, first on PATH, and run `feature-factory setup`: the factory's own commands need it."
	out, err := e.output(ctx, s, "node", "--version")
	if err != nil {
		return t.fail(refusal.New("node does not run: %v", err).Then(fix, minNode))
	}
	if parseVersion(out).before(version{minNode}) {
		return t.fail(refusal.New("node is %s", out).Then(fix, minNode))
	}
	return t.ok("%s", out)
}

func checkRepo(ctx context.Context, s site) []Finding {
	t := topic{"repo", "Repository"}
	if s.Path == "" {
		return t.warn(refusal.New("none is configured, and this directory is not in one").Then("Run `feature-factory setup` in each that the factory should serve."))
	}
	if s.uncloned() {
		return t.ok("%s will be cloned into %s at the first ask, and can be checked then", s.URL, s.Path)
	}
	if _, err := factory.Root(s.Path); err != nil {
		return t.fail(refusal.New("%s is not a git repository", s.Path).Then("Correct or remove it under repos in the configuration."))
	}
	checkout, err := factory.Inspect(ctx, s.Path)
	if err != nil {
		return t.fail(err)
	}
	base, err := checkout.Base(ctx, s.env, s.Base)
	if s.URL != "" && s.Base != "" { // an ask makes that branch
		err = nil
	}
	if err = cmp.Or(checkout.Check(), err); err != nil {
		return t.fail(err)
	}
	if err := checkout.CheckReference(factory.Reference{Text: "an issue"}); err != nil {
		return t.warn(err)
	}
	return t.ok("%s, building on %s", checkout.Root, base)
}

// output runs a program as a run would find it, and returns all that it printed.
func (e *exam) output(ctx context.Context, s site, command ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, "/usr/bin/env", command...) // env searches the run's PATH, and exec only ours
	cmd.Env, cmd.Dir, cmd.WaitDelay = s.env, e.Paths.State, time.Second
	data, err := cmd.CombinedOutput()
	out := strings.TrimSpace(string(data))
	switch {
	case err == nil:
		return out, nil
	case cmd.ProcessState.ExitCode() == 127:
		return out, errMissing
	}
	return out, fmt.Errorf("%w: %s", cmp.Or(ctx.Err(), err), out)
}

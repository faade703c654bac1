package doctor

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"feature-factory/prime/confine"
	"feature-factory/prime/confinement"
	"feature-factory/prime/factory"
	"feature-factory/prime/refusal"
	"feature-factory/prime/settings"
)

const confineTitle = "Confinement"

func (c *checker) confineOf(repo target) settings.Confine {
	s := &c.Supervisor.Settings
	repo.Confine = cmp.Or(repo.Confine, s.RepoAt(repo.Path).Confine) // A worktree has that of its main checkout.
	return s.ConfineOf(repo.Repo)
}

// checkConfinement says whether a repository's runs are confined, and what weakens that.
func (c *checker) checkConfinement(ctx context.Context, repo target) []Finding {
	allowed := c.confineOf(repo)
	if allowed.Off {
		return topic{"confine.off", confineTitle}.warn(
			refusal.New("it is off, so a run has your home, your network and your GitHub token").
				Then("Unless a `publish` or a `verify` needs that, remove `confine: off` from %s.", c.Paths.Config))
	}
	return slices.Concat(checkSandbox(ctx, allowed), checkNetwork(allowed), c.checkListedPaths(allowed))
}

func checkSandbox(ctx context.Context, allowed settings.Confine) []Finding {
	t := topic{"confine", confineTitle}
	if err := confinement.Check(ctx, allowed); err != nil {
		return t.fail(err)
	}
	if runtime.GOOS == "darwin" {
		return t.warn(refusal.New("the sandbox starts, but this program's authors have never run it on macOS. " +
			"It leaves the network, the keychain and Launch Services open, and sets no limit on memory or processes").
			Then("For requests that strangers can write, use a Linux machine."))
	}
	return t.ok("the sandbox starts; %s", wordLimits(confine.DefaultLimits().InForce()))
}

func wordLimits(limits confine.Limits) string {
	processes := "processes are not limited, which needs systemd's user manager, or prlimit and an account other than root"
	if limits.Processes > 0 {
		processes = fmt.Sprintf("a run may have %d processes and threads", limits.Processes)
	}
	memory := "memory is not limited, which needs systemd's user manager on cgroup v2"
	if limits.Memory > 0 {
		memory = "a run may use " + humanize.Bytes(limits.Memory) + " of memory"
	}
	return processes + "; " + memory
}

func checkNetwork(allowed settings.Confine) []Finding {
	if !allowed.HostNetwork || runtime.GOOS == "darwin" { // There the network is always shared, and the mesh's port denied.
		return nil
	}
	return topic{"confine.network", confineTitle}.warn(
		refusal.New("with `network: host` a run reaches every port here, and so the mesh, where it can pose as the approver").
			Then("Remove that setting, and list the ports that runs need under confine.ports."))
}

func (c *checker) checkListedPaths(allowed settings.Confine) []Finding {
	missing := slices.DeleteFunc(slices.Concat(allowed.Read, allowed.Write), func(path string) bool {
		_, err := os.Stat(path)
		return err == nil
	})
	if len(missing) == 0 {
		return nil
	}
	return topic{"confine.paths", confineTitle}.warn(
		refusal.New("a run is not given a listed path that does not exist: %s", strings.Join(missing, ", ")).
			Then("Create each, or correct it under confine.read or confine.write in %s.", c.Paths.Config))
}

// reportLost returns one finding for all the sentences of [confinement.Trial.Lost].
func reportLost(lost []string) []Finding {
	if len(lost) == 0 {
		return nil
	}
	slices.Sort(lost)
	return topic{"confine.credentials", "Credentials"}.warn(
		refusal.New("a confined run does not have the same ones as you:\n%s", strings.Join(slices.Compact(lost), "\n")).
			Then("Allow only those that runs need, since a run can send out whatever it can read. " +
				"`feature-factory doctor --verify` shows whether a repository builds without them."))
}

// withTrial makes a check in a trial of a launch, and leaves nothing of that. If it cannot, it warns under the topic.
func (c *checker) withTrial(ctx context.Context, repo target, t topic, check func(*confinement.Trial) []Finding) []Finding {
	if root, err := factory.Root(repo.Path); err == nil && repo.Path != "" && repo.URL == "" {
		repo.Path = root // A run's caches go by this path.
	}
	trial := c.trials.Begin(ctx, c.Supervisor.Settings, repo.Repo, repo.env)
	findings := check(trial)
	if err := trial.Close(ctx); err != nil {
		findings = append(findings, t.warn(err)...)
	}
	return findings
}

// withConfinementFix adds to each failure in a confined trial the settings that may mend it.
func withConfinementFix(findings []Finding, trial *confinement.Trial) []Finding {
	const hint = "\nIf it works outside a run, it may need a file that a run cannot see, or a server on this machine. " +
		"List the path under confine.read, or the port under confine.ports, in config.yaml."
	for i, f := range findings {
		if f.Status == Fail && trial.IsConfined() {
			// A refusal is the likeliest cause, so it comes first.
			findings[i].Fix = strings.TrimSpace(wordRefusals(trial) + "\n" + f.Fix + hint)
		}
	}
	return findings
}

// wordRefusals words what a trial was refused, each after a line feed.
func wordRefusals(trial *confinement.Trial) string {
	var text strings.Builder
	for _, refused := range trial.Refusals() {
		text.WriteString("\nIt was not allowed " + refused.What + ".")
		if refused.Setting != "" {
			text.WriteString(" To allow that, set `" + refused.Setting + "`.")
		}
	}
	return text.String()
}

package doctor

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"feature-factory/mesh/wording"
	"feature-factory/prime/agent"
	"feature-factory/prime/factory"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
	"feature-factory/prime/sessions"
	"feature-factory/profiles"
)

const (
	// protocol is the version of the daemon's protocol that this program speaks.
	protocol     = 7
	upgradePrime = "Install Prime Agent 0.10.4 or newer, or give its path as prime in config.yaml."
	// shutdownTimeout is how long a daemon gets to stop when it is asked to.
	shutdownTimeout = 3 * time.Second
)

var daemonTopic = topic{"prime.daemon", "Prime's daemon"}

func (c *checker) checkPrime(ctx context.Context, repo target) []Finding {
	t := topic{"prime.version", "Prime Agent"}
	exe, err := exec.LookPath(c.Supervisor.Settings.Prime)
	if err != nil {
		return t.fail(cmp.Or(c.Supervisor.Settings.CheckHost(run.Host{}, repo.Repo, repo.Origin(ctx), repo.env), err))
	}
	out, err := c.output(ctx, repo, exe, "--version") // Prime 0.8 prints it on standard error.
	if err != nil {
		return t.fail(refusal.New("%s does not run: %v", exe, err).Then(upgradePrime))
	}
	findings := judgePrime(t, exe, out)
	if _, err := os.Stat(repo.Path); err != nil {
		repo.Path = c.Paths.State // checkRepo reports why the repository is not there.
	}
	return slices.Concat(findings, c.checkDaemon(ctx, repo), c.checkSkillCopies(repo))
}

// checkDaemon starts a daemon as a launch would, and leaves nothing of it.
func (c *checker) checkDaemon(ctx context.Context, repo target) (findings []Finding) {
	id := "doctor-" + strings.ToLower(rand.Text()[:8])
	dir := filepath.Join(c.Paths.State, id)
	socket := filepath.Join(c.Paths.Sockets, id+".sock")
	repo.env = append(slices.Clip(repo.env), agent.Mark(id))
	if err := os.MkdirAll(filepath.Join(dir, "sessions"), 0o700); err != nil {
		return daemonTopic.fail(err)
	}
	defer func() {
		err := agent.EndMarked(context.WithoutCancel(ctx), id)
		if err = errors.Join(err, os.RemoveAll(dir), os.RemoveAll(socket), os.RemoveAll(socket+".lock")); err != nil {
			findings = append(findings, daemonTopic.warn(err)...)
		}
	}()

	log := filepath.Join(dir, "daemon.log")
	daemon := agent.Daemon{Exe: c.Supervisor.Settings.Prime, Socket: socket, Dir: repo.Path, Env: repo.env, Log: log}
	prime, err := daemon.Start(ctx)
	if err != nil {
		return daemonTopic.fail(refusal.New("%v", err).Then("Make prime-agent work in a terminal first."))
	}
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownTimeout)
		defer cancel()
		_ = prime.Shutdown(ctx) // If this fails, EndMarked still ends the daemon.
	}()
	if spoken := prime.Hello.Protocol.Version; spoken != protocol {
		return daemonTopic.fail(refusal.New("it speaks protocol %d, and this program speaks %d", spoken, protocol).
			Then("Upgrade the older of the two."))
	}
	return append(daemonTopic.ok("it starts, and speaks protocol %d", protocol), c.checkSessions(ctx, prime, repo, dir)...)
}

// checkSessions opens a session for each driver's model that a profile names.
func (c *checker) checkSessions(ctx context.Context, prime *agent.Client, repo target, dir string) (findings []Finding) {
	var models []string
	for _, profile := range c.Supervisor.Settings.Profiles {
		models = append(models, profile.Model)
	}
	slices.Sort(models)
	for i, model := range slices.Compact(models) {
		name := "doctor-" + rand.Text() // Prime 0.8 never frees a name.
		session, err := prime.Create(ctx, agent.SessionConfig{
			Name: name, File: filepath.Join(dir, "sessions", name+".jsonl"), Dir: repo.Path,
			Model: model, Skills: c.Supervisor.Settings.Skills, Env: repo.env, Interactive: true,
		})
		if err != nil {
			why := refusal.New("it cannot open a session: %v", err).Then("Make prime-agent work in %s first.", repo.Path)
			return append(findings, daemonTopic.fail(why)...)
		}
		if i == 0 {
			_, err := sessions.CheckSkill(ctx, prime, session)
			findings = topic{"skill", "Feature skill"}.okUnless(err, "Prime has it")
		}
		err = sessions.CheckModels(ctx, prime, session, model, repo.Path, repo.env)
		const offered = "Prime offers %s, and any other that the feature skill is set to use"
		findings = append(findings, topic{"models", "Models"}.okUnless(err, offered, session.Model)...)
		if err == nil {
			findings = append(findings, c.checkPrices(ctx, prime, session, repo)...)
		}
		_ = prime.Kill(ctx, session.ActiveID) // If this fails, the session ends with its daemon.
	}
	return findings
}

// checkPrices warns of a model that a run would use, and whose calls no cap on cost can count.
func (c *checker) checkPrices(ctx context.Context, prime *agent.Client, session agent.Session, repo target) []Finding {
	t := topic{"models.price", "Models' prices"}
	unpriced, err := prime.UnpricedModels(ctx, session.ActiveID)
	if err != nil {
		return t.warn(err)
	}
	used := append(profiles.Pinned(repo.Path, factory.Getenv(repo.env, "HOME")), session.Model)
	unpriced = slices.DeleteFunc(unpriced, func(offered string) bool {
		return !slices.ContainsFunc(used, func(model string) bool { return sessions.NamesModel(model, offered) })
	})
	if len(unpriced) == 0 {
		return nil
	}
	limit := "max_daily_tokens is none, so no daily cap holds for them"
	if c.Supervisor.Settings.MaxDailyTokens > 0 {
		limit = "max_daily_tokens holds them to " + wording.Count(c.Supervisor.Settings.MaxDailyTokens) + " tokens a day"
	}
	return t.warn(refusal.New("Prime has no price for %s, so max_cost and max_daily_cost do not count those calls; %s",
		strings.Join(unpriced, " and "), limit).
		Then("Unless it is free or on a subscription, give it a cost in Prime's models.json."))
}

func (c *checker) checkSkillCopies(repo target) []Finding {
	found := profiles.FindSkills(repo.Path, factory.Getenv(repo.env, "HOME"), c.Supervisor.Settings.Skills)
	if len(found) < 2 {
		return nil
	}
	return topic{"skill.duplicate", "Feature skill"}.warn(
		refusal.New("several skills are named %s, and Prime uses only one:\n%s", factory.Skill, strings.Join(found, "\n")).
			Then("Remove all but the one that you mean. One named under skills in config.yaml wins."))
}

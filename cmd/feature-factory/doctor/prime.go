package doctor

import (
	"cmp"
	"context"
	"crypto/rand"
	"os/exec"
	"slices"
	"strings"
	"time"

	"feature-factory/mesh/wording"
	"feature-factory/prime/agent"
	"feature-factory/prime/confinement"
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
	return slices.Concat(judgePrime(t, exe, out), c.checkLaunches(ctx, repo), c.checkSkillCopies(repo))
}

// checkLaunches tries a launch for each driver's model that a profile names, since a confined run's home depends on that.
func (c *checker) checkLaunches(ctx context.Context, repo target) (findings []Finding) {
	if confinement.Check(ctx, c.confineOf(repo)) != nil {
		return nil // checkConfinement reports that.
	}
	var models, lost []string
	for _, profile := range c.Supervisor.Settings.Profiles {
		models = append(models, profile.Model)
	}
	slices.Sort(models)
	for _, model := range slices.Compact(models) {
		found := c.withTrial(ctx, repo, daemonTopic, func(trial *confinement.Trial) []Finding {
			found := c.checkDaemon(ctx, trial, repo, model)
			lost = append(lost, trial.Lost()...)
			return withConfinementFix(found, trial)
		})
		findings = append(findings, found...)
	}
	return append(findings, reportLost(lost)...)
}

// checkDaemon starts a daemon as a launch would.
func (c *checker) checkDaemon(ctx context.Context, trial *confinement.Trial, repo target, model string) []Finding {
	daemon, err := trial.Daemon(ctx, model)
	if err != nil {
		return daemonTopic.fail(err)
	}
	prime, err := daemon.Start(ctx)
	if err != nil {
		return daemonTopic.fail(refusal.New("%v", err).Then("Make prime-agent work in a terminal first."))
	}
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownTimeout)
		defer cancel()
		_ = prime.Shutdown(ctx) // If this fails, the daemon ends with the trial.
	}()
	if spoken := prime.Hello.Protocol.Version; spoken != protocol {
		return daemonTopic.fail(refusal.New("it speaks protocol %d, and this program speaks %d", spoken, protocol).
			Then("Upgrade the older of the two."))
	}
	starts := "it starts"
	if trial.IsConfined() {
		starts = "it starts confined"
	}
	config := agent.SessionConfig{
		Name:        "doctor-" + rand.Text(), // Prime 0.8 never frees a name.
		File:        trial.Transcript(),
		Dir:         daemon.Dir,
		Model:       model,
		Skills:      c.Supervisor.Settings.Skills,
		Interactive: true,
	}
	return append(daemonTopic.ok("%s, and speaks protocol %d", starts, protocol), c.checkSession(ctx, prime, config, repo)...)
}

// checkSession opens a session, and checks its skill and its models.
func (c *checker) checkSession(ctx context.Context, prime *agent.Client, config agent.SessionConfig, repo target) []Finding {
	session, err := prime.Create(ctx, config)
	if err != nil {
		where := cmp.Or(repo.Path, "a terminal")
		return daemonTopic.fail(refusal.New("it cannot open a session: %v", err).Then("Make prime-agent work in %s first.", where))
	}
	_, err = sessions.CheckSkill(ctx, prime, session)
	findings := topic{"skill", "Feature skill"}.okUnless(err, "Prime has it")
	err = sessions.CheckModels(ctx, prime, session, config.Model, config.Dir, repo.env)
	const offered = "Prime offers %s, and any other that the feature skill is set to use"
	findings = append(findings, topic{"models", "Models"}.okUnless(err, offered, session.Model)...)
	if err == nil {
		findings = append(findings, c.checkPrices(ctx, prime, session, repo)...)
	}
	_ = prime.Kill(ctx, session.ActiveID) // If this fails, the session ends with its daemon.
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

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
	"feature-factory/prime/supervisor"
	"feature-factory/profiles"
)

const (
	protocol        = 7
	upgradePrime    = "Install Prime Agent 0.10.4 or newer, or name one with prime in the configuration."
	shutdownTimeout = 3 * time.Second // for a daemon to stop when asked
)

var daemonTopic = topic{"prime.daemon", "Prime's daemon"}

func (e *exam) checkPrime(ctx context.Context, s site) []Finding {
	t := topic{"prime.version", "Prime Agent"}
	exe, err := exec.LookPath(e.Launch.Prime)
	if err != nil {
		return t.fail(cmp.Or(e.Launch.CheckHost(run.Host{}, s.Repo, s.Origin(ctx), s.env), err))
	}
	out, err := e.output(ctx, s, exe, "--version") // 0.8 prints it on standard error
	if err != nil {
		return t.fail(refusal.New("%s does not run: %v", exe, err).Then(upgradePrime))
	}
	findings := judgePrime(t, exe, out)
	if _, err := os.Stat(s.Path); err != nil {
		s.Path = e.Paths.State // checkRepo has said why
	}
	return slices.Concat(findings, e.checkDaemon(ctx, s), e.checkSkillCopies(s))
}

// checkDaemon starts a daemon as a launch would, and leaves nothing of it.
func (e *exam) checkDaemon(ctx context.Context, s site) (findings []Finding) {
	id := "doctor-" + strings.ToLower(rand.Text()[:8])
	dir, socket := filepath.Join(e.Paths.State, id), filepath.Join(e.Paths.Sockets, id+".sock")
	s.env = append(slices.Clip(s.env), agent.Mark(id))
	if err := os.MkdirAll(filepath.Join(dir, "sessions"), 0o700); err != nil {
		return daemonTopic.fail(err)
	}
	defer func() {
		err := agent.EndMarked(context.WithoutCancel(ctx), id)
		if err = errors.Join(err, os.RemoveAll(dir), os.RemoveAll(socket), os.RemoveAll(socket+".lock")); err != nil {
			findings = append(findings, daemonTopic.warn(err)...)
		}
	}()

	c, err := agent.Daemon{Exe: e.Launch.Prime, Socket: socket, Dir: s.Path, Env: s.env, Log: filepath.Join(dir, "daemon.log")}.Start(ctx)
	if err != nil {
		return daemonTopic.fail(refusal.New("%v", err).Then("Make prime-agent work in a terminal first."))
	}
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownTimeout)
		defer cancel()
		_ = c.Shutdown(ctx) // a courtesy: EndMarked is the guarantee
	}()
	if spoken := c.Hello.Protocol.Version; spoken != protocol {
		return daemonTopic.fail(refusal.New("it speaks protocol %d, and this program speaks %d", spoken, protocol).Then("Upgrade the older of the two."))
	}
	return append(daemonTopic.ok("it starts, and speaks protocol %d", protocol), e.checkSessions(ctx, c, s, dir)...)
}

// checkSessions opens a session for each driver's model that a profile names.
func (e *exam) checkSessions(ctx context.Context, c *agent.Client, s site, dir string) (findings []Finding) {
	var models []string
	for _, profile := range e.Launch.Profiles {
		models = append(models, profile.Model)
	}
	slices.Sort(models)
	for i, model := range slices.Compact(models) {
		name := "doctor-" + rand.Text() // Prime 0.8 never frees a name
		session, err := c.Create(ctx, agent.SessionConfig{
			Name: name, File: filepath.Join(dir, "sessions", name+".jsonl"), Dir: s.Path,
			Model: model, Skills: e.Launch.Skills, Env: s.env, Interactive: true,
		})
		if err != nil {
			return append(findings, daemonTopic.fail(refusal.New("it cannot open a session: %v", err).Then("Make prime-agent work in %s first.", s.Path))...)
		}
		if i == 0 {
			_, err := supervisor.CheckSkill(ctx, c, session)
			findings = topic{"skill", "Feature skill"}.okUnless(err, "Prime has it")
		}
		err = supervisor.CheckModels(ctx, c, session, model, s.Path, s.env)
		findings = append(findings, topic{"models", "Models"}.okUnless(err, "Prime offers %s, and any that the specialists are pinned to", session.Model)...)
		if err == nil {
			findings = append(findings, e.checkPrices(ctx, c, session, s)...)
		}
		_ = c.Kill(ctx, session.ActiveID) // or it ends with its daemon
	}
	return findings
}

// checkPrices warns of a model that a run would use, and whose calls no cap on cost can count.
func (e *exam) checkPrices(ctx context.Context, c *agent.Client, session agent.Session, s site) []Finding {
	t := topic{"models.price", "Models' prices"}
	unpriced, err := c.UnpricedModels(ctx, session.ActiveID)
	if err != nil {
		return t.warn(err)
	}
	used := append(profiles.Pinned(s.Path, factory.Getenv(s.env, "HOME")), session.Model)
	unpriced = slices.DeleteFunc(unpriced, func(offered string) bool {
		return !slices.ContainsFunc(used, func(model string) bool { return supervisor.NamesModel(model, offered) })
	})
	if len(unpriced) == 0 {
		return nil
	}
	limit := "max_daily_tokens is none, so no daily cap holds for them"
	if e.Launch.MaxDailyTokens > 0 {
		limit = "max_daily_tokens holds them to " + wording.Count(e.Launch.MaxDailyTokens) + " tokens a day"
	}
	return t.warn(refusal.New("Prime has no price for %s, so max_cost and max_daily_cost do not count those calls; %s",
		strings.Join(unpriced, " and "), limit).
		Then("Unless it is free or on a subscription, give it a cost in Prime's models.json."))
}

func (e *exam) checkSkillCopies(s site) []Finding {
	found := profiles.FindSkills(s.Path, factory.Getenv(s.env, "HOME"), e.Launch.Skills)
	if len(found) < 2 {
		return nil
	}
	return topic{"skill.duplicate", "Feature skill"}.warn(
		refusal.New("several skills are named %s, and Prime uses only one:\n%s", factory.Skill, strings.Join(found, "\n")).
			Then("Remove all but the one that you mean. One named under skills in the configuration wins."))
}

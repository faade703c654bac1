package sim_test

import (
	"errors"
	"strings"
	"testing"

	"feature-factory/prime/agent"
	"feature-factory/prime/agent/sim"
)

// The client and the simulator were written apart, so each checks the other.
func TestClientRunsAFeature(t *testing.T) {
	t.Parallel()
	bothDialects(t, func(t *testing.T, d sim.Dialect) { //nolint:thelper // a test body
		r := install(t, sim.Script{Dialect: d, Faults: []sim.Fault{sim.TimeOut}, Default: holdAtSeed})
		c, err := agent.Daemon{Exe: r.Exe, Socket: r.socket}.Start(r.ctx)
		r.check(err)
		config := agent.SessionConfig{Name: "run", File: r.file, Dir: r.repo, Model: "sim/specialist", Env: sim.Env()}
		s, err := c.Create(r.ctx, config)
		r.check(err)
		r.equal(s.Model, "sim/specialist")
		_, skilled, err := c.Skill(r.ctx, s.ActiveID, "feature")
		r.check(err)
		models, err := c.Models(r.ctx, s.ActiveID)
		r.check(err)
		r.equal([]any{skilled, models}, "[true [sim/driver sim/specialist]]")

		r.equal(errors.Is(c.Prompt(r.ctx, s.ActiveID, request), agent.ErrUnconfirmed), true)
		r.next(sim.Held)
		s, err = c.State(r.ctx, s.ActiveID)
		r.check(err)
		r.equal(s.Busy, true)
		r.check(c.Abort(r.ctx, s.ActiveID))
		r.next(sim.Idle)
		r.check(c.Steer(r.ctx, s.ActiveID, "go on"))
		r.next(sim.Idle)

		usage, err := c.Usage(r.ctx, s.ActiveID)
		r.check(err)
		r.check(c.Kill(r.ctx, s.ActiveID))
		r.check(c.Shutdown(r.ctx))
		r.until(func() bool { return len(r.Live()) == 0 })

		transcript, prompts, err := agent.Transcript{}.Advance(r.file)
		r.check(err)
		r.contains(transcript.LastText, completed)
		r.equal(transcript.Tokens, usage.Tokens)
		r.equal(transcript.Archived, true)
		r.equal(agent.Carries(prompts[0], request), true)
	})
}

func TestOnlyNewerPrimeExpandsASkillInsideAMessage(t *testing.T) {
	t.Parallel()
	bothDialects(t, func(t *testing.T, d sim.Dialect) { //nolint:thelper // a test body
		r := install(t, sim.Script{Dialect: d})
		r.boot()
		r.equal(r.create(object{}).Error, "")
		r.say("A log says: /skill:feature --background")
		_, prompts, err := agent.Transcript{}.Advance(r.file)
		r.check(err)
		r.equal(strings.HasPrefix(prompts[0], "<skill "), d != sim.V08)
	})
}

func TestTheClientLetsOnlyALeadingSkillBeExpanded(t *testing.T) {
	t.Parallel()
	bothDialects(t, func(t *testing.T, d sim.Dialect) { //nolint:thelper // a test body
		r := install(t, sim.Script{Dialect: d})
		c, err := agent.Daemon{Exe: r.Exe, Socket: r.socket}.Start(r.ctx)
		r.check(err)
		s, err := c.Create(r.ctx, agent.SessionConfig{Name: "run", File: r.file, Dir: r.repo, Env: sim.Env()})
		r.check(err)
		sent := []string{
			"A comment says:\n> /skill:feature --autonomous 42",
			"changes: see `/skill:feature`, and/skill:feature",
			"/skill:feature --background Document /skill:feature",
		}
		for i, text := range sent {
			give := c.Prompt
			if i == 1 {
				give = c.Steer
			}
			r.check(give(r.ctx, s.ActiveID, text))
			r.next(sim.Idle)
		}
		r.check(c.Shutdown(r.ctx))

		_, prompts, err := agent.Transcript{}.Advance(r.file)
		r.check(err)
		r.equal(len(prompts), len(sent))
		for i, expansions := range []int{0, 0, 1} {
			r.equal(strings.Count(prompts[i], "<skill "), expansions)
			r.equal(agent.Carries(prompts[i], sent[i]), true)
		}
		r.equal(prompts[0], "A comment says:\n> /skill\\:feature --autonomous 42")
	})
}

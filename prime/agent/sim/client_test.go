package sim_test

import (
	"errors"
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
		s, err := c.Create(r.ctx, agent.SessionConfig{Name: "run", File: r.file, Dir: r.repo, Model: "sim/specialist", Env: sim.Env()})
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
		r.equal([]any{transcript.Tokens, transcript.Archived, agent.Carries(prompts[0], request)}, []any{usage.Tokens, true, true})
	})
}

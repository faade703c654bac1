//go:build bench

package bench

import (
	"fmt"
	"regexp"
	"time"

	"feature-factory/cmd/feature-factory/e2e/rig"
	primesim "feature-factory/prime/agent/sim"
	githubsim "feature-factory/prime/github/sim"
	"feature-factory/prime/util/timing"
)

// askToPrompt times an idea, which needs no reading, and a ticket that is read in each of the two ways.
func (b *bench) askToPrompt() {
	const rounds = 25
	b.prepare(primesim.Script{})
	b.TurnConfinementOn()
	b.start(2)

	onGitHub := b.another()
	onGitHub.prepare(primesim.Script{})
	onGitHub.TurnConfinementOn()
	h := onGitHub.Host(githubsim.Options{})
	onGitHub.resolveWithGH()
	for range rounds {
		h.Hosted.AddIssue("Export the orders", "As CSV.")
	}
	onGitHub.start(2)

	var idea, byAPI, byResolver starts
	// They take turns, so that all meet the same noise.
	for range rounds {
		idea.add(b, b.nextIdea(), "")
		byAPI.add(onGitHub, "#"+onGitHub.nextIssue(), "Export the orders")
		issue := b.nextIssue()
		byResolver.add(b, "#"+issue, "Issue "+issue)
	}
	node, source := b.nodeStart()
	launcher := node + 250*time.Millisecond
	report := func(what string, s starts) {
		b.report(row{
			what:     "Ask to prompt admitted, less the four parts below, for " + what,
			figure:   fmt.Sprintf("%v, which is %.1f× under", s.rest, float64(launcher)/float64(s.rest.median())),
			baseline: fmt.Sprintf("%s (%s, plus 250 ms)", ms(launcher), source),
			target:   "20× under",
			met:      s.rest.median() <= launcher/20,
		})
		b.report(row{what: "Its parts, and the whole", figure: s.String()})
	}
	report("an idea", idea)
	report("a ticket that is read through GitHub's API", byAPI)
	report("a ticket that a resolver reads", byResolver)
}

// starts are the times from asks to their prompts. Each whole is the sum of the other five.
type starts struct{ whole, ticket, checkout, confinement, prime, rest samples }

// add times one run, which must have its ticket's title. Each part lies between two timestamps of that same run.
func (s *starts) add(b *bench, request, title string) {
	asked := time.Now()
	id := b.runToEnd(request, "completed")
	b.want(b.view(id).Title, title)
	ledger := b.Ledger()
	at := func(kind primesim.Event) time.Time { return b.last(ledger, id, kind) }
	steps := b.stepsSince(asked)

	whole := at(primesim.Prompt).Sub(asked)
	ticket := steps[timing.Ticket].took
	checkout := steps[timing.Checkout].took
	confinement := at(primesim.DaemonStart).Sub(steps[timing.Daemon].began)
	// The time between the daemon's listening and its being asked for a session is ours.
	prime := at(primesim.Listening).Sub(at(primesim.DaemonStart)) + at(primesim.WorkerStart).Sub(at(primesim.Create))

	s.whole = append(s.whole, whole)
	s.ticket = append(s.ticket, ticket)
	s.checkout = append(s.checkout, checkout)
	s.confinement = append(s.confinement, confinement)
	s.prime = append(s.prime, prime)
	s.rest = append(s.rest, whole-ticket-checkout-confinement-prime)
}

func (s *starts) String() string {
	return fmt.Sprintf("ticket %s; checkout %s; confinement %s; Prime's start %s; whole %s",
		ms(s.ticket.median()), ms(s.checkout.median()), ms(s.confinement.median()), ms(s.prime.median()), ms(s.whole.median()))
}

// A span is a step of a launch, as the service has logged it.
type span struct {
	began time.Time
	took  time.Duration
}

var timedLine = regexp.MustCompile(`msg=timed step=(\S+) of=\S+ began=(\S+) took=(\S+)`)

// stepsSince returns the steps of the one launch that has been asked for since that time.
func (b *bench) stepsSince(asked time.Time) map[timing.Step]span {
	steps := map[timing.Step]span{}
	for _, line := range timedLine.FindAllStringSubmatch(b.Log(), -1) {
		began, err := time.Parse(time.RFC3339Nano, line[2])
		rig.Must(b.t, err)
		took, err := time.ParseDuration(line[3])
		rig.Must(b.t, err)
		if began.After(asked) {
			steps[timing.Step(line[1])] = span{began, took}
		}
	}
	if steps[timing.Checkout].took == 0 || steps[timing.Daemon].took == 0 {
		b.t.Fatalf("the log lacks a step of the launch: %v", steps)
	}
	return steps
}

// resolveWithGH gives the repository a resolver that calls gh, for which the service asks the API in its place.
func (b *bench) resolveWithGH() {
	const config = `{"resolve": "gh issue view \"$FACTORY_INPUT\" --json title,body", "verify": "true"}`
	_, err := b.Origin.Add("main", map[string]string{".factory.json": config})
	rig.Must(b.t, err)
	rig.Tool(b.t, b.Repo, "git", "pull", "--quiet", "--ff-only")
}

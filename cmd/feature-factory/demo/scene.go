package demo

import (
	"fmt"
	"math/rand/v2"
	"time"

	primesim "feature-factory/prime/agent/sim"
	"feature-factory/prime/run"
	"feature-factory/profiles"
)

// A part is one of the runs with which the page's demo opens.
type part struct {
	options, idea string
	mishap        primesim.Mishap // It is zero if nothing goes wrong.
	approvals     int             // The demo approves this many of its gates.
	slowness      int             // A model call takes this many times the pace.
	afterPrevious bool            // It waits for the merge of the part before it.
}

// scene brings a run to each state.
var scene = []part{
	{options: "--gated", idea: "Export the orders table as CSV, with a header row", approvals: 2},
	{options: "--gated", idea: "Let customers save a cart for later", approvals: 1},
	{options: "--gated", idea: "Show prices in the visitor's currency", mishap: primesim.Mishap{
		At: "story", Kind: primesim.Question,
		Text: "Should a price be rounded before or after tax is added? The invoices do one, and the cart does the other.",
	}},
	{idea: "Retry failed payment webhooks", mishap: primesim.Mishap{
		At: "merge-api", Kind: primesim.Park,
		Text: "the payment provider's test account needs a signing key that the run does not have",
	}},
	{idea: "Replace the session store", mishap: primesim.Mishap{
		At: "merge-store", Kind: primesim.EndBlocked, Text: "the migration fails its test after three attempts",
	}},
	{options: "--until merged", idea: "Add a sitemap for product pages"},
	{idea: "Submit the sitemap after each deploy", afterPrevious: true},
	{options: "--gated --until green", idea: "Rate-limit the login form", approvals: 3},
	{options: "--max-turns 4", idea: "Translate the checkout into French", slowness: 1},
	{idea: "Suggest an address as it is typed", slowness: 3},
	{idea: "Chart weekly sales for the owner", slowness: 8},
}

// ideas are what the other runs are asked for, in turn.
var ideas = []string{
	"Search orders by postcode", "Email a receipt after checkout", "Add gift cards", "Warn when stock runs low",
	"Let staff refund part of an order", "Sort reviews by helpfulness", "Resize product photos on upload",
	"Add a wish list", "Print packing slips in bulk", "Show delivery dates in the cart",
	"Archive discontinued products", "Log changes to prices", "Offer pickup in store",
}

var askers = []run.Principal{{Name: "shop-claude-code"}, {}, {Name: "shop-codex"}}

// sceneScript returns what the simulator does in the page's demo, with runs that play no part.
func sceneScript(pace time.Duration) primesim.Script {
	return primesim.Script{
		Call:    primesim.Call{Input: 40_000, Output: 2000, Cost: 0.04},
		Default: primesim.Play{Pace: 6 * pace, Publish: true, Rules: []primesim.Rule{repair}},
		Plays:   map[string]primesim.Play{},
	}
}

// play returns what the simulator does for the part.
func (p part) play(pace time.Duration) primesim.Play {
	play := primesim.Play{Pace: time.Duration(p.slowness) * pace, Publish: true, Rules: []primesim.Rule{repair}}
	if p.mishap.Kind != "" {
		play.Mishaps = []primesim.Mishap{p.mishap}
	}
	return play
}

// pastFailures are how the made-up runs that did not complete have ended, in turn.
var pastFailures = []run.End{
	{Outcome: run.Cancelled, Reason: "by the operator: no longer needed"},
	{Outcome: run.Partial, Reason: "two of its three slices were merged"},
	{Outcome: run.Failed, Reason: "the model provider kept failing"},
	{Outcome: run.OutOfBudget, Reason: "it reached its cap on time"},
}

// makeUpHistory stores two weeks of ended runs, for the plot and the results.
func (s *scratch) makeUpHistory() error {
	random := rand.New(rand.NewPCG(1, 2))
	age := 25 * time.Hour // Anything younger would count against the daily cap.
	for n := 0; age < 14*24*time.Hour; n++ {
		if err := s.storePastRun(n, time.Now().Add(-age), random); err != nil {
			return err
		}
		age += time.Duration(random.ExpFloat64() * float64(4*time.Hour))
	}
	return nil
}

// storePastRun stores the nth made-up run, which ended at the given time.
func (s *scratch) storePastRun(n int, at time.Time, random *rand.Rand) error {
	idea := ideas[(n+7)%len(ideas)]
	request := run.Request{
		Title: idea, Text: idea, Work: fmt.Sprint("past-", n),
		Repo: s.repo, RepoName: "shop", Base: "main",
		Askers: []run.Principal{askers[n%len(askers)]},
	}
	id := fmt.Sprintf("ff-%08x", random.Uint32())
	r := run.New(id, request, run.Profile{Profile: profiles.Builtin()[profiles.Default]}, request.Work, 0, at.Add(-time.Hour))
	r.State = run.Ended
	r.End = run.End{Outcome: run.Completed}
	if n%4 == 2 {
		r.End = pastFailures[n/4%len(pastFailures)]
	}
	r.End.At = at
	r.Cleaned = true
	if err := s.supervisor.Journal().Add(r, ""); err != nil {
		return err
	}
	// The spend is saved in a second step, since the journal counts only what a stored run goes on to spend.
	r.Spend.Used.Budget = profiles.Budget{Turns: 90, Tokens: 900_000, Time: time.Hour, Cost: 3 + 8*random.Float64()}
	r.Spend.Rose = at
	return s.supervisor.Journal().Save(r, []run.Event{{At: at, Type: run.EventEnded, Outcome: r.End.Outcome}}, "")
}

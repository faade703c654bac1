package e2e

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"feature-factory/cmd/feature-factory/e2e/rig"
	meshsim "feature-factory/mesh/repowire/sim"
	primesim "feature-factory/prime/agent/sim"
	githubsim "feature-factory/prime/github/sim"
)

// The night's tickets are 1 to 30. The odd ones are alice's, in a checkout, and
// the even ones are bob's, in a repository that is configured by its URL.
const (
	nightTickets = 30
	nightPrice   = 0.0137 // of a model call, so that no run costs whole cents

	redTicket     = "1" // Its checks fail until it is repaired.
	blockedTicket = "3" // It ends blocked, and is retried.
	urgentTicket  = "30"

	// Each of these waits for the merge of the one before.
	chainFirst  = "2"
	chainSecond = "4"
	chainThird  = "6"

	heldForMerge = "9"  // It keeps the slot while the chain's first is merged.
	heldForKill  = "14" // It keeps the slot while the service is killed.
	spendthrift  = "19" // Its specialist spends until it is stopped.
)

// A night is a service with one slot, in which the order of work leaves no doubt.
type night struct {
	*rig.Rig
	bob         *meshsim.Agent
	depot       rig.Hosting
	depotOrigin rig.Bare
	asks        map[string]string // the ids of the asks, by ticket, and of the retry
	runs        map[string]string // the ids of the runs, by ticket
}

func TestANightsBacklog(t *testing.T) {
	t.Parallel()
	n := newNight(t)
	n.Output("pause")
	n.askForAll()
	rig.Match(t, n.Output("status", chainThird), `queued: place 7; .*`+n.runs[chainSecond])
	n.WantPrompts(0)
	n.Output("resume", "all")

	// While one run keeps the slot, a merge lets the chain go on, and a repair and a retry join the queue.
	n.Await(primesim.Held, heldForMerge)
	first := n.merge(chainFirst)
	rig.AwaitText(t, n.Alice, `a revision begins, because checks are red: test`)
	n.awaitQueued("the repair", func(v rig.Run) bool { return v.Parent == n.runs[redTicket] })
	n.result(blockedTicket, `blocked: `)
	n.asks["retry"] = n.Ask(n.Alice, "retry #"+blockedTicket+" Keep the old endpoint")
	n.awaitQueued("the retry", func(v rig.Run) bool { return v.RetryOf == n.runs[blockedTicket] })
	n.awaitQueued("the chain's second", func(v rig.Run) bool { return v.ID == n.runs[chainSecond] })
	n.Release(heldForMerge)

	// The next merge comes while the service is dead.
	n.Await(primesim.Held, heldForKill)
	n.result("13", `completed: `) // The test waits for these, since a kill in the instant of sending may repeat a result.
	n.result(chainSecond, `completed: `)
	n.Service.Signal(syscall.SIGKILL)
	second := n.merge(chainSecond)
	n.Start()
	n.awaitQueued("the chain's third", func(v rig.Run) bool { return v.ID == n.runs[chainThird] })
	n.Release(heldForKill)

	rig.AwaitText(t, n.Alice, `reached the daily cap of \$10\.00`)
	rig.Eventually(t, "all spending to stop", func() bool {
		return n.Status(n.runs[spendthrift]).Suspended && len(n.Prime.Live()) == 0
	})
	rig.Match(t, n.Output("status", "20"), `queued: place 2; the daily cap is reached`)
	n.setCap(1000)

	rig.AwaitAck(t, n.Alice, n.asks["retry"], `^ff-\w{8} completed: `)
	n.result(redTicket, `completed: \S+\nwas green on \w{7} when it ended \(1 check\); 1 of 3 rounds used`)
	for ticket := range n.runs {
		if ticket != blockedTicket {
			n.result(ticket, `completed: https://`)
		}
	}
	if !n.depotOrigin.Contains("feature/"+chainSecond, first) || !n.depotOrigin.Contains("feature/"+chainThird, second) {
		t.Error("a run of the chain was built without the merge that it came after")
	}
	n.wantOrder(
		"30",                         // This one is urgent.
		"1 2 3 5 7 8 9",              // These come as asked, without those that await a merge.
		"feature/1",                  // The repair goes ahead of what has not begun.
		"4 10 11 12 13 14",           // The first merge gives 4 its old place back.
		"6 15 16 17 18 19",           // The second merge gives 6 its own.
		"20 21 22 23 24 25 26 27 28", // After the cap, 19 has gone on before these.
		"29 3",                       // The retry was queued last.
	)
	n.wantDigest()
	n.wantEachToldOnce()
	n.WantTidy()
}

func newNight(t *testing.T) *night {
	t.Helper()
	with := func(kind primesim.Trouble) primesim.Play {
		return primesim.Play{Publish: true, Pace: time.Millisecond, Mishaps: []primesim.Mishap{{At: "build-api", Kind: kind}}}
	}
	script := primesim.Script{
		Call:    primesim.Call{Input: 100, Output: 5, Cost: nightPrice},
		Default: primesim.Play{Publish: true, Rules: []primesim.Rule{rig.Repairs}},
		Plays: map[string]primesim.Play{
			blockedTicket: with(primesim.EndBlocked),
			heldForMerge:  with(primesim.Hold),
			heldForKill:   with(primesim.Hold),
			spendthrift:   with(primesim.Spenders),
		},
	}
	n := &night{Rig: rig.OnRealMesh(t, script), asks: map[string]string{}, runs: map[string]string{}}
	hub := n.Host(githubsim.Options{CI: func(b githubsim.Build) []githubsim.Job {
		if b.Branch == "feature/"+redTicket {
			return rig.RedUntilFixed(b)
		}
		return rig.Green(b)
	}}).Hub
	_, origin, err := primesim.NewHostedRepo(t.TempDir(), primesim.Hosted{Name: "depot"})
	rig.Must(t, err)
	n.bob = n.Join("bob")
	n.depot = rig.Hosting{Hub: hub, Hosted: hub.AddRepo("example/depot", origin)}
	n.depotOrigin = rig.Bare(origin)
	n.setCap(10)
	n.Start()
	return n
}

func (n *night) setCap(dollars int) {
	n.Configure(fmt.Sprintf("max_runs: 1\nmax_daily_cost: %d\nrepos: [%q, {url: %q}]", dollars, n.Repo, n.depotOrigin))
}

func (n *night) asker(ticket string) (asker *meshsim.Agent, repo string) {
	if number, err := strconv.Atoi(ticket); err == nil && number%2 == 0 {
		return n.bob, "depot"
	}
	return n.Alice, "shop"
}

func (n *night) askForAll() {
	options := map[string]string{
		redTicket:    "--until green",
		urgentTicket: "--urgent",
		chainSecond:  "--after #" + chainFirst,
		chainThird:   "--after #" + chainSecond,
	}
	for i := range nightTickets {
		ticket := strconv.Itoa(i + 1)
		asker, repo := n.asker(ticket)
		n.asks[ticket] = n.Ask(asker, fmt.Sprintf("run: --repo %s %s #%s", repo, options[ticket], ticket))
		n.runs[ticket] = rig.Match(n.TB, rig.AwaitText(n.TB, asker, `^ff-\w{8} queued: `).Text, `^ff-\w{8}`)
	}
}

// result returns the ack of a ticket's ask, in which the pattern must follow the run's id. It may be called again.
func (n *night) result(ticket, pattern string) string {
	n.TB.Helper()
	rig.Eventually(n.TB, "the result of #"+ticket, func() bool { return len(n.acks(ticket)) > 0 })
	return rig.Match(n.TB, n.acks(ticket)[0], `^`+n.runs[ticket]+` `+pattern+`(?s:.*)`)
}

func (n *night) acks(ticket string) (acks []string) {
	asker, _ := n.asker(ticket)
	for _, f := range asker.Received() {
		if ack, ok := strings.CutPrefix(f.Text, "[ack #"+n.asks[ticket]+" from @feature-factory] "); ok {
			acks = append(acks, ack)
		}
	}
	return acks
}

// merge squashes the pull request of one of bob's tickets, and returns the commit.
func (n *night) merge(ticket string) string {
	n.TB.Helper()
	commit, err := n.depot.Pull(n.TB, n.result(ticket, `completed: `)).Merge(githubsim.Squash)
	rig.Must(n.TB, err)
	return commit
}

// awaitQueued waits until a run that matches is in the queue, and lacks only a slot.
func (n *night) awaitQueued(what string, match func(rig.Run) bool) {
	n.TB.Helper()
	rig.Eventually(n.TB, what+" to wait for a slot", func() bool {
		return slices.ContainsFunc(n.List("--state", "queued"), func(v rig.Run) bool {
			return match(v) && v.WhyQueued == "no-slot"
		})
	})
}

// wantOrder checks whose turn it was at each model call, and that the retry's driver was given the user's words.
func (n *night) wantOrder(want ...string) {
	n.TB.Helper()
	var order []string
	var lastPrompt string
	for _, e := range n.Ledger() {
		if e.Kind == primesim.ModelCall {
			order = append(order, e.FactoryID)
		} else if e.Kind == primesim.Prompt && e.FactoryID == blockedTicket {
			lastPrompt = e.Text
		}
	}
	if got, want := strings.Join(slices.Compact(order), " "), strings.Join(want, " "); got != want {
		n.TB.Errorf("the runs worked in the order\n%s, want\n%s", got, want)
	}
	rig.Match(n.TB, lastPrompt, `Keep the old endpoint`)
}

// wantDigest checks the morning's message against the runs, and the runs against what Prime was paid.
func (n *night) wantDigest() {
	n.TB.Helper()
	var runs []rig.Run
	n.Decode(&runs, "list", "--since", "24h", "--json")
	ledger := n.Ledger()
	var cost float64
	outcomes := map[string]int{}
	for _, v := range runs {
		cost += v.Total.Cost
		outcomes[v.Outcome]++
		// The spendthrift was stopped in the middle of a call, and the blocked ticket has two runs.
		exact := v.Kind == "feature" && v.FactoryID != spendthrift && v.FactoryID != blockedTicket
		paid := nightPrice * float64(rig.ModelCalls(ledger, v.FactoryID))
		if exact && math.Abs(v.Total.Cost-paid) > 1e-6 {
			n.TB.Errorf("#%s reports $%v, and has cost $%v", v.FactoryID, v.Total.Cost, paid)
		}
	}
	if len(runs) != nightTickets+2 || outcomes["blocked"] != 1 || outcomes["completed"] != nightTickets+1 {
		n.TB.Errorf("there are %d runs, with the outcomes %v", len(runs), outcomes)
	}

	digest := n.Exchange(n.Alice, "digest", `Nothing needs a person\.\s+Order in which to merge: 28 of 28 open`)
	rig.Match(n.TB, digest, `Pull requests: 30 \(28 open, 2 merged\)`)
	rig.Match(n.TB, digest, `Runs: 31 \(30 completed, 1 blocked\)\nRevisions, besides those: 1 \(1 completed\)`)
	for _, sum := range []string{`Total cost: \$(\d+\.\d\d)`, `by all runs: \$(\d+\.\d\d) of the daily cap`} {
		if said, _ := strconv.ParseFloat(rig.Match(n.TB, digest, sum), 64); math.Abs(said-cost) > 0.005+1e-6 {
			n.TB.Errorf("the runs have cost $%v, and the digest says:\n%s", cost, digest)
		}
	}
}

// wantEachToldOnce checks that no notice or result was repeated, after a new service has had its chance to repeat one.
func (n *night) wantEachToldOnce() {
	n.TB.Helper()
	n.Service.Signal(syscall.SIGTERM)
	n.Start()
	for _, asker := range []*meshsim.Agent{n.Alice, n.bob} {
		n.Exchange(asker, "status", ``)
		if told := strings.Count(fmt.Sprint(asker.Received()), "reached the daily cap"); told != 1 {
			n.TB.Errorf("%s was told of the cap %d times", asker.Name(), told)
		}
	}
	for ticket := range n.asks {
		if acks := n.acks(ticket); len(acks) != 1 {
			n.TB.Errorf("the ask for %s was answered with %q", ticket, acks)
		}
	}
}

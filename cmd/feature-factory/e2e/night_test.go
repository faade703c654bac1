package e2e

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"feature-factory/mesh/meshtest"
	meshsim "feature-factory/mesh/repowire/sim"
	primesim "feature-factory/prime/agent/sim"
	"feature-factory/prime/desk"
	githubsim "feature-factory/prime/github/sim"
	"feature-factory/prime/queue"
	"feature-factory/prime/run"
)

// The night's tickets are 1 to 30. The odd ones are alice's, in a checkout, and
// the even ones are bob's, in a repository that is configured by its URL.
const (
	nightTickets = 30
	nightPrice   = 0.0137 // of a model call, so that no run costs whole cents

	redTicket, blockedTicket, urgentTicket = "1", "3", "30"
	chainFirst, chainSecond, chainThird    = "2", "4", "6"
	heldForMerge, heldForKill              = "9", "14"
	spendthrift                            = "19" // its specialist spends until it is stopped
)

// A night is a factory with one slot, in which the order of work leaves no doubt.
type night struct {
	*spendingRig
	bob         *meshsim.Agent
	depot       hosting
	depotOrigin bare
	asks        map[string]string // the ids of the asks, by ticket, and of the retry
	runs        map[string]string // and of their runs
}

func TestANightsBacklog(t *testing.T) {
	t.Parallel()
	n := newNight(t)
	n.output("pause")
	n.askForAll()
	captured(t, n.output("status", chainThird), `queued: place 7; .*`+n.runs[chainSecond])
	n.wantPrompts(0)
	n.output("resume", "all")

	// While one run keeps the slot, a merge lets the chain go on, and a repair and a retry join the queue.
	n.await(primesim.Held, heldForMerge)
	first := n.merge(chainFirst)
	awaitText(t, n.alice, `a revision begins, because checks are red: test`)
	n.awaitQueued("the repair", func(v desk.View) bool { return v.Parent == n.runs[redTicket] })
	n.result(blockedTicket, `blocked: `)
	n.asks["retry"] = n.ask(n.alice, "retry #"+blockedTicket+" Keep the old endpoint")
	n.awaitQueued("the retry", func(v desk.View) bool { return v.Retries == n.runs[blockedTicket] })
	n.awaitQueued("the chain's second", func(v desk.View) bool { return v.ID == n.runs[chainSecond] })
	must(t, n.prime.Release(heldForMerge))

	// The next merge comes while the service is dead.
	n.await(primesim.Held, heldForKill)
	n.result("13", `completed: `) // a kill in the instant of sending may repeat a result
	n.result(chainSecond, `completed: `)
	n.service.signal(syscall.SIGKILL)
	second := n.merge(chainSecond)
	n.start()
	n.awaitQueued("the chain's third", func(v desk.View) bool { return v.ID == n.runs[chainThird] })
	must(t, n.prime.Release(heldForKill))

	awaitText(t, n.alice, `reached the daily cap of \$10\.00`)
	meshtest.Eventually(t, "all spending to stop", func() bool { return n.status(n.runs[spendthrift]).Paused && len(n.prime.Live()) == 0 })
	captured(t, n.output("status", "20"), `queued: place 2; the daily cap is reached`)
	n.setCap(1000)

	awaitAck(t, n.alice, n.asks["retry"], `^ff-\w{8} completed: `)
	n.result(redTicket, `completed: \S+\nwas green on \w{7} when it ended \(1 check\); 1 of 3 rounds used`)
	for ticket := range n.runs {
		if ticket != blockedTicket {
			n.result(ticket, `completed: https://`)
		}
	}
	if !n.depotOrigin.contains("feature/"+chainSecond, first) || !n.depotOrigin.contains("feature/"+chainThird, second) {
		t.Error("a run of the chain was built without the merge that it came after")
	}
	n.wantOrder(
		"30",                         // urgent
		"1 2 3 5 7 8 9",              // as asked, without those that await a merge
		"4 10 11 12 13 14",           // the first merge gives 4 its old place back
		"6 15 16 17 18 19",           // and the second gives 6 its own
		"20 21 22 23 24 25 26 27 28", // 19 has gone on first, after the cap
		"29 feature/1 3",             // the repair and the retry were queued last
	)
	n.wantDigest()
	n.wantEachToldOnce()
	(&pullRig{spendingRig: n.spendingRig}).wantTidy()
}

func newNight(t *testing.T) *night {
	t.Helper()
	with := func(kind primesim.Trouble) primesim.Play {
		return primesim.Play{Publish: true, Pace: time.Millisecond, Mishaps: []primesim.Mishap{{At: "build-api", Kind: kind}}}
	}
	script := primesim.Script{
		Call:    primesim.Call{Input: 100, Output: 5, Cost: nightPrice},
		Default: primesim.Play{Publish: true, Rules: []primesim.Rule{repairs}},
		Plays: map[string]primesim.Play{
			blockedTicket: with(primesim.EndBlocked), heldForMerge: with(primesim.Hold), heldForKill: with(primesim.Hold), spendthrift: with(primesim.Spenders),
		},
	}
	n := &night{spendingRig: newSpendingRigOn(t, script, meshtest.Start(t, meshtest.Options{}).Endpoint()), asks: map[string]string{}, runs: map[string]string{}}
	hub := n.host(githubsim.Options{CI: func(b githubsim.Build) []githubsim.Job {
		if b.Branch == "feature/"+redTicket {
			return redUntilFixed(b)
		}
		return []githubsim.Job{{Name: "test"}}
	}}).hub
	_, origin, err := primesim.NewHostedRepo(t.TempDir(), primesim.Hosted{Name: "depot"})
	must(t, err)
	n.bob, n.depot, n.depotOrigin = n.join("bob"), hosting{hub, hub.AddRepo("example/depot", origin)}, bare(origin)
	n.setCap(10)
	n.start()
	return n
}

func (n *night) setCap(dollars int) {
	n.configure(fmt.Sprintf("max_runs: 1\nmax_daily_cost: %d\nrepos: [%q, {url: %q}]", dollars, n.repo, n.depotOrigin))
}

func (n *night) asker(ticket string) (asker *meshsim.Agent, repo string) {
	if number, err := strconv.Atoi(ticket); err == nil && number%2 == 0 {
		return n.bob, "depot"
	}
	return n.alice, "shop"
}

func (n *night) askForAll() {
	options := map[string]string{
		redTicket: "--until green", urgentTicket: "--urgent", chainSecond: "--after #" + chainFirst, chainThird: "--after #" + chainSecond,
	}
	for i := range nightTickets {
		ticket := strconv.Itoa(i + 1)
		asker, repo := n.asker(ticket)
		n.asks[ticket] = n.ask(asker, fmt.Sprintf("run: --repo %s %s #%s", repo, options[ticket], ticket))
		n.runs[ticket] = captured(n.tb, awaitText(n.tb, asker, `^ff-\w{8} queued: `).Text, `^ff-\w{8}`)
	}
}

// result returns the ack of a ticket's ask, which must go on so after its run's id. It may be called again.
func (n *night) result(ticket, pattern string) string {
	n.tb.Helper()
	meshtest.Eventually(n.tb, "the result of #"+ticket, func() bool { return len(n.acks(ticket)) > 0 })
	return captured(n.tb, n.acks(ticket)[0], `^`+n.runs[ticket]+` `+pattern+`(?s:.*)`)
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
	n.tb.Helper()
	commit, err := n.depot.pull(n.tb, n.result(ticket, `completed: `)).Merge(githubsim.Squash)
	must(n.tb, err)
	return commit
}

// awaitQueued waits until a run that matches is in the queue, and lacks only a slot.
func (n *night) awaitQueued(what string, match func(desk.View) bool) {
	n.tb.Helper()
	meshtest.Eventually(n.tb, what+" to wait for a slot", func() bool {
		reply, err := n.client().Do(patient(n.tb), desk.Command{Verb: desk.Status, Limit: 2 * nightTickets})
		must(n.tb, err)
		return slices.ContainsFunc(reply.Runs, func(v desk.View) bool { return match(v) && v.WhyQueued == queue.NoSlot })
	})
}

// wantOrder checks whose turn it was at each model call, and that the retry's driver was given the user's words.
func (n *night) wantOrder(want ...string) {
	n.tb.Helper()
	ledger, err := n.prime.Ledger()
	must(n.tb, err)
	var order []string
	var lastPrompt string
	for _, e := range ledger {
		if e.Kind == primesim.ModelCall {
			order = append(order, e.FactoryID)
		} else if e.Kind == primesim.Prompt && e.FactoryID == blockedTicket {
			lastPrompt = e.Text
		}
	}
	if got, want := strings.Join(slices.Compact(order), " "), strings.Join(want, " "); got != want {
		n.tb.Errorf("the runs worked in the order\n%s, want\n%s", got, want)
	}
	captured(n.tb, lastPrompt, `Keep the old endpoint`)
}

// wantDigest checks the morning's message against the runs, and the runs against what Prime was paid.
func (n *night) wantDigest() {
	n.tb.Helper()
	var runs []desk.View
	must(n.tb, json.Unmarshal([]byte(n.output("list", "--since", "24h", "--json")), &runs))
	ledger, err := n.prime.Ledger()
	must(n.tb, err)
	var cost float64
	outcomes := map[run.Outcome]int{}
	for _, v := range runs {
		cost += v.Total.Cost
		outcomes[v.Outcome]++
		// The spendthrift was stopped in the middle of a call, and the blocked ticket has two runs.
		if paid := nightPrice * float64(modelCalls(ledger, v.FactoryID)); v.Kind == run.KindFeature &&
			v.FactoryID != spendthrift && v.FactoryID != blockedTicket && math.Abs(v.Total.Cost-paid) > 1e-6 {
			n.tb.Errorf("#%s reports $%v, and has cost $%v", v.FactoryID, v.Total.Cost, paid)
		}
	}
	if len(runs) != nightTickets+2 || outcomes[run.Blocked] != 1 || outcomes[run.Completed] != nightTickets+1 {
		n.tb.Errorf("there are %d runs, with the outcomes %v", len(runs), outcomes)
	}

	digest := awaitAck(n.tb, n.alice, n.ask(n.alice, "digest"), `Nothing needs a person\.\s+Pull requests: 30 \(28 open, 2 merged\)`)
	captured(n.tb, digest, `Runs: 32 \(31 completed, 1 blocked\), with 1 revision among them`)
	for _, sum := range []string{`Total cost: \$(\d+\.\d\d)`, `by all runs: \$(\d+\.\d\d) of the daily cap`} {
		if said, _ := strconv.ParseFloat(captured(n.tb, digest, sum), 64); math.Abs(said-cost) > 0.005+1e-6 {
			n.tb.Errorf("the runs have cost $%v, and the digest says:\n%s", cost, digest)
		}
	}
}

// wantEachToldOnce first gives a new service its chance to repeat something.
func (n *night) wantEachToldOnce() {
	n.tb.Helper()
	n.service.signal(syscall.SIGTERM)
	n.start()
	for _, asker := range []*meshsim.Agent{n.alice, n.bob} {
		n.exchange(asker, "status", ``)
		if told := strings.Count(fmt.Sprint(asker.Received()), "reached the daily cap"); told != 1 {
			n.tb.Errorf("%s was told of the cap %d times", asker.Name(), told)
		}
	}
	for ticket := range n.asks {
		if acks := n.acks(ticket); len(acks) != 1 {
			n.tb.Errorf("the ask for %s was answered with %q", ticket, acks)
		}
	}
}

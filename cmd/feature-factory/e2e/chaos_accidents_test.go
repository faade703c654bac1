package e2e

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"feature-factory/mesh/meshtest"
	primesim "feature-factory/prime/agent/sim"
	"feature-factory/prime/desk"
	"feature-factory/prime/run"
)

// An accident is a mishap of a working day, which a person puts right without a word to the factory.
type accident struct {
	name string
	// shows is what the digest says while it lasts. It is "" for one that the factory gets over by itself.
	shows  string
	happen func(*workday) (mend func())
}

var accidents = []accident{
	{"an edit on the base while a colleague pushes", "has uncommitted edits", func(d *workday) func() {
		d.shell("git commit -q --allow-empty -m Theirs && git push -q && git reset -q --hard HEAD~ && echo more >> README.md")
		return func() { d.shell("git checkout -q README.md && git pull -q --ff-only") }
	}},
	{"a typo in the env file", "are not expanded", func(d *workday) func() {
		return d.replace(d.envFile(), "DATABASE_PASSWORD=pa$word\n")
	}},
	{"a typo in .factory.json", "is invalid", func(d *workday) func() { return d.replace(filepath.Join(d.repo, ".factory.json"), "{") }},
	{"the repository is no longer served", "no longer has that env_file", func(d *workday) func() { return d.replace(d.paths.Config, "max_runs: 2\n") }},
	{"the disk is nearly full", "nearly full", func(d *workday) func() { return d.crampDisk() }},
	{"Prime is being reinstalled", "was not found", func(d *workday) func() {
		must(d.tb, os.Rename(d.prime.Exe, d.prime.Exe+".away"))
		return func() { must(d.tb, os.Rename(d.prime.Exe+".away", d.prime.Exe)) }
	}},
	{"the skill is missing", `no "feature" skill`, func(d *workday) func() {
		script := d.script
		script.NoSkill = true
		return d.play(script)
	}},
	{"the model's key has expired", "rejected the credentials", func(d *workday) func() {
		return d.strike(primesim.Mishap{Kind: primesim.Unauthorized})
	}},
	{"a usage limit is reached", "usage limit", func(d *workday) func() {
		return d.strike(primesim.Mishap{Kind: primesim.ProviderError, Text: "400 You have reached your specified API usage limits"})
	}},
	{"the GitHub token has expired", "publishing identity", func(d *workday) func() {
		renew := d.strike(primesim.Mishap{At: "story", Kind: primesim.Park, Text: "publishing identity unobservable: gh api /user failed"})
		return func() {
			renew()
			d.writeEnvFile()
		}
	}},
	{"a driver's pkill ends the service", "wait for the service", func(d *workday) func() {
		d.service.signal(syscall.SIGTERM)
		return d.start // as its service manager does
	}},
	{"the service's socket is cleaned away", "", func(d *workday) func() {
		must(d.tb, os.Remove(d.paths.Control()))
		return func() {
			meshtest.Eventually(d.tb, "the service to listen again", func() bool { _, err := d.client().Info(patient(d.tb)); return err == nil })
		}
	}},
}

// slowAccident shows only once three runs have each been retried for a minute.
var slowAccident = accident{"the provider has dropped the model", "no such model", func(d *workday) func() {
	const notFound = "Provider rejected the request (not_found_error, 404): no such model"
	mend := d.strike(primesim.Mishap{Kind: primesim.ProviderError, Text: notFound})
	awaitText(d.tb, d.alice, "it is held, .*no such model")
	return mend
}}

// TestChaosAccidents asks for a backlog over the real mesh, and has accidents happen at seeded
// moments. Each lasts until the digest tells of it, and is then mended. Every ticket must complete,
// though nobody gives the factory a command.
func TestChaosAccidents(t *testing.T) {
	t.Parallel()
	seed := cmp.Or(*chaosSeed, rand.Uint64N(1e9)+1)
	t.Logf("seed %d; again with: make chaos SEED=%[1]d RUNS=%d", seed, *chaosRuns)
	random := rand.New(rand.NewPCG(seed, 2))
	d := newWorkday(t, pick(random, []primesim.Dialect{primesim.V010, primesim.V08}))

	// Four tickets wait behind each accident. A short run has only a few of them.
	var played []string
	chosen := slices.Clone(accidents)
	if *chaosRuns/8 > len(accidents) {
		chosen = append(chosen, slowAccident)
	}
	for _, i := range random.Perm(len(chosen))[:min(len(chosen), *chaosRuns/8)] {
		d.fillQueue(4)
		time.Sleep(time.Duration(random.Int64N(int64(time.Second)))) // the seeded moment
		if d.suffer(chosen[i]) {
			played = append(played, chosen[i].name)
		}
	}

	for _, ask := range d.asks {
		awaitAck(t, d.alice, ask, `^ff-\w{8} completed: `)
	}
	ledger, err := d.prime.Ledger()
	must(t, err)
	for _, e := range ledger {
		if e.Waste != "" || e.Kind == primesim.SecondDriver {
			t.Errorf("a promise was broken: %+v", e)
		}
	}
	d.wantNoProcesses()
	t.Logf("%d tickets completed with no command, through:\n%s", len(d.asks), strings.Join(played, "\n"))
}

// A workday is a machine with a backlog.
type workday struct {
	*spendingRig
	script primesim.Script
	asks   []string
	tokens int // how often the token has been replaced
	missed int // accidents that have found no run to hold up
}

const maxMissed = 3

func newWorkday(t *testing.T, dialect primesim.Dialect) *workday {
	t.Helper()
	d := &workday{script: primesim.Script{Dialect: dialect, Call: centCall, Default: primesim.Play{Pace: 100 * time.Millisecond}}}
	d.spendingRig = newSpendingRigOn(t, d.script, meshtest.Start(t, meshtest.Options{}).Endpoint())
	d.mountResizableDisk()
	d.configure(fmt.Sprintf("repos: [{path: %q, env_file: shop.env}]\n", d.repo))
	d.writeEnvFile()
	d.start()
	return d
}

func (d *workday) envFile() string { return filepath.Join(filepath.Dir(d.paths.Config), "shop.env") }

// writeEnvFile gives the repository a new token.
func (d *workday) writeEnvFile() {
	d.tokens++
	text := fmt.Sprintf("FACTORY_PUBLISHING_IDENTITY=shop-bot\nGH_TOKEN=ghp_%036d\n", d.tokens)
	must(d.tb, os.WriteFile(d.envFile(), []byte(text), 0o600))
}

// fillQueue asks for tickets until so many runs that have never been tried are queued.
func (d *workday) fillQueue(n int) {
	meshtest.Eventually(d.tb, "the last accident to be got over", func() bool { return !strings.Contains(d.output("digest"), "Needs a person") })
	for d.queued() < n {
		issue := strconv.Itoa(len(d.asks) + 1)
		d.asks = append(d.asks, d.ask(d.alice, "#"+issue))
		awaitText(d.tb, d.alice, `^ff-\w{8} (queued|started): .*"#`+issue+`"`)
	}
}

func (d *workday) queued() int {
	reply, err := d.client().Do(patient(d.tb), desk.Command{Verb: desk.List, Filter: desk.Filter{State: run.Queued}, Limit: 100})
	must(d.tb, err)
	return len(reply.Runs)
}

var unfinishedRuns = regexp.MustCompile(`\nRuns: .*\d (queued|starting|working|finishing)`)

// suffer plays one accident, and reports false if this machine cannot.
func (d *workday) suffer(a accident) bool {
	mend := a.happen(d)
	if mend == nil {
		d.tb.Logf("not played here, since it needs the right to mount: %s", a.name)
		return false
	}
	told := a.shows == ""
	if !told {
		meshtest.Eventually(d.tb, "the digest to tell that "+a.name, func() bool {
			digest := d.output("digest")
			told = strings.Contains(digest, "Needs a person") && strings.Contains(digest, a.shows)
			return told || !unfinishedRuns.MatchString(digest)
		})
	}
	mend()
	if !told { // on a slow machine, the backlog can be done before the accident has happened
		d.missed++
		if d.missed > maxMissed {
			d.tb.Fatalf("the digest has never told that %s", a.name)
		}
		d.fillQueue(4)
		return d.suffer(a)
	}
	return true
}

func (d *workday) shell(script string) {
	tool(d.tb, d.repo, "env", "GIT_AUTHOR_NAME=test", "GIT_COMMITTER_NAME=test", "EMAIL=test@example.com", "sh", "-c", script)
}

// replace gives a file other contents, and returns what puts it back.
func (d *workday) replace(path, text string) (mend func()) {
	before, _ := os.ReadFile(path) // a missing file comes back as an empty one
	must(d.tb, os.WriteFile(path, []byte(text), 0o600))
	return func() { must(d.tb, os.WriteFile(path, before, 0o600)) }
}

// play has Prime follow another script, and returns what restores the usual one.
func (d *workday) play(script primesim.Script) (mend func()) {
	must(d.tb, d.prime.SetScript(script))
	return func() { must(d.tb, d.prime.SetScript(d.script)) }
}

// strike has every new session meet a mishap.
func (d *workday) strike(mishap primesim.Mishap) (mend func()) {
	script := d.script
	mishap.Times = primesim.Forever
	script.Default.Mishaps = []primesim.Mishap{mishap}
	return d.play(script)
}

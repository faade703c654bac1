package chaos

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

	"feature-factory/cmd/feature-factory/e2e/rig"
	primesim "feature-factory/prime/agent/sim"
)

// An accident is a mishap of a working day, which a person puts right without giving the program a command.
type accident struct {
	name string
	// shows is what the digest says while it lasts. It is "" for one that the service gets over by itself.
	shows  string
	happen func(*workday) (mend func())
}

var accidents = []accident{
	{"the base is renamed on origin", "has no branch main", func(d *workday) func() {
		const rename = `git -C "$(git remote get-url origin)" branch -m `
		d.shell(rename + "main trunk")
		return func() { d.shell(rename + "trunk main") }
	}},
	{"a typo in the env file", "are not expanded", func(d *workday) func() {
		return d.replace(d.envFile(), "DATABASE_PASSWORD=pa$word\n")
	}},
	{"a typo in .factory.json", "is invalid", func(d *workday) func() {
		d.shell("echo { > .factory.json && git commit -qam Typo && git push -q")
		return func() { d.shell("git revert --no-edit HEAD && git push -q") }
	}},
	{"the repository is no longer served", "no longer has that env_file", func(d *workday) func() {
		return d.replace(d.Paths.Config, "max_runs: 2\n"+d.Confine)
	}},
	{"the disk is nearly full", "nearly full", func(d *workday) func() { return d.CrampDisk() }},
	{"Prime is being reinstalled", "was not found", func(d *workday) func() {
		rig.Must(d.TB, os.Rename(d.Prime.Exe, d.Prime.Exe+".away"))
		return func() { rig.Must(d.TB, os.Rename(d.Prime.Exe+".away", d.Prime.Exe)) }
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
		const refusal = "400 You have reached your specified API usage limits"
		return d.strike(primesim.Mishap{Kind: primesim.ProviderError, Text: refusal})
	}},
	{"the GitHub token has expired", "publishing identity", func(d *workday) func() {
		const reason = "publishing identity unobservable: gh api /user failed"
		renew := d.strike(primesim.Mishap{At: "story", Kind: primesim.Park, Text: reason})
		return func() {
			renew()
			d.writeEnvFile()
		}
	}},
	{"a driver's pkill ends the service", "wait for the service", func(d *workday) func() {
		d.Service.Signal(syscall.SIGTERM)
		return func() { d.Start() } // Its service manager would do this.
	}},
	{"the service's socket is cleaned away", "", func(d *workday) func() {
		rig.Must(d.TB, os.Remove(d.Paths.Control()))
		return func() {
			rig.Eventually(d.TB, "the service to listen again", func() bool { return d.ServicePID() != 0 })
		}
	}},
}

// slowAccident shows only once three runs have each been retried for a minute.
var slowAccident = accident{"the provider has dropped the model", "no such model", func(d *workday) func() {
	const notFound = "Provider rejected the request (not_found_error, 404): no such model"
	mend := d.strike(primesim.Mishap{Kind: primesim.ProviderError, Text: notFound})
	rig.AwaitText(d.TB, d.Alice, "it is held, .*no such model")
	return mend
}}

// TestChaosAccidents asks for a backlog over the real mesh, and has accidents happen at seeded
// moments. Each lasts until the digest reports it, and is then mended. Every ticket must complete,
// though nobody gives the program a command.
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
		time.Sleep(time.Duration(random.Int64N(int64(time.Second)))) // The seed chooses the moment.
		if d.endure(chosen[i]) {
			played = append(played, chosen[i].name)
		}
	}

	for _, ask := range d.asks {
		rig.AwaitAck(t, d.Alice, ask, `^ff-\w{8} completed: `)
	}
	d.WantTidy()
	t.Logf("%d tickets completed with no command, through:\n%s", len(d.asks), strings.Join(played, "\n"))
}

// A workday is a machine with a backlog.
type workday struct {
	*rig.Rig
	script primesim.Script
	asks   []string
	tokens int // how often the token has been replaced
	missed int // accidents that have found no run to hold up
}

const maxMissed = 3

func newWorkday(t *testing.T, dialect primesim.Dialect) *workday {
	t.Helper()
	play := primesim.Play{Pace: 100 * time.Millisecond}
	d := &workday{script: primesim.Script{Dialect: dialect, Call: rig.CentCall, Default: play}}
	d.Rig = rig.OnRealMesh(t, d.script)
	d.MountDisk()
	d.Configure(fmt.Sprintf("repos: [{path: %q, env_file: shop.env}]\n", d.Repo))
	d.writeEnvFile()
	d.Start()
	return d
}

func (d *workday) envFile() string { return filepath.Join(filepath.Dir(d.Paths.Config), "shop.env") }

// writeEnvFile gives the repository a new token.
func (d *workday) writeEnvFile() {
	d.tokens++
	d.WriteFile(d.envFile(), fmt.Sprintf("FACTORY_PUBLISHING_IDENTITY=shop-bot\nGH_TOKEN=ghp_%036d\n", d.tokens))
}

// fillQueue asks for tickets until so many runs that have never been tried are queued.
func (d *workday) fillQueue(n int) {
	rig.Eventually(d.TB, "the last accident to be got over", func() bool {
		return !strings.Contains(d.Output("digest"), "Needs a person")
	})
	for d.Info().Load.Queued < n {
		issue := strconv.Itoa(len(d.asks) + 1)
		d.asks = append(d.asks, d.Ask(d.Alice, "#"+issue))
		rig.AwaitText(d.TB, d.Alice, `^ff-\w{8} (queued|started): .*"#`+issue+`\b`)
	}
}

var unfinishedRuns = regexp.MustCompile(`\nRuns: .*\d (queued|starting|working|finishing)`)

// endure plays one accident, and reports false if this machine cannot.
func (d *workday) endure(a accident) bool {
	mend := a.happen(d)
	if mend == nil {
		d.TB.Logf("not played here, since it needs the right to mount: %s", a.name)
		return false
	}
	reported := a.shows == ""
	if !reported {
		rig.Eventually(d.TB, "the digest to report that "+a.name, func() bool {
			digest := d.Output("digest")
			reported = strings.Contains(digest, "Needs a person") && strings.Contains(digest, a.shows)
			return reported || !unfinishedRuns.MatchString(digest)
		})
	}
	mend()
	if !reported {
		// The backlog was done before the accident could hold up a run, so it is played again on a longer one.
		d.missed++
		if d.missed > maxMissed {
			d.TB.Fatalf("the digest has never reported that %s", a.name)
		}
		d.fillQueue(4 << d.missed)
		return d.endure(a)
	}
	return true
}

func (d *workday) shell(script string) {
	rig.Tool(d.TB, d.Repo, "env", "GIT_AUTHOR_NAME=test", "GIT_COMMITTER_NAME=test", "EMAIL=test@example.com", "sh", "-c", script)
}

// replace gives a file other contents, and returns what puts it back.
func (d *workday) replace(path, text string) (mend func()) {
	before, err := os.ReadFile(path)
	rig.Must(d.TB, err)
	d.WriteFile(path, text)
	return func() { d.WriteFile(path, string(before)) }
}

// play has Prime follow another script, and returns what restores the usual one.
func (d *workday) play(script primesim.Script) (mend func()) {
	rig.Must(d.TB, d.Prime.SetScript(script))
	return func() { rig.Must(d.TB, d.Prime.SetScript(d.script)) }
}

// strike has every new session meet a mishap.
func (d *workday) strike(mishap primesim.Mishap) (mend func()) {
	script := d.script
	mishap.Times = primesim.Forever
	script.Default.Mishaps = []primesim.Mishap{mishap}
	return d.play(script)
}

package chaos

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"feature-factory/cmd/feature-factory/e2e/rig"
	primesim "feature-factory/prime/agent/sim"
	githubsim "feature-factory/prime/github/sim"
)

// These are the faults of stacks, none of which may occur.
const (
	forcedPush = "force-pushes"
	wrongWork  = "merges with work lost or doubled"
	paidUpkeep = "revisions paid for upkeep"
)

// TestChaosStacks builds chains of tickets, and has people merge them from the bottom, while the service, Prime and the
// guard are killed and GitHub falters. Then it compares each merge on main with the work of its ticket.
func TestChaosStacks(t *testing.T) {
	t.Parallel()
	seed := cmp.Or(*chaosSeed, rand.Uint64N(1e9)+1)
	t.Logf("seed %d; again with: make chaos SEED=%[1]d RUNS=%d", seed, *chaosRuns)
	st := newStackTrial(t, max(*chaosRuns/40, 2), rand.New(rand.NewPCG(seed, 4)))
	for _, c := range st.chains {
		st.Output(slices.Concat([]string{"run", "--detach", "--stack", "--until", c.until}, c.tickets)...)
	}
	st.mergeUnderInjections()
	st.settle()
	st.checkStacks()
}

// A stackTrial is a trial whose work is asked for in chains.
type stackTrial struct {
	*trial
	chains []*chain
}

// A chain is tickets of which each changes the file that the one before has changed. The last also deletes a file of the first.
type chain struct {
	name    string
	tickets []string
	until   string
	eager   bool // Its people merge a link without waiting for those above to be built.

	merges  []string // the commits on main, from the bottom up
	revised bool     // A person has pushed to its first link.
}

func (c *chain) cart() string  { return c.name + "/cart.txt" }
func (c *chain) spare() string { return c.name + "/spare.txt" }
func (c *chain) note() string  { return c.name + "/note.txt" }

// edits returns what a link does besides writing under its own folder.
func (c *chain) edits(link int) []primesim.Edit {
	if link == 0 {
		return []primesim.Edit{{Path: c.cart(), Text: c.tickets[0] + "\n"}, {Path: c.spare(), Text: "spare\n"}}
	}
	edits := []primesim.Edit{{Path: c.cart(), Old: c.tickets[link-1], Text: c.tickets[link]}}
	if link == len(c.tickets)-1 {
		edits = append(edits, primesim.Edit{Path: c.spare(), Delete: true})
	}
	return edits
}

// files returns the sorted files that the merge of a link must change.
func (c *chain) files(link int) (files []string) {
	for _, slice := range []string{"api", "store", "ui"} {
		files = append(files, fmt.Sprintf("src/%s/%s.md", c.tickets[link], slice))
	}
	for _, edit := range c.edits(link) {
		files = append(files, edit.Path)
	}
	if link == 0 {
		files = append(files, c.note())
	}
	slices.Sort(files)
	return files
}

func newStackTrial(t *testing.T, chains int, random *rand.Rand) *stackTrial {
	t.Helper()
	st := &stackTrial{}
	atPush := target{name: "service, at a push", weight: 4, kill: func(*trial, int) bool { return st.killServiceAtPush() }}
	// Nothing here comes from the mesh, and only work from there has a cap that an outage would test.
	isOfMesh := func(v target) bool { return v.outage || v.name == "asker" || v.name == "mesh daemon" }
	st.trial = blankTrial(t, slices.DeleteFunc(slices.Concat(targets, teamTargets, []target{atPush}), isOfMesh), random)

	dialect := pick(random, []primesim.Dialect{primesim.V010, primesim.V08})
	script := primesim.Script{Dialect: dialect, Call: rig.CentCall, Plays: map[string]primesim.Play{}}
	for i := range chains {
		c := &chain{name: fmt.Sprint("chain", i), until: []string{"pr", "merged"}[i%2], eager: random.IntN(2) == 0}
		for link := range 3 + i/2%3 {
			c.tickets = append(c.tickets, strconv.Itoa(10*(i+1)+link))
		}
		for link, ticket := range c.tickets {
			pace := time.Duration(10+random.IntN(100)) * time.Millisecond
			script.Plays[ticket] = primesim.Play{Pace: pace, Publish: true, Edits: c.edits(link)}
		}
		st.chains = append(st.chains, c)
	}
	st.open(t, script)
	_, err := st.Origin.Add("main", map[string]string{rig.FixFile: "2\n"}) // Every head is then green.
	rig.Must(t, err)
	hook := filepath.Join(string(st.Origin), "hooks", "update")
	st.WriteFile(hook, fmt.Sprintf("#!/bin/sh\necho \"$@\" >>%q\n", st.pushLog()))
	rig.Must(t, os.Chmod(hook, 0o700))
	st.start()
	return st
}

func (st *stackTrial) pushLog() string { return filepath.Join(st.Home, "pushes") }

// pushes returns the branch, the old commit and the new one of each push that origin has been sent.
func (st *stackTrial) pushes() (pushes [][]string) {
	data, _ := os.ReadFile(st.pushLog()) // It is missing until the first push.
	for line := range strings.Lines(string(data)) {
		pushes = append(pushes, strings.Fields(line))
	}
	return pushes
}

// killServiceAtPush kills the service between a push and its record, if one comes within a pass of the upkeep.
func (st *stackTrial) killServiceAtPush() bool {
	before := len(st.pushes())
	return st.tryFor(10*time.Second, time.Millisecond, func() bool { return len(st.pushes()) > before }) && st.killService(0)
}

// mergeUnderInjections has people and injections take turns, until every chain is merged.
func (st *stackTrial) mergeUnderInjections() {
	var planned []injection
	for lastMoved := time.Now(); time.Since(lastMoved) < rig.Patience; {
		runs := st.List()
		st.resumeFailed(runs)
		unmerged := 0
		for _, c := range st.chains {
			if st.mergeNext(c, runs) {
				lastMoved = time.Now()
			}
			unmerged += len(c.tickets) - len(c.merges)
		}
		if unmerged == 0 {
			return
		}
		if len(planned) == 0 {
			st.injections = nil
			st.plan(1)
			planned = st.injections
		}
		st.injections = planned[:1]
		planned = planned[1:]
		st.inject()
	}
	st.TB.Fatalf("the chains were never merged:\n%s", st.Output("digest"))
}

// resumeFailed resumes the runs that were killed once too often. Those that were to come after them must go on by themselves.
func (st *stackTrial) resumeFailed(runs []rig.Run) {
	for _, r := range runs {
		if r.Outcome == "failed" && killedTooOften(st.ledgerSoFar(), r.ID) {
			st.note("a person resumes %s", r.ID)
			st.Output("resume", "--detach", r.ID)
		}
	}
}

// mergeNext merges a chain's lowest open pull request, and reports whether that was ready.
func (st *stackTrial) mergeNext(c *chain, runs []rig.Run) bool {
	linkOf := func(ticket string) string {
		i := slices.IndexFunc(runs, func(r rig.Run) bool { return r.FactoryID == ticket && r.Kind != "revision" })
		return runs[i].PRURL
	}
	next := len(c.merges)
	if next == len(c.tickets) || linkOf(c.tickets[next]) == "" || !c.eager && linkOf(c.tickets[len(c.tickets)-1]) == "" {
		return false
	}
	if !c.revised { // The upkeep has only until the next turn to pass this on.
		_, err := st.Origin.Add("feature/"+c.tickets[0], map[string]string{c.note(): "by a person\n"})
		rig.Must(st.TB, err)
		c.revised = true
		return true
	}
	p := st.Pull(st.TB, linkOf(c.tickets[next]))
	if !p.IsOpen() || p.Base() != "main" || next > 0 && !st.Origin.Contains(p.Head(), c.merges[next-1]) {
		return false
	}
	merge := pick(st.random, []func(githubsim.Method) (string, error){p.Merge, p.MergeAndDelete})
	commit, err := merge(pick(st.random, []githubsim.Method{githubsim.Squash, githubsim.Squash, githubsim.MergeCommit}))
	rig.Must(st.TB, err)
	if st.random.IntN(2) == 0 { // If the branch is still there, this closes the pull request above.
		rig.Must(st.TB, p.DeleteBranch())
	}
	st.note("a person merged #%d as %.7s", p.Number, commit)
	c.merges = append(c.merges, commit)
	return true
}

// checkStacks reports each broken promise, and logs what has happened.
func (st *stackTrial) checkStacks() {
	v := &audit{faults: map[string]int{}}
	ledger := st.Ledger()
	links := 0
	for _, c := range st.chains {
		st.checkMerges(v, c)
		for _, ticket := range c.tickets {
			st.checkDriving(v, &work{issue: ticket}, ledger)
			links++
		}
	}
	upkept := 0
	for _, push := range st.pushes() {
		old, head := push[1], push[2]
		_, unknown := st.Origin.Git("", "cat-file", "-e", head) // The pusher may have been killed before the push landed.
		if strings.Trim(old, "0") == "" || unknown != nil {
			continue
		}
		upkept++
		if !st.Origin.Contains(head, old) {
			st.fault(v, forcedPush, "%s went from %.7s to %.7s", push[0], old, head)
		}
	}
	for _, r := range st.List() {
		if r.Kind == "revision" {
			st.fault(v, paidUpkeep, "%s, for %s", r.ID, r.Revision.Cause)
		} else if r.Outcome != "completed" {
			st.fault(v, falseOutcome, "%s is merged, and ended %s: %s", r.ID, r.Outcome, r.Reason)
		}
	}
	for _, pid := range st.Prime.Live() {
		st.fault(v, leftover, "process %d", pid)
	}

	report := fmt.Sprintf("%d links in %d chains, with %d pushes of the upkeep\ninjected: %s",
		links, len(st.chains), upkept, tally(st.kills))
	for _, kind := range []string{forcedPush, wrongWork, paidUpkeep, secondDriver, lateSpend, falseOutcome, leftover} {
		report += fmt.Sprintf("\n%d %s", v.faults[kind], kind)
	}
	st.TB.Log(report)
	if upkept == 0 || len(st.kills) == 0 {
		st.TB.Error("too little happened to tell: there was no upkeep, or no injection")
	}
}

// checkMerges checks that each merge of a chain has changed just the files of its link, and what main is left with.
func (st *stackTrial) checkMerges(v *audit, c *chain) {
	for link, commit := range c.merges {
		changed, err := st.Origin.Git("", "diff", "--name-only", commit+"^", commit)
		rig.Must(st.TB, err)
		if !slices.Equal(strings.Fields(changed), c.files(link)) {
			st.fault(v, wrongWork, "the merge of #%s changes %q, want %q", c.tickets[link], changed, c.files(link))
		}
	}
	cart, err := st.Origin.Git("", "show", "main:"+c.cart())
	rig.Must(st.TB, err)
	if cart != c.tickets[len(c.tickets)-1] || st.Origin.Has("main", c.spare()) {
		st.fault(v, wrongWork, "main has %q in %s, or has %s", cart, c.cart(), c.spare())
	}
}

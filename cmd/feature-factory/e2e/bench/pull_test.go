//go:build bench

package bench

import (
	"crypto/rand"
	"fmt"
	"maps"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"feature-factory/cmd/feature-factory/e2e/rig"
	primesim "feature-factory/prime/agent/sim"
	githubsim "feature-factory/prime/github/sim"
	"feature-factory/prime/pull"
)

var publishing = primesim.Script{Default: primesim.Play{Publish: true}}

func (b *bench) revisions() {
	small := b.revise(200)
	large := b.another().revise(20_000)
	b.report(row{what: "`revise` through each door, medians", figure: "a repository of 20,000 files", baseline: "one of 200"})
	b.report(row{
		what:     "`revise`, ask to receipt; on the mesh that is the notify of its start",
		figure:   byDoor(large, "receipt"),
		baseline: byDoor(small, "receipt"),
	})
	b.report(row{
		what:     "`revise`, ask to prompt, with its clone",
		figure:   byDoor(large, "prompt"),
		baseline: byDoor(small, "prompt"),
	})
}

// addFiles gives the repository so many files of 1 kB.
func (b *bench) addFiles(files int) {
	tree := map[string]string{}
	for i := range files {
		tree[fmt.Sprintf("lib/%d/%d.txt", i/100, i)] = prose(rand.Text(), 1100)
	}
	_, err := b.Origin.Add("main", tree)
	rig.Must(b.t, err)
	rig.Must(b.t, exec.Command("git", "-C", b.Repo, "pull", "--quiet", "--ff-only").Run())
}

// revise times revisions of one pull request, in a repository with so many files of 1 kB.
func (b *bench) revise(files int) map[string]samples {
	b.prepare(publishing)
	defer b.End()
	b.Host(githubsim.Options{})
	b.addFiles(files)
	b.start(2)
	first := b.runToEnd("#1", "completed")

	took := map[string]samples{}
	doors := []door{b.meshDoor, b.startMCP().door, b.cliDoor}
	for i := range len(doors) * doorRounds {
		name := doorNames[i%len(doors)]
		asked := time.Now()
		id := rig.RunID.FindString(b.want(doors[i%len(doors)]("revise", first, fmt.Sprint("Add note ", i, ".")), "ff-"))
		took[name+"receipt"] = append(took[name+"receipt"], time.Since(asked))
		b.awaitState(id, "ended")
		if v := b.view(id); v.Revision == nil || v.Revision.Pushed == "" {
			b.t.Fatalf("%s pushed nothing: %+v", id, v)
		}
		took[name+"prompt"] = append(took[name+"prompt"], b.last(b.Ledger(), id, primesim.Prompt).Sub(asked))
	}
	return took
}

// lags changes each run's pull request, and returns how long each change took to show. The changes are spread
// over a span, against the order in which the runs began, so that they meet every phase of the runs' polling.
func (b *bench) lags(ids []string, span time.Duration, change func(rig.Run), noticed func(rig.Run) bool) samples {
	var took samples
	began := time.Now()
	changed := map[string]time.Time{}
	next := 0
	for len(took) < len(ids) {
		if next < len(ids) && time.Since(began) >= span*time.Duration(next)/time.Duration(len(ids)) {
			next++
			v := b.view(ids[len(ids)-next])
			change(v)
			changed[v.ID] = time.Now()
		}
		for id, at := range changed {
			if v := b.view(id); noticed(v) {
				took = append(took, time.Since(at))
				delete(changed, id)
			} else if time.Since(at) > rig.Patience {
				b.t.Fatalf("%s never noticed: %+v", id, v.Pull)
			}
		}
		time.Sleep(50 * time.Millisecond)
	}
	return took
}

func (b *bench) reportLags(what string, took samples, target time.Duration) {
	b.report(row{
		what:   what,
		figure: fmt.Sprintf("%.1f s, at most %.1f s (of %d)", took.median().Seconds(), took.rank(1).Seconds(), len(took)),
		target: fmt.Sprintf("%.0f s", target.Seconds()),
		met:    took.rank(1) <= target,
	})
}

func checksAre(color string) func(rig.Run) bool {
	return func(v rig.Run) bool { return v.Pull != nil && v.Pull.Checks == color }
}

func isRevised(v rig.Run) bool { return v.Pull.Revisions > 0 }

func (b *bench) news() {
	b.prepare(publishing)
	h := b.Host(githubsim.Options{})
	h.Hosted.SetPermission("maintainer", "write")
	b.start(2)
	var ids []string
	for range 5 {
		b.send("feature-factory", "--until merged #"+b.nextIssue())
		ids = append(ids, rig.RunID.FindString(b.hearText("its pull request is")))
	}
	check := func(state string) func(rig.Run) {
		return func(v rig.Run) { h.Hosted.Status(h.Pull(b.t, v.PRURL).Head(), "test", state, "") }
	}
	span := pull.DefaultPace().Active
	b.lags(ids, 0, check("pending"), checksAre("pending"))
	took := b.lags(ids, span, check("success"), checksAre("green"))
	b.reportLags("A check's end, to `status` showing it, with 5 pull requests active", took, 20*time.Second)
	comment := func(v rig.Run) { h.Pull(b.t, v.PRURL).Comment("maintainer", "Rename the flag") }
	took = b.lags(ids, span, comment, isRevised)
	b.reportLags("A comment, to its revision, with the 8 s in which more may come", took, 20*time.Second)
}

// quiet watches a service that has just started, and so has no answer of GitHub's in its cache.
func (b *bench) quiet() {
	const repos, each = 10, 50
	poll := pull.DefaultPace().Quiet / 3 // The feeds are read this often.
	window := 4 * poll
	b.prepare(publishing)
	twoJobs := func(githubsim.Build) []githubsim.Job { return []githubsim.Job{{Name: "test"}, {Name: "lint"}} }
	hub := b.Host(githubsim.Options{CI: twoJobs}).Hub
	b.start(2)
	var sites []site
	config := "repos:\n"
	for i := range repos {
		name := fmt.Sprint("shop", i)
		path, origin, err := primesim.NewHostedRepo(b.Home, primesim.Hosted{Name: name})
		rig.Must(b.t, err)
		h := rig.Hosting{Hub: hub, Hosted: hub.AddRepo("example/"+name, origin)}
		h.Hosted.SetPermission("maintainer", "write")
		sites = append(sites, site{h, rig.Bare(origin), b.Printed("run", "--json", "--repo", path, "1").ID})
		config += fmt.Sprintf("- %q\n", path)
	}
	b.Service.Signal(syscall.SIGTERM)
	b.Configure(config)
	sampled := b.storeFollowingCopies(sites, each)
	hub.SetRemaining(5000, time.Hour)

	b.start(2)
	time.Sleep(poll + poll/2) // The first reading of the feeds counts against the limit, but comes only once.
	before := len(hub.Requests())
	share := b.share(func() { time.Sleep(window) })
	requests := hub.Requests()[before:]
	f := b.footprint()
	if load := b.Output("status"); !strings.Contains(load, fmt.Sprint(repos*each, " pull requests followed")) {
		b.t.Fatalf("not all are followed: %.300s", load)
	}
	b.reportRequests(requests, window)
	b.report(row{what: "The service that follows them", figure: f.String() + "; " + percent(share)})
	comment := func(v rig.Run) { sampled[v.ID].Pull(b.t, v.PRURL).Comment("maintainer", "Rename the flag") }
	took := b.lags(slices.Sorted(maps.Keys(sampled)), poll, comment, isRevised)
	b.reportLags("A comment on one of them, to its revision", took, 2*time.Minute)
}

// reportRequests reports how many of the requests in a window count against GitHub's limit, as a rate an hour.
func (b *bench) reportRequests(requests []githubsim.Request, window time.Duration) {
	var repeats, countedRepeats, countedFirsts int
	seen := map[string]bool{}
	for _, r := range requests {
		switch {
		case seen[r.Path] && r.Counted:
			repeats++
			countedRepeats++
		case seen[r.Path]:
			repeats++
		case r.Counted:
			countedFirsts++
		}
		seen[r.Path] = true
	}
	hourly := func(n int) int { return n * int(time.Hour) / int(window) }
	const what = "500 quiet pull requests in 10 repositories: repeated requests an hour that count"
	b.report(row{
		what:   fmt.Sprintf("%s, from %.0f s", what, window.Seconds()),
		figure: fmt.Sprintf("%d of %d", hourly(countedRepeats), hourly(repeats)),
		target: "under 100",
		met:    hourly(countedRepeats) < 100,
	})
	b.report(row{
		what:     "First readings that count, in the first hour after a start",
		figure:   fmt.Sprint(hourly(countedFirsts)),
		baseline: "5,000, GitHub's limit",
	})
}

//go:build bench

package e2e

import (
	"crypto/rand"
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	primesim "feature-factory/prime/agent/sim"
	"feature-factory/prime/desk"
	"feature-factory/prime/github"
	githubsim "feature-factory/prime/github/sim"
	"feature-factory/prime/journal"
	"feature-factory/prime/pull"
	"feature-factory/prime/run"
	"feature-factory/profiles"
)

var publishing = primesim.Script{Default: primesim.Play{Publish: true}}

func (b *bench) revisions() {
	small, large := b.revise(200), (&bench{t: b.t}).revise(20_000)
	b.row("`revise` through each door, medians", "a repository of 20,000 files", "one of 200", "", false)
	b.row("`revise`, ask to receipt; on the mesh that is the notify of its start", byDoor(large, "receipt"), byDoor(small, "receipt"), "", false)
	b.row("`revise`, ask to prompt, with its clone", byDoor(large, "prompt"), byDoor(small, "prompt"), "", false)
}

// revise times revisions of one pull request, in a repository with so many files of 1 kB.
func (b *bench) revise(files int) map[string]samples {
	b.prepare(publishing)
	defer b.end()
	b.host(githubsim.Options{})
	tree := map[string]string{}
	for i := range files {
		tree[fmt.Sprintf("lib/%d/%d.txt", i/100, i)] = prose(rand.Text(), 1100)
	}
	_, err := b.origin.add("main", tree)
	must(b.t, err)
	must(b.t, exec.Command("git", "-C", b.repo, "pull", "--quiet", "--ff-only").Run())
	b.start(2)
	first := runID.FindString(b.want(b.exchange("feature-factory", "#1"), "completed"))

	took := map[string]samples{}
	doors := []door{b.meshDoor, b.startMCP().door, b.cliDoor}
	for i := range len(doors) * doorRounds {
		name, asked := doorNames[i%len(doors)], time.Now()
		id := runID.FindString(b.want(doors[i%len(doors)]("revise", first, fmt.Sprint("Add note ", i, ".")), "ff-"))
		took[name+"receipt"] = append(took[name+"receipt"], time.Since(asked))
		b.awaitState(id, run.Ended)
		if v := b.view(id); v.Revision == nil || v.Revision.Pushed == "" {
			b.t.Fatalf("%s pushed nothing: %+v", id, v)
		}
		took[name+"prompt"] = append(took[name+"prompt"], b.last(b.entries(), id, primesim.Prompt).Sub(asked))
	}
	return took
}

// lags gives news of each run, and returns how long each took to show. The news is spread over
// a span, against the order in which the runs began, so that it meets every phase of their polling.
func (b *bench) lags(ids []string, span time.Duration, stir func(desk.View), noticed func(desk.View) bool) (took samples) {
	began, stirred := time.Now(), map[string]time.Time{}
	for next := 0; len(took) < len(ids); time.Sleep(50 * time.Millisecond) {
		if next < len(ids) && time.Since(began) >= span*time.Duration(next)/time.Duration(len(ids)) {
			next++
			v := b.view(ids[len(ids)-next])
			stir(v)
			stirred[v.ID] = time.Now()
		}
		for id, at := range stirred {
			if v := b.view(id); noticed(v) {
				took = append(took, time.Since(at))
				delete(stirred, id)
			} else if time.Since(at) > 5*time.Minute {
				b.t.Fatalf("%s never noticed: %+v", id, v.Pull)
			}
		}
	}
	return took
}

func (b *bench) lagRow(what string, took samples, target time.Duration) {
	b.row(what, fmt.Sprintf("%.1f s, at most %.1f s (of %d)", took.median().Seconds(), took.rank(1).Seconds(), len(took)), "",
		fmt.Sprintf("%.0f s", target.Seconds()), took.rank(1) <= target)
}

func checksAre(color pull.Color) func(desk.View) bool {
	return func(v desk.View) bool { return v.Pull != nil && v.Pull.Checks == color }
}

func isRevised(v desk.View) bool { return v.Pull.Revisions > 0 }

func (b *bench) news() {
	b.prepare(publishing)
	h := b.host(githubsim.Options{})
	h.hosted.SetPermission("maintainer", "write")
	b.start(2)
	var ids []string
	for range 5 {
		b.send("feature-factory", "--until merged #"+b.nextIssue())
		ids = append(ids, runID.FindString(b.hear(func(text string) bool { return strings.Contains(text, "its pull request is") })))
	}
	check := func(state string) func(desk.View) {
		return func(v desk.View) { h.hosted.Status(h.pull(b.t, v.PRURL).Head(), "test", state, "") }
	}
	span := pull.DefaultPace().Active
	b.lags(ids, 0, check("pending"), checksAre(pull.Pending))
	b.lagRow("A check's end, to `status` showing it, with 5 pull requests active", b.lags(ids, span, check("success"), checksAre(pull.Green)), 20*time.Second)
	comment := func(v desk.View) { h.pull(b.t, v.PRURL).Comment("maintainer", "Rename the flag") }
	b.lagRow("A comment, to its revision, with the 8 s in which more may come", b.lags(ids, span, comment, isRevised), 20*time.Second)
}

// quiet watches a service that has just started, and so has no answer of GitHub's in its cache.
func (b *bench) quiet() {
	const repos, each = 10, 50
	poll := pull.DefaultPace().Quiet / 3 // of the feeds
	window := 4 * poll
	b.prepare(publishing)
	hub := b.host(githubsim.Options{CI: func(githubsim.Build) []githubsim.Job { return []githubsim.Job{{Name: "test"}, {Name: "lint"}} }}).hub
	b.start(2)
	type site struct {
		hosting
		origin bare
		run    string // that is copied
	}
	var sites []site
	config := "repos:\n"
	for i := range repos {
		name := fmt.Sprint("shop", i)
		path, origin, err := primesim.NewHostedRepo(b.home, primesim.Hosted{Name: name})
		must(b.t, err)
		h := hosting{hub, hub.AddRepo("example/"+name, origin)}
		h.hosted.SetPermission("maintainer", "write")
		id := b.printed("run", "--json", "--repo", path, "1").ID
		sites, config = append(sites, site{h, bare(origin), id}), config+fmt.Sprintf("- %q\n", path)
	}
	b.service.signal(syscall.SIGTERM)
	b.configure(config)
	j, err := journal.Open(filepath.Join(b.paths.State, "journal.db"))
	must(b.t, err)
	var followed []run.Run
	hostings := map[string]hosting{} // of one run in each repository
	for _, s := range sites {
		r, err := j.Run(s.run)
		must(b.t, err)
		copies := b.following(r, each, s.hosting, s.origin)
		followed, hostings[copies[0].ID] = append(followed, copies...), s.hosting
	}
	time.Sleep(time.Minute + time.Second) // past the allowance for GitHub's clock, or their opening would be news
	for _, r := range followed {
		r.Follow.Pull.Looked = time.Now()
		must(b.t, j.Add(r, r.ID))
	}
	must(b.t, j.Close())
	hub.SetRemaining(5000, time.Hour)

	b.start(2)
	time.Sleep(poll + poll/2) // the first reading of the feeds counts, but comes only once
	before := len(hub.Requests())
	share := b.share(func() { time.Sleep(window) })
	requests, mib := hub.Requests()[before:], b.footprint().mib
	if load := b.output("status"); !strings.Contains(load, fmt.Sprint(repos*each, " pull requests followed")) {
		b.t.Fatalf("not all are followed: %.300s", load)
	}
	counted, repeats, countedRepeats, seen := 0, 0, 0, map[string]bool{}
	for _, r := range requests {
		if seen[r.Path] {
			repeats++
		}
		if r.Counted {
			if counted++; seen[r.Path] {
				countedRepeats++
			}
		}
		seen[r.Path] = true
	}
	hourly := func(n int) int { return n * int(time.Hour) / int(window) }
	b.row(fmt.Sprintf("500 quiet pull requests in 10 repositories: repeated requests an hour that count, from %.0f s", window.Seconds()),
		fmt.Sprintf("%d of %d", hourly(countedRepeats), hourly(repeats)), "", "under 100", hourly(countedRepeats) < 100)
	b.row("First readings that count, in the first hour after a start", fmt.Sprint(hourly(counted-countedRepeats)), "5,000, GitHub's limit", "", false)
	b.row("The service that follows them", fmt.Sprintf("%.1f MiB; %s", mib, percent(share)), "", "", false)
	comment := func(v desk.View) { hostings[v.ID].pull(b.t, v.PRURL).Comment("maintainer", "Rename the flag") }
	b.lagRow("A comment on one of them, to its revision", b.lags(slices.Sorted(maps.Keys(hostings)), poll, comment, isRevised), 2*time.Minute)
}

// following returns n copies of a completed run, each of which has followed a green
// pull request of its own for an hour. Real runs would take that long to come to rest.
func (b *bench) following(r run.Run, n int, h hosting, origin bare) (copies []run.Run) {
	client := (&github.Hub{Unpaced: true}).Repo(h.hub.URL, r.Origin.Repo, "bench")
	pulls := strings.TrimSuffix(r.Factory.PRURL, "1")
	for range n {
		b.issues++
		r.ID = fmt.Sprintf("ff-%08x", b.issues)
		r.Work, r.Binding.FactoryID, r.Factory.Branch = r.ID, r.ID, "feature/"+r.ID
		_, err := origin.git("", "branch", r.Factory.Branch, "main")
		must(b.t, err)
		head, err := origin.add(r.Factory.Branch, map[string]string{r.ID: r.ID})
		must(b.t, err)
		opened, err := h.hosted.Open(githubsim.NewPull{Title: r.ID, Head: r.Factory.Branch, Base: "main"})
		must(b.t, err)
		_, err = client.Pull(b.t.Context(), opened.Number) // GitHub works out whether it conflicts only once it has been read
		must(b.t, err)
		checks, err := client.Checks(b.t.Context(), head)
		must(b.t, err)

		then := time.Now().Add(-time.Hour)
		r.State, r.End, r.Terms.Follow.Until, r.Factory.PRURL = run.Following, run.End{}, profiles.UntilMerged, fmt.Sprint(pulls, opened.Number)
		r.Follow = run.Follow{Since: then, Pull: pull.State{
			Repo: r.Origin.Repo, Status: pull.Open, Head: head, Checks: pull.Judge(checks, pull.Demands{}), Arrived: then, Changed: then, Stirred: then,
		}}
		copies = append(copies, r)
	}
	return copies
}

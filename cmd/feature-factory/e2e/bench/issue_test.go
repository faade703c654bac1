//go:build bench

package bench

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"syscall"
	"time"

	"feature-factory/cmd/feature-factory/e2e/rig"
	"feature-factory/cmd/feature-factory/tracker"
	primesim "feature-factory/prime/agent/sim"
	githubsim "feature-factory/prime/github/sim"
)

// hostMany makes n repositories on one simulated GitHub, in each of which the maintainer may write.
func (b *bench) hostMany(n int) (sites []rig.Hosting, checkouts []string) {
	hub := b.Host(githubsim.Options{CI: rig.Green}).Hub
	for i := range n {
		name := fmt.Sprint("shop", i)
		path, origin, err := primesim.NewHostedRepo(b.Home, primesim.Hosted{Name: name})
		rig.Must(b.t, err)
		h := rig.Hosting{Hub: hub, Hosted: hub.AddRepo("example/"+name, origin)}
		h.Hosted.SetPermission(githubsim.Maintainer, "write")
		sites = append(sites, h)
		checkouts = append(checkouts, path)
	}
	return sites, checkouts
}

// labelIssue opens an issue as a customer, and has the maintainer label it.
func labelIssue(h rig.Hosting) *githubsim.Issue {
	issue := h.Hosted.OpenIssue("customer", "Export the orders", prose("As CSV.", 2000))
	issue.Label(githubsim.Maintainer, rig.Label)
	return issue
}

func only(requests []githubsim.Request, match func(githubsim.Request) bool) []githubsim.Request {
	return slices.DeleteFunc(slices.Clone(requests), func(r githubsim.Request) bool { return !match(r) })
}

func isCounted(r githubsim.Request) bool { return r.Counted }

func isQuery(r githubsim.Request) bool { return r.Path == "/graphql" }

// labelToReaction gives labels at random moments of three polls. Their runs' comments compete with the reactions.
func (b *bench) labelToReaction() {
	const repos, labels = 5, 15
	b.prepare(heldAtWork)
	sites, checkouts := b.hostMany(repos)
	b.Configure(rig.Labelled(checkouts...))
	b.start(2)
	sites[0].AwaitPolling(b.t, repos)

	var moments samples
	for range labels {
		moments = append(moments, rand.N(3*tracker.DefaultPace().Poll))
	}
	slices.Sort(moments)
	began := time.Now()
	given := map[string]time.Time{} // by the route of the reaction
	for _, moment := range moments {
		time.Sleep(moment - time.Since(began))
		repo := rand.N(repos)
		given[fmt.Sprintf("/repos/example/shop%d/issues/%d/reactions", repo, labelIssue(sites[repo]).Number)] = time.Now()
	}

	var took samples
	for route, at := range given {
		var reactions []githubsim.Request
		rig.Eventually(b.t, "a request to "+route, func() bool {
			reactions = only(sites[0].Hub.Requests(), func(r githubsim.Request) bool { return r.Path == route })
			return len(reactions) > 0
		})
		took = append(took, reactions[0].At.Sub(at))
	}
	if runs := b.List(); len(runs) != labels {
		b.t.Fatalf("%d labels have started %d runs", labels, len(runs))
	}
	b.reportLags("A label, to its reaction, with 5 repositories", took, 30*time.Second)
}

// quietIssues counts the requests for repositories that have a past, and in which nothing happens now.
func (b *bench) quietIssues() {
	const repos, issues, comments, polls = 50, 10, 4, 3
	b.prepare(primesim.Script{})
	sites, checkouts := b.hostMany(repos)
	hub := sites[0].Hub
	hub.SetClockOffset(-30 * 24 * time.Hour)
	for _, h := range sites {
		for range issues {
			issue := labelIssue(h)
			for range comments {
				issue.Comment("customer", "@maintainer Is there any news?")
			}
		}
	}
	hub.SetClockOffset(0)

	// The comments on code are polled only in a repository that has had a run.
	b.start(2)
	b.Output("pause")
	for _, path := range checkouts {
		b.cancel(rig.RunID.FindString(b.Output("run", "--detach", "--repo", path, "Export the orders")))
	}
	b.Service.Signal(syscall.SIGTERM)
	b.Configure(rig.Labelled(checkouts...))
	before := len(hub.Requests())
	b.start(2)

	// Each repository's rounds are cut at its own polls, since the rounds of fifty overlap.
	var rounds [][][]githubsim.Request
	rig.Eventually(b.t, "the polls", func() bool {
		rounds = roundsOf(hub.Requests()[before:], repos)
		return !slices.ContainsFunc(rounds, func(own [][]githubsim.Request) bool { return len(own) < 1+polls+1 })
	})
	var first, steady []githubsim.Request
	var window time.Duration
	for _, own := range rounds {
		first = append(first, own[0]...)
		steady = append(steady, slices.Concat(own[1:1+polls]...)...)
		window += own[1+polls][0].At.Sub(own[1][0].At) / repos
	}
	hourly := func(n int) int { return int(float64(n) * float64(time.Hour) / float64(window)) }
	counted := hourly(len(only(steady, isCounted)))
	b.report(row{
		what: fmt.Sprintf("50 quiet repositories with a label: requests an hour that count, from %d polls in %.0f s",
			polls, window.Seconds()),
		figure: fmt.Sprintf("%d of %d", counted, hourly(len(steady))),
		target: "under 100",
		met:    counted < 100,
	})
	b.report(row{
		what:     "Their first poll after each start, with 10 old labelled issues and 40 old comments each: requests that count",
		figure:   fmt.Sprintf("%d of %d", len(only(first, isCounted)), len(first)),
		baseline: "5,000 an hour, GitHub's limit",
	})
}

// roundsOf returns the requests of each repository of [bench.hostMany], cut before each of its polls.
func roundsOf(requests []githubsim.Request, repos int) [][][]githubsim.Request {
	rounds := make([][][]githubsim.Request, repos)
	for _, r := range requests {
		var repo int
		if _, err := fmt.Sscanf(r.Path, "/repos/example/shop%d", &repo); err != nil {
			repo = 0 // A request about no repository is counted with the first.
		}
		own := rounds[repo]
		if len(own) == 0 || rig.IsPoll(r) && slices.ContainsFunc(own[len(own)-1], rig.IsPoll) {
			own = append(own, nil)
		}
		own[len(own)-1] = append(own[len(own)-1], r)
		rounds[repo] = own
	}
	return rounds
}

// edits follows a run that has news every few seconds, until its status comment tells of its end.
func (b *bench) edits() {
	b.prepare(primesim.Script{Default: primesim.Play{Pace: 4 * time.Second, Publish: true}})
	sites, checkouts := b.hostMany(1)
	b.Configure(rig.Labelled(checkouts...))
	b.start(2)
	sites[0].AwaitPolling(b.t, 1)
	issue := labelIssue(sites[0])
	b.want(rig.AwaitPost(b.t, issue, rig.ResultPost, 1).Text, "has completed")
	ended := time.Now()
	rig.Eventually(b.t, "the last edit of the status", func() bool {
		return strings.Contains(rig.Posts(issue, rig.StatusPost)[0].Headline, "has completed")
	})

	edits := only(sites[0].Hub.Requests(), func(r githubsim.Request) bool { return r.Method == http.MethodPatch })
	var gaps samples
	for i := 1; i < len(edits); i++ {
		gaps = append(gaps, edits[i].At.Sub(edits[i-1].At))
	}
	least := slices.Min(gaps)
	b.report(row{
		what:     "Edits a minute for a run that takes a step every 4 s, to its status comment and its pull request",
		figure:   fmt.Sprintf("%.2f at most: %d edits, at least %.1f s apart", 1/least.Minutes(), len(edits), least.Seconds()),
		baseline: fmt.Sprintf("%d changes of `run.json`", b.Count(primesim.RunWrite)),
		target:   "1 at most",
		met:      least >= time.Minute,
	})
	b.report(row{what: "Its result, to its status comment saying so", figure: time.Since(ended).Round(time.Second).String()})
}

// labelledBatch times `run --label` in a repository that is not polled, so that all the requests are its own.
func (b *bench) labelledBatch() {
	const issues = 50
	b.prepare(primesim.Script{})
	sites, checkouts := b.hostMany(1)
	for range issues {
		labelIssue(sites[0])
	}
	b.start(2)
	b.Output("pause")
	took := timed(func() { b.want(b.Output("run", "--detach", "--repo", checkouts[0], "--label", rig.Label), "ff-") })
	if queued := b.Info().Load.Queued; queued != issues {
		b.t.Fatalf("%d of %d issues are queued", queued, issues)
	}
	requests := sites[0].Hub.Requests()
	b.report(row{
		what: "`run --label` of 50 strangers' issues, until all are queued",
		figure: fmt.Sprintf("%.1f s; %d requests, of which %d count and %d are GraphQL's, which has its own limit",
			took.Seconds(), len(requests), len(only(requests, isCounted)), len(only(requests, isQuery))),
	})
}

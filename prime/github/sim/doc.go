// Package sim is a GitHub on loopback that stands on real bare repositories.
//
//	hub, err := sim.Start(sim.Options{CI: func(b sim.Build) []sim.Job {
//		if !b.OnBase && b.Attempt == 1 {
//			return []sim.Job{{Name: "test", Conclusion: "failure", Log: "want 2, got 3"}}
//		}
//		return []sim.Job{{Name: "test", Held: true}} // passes once released
//	}})
//	defer hub.Close()
//	repo := hub.AddRepo("acme/shop", bareDir) // hub.URL is the GITHUB_API_URL
//
// A pull request is opened by [Repo.Open], or by POST /repos/acme/shop/pulls
// with {title, head, base, draft}. Methods then play the people and the apps:
//
//	repo.SetPermission("maintainer", "write") // anyone else who writes may only read
//	pull := repo.Pull(1)
//	pull.Review("maintainer", "CHANGES_REQUESTED", "Nearly", sim.Inline{Path: "a.go", Line: 3, Body: "Rename it"})
//	pull.Comment("linter[bot]", "A login that ends so is a bot's, and an empty one is a deleted user's")
//	err = hub.Wait(ctx, func() bool { return len(pull.CommentsBy(sim.Login)) == 1 })
//	repo.Release()
//	commit, err := pull.Merge(sim.Squash)
//
// # Git
//
// Push to the bare repository's folder as to any remote. Each request and each
// method looks at its branches first. A moved head moves its pull request, a
// deleted branch closes it, and a head that reaches its base merges it.
// Conflicts are git's own, for which it must be 2.38 or later.
//
// [Options.CI] is called for each new head that has no conflict, each new tip of
// a pull request's base, and each rerun.
//
// # Traps
//
// These are always set: ETags, with 304s that do not count; a 304 for a full
// last page that has gained a successor; mergeable null on the first read after
// a move; merge_commit_sha before the merge; a combined status of "pending" with
// no statuses; times in whole seconds; the empty review around a reply; and a
// store of logs that refuses a token; ids past 32 bits; Copilot's two logins; a 403 on
// the route of permissions once [Login] may not write; and GraphQL's errors in a 200.
//
// These are set on demand: [Server.SetToken], [Server.SetRemaining], [Server.SetQueriesRemaining],
// [Server.Throttle], [Server.SetPollInterval], [Server.SetOutage],
// [Server.LoseReply], [Repo.Rename], [Repo.Retrigger], [Pull.Lag],
// [Pull.DeleteFork], [Repo.Trigger], [Pull.Reopen], [Pull.Resolve], [Pull.SetQueued],
// [Pull.SetAutoMerge], the fields of a [Job], and a review that is "PENDING". Any token that was not set
// is a classic one of [Login], with every right. [Server.Requests] is the ledger.
//
// Replies have the fields that a follower of pull requests reads, not all of
// GitHub's. Every method is safe for concurrent use.
package sim

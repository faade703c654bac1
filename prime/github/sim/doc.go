// Package sim is a GitHub on loopback that is backed by real bare repositories.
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
// # Issues
//
// Issues are numbered together with pull requests, and the routes of issues show both:
//
//	issue := repo.OpenIssue("stranger", "Export orders", "As CSV")
//	issue.Label("maintainer", "factory") // a label matches in any letter case
//	id := issue.Comment("maintainer", "/factory status")
//	err = hub.Wait(ctx, func() bool { return len(repo.Comment(id).Reactions) == 1 })
//
// Issues, events, edits and comments have the real time, in whole seconds. So, as on GitHub, a comment that is edited
// within the second of its writing looks unedited, and times cannot order two things of one second. Backdate the first:
//
//	hub.SetClockOffset(-10 * time.Minute)
//	id = issue.Comment("maintainer", "Looks good")
//	hub.SetClockOffset(0)
//	issue.EditComment(id, "/factory approve")
//
// # Git
//
// Push to the bare repository's folder as to any remote. Each request and each
// method reads its branches first. A moved head moves its pull request, a
// deleted branch closes it, and a head that reaches its base merges it.
// Conflicts are git's own, for which it must be 2.38 or later.
//
// Git and Git LFS also reach it at URL/acme/shop.git, with a token as the password. Large
// files are kept where Git LFS keeps them for a folder. See also [Repo.AddFork] and [Repo.MakePublic].
//
// [Options.CI] is called for each new head that has no conflict, each new tip of
// a pull request's base that is not itself a pull request's branch, and each rerun.
//
// # Stacks
//
// A pull request may go into the branch of another. [Pull.Base] and [Pull.Files] show where it stands, and [Build.Base]
// lets CI run only for pull requests into main. As on GitHub:
//
//   - Retargeting starts no checks, and the old ones stay. A closed pull request cannot be retargeted.
//   - [Pull.MergeAndDelete] retargets the pull requests above. Deleting their base by git, by the routes of refs or by
//     [Pull.DeleteBranch] closes them, with the events base_ref_deleted and closed.
//   - A pull request cannot be reopened while one of its branches is missing.
//   - refs/pull/N/head can be fetched after the branch is gone.
//
// # gh
//
// /user and GraphQL answer what gh needs to check its login, to view a repository, a pull request or an
// issue, and to open a pull request. A field that is not simulated is null.
//
// # Traps
//
// These are always set:
//
//   - Answers have ETags, and a 304 does not count against the limit.
//   - A full last page answers 304 even after it has gained a successor.
//   - mergeable is null on the first read after a move, and merge_commit_sha is set before the merge.
//   - The combined status is "pending" when there are no statuses.
//   - Times are in whole seconds, and ids do not fit 32 bits.
//   - A reply to an inline comment is wrapped in an empty review, and Copilot has two logins.
//   - The store of logs refuses a request that has a token.
//   - The route of permissions answers 403 once [Login] may not write.
//   - GraphQL reports its errors in a 200.
//   - A list of issues has pull requests in it.
//   - The actor of an assignment's event is the assignee, and an edit of an issue's body makes no event.
//   - A transferred issue redirects as a renamed repository does.
//
// These are set on demand: [Server.SetToken], [Server.SetRemaining], [Server.SetQueriesRemaining],
// [Server.Throttle], [Server.SetPollInterval], [Server.SetOutage],
// [Server.LoseReply], [Repo.Rename], [Repo.Retrigger], [Pull.Lag],
// [Pull.DeleteFork], [Repo.Trigger], [Pull.Reopen], [Pull.Resolve], [Pull.SetQueued],
// [Pull.SetAutoMerge], the fields of a [Job], and a review that is "PENDING". For issues there are also
// [Server.SetQuietLabels], [Server.HoldRequests], [Issue.HoldEvents], [Issue.Delete], [Issue.Transfer],
// [Repo.SetIssues] and [Repo.SetDependencies]. Any token that was not set is a classic one of [Login], with
// every right. [Server.Requests] is the ledger.
//
// Replies have the fields that this program reads, not all of
// GitHub's. Every method is safe for concurrent use.
package sim

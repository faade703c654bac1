// Package clone is the only place where this program writes git repositories, and
// all of them are under its state directory. It knows nothing of runs or of GitHub's API.
//
// A [Revision] is where a session changes a pull request's branch:
//
//   - The session's clone has no remote, and whatever runs in it has a [Sealed] environment.
//   - All traffic with the remote, and all judging of commits, happens in a second, "clean"
//     repository, which has no settings or hooks but ours.
//   - A token goes only to its own host, and never to a command line or to disk.
//   - A push is a fast-forward from exactly the commit that the caller names. It never
//     rewrites a branch, revives a deleted one, or puts back what a person has dropped.
//   - Large files and submodules are fetched there too, each with only its own host's credentials, and are
//     handed on to the session's clone. A pointer of Git LFS is pushed only after its content.
//   - Nothing that a person has left in the session's clone is overwritten before it is saved
//     under refs/kept, provided that the caller says when one may have been there.
//   - Every call may be repeated after a crash. Calls on one revision must not overlap.
//
// An [Upkeep] brings a stacked branch up to date without a session. A branch's own work is what it has changed since the
// last commit that it took from the branch below, and one three-way merge lays that over the base's tip. So nothing that
// either branch deleted comes back, whether the one below was revised, rewritten, merged, squashed or rebased. It pushes
// as a revision does, with the same identity and signature, and runs no hook, merge driver or script of the repository's.
//
// A [Mirror] has a repository's bases as origin has them, and gives each feature a checkout of its own. The user's
// checkout is only read, for objects and [Settings]. A [Home] stands in for it where a repository is configured by its URL.
// A [Relay] fetches and pushes for a run that has no credentials.
// [Diff] and [Unsaved] read any clone, and write nothing in it.
//
// Given a [Confinement], git runs in a sandbox wherever the run may have written, and no link there is followed outside.
//
// An error is a refusal unless trying again may help: after network trouble, a git
// command that timed out, was killed or met another's lock, or the end of the context.
// Returned text is bounded and cut between words, but is not redacted.
//
// It needs git 2.34, and git-lfs for a repository that has files in it. A merge by an [Upkeep] needs git 2.38.
package clone

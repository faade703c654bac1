// Package pull decides what a pull request needs next. It is pure: package github reads the facts, package pullreader
// gathers them for one poll, and package run acts on the decision.
//
// [Pace.Next] takes the stored [State] of a pull request and one [Snapshot] of it, and returns the next State
// and at most one [Need], such as a rerun, a revision or a person.
//
// # Guarantees
//
// Whatever the order of the snapshots:
//
//   - Only the present head is called green. Its checks must all have ended, must be unchanged over two polls, and
//     must show that its tests, or a build that may run them, have passed.
//   - A check starts no revision if it is red on the base, is allowed to fail, never started, was cancelled, awaits
//     approval, or is about a title or a label. A failed Actions run is first run again, once.
//   - Only the comments of people with write access and of listed bots are acted on or quoted, and each version of a
//     comment is acted on once.
//   - A comment starts no revision if it is ours, is an approval or mere thanks, is addressed to someone else, or is
//     in a resolved thread.
//   - No revision starts while another is live, while the pull request is in the merge queue, or once the rounds
//     (the automatic revisions that the profile allows) are used up.
//   - A reviewer's silence is never an approval.
//   - Every wait ends, except the wait for a person to merge, or to mend a stack.
//
// # From checks to a need
//
// A commit's checks pass through five steps:
//
//  1. reports.go: [Reports] has all that GitHub says of the commit, in GitHub's own words.
//  2. current.go: currentChecks drops what is superseded, and gives each check a result, such as passed or failed.
//  3. purpose.go: purposeOf reads from a check's name what it is for, such as tests, analysis or approval.
//  4. checks.go: [Judge] turns the results and purposes into one [Color]. expected.go then holds back green while a
//     check that ran on an earlier head is missing.
//  5. next.go: decision.judge turns the color into a Need.
//
// # Where a new kind of check goes
//
//   - To recognize another tool or app by its name, add the word or pattern to the matching list in purpose.go, and
//     the name to a table in purpose_test.go. Most changes need no more.
//   - For a check that no purpose fits, add a purpose there and a case to purposeIn. Then say in checks.go what it
//     means: obstruction decides what blocks green, and evidence decides what proves that the code works.
//   - For a new state that GitHub reports, add it to resultOf in current.go. Until then it counts as unknown, and is
//     never green. If an app says the state only in a status's description, match that in fromStatus.
//   - For a new source of checks, add a field to Reports, fill it in github.Client.Checks, and convert it in
//     currentChecks.
//   - For a condition that is not one of GitHub's checks, as a conflict is not, add its facts to the snapshot and a case
//     to decision.decide in next.go. If a revision can mend it, add a [Cause] in round.go too.
//
// # From comments to a need
//
// feedback.go records which comments have been dealt with, and dismiss there decides whether one starts a revision. It
// asks intent.go what a person's comment means, and bots.go what a review bot's does. round.go starts the revision.
package pull

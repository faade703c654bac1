// Package report keeps GitHub up to date with the runs: a status comment on a feature's issue, a new comment for each
// gate, question and result, and a footer on each pull request.
//
// It has one mechanism. Whenever a run may have changed, it works out what should be on GitHub, and writes what it has
// not yet seen there. The client finds each comment by its key, so a write can be repeated at no harm, and all
// that is stored is which ended runs are still owed one. The package guarantees that:
//
//   - Nothing is lost or doubled by a crash or an outage. A gate that has been answered, or a result
//     that a resume has overtaken, before it could be posted is left out.
//   - Nothing is written about a repository that has no label, but the line with which a pull request closes an issue
//     that its driver did not know of. Turning a label on writes nothing about runs that ended before.
//   - A run makes at most one edit in each [Config.EditGap], also across a restart, and its last state is written.
//   - Gates and results do not wait for edits. What is written about runs that have not begun is rationed,
//     so that a long queue leaves most of GitHub's limit on comments to the others.
//   - A failure holds up only the issue or pull request that it concerns, and is logged once.
//     What an ended run is owed is given up when it has failed for a week.
//   - With no label and no such line to write, there is no git, request or timer, and nothing is stored for a run.
package report

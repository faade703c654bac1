// Package markdown words what the team reads on GitHub: a run's status, its gates, questions and
// results, the footer of its pull request, and the replies to commands. It is pure.
//
// Anyone may read those in a public repository, so the package guarantees that:
//
//   - Other people's and models' text passes through the caller's public function, and is then shown as code.
//     It cannot end its quotation, load an image, hide a word, or begin a line of the comment.
//   - Nothing is quoted that tells of the operator's machine: its name, a hold, a preflight failure, a pause's reason,
//     the daily cap's amounts, or the error with which a run failed. The reader is told which command shows the operator why.
//   - A driver's words are quoted only as its question, or as its summary of a revision.
//   - A comment fits GitHub's limit, so that the client never has to cut one.
package markdown

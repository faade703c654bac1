// Package intake is the way in from GitHub. It polls each repository that has a label, and takes
// what writers ask for there to the desk: labels, assignments and commands in comments.
//
// It guarantees that:
//
//   - Only a person with write access is obeyed. Anyone else gets no reaction and no reply.
//   - Each label, assignment and comment takes effect once, and has at most one answer, whatever restarts. Its id is the
//     key of its command and of its reply, so neither depends on what is stored here.
//   - The asks on one issue or pull request are carried out in the order in which they were made.
//   - What was there before the label was turned on starts nothing, and a label that is left on never restarts ended work.
//   - An answer decides only a gate whose comment was there before it.
//   - While GitHub is down, an ask waits and is not lost. So it does while the operator has something to mend, unless
//     its issue has a live run, whose cancel it could hold up. Then it is refused.
//   - A repository in which nothing happens costs only requests that GitHub does not count, and no write to the journal.
//
// A poll first gathers the asks: comments.go finds new comments, and watch.go looks at the issues that may have changed.
// For each of those, withdraw.go cancels a run that is no longer wanted, and marks.go finds new labels and assignments.
// Then ask.go takes the asks in turn. words.go reads a comment, and start.go and command.go go to the desk.
package intake

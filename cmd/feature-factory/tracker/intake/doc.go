// Package intake is the way in from GitHub. It polls each repository that has a label, and takes
// what writers ask for there to the desk: labels, assignments and commands in comments.
//
// It guarantees that:
//
//   - Only a person with write access is obeyed. Anyone else gets no reaction and no reply.
//   - Each label, assignment and comment takes effect once, and has at most one reply, whatever restarts. Its id is the
//     key of its command and of its reply, so what is stored here only saves requests.
//   - What was there before the label was turned on starts nothing, and a label that is left on never restarts ended work.
//   - An answer decides only a gate whose comment was there before it.
//   - While GitHub is down, or the operator has something to mend, an ask waits and is not lost.
//   - A repository in which nothing happens costs only requests that GitHub does not count.
//
// A poll goes through these files in turn: poller.go lists the marked issues, withdraw.go cancels the runs of
// those that are no longer wanted, marks.go finds who has marked the others, comments.go finds new commands,
// words.go reads them, and start.go and command.go carry them out.
package intake

// Package run says what a run is, and holds the rules that move it.
//
// A [Run] is what every run has, which is [Common], and one of three kinds. Each kind has its
// own fields and its own rules, in the file of its name:
//
//   - A [Feature] takes a request to a pull request. Its driver follows the feature skill.
//   - A [Revision] changes an open pull request. Its driver only commits, and this program checks and pushes.
//   - A [Follower] is a feature that has gone on to follow its pull request. It has no driver.
//
// A feature and a revision go from queued to ended. A feature that is to go further becomes a follower:
//
//	queued ─▶ starting ─▶ working ⇄ waiting ─▶ finishing ─▶ ended
//	                                               ⇅
//	                                           following
//
// [Rules.Step] is pure: it takes a run and one [Input], and returns the next run, its events and
// at most one [Effect]. The caller stores the run, carries the effect out, and feeds the result
// back. The effect itself is not stored. The run notes what is under way, and the next snapshot leads
// to whatever is still to be done, so recovery after a crash needs no rules of its own. Step never writes
// to the run that it is given, nor to a slice or a map in it, so goroutines may share a Run.
//
// # Guarantees
//
// Whatever the order of inputs and crashes, the rules guarantee that:
//
//   - a session is opened only when no other can exist, and never on the socket of an earlier one;
//   - a message is sent again only if its session has been stopped and the
//     session file lacks it;
//   - nothing is sent once the feature skill's run is over or a budget or the day's cap is spent, nor
//     while a person's answer is awaited or the guard lacks the run's record;
//   - a driver that waits for its own command is not nudged until it has stalled;
//   - a driver's words are relayed as a question only after a nudge, if one is left;
//   - an answer is sent only while the gate it was given for is pending with the
//     same artifacts;
//   - a run that passes a gate without having been sent its approval ends failed;
//   - a run ends only after its session has been closed, and a feature ends completed
//     only with a pull request that run.json recorded after the launch;
//   - a revision's commits are pushed only once they have been checked, with no session
//     open, and with an approval of that very diff wherever one is needed;
//   - the automatic revisions of a run spend no more than it has left of its own budget.
//
// # Adding to the rules
//
// A new input is a type that is listed in input.go, and a case in an apply method: that of the one
// kind that takes it, that of driverStep if both kinds with a driver do, or that of step if every run does.
// A kind that has no case for an input returns an error.
//
// A new effect is a type in effect.go that holds its particulars, a rule that sets it, and a case
// in the dispatcher, which is the method perform in package supervisor. Only a rule for a [Snapshot] or a
// [PullSnapshot] may set an effect, and it must set it again at a later poll if a crash has lost it. If doing
// it twice would do harm, the rule must also note in the run that it is under way, as [Opening] does.
//
// The words that a driver reads are in package prompt.
package run

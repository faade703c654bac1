// Package run says what a run is, and holds the rules that move it.
//
//	queued ─▶ starting ─▶ working ⇄ waiting ─▶ finishing ─▶ ended
//	                                               ⇅
//	                                           following
//
// [Rules.Step] is pure: it takes a run and one input, and returns the next run,
// its events and at most one effect. The caller stores the run, carries the
// effect out, and feeds the result back. Since the stored run names the effect
// that was under way, recovery after a crash needs no rules of its own.
//
// Whatever the order of inputs and crashes, the rules guarantee that:
//
//   - a session is opened only when no other can exist, and never on the socket of an earlier one;
//   - a message is sent again only if its session has been stopped and the
//     session file lacks it;
//   - nothing is sent once the factory's run is over or a budget or the day's cap is spent, nor
//     while a person's answer is awaited or the guard lacks the run's record;
//   - a driver that waits for its own command is not nudged until it has stalled;
//   - a driver's words are relayed as a question only after a nudge, if one is left;
//   - an answer is sent only while the gate it was given for is pending with the
//     same artifacts;
//   - a run that passes a gate without having been sent its approval ends failed;
//   - a run ends only after its session has been closed, and ends completed
//     only with a pull request that run.json recorded after the launch;
//   - a revision's commits are pushed only once they have been checked, with no session
//     open, and with an approval of that very diff wherever one is needed;
//   - the automatic revisions of a run spend no more than it has left of its own budget.
package run

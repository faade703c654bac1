// Package onevent is the door that runs the operator's own command, the setting on_event, for each gate,
// question, result, held queue and silent machine. It only tells: an answer comes in by another door.
//
// The package guarantees that:
//
//   - each event that comes while the setting is on is delivered at least once, over restarts and edits, unless it
//     is no longer true when its turn comes, the setting is turned off, or the command fails for it for a day;
//   - a cause that holds the queue, or a machine's silence, is told once for as long as it stands, however many runs it concerns;
//   - an event reaches the command only on standard input and in variables, so its text is never shell syntax;
//   - one command runs at a time, and is ended with its process group at its time limit or when the service stops;
//   - a failure is logged, but neither the command nor its output is, since either may hold a secret.
package onevent

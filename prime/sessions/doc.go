// Package sessions observes a run's Prime session and files, and acts on that session.
//
// A [Controller] belongs to one run's loop. [Controller.Poll] takes a snapshot and gives it to the rules.
// The loop then calls the method for the effect that they ask for. The package guarantees that:
//
//   - the rules know whether the guard has the run's record, and so prompt no driver without it;
//   - a run is stopped at its caps even if the journal cannot be written;
//   - text that it takes from a run has been redacted, and a run's environment is never stored;
//   - a service that stops, or is killed, leaves sessions working, and the next one finds them where they are.
package sessions

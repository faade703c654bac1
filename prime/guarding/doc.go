// Package guarding is the service's side of what it shares with the guard process.
//
// [Records] tell the guard which sessions exist and what their caps are. [Stops] are the other
// direction: a run can be stopped while the journal is out of reach, by the guard, by a cancel
// without a service, or by the service on a full disk. Each leaves a stop record in the guard's
// directory, which stands in for the journal until the run has ended there.
//
// The package guarantees that lowered caps reach the guard before anyone is
// told that they hold, and that a cancel works even if the journal cannot be written.
package guarding

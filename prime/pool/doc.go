// Package pool makes several machines one factory. PostgreSQL decides every claim and every share; see package store.
//
// Each machine is a whole service, whose journal is the truth about its own runs. One, the front, has the doors. It admits
// the work, and keeps a copy of every other machine's runs, so all that only reads works as it does on one machine.
// A run that is ready is offered, and any machine with a free slot claims it:
//
//	front:  admitted ─▶ offered ──────────▶ a copy, replaced at each change
//	                       │ claim               ▲ publish
//	member:                └─▶ its own run ──────┘
//
// While it is connected, a machine has three goroutines. The [heartbeat] gives signs of life and books the share. The
// [syncer] offers, publishes, copies and claims runs, one step at a time. The [mailbox] takes calls from other machines.
//
// The package guarantees that:
//
//   - no attempt of a feature starts before the database has given it, and its work, to this machine;
//   - a run that has begun passes to another machine only when the operator forgets its own, and then it ends;
//   - the machines together pass the daily caps by no more than the calls in flight, even while some are cut off;
//   - runs work on while the database or the front is down, and all that they did is published afterwards;
//   - a cancel is kept until its run has ended;
//   - no environment, and so no credential, leaves its machine.
package pool

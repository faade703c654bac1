// Package runs keeps the runs: the live ones in memory, and all of them in the journal.
//
// An [Index] reads them, and a [Table] changes them. Every change is one step of
// [run.Rules], which is stored before anyone can see it. The package guarantees that:
//
//   - a change that returns no error is on disk, unless it can be observed again after a crash;
//   - a change that could not be stored has not happened, unless it is a stop that is recorded elsewhere;
//   - a command that is stored under an [Asker.Key] is found by that key;
//   - reading a live run never waits for the disk;
//   - only the holder of a [Tx] adds or removes a live run;
//   - a run that is another machine's is only ever replaced whole, and one that is offered is withdrawn before it is changed.
//
// There are two locks. A [Tx] makes a decision about several runs one step, and
// each [Entry] has a lock that makes one step and its storing one act. A Tx is
// taken first. No other package calls back into this one while it holds a lock of its own.
package runs

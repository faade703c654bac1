// Package guard enforces the runs' caps when the service cannot, because it has crashed, hangs or has been stopped.
//
// The guard is a second process of this program. It has no terminal, log, environment, configuration or journal, so
// that no trouble with those can stop it. It shares one directory, a [Dir], with the service and the command line:
//
//	ID.json   the [Record] of a run that has a session, which the service's [Keeper] writes before it prompts
//	day       the [Day]: what all runs together have spent, and the daily caps
//	halts/    the stop records, each of which says why a session was ended from outside the service
//	lock      a file that the running guard keeps locked
//	spare-N   empty files, which become stop records when the disk has no room for a new file
//
// The package guarantees that:
//
//   - A run is stopped within 15 s of reaching one of its caps, whether or not the service is running. The guard and
//     the service count with the same [run.Meter].
//   - Once all runs together reach a daily cap, every working session is stopped. The one exception is a session that
//     may still be creating its sandbox, which goes on for as long as it spends nothing more.
//   - A session is stopped if its spend cannot be read for too long, or if its record has been deleted and the
//     service is gone too.
//   - A running service gets a few seconds to stop a run itself before the guard does.
//   - The guard writes a stop record before it ends a session, even on a full disk. The service later reads from it
//     why the session ended.
//   - The guard never mistakes a session that was opened after [Keeper.Release] for the run's previous one.
//   - At most one guard runs for a state directory. A new one replaces the old.
//   - The service starts another guard if its guard dies, and a guard exits when no run has a session.
//     Without the service, the runs' wardens start one.
//
// A later version of the program reads the files of an earlier one, so their names and JSON keys must not change.
package guard

// Package guard holds the runs' caps when the service cannot.
//
// The guard is a second process of this program. It has no terminal, log,
// environment, configuration or journal. All it knows is a [Record] of each run
// that has a session, which the service's [Keeper] writes before it prompts.
//
// The package guarantees that:
//
//   - a run is stopped within 15 s of reaching a cap, by the same [run.Meter] as
//     in the service, whether the service is running, stuck or gone;
//   - likewise, every session that is at work is stopped once all together have reached a daily
//     cap, but for one that may be making its sandbox and spends nothing more;
//   - a service that is at work gets the first chance to stop it, and a session
//     that is opened after [Keeper.Release] is never taken for the one before;
//   - the reason is left as a [run.Halt] before a run is stopped, also on a full disk;
//   - a session whose record has been deleted is stopped once the service is gone too;
//   - at most one guard is at work on a state directory, and a newer one replaces it;
//   - a keeper starts another guard when its own dies, and a guard exits when no
//     run has a session.
package guard

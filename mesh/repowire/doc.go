// Package repowire is a client of the repowire daemon for a long-running service
// peer. One client serves the Python release (0.17), the early Go daemon and
// the current one, without being told which it has met.
//
// While [Client.Run] runs:
//
//   - The peer stays joined. A daemon that is away, restarts or goes silent is
//     tried again for ever; only kill_peer or the context ends it.
//   - The peer holds its exact name whenever no other live peer does.
//   - Messages reach the [Handler] one at a time, and a receipt is sent only
//     after the handler has returned.
//   - An ask may be delivered more than once, because open asks are replayed
//     after every join. Handlers de-duplicate on [Message.ID].
//   - An ask that was delegated or reassigned to us arrives as its asker made it,
//     with nothing of whoever handed it on.
//   - No message is too large to be answered: text is cut to 1 MiB as it is read.
//
// The mesh does not authenticate senders, and a daemon forgets its asks when it
// restarts. What to do about either is left to the caller.
package repowire

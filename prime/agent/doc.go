// Package agent starts Prime Agent daemons, drives their sessions and reads
// their session files. It speaks protocol 7, in the dialects of the TypeScript
// daemon (0.8) and the Rust one (0.10).
//
// It guarantees that:
//
//   - No command is sent twice and no command id is used twice. A command whose
//     fate is unknown fails with [ErrUnconfirmed]; any other error from
//     [Client.Prompt] or [Client.Steer] means that the prompt did not run.
//   - Every call to a daemon ends, at its context's end or at a default limit.
//   - Memory is bounded, however long a line on the socket or in a file is.
//   - A daemon outlives the process that started it, and [EndMarked] signals
//     only processes that carry the given mark.
//
// Text from a daemon or a session file can hold secrets. It is shortened only
// between words, so that the caller's redaction sees each of them whole.
package agent

// Package agent is the client of Prime Agent. It starts Prime's daemons, drives their sessions, reads their session
// files and ends their processes. It speaks protocol 7, both as the TypeScript daemon (0.8) does and as the Rust one
// (0.10) does. It knows nothing of runs or of the feature skill.
//
// A daemon listens on a Unix socket, and starts a worker process for each session. The worker calls the model, and
// appends each message to the session file. The usual steps are:
//
//  1. [Daemon.Start] or [Dial] returns a [Client].
//  2. [Client.Create] opens a session, and [Client.Prompt] gives it a message.
//  3. [Client.State] says whether it is busy, and [Transcript.Advance] reads what it has written since the last call.
//  4. [Place.End] ends the session, and every process that it has started.
//
// The package guarantees that:
//
//   - No command is sent twice, and no command id is used twice, so the package never repeats a prompt by itself.
//   - If a command may or may not have run, its error is [ErrUnconfirmed]. Any other error from [Client.Prompt] or
//     [Client.Steer] means that the prompt did not run, so it is safe to send it again.
//   - No call to a daemon hangs. Each returns when its context ends, or else after a default limit.
//   - Memory stays bounded, however long a line on the socket or in a session file is.
//   - A daemon keeps running when the process that started it exits.
//   - [EndMarked] signals only processes whose environment has the given [Mark].
//
// Text from a daemon or a session file can contain secrets, and the caller must redact it. This package shortens text
// only between words, so that it never leaves half a secret, which redaction would not recognize.
package agent

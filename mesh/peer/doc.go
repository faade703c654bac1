// Package peer is the mesh's door. It joins the repowire mesh, takes asks and broadcasts to
// the desk, and delivers status, gates and results. It reaches runs only through the desk,
// and stores its own state in a [Store].
//
// It guarantees that:
//
//   - An ask is in the inbox before its receipt is sent, and stays there until its answer has
//     reached the asker. So every ask is carried out once and answered, whatever restarts.
//     Only a crash in the instant of sending repeats an answer.
//   - Runs start in the order in which they were asked for. A command waits behind those starts
//     only if it names a run that does not exist yet.
//   - An ask that waits for its turn keeps a long text only in the store, so a flood takes little memory.
//   - Status is best effort: a notify that fails is dropped, and never disturbs a run.
//
// One ask goes through these files in turn: inbox.go stores it, sequence.go gives it its turn, task.go
// holds it until then, sender.go finds who sent it, interpret.go reads it in its context, command.go carries
// it out, subscription.go reports on its runs, and deliver.go gets the answer to the asker.
package peer

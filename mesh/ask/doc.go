// Package ask reads a message from an agent or a person. It does no I/O and reads no clock.
//
// A door calls [Read] once for each message. The [Reading] is one of three things: a command
// for the desk, a [Remark] that asks for nothing, or a refusal. What a reply means also depends
// on what it replies to, so a [Message] has methods that read its body in that context.
//
// A misread message starts hours of paid work, so reading keeps these guarantees:
//
//   - Prose starts work only if it passes the few tests in prose.go. Any other prose is
//     returned whole as a pending remark, which its sender can start with the word "run".
//     So is what reads as an answer to someone else, even if it names a ticket.
//   - A command or an answer counts only as the whole message, politeness aside.
//     Its verb and operands come from [desk.Verbs].
//   - An idea reaches [desk.Command.Text] byte for byte, less its envelopes, leading
//     options, outer white space and the credentials in its URLs.
//   - An option counts before an idea or beside a ticket, and nowhere else.
//     One that would be lost is refused. After "--" nothing is an option.
//   - This program's own messages start nothing, so two copies of it cannot feed each other.
//   - Prose is judged by its head and tail, so a long idea costs no more than a short one.
//
// The rules list what a request may contain, since no list of what it may not is complete.
// A word that a list lacks costs its sender one more message, and nothing else.
package ask

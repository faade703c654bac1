// Package ask reads a message into a [desk.Command] or an [Answer]. It does no
// I/O and reads no clock. What is no command comes back as a typed
// [desk.Finding], which the doors put into words.
//
// Askers are models and people, and a misread message starts hours of paid
// work, so reading keeps these guarantees:
//
//   - Prose starts work only if it passes the few tests in prose.go. Any other
//     prose is returned whole, for its sender to start with the word "run".
//   - A command or an answer counts only as the whole message, politeness aside.
//     Its verb and operands come from [desk.Verbs].
//   - An idea reaches [desk.Command.Text] byte for byte, less its envelopes, leading
//     options, outer white space and the credentials in its URLs.
//   - An option counts before an idea or beside a reference, and nowhere else.
//     One that would be lost is refused. After "--" nothing is an option.
//   - A factory's own messages start nothing, so two cannot feed each other.
//   - Prose is judged by its head and tail, so a long idea costs no more than a
//     short one.
//
// The rules list what a message may hold, since no list of doubts is complete. A
// word that a list lacks then costs its sender one more message, and no more.
package ask

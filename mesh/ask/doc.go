// Package ask reads a message into a [desk.Command] or an [Answer]. It does no
// I/O and reads no clock.
//
// Askers are models and people, and a misread message starts hours of paid
// work, so reading keeps these guarantees:
//
//   - In doubt nothing starts, and [desk.Command.Why] says why. "run:" always starts.
//   - An idea reaches [desk.Command.Text] byte for byte, less its envelopes, leading
//     options, outer white space and the credentials in its URLs.
//   - An option counts before an idea or beside a reference, and nowhere else.
//     One that would be lost is refused. After "--" nothing is an option.
//   - A factory's own messages start nothing, so two cannot feed each other.
//   - An approval that has a condition, a doubt or a question approves nothing.
//   - Prose is judged by its head and tail, so a long idea costs no more than a
//     short one.
//
// A message is tried as a command, then as references, then as prose. The rules
// for prose ask only what kind a word is; the words are in lexicon.go.
package ask

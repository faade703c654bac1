// Package prompt holds every word that a driver reads from this program, but for a feature's request itself.
//
// Its functions are pure. Text from outside, such as a comment or a log, is always quoted so that none of it
// can pass for an instruction of ours. A person's words are passed on without the credentials in their URLs.
// A change of these words changes what models do, so try it with a real model.
package prompt

import "strings"

// Advice is what a nudge says about commands. Prime teaches a model to start a slow command
// and end its turn, and a driver that is nudged has none that we are waiting for.
type Advice string

// A nudge gives one of these two.
const (
	WaitAdvice  Advice = "If you need the result of a running command, wait for it within this turn."
	StallAdvice Advice = "Nothing has happened for a long time, so check whether a command hangs."
)

// Quote marks text as data. Every line gets the mark, so nothing in it can end the quotation.
func Quote(text string) string {
	const mark = "\n> "
	breaks := strings.NewReplacer("\r\n", mark, "\n", mark, "\r", mark, "\u0085", mark, "\u2028", mark, "\u2029", mark)
	return "> " + breaks.Replace(strings.TrimSpace(text))
}

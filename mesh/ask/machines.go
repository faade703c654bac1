package ask

import (
	"strings"

	"feature-factory/prime/desk"
)

// readPoolCommand reads a message that opens with a verb of a pool, and reports whether it does. Many a request opens
// with the same words, as "Machine learning for search" does, so neither a near miss nor the verb alone counts.
// s is body without its opening politeness.
func readPoolCommand(body, s string) (reading Reading, ok bool) {
	word, rest := nextWord(strings.TrimPrefix(s, "/"))
	switch desk.Verb(strings.ToLower(word)) {
	case desk.Machines:
		if afterReading.fill(strings.ReplaceAll(rest, "?", "")) {
			return Reading{Command: desk.Command{Verb: desk.Machines}}, true
		}
	case desk.Machine:
		return readMachineAction(body, rest)
	}
	return Reading{}, false
}

// readMachineAction reads what follows "machine", and reports whether that begins with an action.
func readMachineAction(body, s string) (reading Reading, ok bool) {
	word, rest := nextWord(s)
	action, err := desk.ParseMachineAction(word)
	if err != nil {
		return Reading{}, false
	}
	if closings.fill(rest) {
		return refusef("machine %s needs a machine's name. Send `machine %[1]s NAME`; `machines` shows the names", action), true
	}
	name, after := nextName(rest)
	name = strings.TrimPrefix(name, "http://") // Slack makes a link of a name that has a dot.
	if !inWord(firstRune(name)) || !closings.fill(after) {
		near := draft{rest: after}
		return near.inexact(body, desk.Command{Verb: desk.Machine}), true
	}
	return Reading{Command: desk.Command{Verb: desk.Machine, Action: action, Machine: name}}, true
}

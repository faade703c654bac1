package ask

import (
	"cmp"
	"strings"

	"feature-factory/prime/run"
)

func isNumber(s string) bool { return s != "" && strings.Trim(s, "0123456789") == "" }

// isKey reports whether a reference is written as SHOP-42 is.
func isKey(reference string) bool {
	return strings.Contains(reference, "-") && !strings.Contains(reference, "/")
}

// isMeshID reports whether s is the id of a run or of an ask.
func isMeshID(s string) bool {
	s = strings.ToLower(s)
	if digits, ok := strings.CutPrefix(s, "ask-"); ok {
		s = "ff-" + digits
	}
	return run.IsID(s)
}

// mentionedID returns the first id of a run or an ask in the head of s.
func mentionedID(s string) string { return firstOfKind(s, meshID).runName() }

// mentionedRun returns the id, or else the ticket, that s talks about.
func mentionedRun(s string) string { return cmp.Or(mentionedID(s), firstOfKind(s, ticket).runName()) }

// runName returns t as [desk.Command.Run] spells it.
func (t term) runName() string {
	if t.is(meshID) {
		return strings.TrimPrefix(t.key, "#")
	}
	return t.text
}

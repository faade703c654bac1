package ask

import (
	"strings"

	"feature-factory/prime/util/lazy"
)

var (
	// dependence words speak of order or urgency even in a ticket's title. sequence words do so only outside one.
	dependence = list("on top of, depends on, depend on, depending on, blocked by, builds on, urgent, urgently")
	sequence   = list(`first, then, after, afterwards, before, followed by, one by one, one at a time, in sequence, sequentially,
		in reverse, the last one, the former, the latter, is merged, stacked, asap, priority, prioritize, prioritise`, dependence)
)

// unheeded returns what, in the words that go with several tickets, names another or speaks
// of their order, and otherwise "". No driver could act on it, since each has only its own run.
func (t tickets) unheeded(explicit bool) string {
	// In "90, then 91 on top of it", only the words show that the numbers are tickets.
	next, _ := nextName(joiners.skip(trimNeutral(t.rest)))
	listGoesOn := len(t.refs) > 1 || len(t.refs) == 1 && joiners.opens(trimNeutral(t.rest))
	if listGoesOn && isNumber(next) {
		if phrase := dependence.find(openingLine(t.rest)); phrase != "" {
			return phrase
		}
	}
	if len(t.refs) < 2 || !t.areTheSubject(explicit) {
		return ""
	}
	words := t.titles + "\n" + headOf(t.rest)
	ordering := sequence
	if t.titled {
		ordering = dependence
	}
	for field := range strings.FieldsSeq(words) {
		name, _ := nextName(strings.Trim(field, `()"'`))
		// A bare number is as likely a count, and "python-3" is not a key.
		if _, ticket := asTicket(name); ticket && !isNumber(name) && (!isKey(name) || name == strings.ToUpper(name)) {
			return name
		}
	}
	return ordering.find(words)
}

const ticketRange lazy.Regexp = `^` + rangeEnd + ` *(?:-|–|—|\.{2,3}|…|to|through|thru) *` + rangeEnd

const rangeEnd = `(?:#|[A-Z][A-Z0-9]*-)?[1-9][0-9]*`

// isRange reports whether s asks for nothing but a range of tickets, as "60-63" does.
func isRange(s string) bool {
	s = beforeTickets.skip(cutOpening(s))
	span := ticketRange.Compiled().FindString(openingLine(s))
	return span != "" && afterTickets.fill(s[len(span):])
}

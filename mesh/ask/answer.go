package ask

import (
	"slices"
	"strings"

	"feature-factory/prime/desk"
	"feature-factory/prime/run"
)

var (
	// plainApprovals approve wherever they are said. The other approvals do so only in a reply to the gate.
	plainApprovals = list("approve, approved, i approve, lgtm")
	approvals      = list("yes, yep, looks good, looks good to me, go ahead, proceed, ship it, fine by me", plainApprovals)
	// besideApproval may be part of an approval, but approves nothing by itself.
	besideApproval = list("ok, okay, great, the, it, this, for, the run, this run, gate, no concerns, no changes needed",
		greetings, closings)

	changeRequests = list("changes, change, request changes, requesting changes, changes requested, needs changes")
	contrasts      = list("but, except")
	// secondThoughts show that what follows a contrast is a doubt, and not a change to make.
	secondThoughts = list("i, me, we, not, hold", hedges)
)

// An Answer is what a message decides at a gate.
type Answer struct {
	// Decision is "" when the message is not a clear answer.
	Decision run.Decision
	// Text is the changes to make, the reason for a stop, or the commit that an approval names.
	Text string
}

// Answer reads the message as a reply to the open gate of the run runID. A reply that
// names another gate, or a run by anything but runID, is not a clear answer.
func (m Message) Answer(runID, gate string) Answer {
	return m.readAnswer(approval{runID, gate}, approvals, desk.Stop, desk.Cancel)
}

// BareAnswer reads a message that replies to nothing as an answer to its sender's only open
// gate. It may as well be an idea or small talk, so only the plainest forms count.
func (m Message) BareAnswer() Answer {
	return m.readAnswer(approval{}, plainApprovals, desk.Stop)
}

// readAnswer reads an answer in which one of assent approves, and one of stops ends the run.
func (m Message) readAnswer(of approval, assent phrases, stops ...desk.Verb) Answer {
	if m.TooLong() {
		return Answer{}
	}
	body := unwrapEmphasis(m.body)
	if marker, _ := nextField(body); isListMarker(marker) { // It may quote one of the choices.
		return Answer{}
	}
	if rest := of.skip(body); assent.occur(headOf(body[:len(body)-len(rest)])) {
		if rest == "" {
			return Answer{Decision: run.Approve}
		}
		if what, ok := contrasts.cut(rest); ok && isChange(what) {
			return Answer{Decision: run.Changes, Text: rest}
		}
	}
	if rest, ok := changeRequests.cut(openings.skip(body)); ok {
		if what, ok := cutSeparator(rest); ok && !closings.fill(what) {
			return Answer{Decision: run.Changes, Text: what}
		}
	}

	const unnamed = "ff-00000000" // A command that names no run is read as being about this one.
	reading, _ := readControl(body, unnamed)
	c := reading.Command
	namesOurs := c.Run != "" && c.Run == of.run
	if c.Run != unnamed && !namesOurs {
		return Answer{}
	}
	switch {
	case c.Verb == desk.Approve && (namesOurs || c.Text != "") && (c.Gate == "" || c.Gate == of.gate):
		return Answer{Decision: run.Approve, Text: c.Text}
	case c.Verb == desk.Changes:
		return Answer{Decision: run.Changes, Text: c.Text}
	case slices.Contains(stops, c.Verb):
		return Answer{Decision: run.Stop, Text: c.Text}
	default:
		return Answer{}
	}
}

// isChange reports whether the words after "looks good, but" ask for a change.
func isChange(words string) bool {
	return !closings.fill(words) && !secondThoughts.occur(openingSentence(words)) && !asks(words)
}

// An approval is for one gate of one run, which it may name. The zero approval may name neither.
type approval struct{ run, gate string }

// skip removes from the start of s all that the approval may contain.
func (a approval) skip(s string) string {
	for {
		s = trimNeutral(s)
		rest, ok := a.cutPart(s)
		if !ok {
			return s
		}
		s = rest
	}
}

// cutPart removes one approving phrase, or the name of the gate or the run, from the start of s.
func (a approval) cutPart(s string) (rest string, ok bool) {
	if hedges.opens(s) {
		return s, false
	}
	if rest, ok := approvals.cut(s); ok {
		return rest, true
	}
	if rest, ok := besideApproval.cut(s); ok {
		return rest, true
	}
	if rest, ok := gates.cut(s); ok && gateNamed(strings.TrimSuffix(s, rest)) == a.gate {
		return rest, true
	}
	name, rest := nextName(s)
	if name, ok := asRun(name); ok && name == a.run {
		return rest, true
	}
	return s, false
}

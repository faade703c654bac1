package ask

import (
	"slices"
	"strings"

	"feature-factory/prime/desk"
	"feature-factory/prime/run"
)

var (
	// rulings approve wherever they are said. The other approvals do so only in a reply to the gate.
	rulings   = list("approve, approved, i approve, lgtm")
	approvals = list("yes, yep, looks good, looks good to me, go ahead, proceed, ship it, fine by me", rulings)
	// besideApproval may stand in an approval, and approves nothing by itself.
	besideApproval = list("ok, okay, great, the, it, this, for, the run, this run, gate, no concerns, no changes needed", greetings, closings)

	revisions = list("changes, change, request changes, requesting changes, changes requested, needs changes")
	contrasts = list("but, except")
	// After a contrast, these show a second thought and not a change to make.
	secondThoughts = list("i, me, we, not, hold", hedges)
)

// An Answer is the reading of a reply at a gate.
type Answer struct {
	Decision run.Decision // "" when the reply is unclear
	Text     string       // the changes, the reason for a stop, or the commit that an approval names
}

// ReadAnswer reads a reply to the open gate of the run runID. One that names
// another gate, or a run by anything but runID, is unclear.
func ReadAnswer(text, name, runID, gate string) Answer {
	return readAnswer(text, name, approval{runID, gate}, approvals, desk.Stop, desk.Cancel)
}

// ReadBareAnswer reads a fresh ask that may answer its sender's only open gate.
// It may as well be an idea or small talk, so only the plainest forms count.
func ReadBareAnswer(text, name string) Answer {
	return readAnswer(text, name, approval{}, rulings, desk.Stop)
}

// readAnswer reads an answer in which one of assent approves, and one of stops ends the run.
func readAnswer(text, name string, of approval, assent phrases, stops ...desk.Verb) Answer {
	if len(text) > run.MaxText {
		return Answer{}
	}
	body := unwrapEmphasis(Unwrap(text, name).Body)
	if marker, _ := nextField(body); isListMarker(marker) { // it may be one of the choices, quoted
		return Answer{}
	}
	if rest := of.skip(body); assent.occur(headOf(body[:len(body)-len(rest)])) {
		if rest == "" {
			return Answer{Decision: run.Approve}
		}
		if what, ok := contrasts.cut(rest); ok && !closings.fill(what) && !secondThoughts.occur(openingSentence(what)) && !asks(what) {
			return Answer{Decision: run.Changes, Text: rest}
		}
	}
	if rest, ok := revisions.cut(openings.skip(body)); ok {
		if what, ok := cutSeparator(rest); ok && !closings.fill(what) {
			return Answer{Decision: run.Changes, Text: what}
		}
	}

	const own = "ff-00000000" // stands for the gate's run, where the answer names none
	switch c, _ := readControl(body, own); {
	case c.Run != own && (c.Run == "" || c.Run != of.run):
	case c.Verb == desk.Approve && (c.Run == of.run || c.Text != "") && (c.Gate == "" || c.Gate == of.gate):
		return Answer{Decision: run.Approve, Text: c.Text}
	case c.Verb == desk.Changes:
		return Answer{Decision: run.Changes, Text: c.Text}
	case slices.Contains(stops, c.Verb):
		return Answer{Decision: run.Stop, Text: c.Text}
	}
	return Answer{}
}

// An approval is for one gate of one run, which it may name. With "" it may name none.
type approval struct{ run, gate string }

// skip removes from the start of s all that the approval may hold.
func (a approval) skip(s string) string {
	for {
		s = trimCalm(s)
		name, afterName := nextName(s)
		if hedges.opens(s) {
			return s
		} else if rest, ok := approvals.cut(s); ok {
			s = rest
		} else if rest, ok := besideApproval.cut(s); ok {
			s = rest
		} else if rest, ok := gates.cut(s); ok && gateNamed(strings.TrimSuffix(s, rest)) == a.gate {
			s = rest
		} else if name, ok := asRun(name); ok && name == a.run {
			s = afterName
		} else {
			return s
		}
	}
}

package ask

import (
	"slices"
	"strings"

	"feature-factory/prime/run"
)

// An Answer is the reading of a reply at a gate.
type Answer struct {
	Decision run.Decision // "" when the reply is unclear
	Text     string       // the changes, or the reason for a stop
}

// ReadAnswer reads a reply to the open gate of the run runID. One that names
// another gate, or a run by anything but runID, is unclear.
func ReadAnswer(text, name, runID, gate string) Answer {
	return readAnswer(text, name, runID, gate, false)
}

// ReadBareAnswer reads a fresh ask that may answer its sender's only open gate.
// It may as well be an idea or small talk, so only the plainest forms count.
func ReadBareAnswer(text, name string) Answer { return readAnswer(text, name, "", "", true) }

func readAnswer(text, name, runID, gate string, bare bool) Answer {
	if len(text) > run.MaxText {
		return Answer{}
	}
	body := Unwrap(text, name).body
	if t, rest := nextTerm(body); t.is(meshID) && t.runName() == runID {
		body = rest
	}
	s, intro := skipTerms(body, courtesy)
	verb, rest := nextTerm(s)
	changes := verb.is(revision)
	stops := verb.key == "stop" || !bare && slices.Contains([]string{"cancel", "abort", "kill"}, verb.key)
	if !changes && !stops {
		if bare && !hasTerm(openingLine(body), ruling) {
			return Answer{}
		}
		if t, rest := nextTerm(body); t.key == "yes" && !hasQuestion(body) && onlyTerms(rest, politeness) {
			return Answer{Decision: run.Approve}
		}
		return readApproval(body, runID, gate, term{}, false)
	}

	last := verb
	if s, _ := skipTerms(rest, pointer|article); !verb.labels() && startsRun(s) {
		if last, rest = nextTerm(s); last.runName() != runID {
			return Answer{}
		}
	}
	if t, after := nextTerm(rest); !last.pauses() && t.is(gateName) && t.pauses() {
		if gateIn(t.key) != gate {
			return Answer{}
		}
		last, rest = t, after
	}
	a := Answer{Decision: run.Stop, Text: trimBlank(rest)}
	switch next, _ := nextTerm(rest); {
	case last.asks() && intro&entreaty == 0:
		return Answer{}
	case changes:
		a.Decision = run.Changes
		introduced := last.labels() || last.is(meshID) || !bare && (last.pauses() || next.is(making|negation))
		if !introduced || onlyTerms(rest, courtesy|assent|approving|negation) {
			return Answer{}
		}
	case !endsRun(last, rest) || bare && !last.pauses() && !onlyTerms(rest, courtesy|pointer|article):
		return Answer{}
	case onlyTerms(rest, courtesy|pointer|article):
		a.Text = ""
	}
	return a
}

// readApproval reads s, which follows last, as an approval of one gate of one
// run. It lists what an approval may hold, because no list of doubts is complete:
// clauses of assent, and after them either praise, or "but" and the changes.
func readApproval(s, runID, gate string, last term, asked bool) Answer {
	approves := last.is(assent)
	closed := approves && last.pauses() // a clause of assent has ended
	for {
		t, rest := nextTerm(s)
		switch {
		case t.is(meshID|ticket) && t.runName() != runID, t.is(gateName) && gateIn(t.key) != gate:
			return Answer{}
		case t.asks() && !asked, strings.ContainsAny(t.lead+t.mark, "~>👎❌🚫🤔"): // struck out, quoted or doubted
			return Answer{}
		case t.is(retraction), t.key == "is" && (last.key == "" || last.pauses() || last.is(courtesy)): // "is it approved"
			return Answer{}
		case t.key == "" && approves:
			return Answer{Decision: run.Approve}
		case t.is(contrast) && approves:
			if next, _ := nextTerm(rest); next.key == "" || next.key == "not" || next.is(person|delay|condition) || hasTerm(rest, delay) || hasQuestion(rest) {
				return Answer{}
			}
			return Answer{Decision: run.Changes, Text: trimBlank(s)}
		case t.is(assent|approving|meshID|ticket|gateName) || t.is(courtesy) && !t.is(entreaty|delay):
			approves = approves || t.is(assent)
			closed = closed || approves && t.pauses()
			last, s = t, rest
		case closed && isPraise(s, runID):
			return Answer{Decision: run.Approve}
		default:
			return Answer{}
		}
	}
}

// isPraise reports whether each sentence of s speaks well of the work, and none
// has a reservation or asks for anything.
func isPraise(s, runID string) bool {
	praised := false
	for t := range termsOf(s) {
		if t.is(negation|condition|contrast|delay|duty|making|fault|revision|retraction|wish|entreaty) || t.asks() || t.is(meshID) && t.runName() != runID {
			return false
		}
		if praised = praised || t.is(praise|thanks); t.ends() {
			if !praised {
				return false
			}
			praised = false
		}
	}
	return len(s) <= headSize
}

package ask

import (
	"slices"
	"strings"

	"feature-factory/prime/desk"
)

// maxFollowUp is the length in bytes beyond which an idea stands by itself.
const maxFollowUp = 200

// IsFollowUp reports whether a message that would start a run may instead add
// to an earlier request: it is a short idea, with no "run:" and no options, that
// opens as "Also" does, ends in "too", says "instead", or orders a change to "it".
func IsFollowUp(text, name string) bool {
	e := Unwrap(text, name)
	body, forced := cutLaunch(e.body)
	if c := Read(text, name); c.Verb != desk.Start || c.References != nil || forced || startsOption(body) || len(body) > maxFollowUp || e.Job != (Job{}) {
		return false
	}
	s := slices.Collect(termsOf(body))
	for len(s) > 1 && s[0].is(courtesy) && !s[0].is(sequel) {
		s = s[1:]
	}
	for i, t := range s {
		ending := t.ends() || i+1 < len(s) && s[i+1].is(politeness)
		if t.is(sequel) && (i == 0 || t.key == "instead") || ending && (t.key == "too" || t.key == "as_well") {
			return true
		}
	}
	return len(s) > 1 && s[0].is(making) && s[1].key == "it"
}

// IsReason reports whether the words after the run of a cancel only say why:
// they name no other run, and neither set a condition nor put it off.
func IsReason(words string) bool {
	others, _ := skipTerms(words, joiner)
	first, _ := nextTerm(others)
	return !startsRun(others) && !isNumber(first.text) && !first.is(garbledID) && endsRun(term{mark: ","}, words)
}

// HasReservation reports whether the note beside an explicit approval sets a
// condition, doubts, or asks for a change.
func HasReservation(note string) bool {
	if len(note) > headSize || hasQuestion(note) {
		return true
	}
	s := slices.Collect(termsOf(note))
	for i, t := range s {
		opens := i == 0 || s[i-1].pauses() || s[i-1].is(courtesy|joiner) || s[i-1].key == "to"
		unknownVerb := t.kind == 0 && !isPast(t) && i+1 < len(s) && s[i+1].is(article)
		switch {
		case t.is(approving | assent | politeness), t.key == "today", t.key == "yesterday":
		case t.is(negation | condition | contrast | delay | duty | fault | revision | retraction | wish | entreaty | foreignOrder),
			t.key == "instead", opens && (t.is(making|errand) || unknownVerb), strings.Contains(t.lead, "~~"):
			return true
		}
	}
	return false
}

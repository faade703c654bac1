package ask

import (
	"slices"
	"strings"
)

// isOrder reports whether s asks for something to be built: by a verb that opens
// one of its clauses, by a wish, or by saying how a thing should be.
func isOrder(s []term) bool {
	if s[0].is(wish) {
		if s = s[1:]; len(s) > 0 && s[0].key == "to" {
			return isImperative(s[1:])
		}
		return subjectMatter(s) >= 2 && !hasKind(s, person|process|errand|state) && (s[0].key != "the" || hasKind(s, product)) || isImperative(s)
	}
	if s[0].is(negation) && isImperative(s[1:]) && s[1].is(permitting) {
		return true
	}
	if len(s) > 1 && s[0].key == "as" && s[1].is(article) && hasKind(s, wish) { // a user story
		return true
	}
	if isQuestion(s) {
		return false
	}
	personal, errand := false, isErrand(s)
	for i, t := range s {
		opens := i == 0 || s[i-1].labels() || !personal && (s[i-1].pauses() || s[i-1].is(courtesy))
		if errand {
			opens = i > 0 && s[i-1].is(joiner) && t.is(taking) && t.is(making) // "look into it and fix it"
		}
		switch {
		case opens && errand && subjectMatter(s) >= 2, opens && isImperative(s[i:]):
			return true
		case opens && i > 0 && t.is(wish) && isOrder(s[i:]):
			return true
		case errand:
		case t.is(foreignOrder) && !hasKind(s, state|asking) && subjectMatter(s) >= 2:
			return true
		case t.is(duty) && i > 0 && !hasKind(s[:i], person|process) && !hasKind(s[i:], state|person|delay):
			if subjectMatter(s[:i]) > 0 && subjectMatter(s) >= 2 || isImperative(s[i+1:]) {
				return true
			}
		}
		personal = personal || t.is(person)
	}
	return false
}

// isSuggestion reports whether s proposes a new part of the product, as in "how
// about a badge on cards". The part must be the thing proposed, and not its topic.
func isSuggestion(s []term) bool {
	if len(s) < 3 || !s[0].is(suggestion) || s[1].key != "a" && s[1].key != "an" || hasKind(s, person|process|delay|errand) {
		return false
	}
	s = s[2:]
	thing := s
	if i := slices.IndexFunc(s, func(t term) bool { return t.is(grammar | relative) }); i > 0 {
		thing = s[:i]
	}
	named := len(thing) > 1 || hasKind(s[1:], product) // "a table for four" is not
	return named && thing[len(thing)-1].is(product) && subjectMatter(s) >= 3 && isTitle(s)
}

// isPlea reports whether the message s describes a lack in the product, and
// ends by asking to have it seen to: "The cart forgets coupons, can you fix that?"
func isPlea(s []term) bool {
	for len(s) > 0 && (s[len(s)-1].is(politeness|thanks) || s[len(s)-1].key == "in") {
		s = s[:len(s)-1]
	}
	if len(s) < 4 {
		return false
	}
	lack, plea, verb, object := s[:len(s)-3], s[len(s)-3], s[len(s)-2], s[len(s)-1]
	builds := verb.is(making) && verb.is(taking) || verb.key == "add" || verb.key == "get" && !object.pauses()
	return plea.is(entreaty|politeness) && builds && object.is(pronoun) &&
		hasKind(lack, product) && subjectMatter(lack) >= 3 && !hasKind(lack, speaker|process|state|ticket) && !slices.ContainsFunc(lack, isPast)
}

// isImperative reports whether s opens with a verb of making and an object. Many
// such verbs are nouns too: "Fix is merged", "Update on the move".
func isImperative(s []term) bool {
	if len(s) < 2 || !s[0].is(making) || s[0].pauses() || subjectMatter(s[1:]) == 0 || isErrand(s) {
		return false
	}
	if s[1].is(copula|state|fault|person) && !s[1].is(article) && !isAdjective(s[1:]) || slices.Contains([]string{"on", "of", "from"}, s[1].key) {
		return false
	}
	if isHousekeeping(s) {
		return false
	}
	if s[1].is(article) {
		return true
	}
	for i, t := range s {
		if t.is(copula|state) && !isAdjective(s[i:]) {
			return false
		}
		if t.is(condition|asking|reason|relative|grammar) || t.pauses() {
			break
		}
	}
	return true
}

// isErrand reports whether s asks for words or a chore. Some of those verbs also
// open titles: "Review the diff" is an errand, "Review stars on tiles" is not.
func isErrand(s []term) bool {
	if s[0].is(errand) {
		return true
	}
	if len(s) < 2 || !s[0].is(chore|making) {
		return false
	}
	if s[0].is(making) {
		return s[1].is(person) && !isLabel(s) || hasKind(s[:min(len(s), 4)], errand)
	}
	return s[1].is(article|person|asking|condition|state) || hasKind(s, process|ticket|locator) || !s[1].matters() && !hasKind(s, product)
}

// isHousekeeping reports whether s is an everyday verb about the work itself, as
// in "Use the staging database for now".
func isHousekeeping(s []term) bool {
	return s[0].is(everyday) && hasKind(s, process|delay) && subjectMatter(s[1:]) < 3
}

// isLabel reports whether s opens with the words on a control, as in "Notify me button".
func isLabel(s []term) bool { return len(s) > 2 && s[1].key == "me" && s[2].is(product) }

// isQuestion finds the questions that have no question mark.
func isQuestion(s []term) bool {
	if s[0].is(asking) && s[0].is(condition) { // "when will it", but not "when a payment fails"
		return len(s) > 1 && s[1].is(copula|auxiliary)
	}
	return s[0].is(asking|copula|auxiliary) && !s[0].is(negation) || hasKind(s, foreignQuestion)
}

// isTitle reports whether s names a thing to build or a fault to mend. Without a
// word for a part of a product, only a plain noun phrase does.
func isTitle(s []term) bool {
	if s[0].key[0] == '@' || hasKind(s, speaker|ticket|meshID|thanks) || subjectMatter(s) < 2 && !hasKind(s, product) || len(s) < 2 && !s[0].is(unspaced) {
		return false
	}
	if s[0].is(praise|negation|pronoun|person|doing|wish|contrast|reason|delay) && !s[0].is(article) || s[0].is(state|assent) && !isAdjective(s) {
		return false
	}
	if len(s) > 1 && isPast(s[0]) && !isAdjective(s) { // "Tidied the", but not "Saved searches"
		return false
	}
	if hasKind(s, fault) && !hasKind(s, process|delay) {
		return subjectMatter(s) >= 3
	}
	if isHousekeeping(s) {
		return false
	}
	plain := !hasKind(s, product)
	if plain && subjectMatter(s) < 3 && !hasKind(s, trade|making|unspaced) { // any two words, such as "safe travels"
		return false
	}
	if plain && len(s) > 1 && s[1].is(article) { // an unknown verb, which may be an errand
		return false
	}
	for i, t := range s {
		switch {
		case i > 0 && t.is(condition|relative|reason) && !plain:
			return true // "badge for items that are new"
		case t.is(copula | auxiliary | duty), t.is(state|praise|assent|doing|delay) && !isAdjective(s[i:]) && !t.is(grammar|article):
			return false
		case i > 2 && s[0].key == "new" && s[1].is(product) && s[1].labels() && strings.Contains(t.key, "-"):
			// In "New page: order tracking, server-rendered", a compound describes and does not report.
		case i > 0 && isPast(t) && (plain || !isAdjective(s[i:])) && !s[i-1].is(grammar|article):
			return false
		case plain && (t.is(smallTalk|process|person|pronoun|negation|errand|state|praise|delay|fault|asking|condition) && !t.is(grammar) || t.pauses() && i < len(s)-1 || strings.Contains(t.mark, "%")):
			return false
		}
	}
	return true
}

func isPast(t term) bool {
	return len(t.key) > 4 && strings.HasSuffix(t.key, "ed") && !strings.HasSuffix(t.key, "eed") && !t.is(making)
}

// isAdjective reports whether s opens with a word that describes the next one,
// as in "failed payments".
func isAdjective(s []term) bool {
	return len(s) > 1 && !s[0].is(copula|person) && !s[0].pauses() && s[1].matters() && !s[1].is(doing)
}

// matters reports whether t could say what a feature is about.
func (t term) matters() bool { return t.is(product) || !t.is(^topical) && !isNumber(t.key) }

// subjectMatter counts the words of s that matter.
func subjectMatter(s []term) (n int) {
	for _, t := range s {
		if t.is(unspaced) && !t.is(courtesy) {
			n += min(len([]rune(t.key))/2, 3)
		} else if t.matters() {
			n++
		}
	}
	return n
}

func hasKind(s []term, k kind) bool {
	return slices.ContainsFunc(s, func(t term) bool { return t.is(k) })
}

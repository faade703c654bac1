package ask

import (
	"slices"
	"strings"
)

// A sense is what one sentence does.
type sense int

const (
	senseNone     sense = iota // courtesies, or a heading such as "Goal"
	senseSmall                 // small talk, with no subject matter
	senseTalk                  // a statement, or news
	senseQuestion              // a question
	senseErrand                // asks for something that is not a feature
	senseNotice                // declares the whole message to be news
	senseTitle                 // names a thing or a fault: work, if the rest agrees
	senseOrder                 // asks for something to be built
)

// whyNoWork says why the prose s asks for no feature, or "" if it asks for one.
//
// An order anywhere starts work, unless the message opens as an errand or a
// notice, or holds the work back. Without an order it must open with a title.
func whyNoWork(s string) string {
	if hasTerm(openingLine(s), meshID|garbledID) {
		return "this talks about an existing run"
	}
	if len(s) > headSize+tailSize {
		_, tail, _ := strings.Cut(tailOf(s), "\n")
		s = headOf(s, headSize) + "\n" + tail
	}
	opening, ordered, disputed, sameLine, greeted := senseNone, false, false, true, false
	for _, sentence := range sentencesOf(s) {
		if slices.ContainsFunc(sentence, func(t term) bool { return t.is(restraint) && t.pauses() }) {
			return "this says that no work is wanted yet"
		}
		got := senseOf(sentence, greeted)
		greeted = got == senseNone && sentence[0].is(greeting)
		switch {
		case opening == senseNone, opening == senseSmall && got > senseSmall && got != senseTitle:
			opening, sameLine = got, true
		case got == senseOrder && opening != senseTitle && isListItem(sentence[0]):
			continue // an item of somebody's plan or report
		case got == senseTalk || got == senseQuestion || got == senseErrand || got == senseSmall && hasKind(sentence, state):
			disputed = disputed || sameLine || hasKind(sentence, state) && hasKind(sentence, process|person)
		}
		ordered = ordered || got == senseOrder
		sameLine = sameLine && !strings.Contains(sentence[len(sentence)-1].mark, "\n")
	}
	switch {
	case opening == senseErrand:
		return "this asks for an answer or a chore, and the factory only builds features"
	case ordered && opening != senseNotice, opening == senseTitle && !disputed:
		return ""
	case opening == senseQuestion:
		return "this reads as a question"
	}
	return "this does not read as a request for a feature"
}

// sentencesOf splits s into sentences, without code blocks and attachment lines.
func sentencesOf(s string) (sentences [][]term) {
	fenced := false
	for text := range strings.Lines(s) {
		text = trimBlank(text)
		if strings.HasPrefix(text, "```") && strings.Count(text, "```") == 1 {
			fenced = !fenced
			continue
		}
		if fenced || strings.HasPrefix(text, "[Attachment:") || strings.HasPrefix(text, ">") {
			continue
		}
		if marker, rest := nextField(text); isNumber(strings.TrimRight(marker, ".)")) && !isNumber(marker) {
			text = "-" + rest
		}
		terms := slices.Collect(termsOf(text))
		for start, i := 0, 0; i < len(terms); i++ {
			if terms[i].ends() {
				sentences, start = append(sentences, terms[start:i+1]), i+1
			}
		}
	}
	return sentences
}

func isListItem(first term) bool {
	return strings.ContainsAny(first.lead, "-•") || first.lead == "* "
}

// senseOf judges one sentence, which may follow a greeting.
func senseOf(sentence []term, greeted bool) sense {
	asks := sentence[len(sentence)-1].asks()
	var intro kind
	s := sentence
	for len(s) > 0 && (s[0].is(courtesy) || s[0].is(heading|notice) && s[0].pauses() || strings.Trim(s[0].key, "#") == "") {
		intro, s = intro|s[0].kind, s[1:]
	}
	asks = asks && intro&entreaty == 0 && !hasKind(s, entreaty)
	switch {
	case intro&criteria != 0, !asks && len(s) > 0 && isOrder(s):
		return senseOrder
	case intro&notice != 0, len(s) > 0 && s[0].is(notice) && !s[0].is(making|heading):
		return senseNotice
	case len(s) == 0:
		return senseNone
	case isErrand(s):
		return senseErrand
	case asks || isQuestion(s):
		return senseQuestion
	case subjectMatter(s) == 0:
		return senseSmall
	case intro&thanks != 0 || isTalk(s):
		return senseTalk
	case subjectMatter(s) < 2 && (len(s) < 2 || hasKind(s, ^(grammar|article|making|chore))):
		return senseSmall
	case (greeted || intro&(greeting|filler) != 0) && subjectMatter(s) < 3:
		return senseSmall // "Hi, Sam Smith"
	}
	return senseTitle
}

// isOrder reports whether s asks for something to be built: by a verb that opens
// one of its clauses, by a wish, or by saying how a thing should be.
func isOrder(s []term) bool {
	if s[0].is(wish) {
		s = s[1:]
		if len(s) > 0 && s[0].key == "to" {
			return isImperative(s[1:])
		}
		return subjectMatter(s) >= 2 && !hasKind(s, person|process|chore|errand|state) && s[0].key != "the"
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

// isImperative reports whether s opens with a verb of making and an object. Many
// such verbs are nouns too: "Fix is merged", "Update on the move".
func isImperative(s []term) bool {
	if len(s) < 2 || !s[0].is(making) || s[0].pauses() || subjectMatter(s[1:]) == 0 {
		return false
	}
	if s[1].is(copula|state|fault|person) && !s[1].is(article) && !isAdjective(s[1:]) || slices.Contains([]string{"on", "of", "from"}, s[1].key) {
		return false
	}
	if s[1].is(article) {
		return !hasKind(s, errand) || subjectMatter(s[1:]) > 2
	}
	for i, t := range s {
		if t.is(copula|state) && !isAdjective(s[i:]) {
			return false
		}
		if t.is(condition|asking|reason|relative) || t.pauses() {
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
		return s[1].is(person) || hasKind(s[:min(len(s), 4)], errand)
	}
	return s[1].is(grammar|article|person|asking|condition|state) || hasKind(s, process|ticket|locator)
}

// isQuestion finds the questions that have no question mark.
func isQuestion(s []term) bool {
	if s[0].is(asking) && s[0].is(condition) { // "when will it", but not "when a payment fails"
		return len(s) > 1 && s[1].is(copula|auxiliary)
	}
	return s[0].is(asking|copula|auxiliary) && !s[0].is(negation) || hasKind(s, foreignQuestion)
}

// isTalk reports whether s is a statement, and not a title or a report of a fault.
func isTalk(s []term) bool {
	switch {
	case s[0].is(praise|negation|pronoun|person|doing|wish|contrast|reason|assent|delay) && !s[0].is(article), s[0].is(state) && !isAdjective(s):
		return true
	case s[0].key[0] == '@', hasKind(s, speaker|ticket|meshID|thanks), len(s) == 1 && s[0].is(locator):
		return true
	case len(s) > 1 && strings.HasSuffix(s[0].key, "ed") && s[1].is(article|grammar|process|pronoun|person):
		return true // "Rewrote" and its like are states; this is "Tidied the"
	case hasKind(s, fault) && !hasKind(s, process|delay):
		return subjectMatter(s) < 2
	}
	for i, t := range s {
		if t.is(condition|relative) && i > 0 {
			break // "badge for items that are new"
		}
		if t.is(copula|auxiliary|fault|duty) || t.is(state|praise|doing|delay) && !isAdjective(s[i:]) {
			return true
		}
	}
	small := 0
	for _, t := range s {
		if t.is(process | person | delay | state) {
			small++
		}
	}
	return small >= subjectMatter(s)
}

// isAdjective reports whether s opens with a word that describes the next one,
// as in "failed payments".
func isAdjective(s []term) bool {
	return len(s) > 1 && !s[0].is(copula|person) && !s[0].pauses() && s[1].matters() && !s[1].is(doing)
}

// matters reports whether t could say what a feature is about.
func (t term) matters() bool { return !t.is(^topical) && !isNumber(t.key) }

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

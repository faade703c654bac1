package ask

import (
	"slices"
	"strings"

	"feature-factory/prime/factory"
)

// An answer to someone else can reach this program by mistake, and often reads as a request.
var (
	// verdicts open the answer to a question. This program asks none that prose could answer, so that was someone else's.
	verdicts = list(`ok, okay, yes, yeah, yep, yup, sure, no, nope, fine, good, great, right, alright, agreed, approved, correct,
		both, option, answer, decision`)
	// choosing words pick among what someone has proposed, as in "implement option B" and "add the second one".
	choosing = list(`option, options, approach, plan, alternative, suggestion, suggestions, proposal, both, all, either, the, that,
		first, second, third, last, former, latter, other, rest, one, ones, two, three, and, only, just, a, b, c, d, 1, 2, 3, 4, 5`,
		closings)
)

// isAnswer reports whether s opens with a verdict, as "yes, add logging" and "Agreed: add logging" do.
func isAnswer(s string) bool {
	s = strings.TrimLeft(headOf(s), "#*[ ")
	politeness := s[:len(s)-len(openings.skip(s))]
	rest, ok := verdicts.cut(s)
	_, setOff := cutSeparator(strings.TrimLeft(rest, "*"))
	return verdicts.occur(politeness) || ok && (setOff || isChoice(strings.Trim(firstField(rest), ":]*")))
}

// goesAhead reports whether s gives leave for what someone has proposed, as "go ahead and add logging" does.
func goesAhead(s string) bool {
	return phrases{"go ahead"}.occur(headOf(s[:len(s)-len(openings.skip(s))]))
}

// isChoice reports whether a word could pick an item from a short list, as "2" and "B" could.
func isChoice(word string) bool { return len(word) == 1 && inWord(firstRune(word)) }

func firstField(s string) string {
	field, _ := nextField(s)
	return field
}

// mayBeChoices reports whether the tickets may instead be items of someone's list, as in "do 2" and "take 1 and 3".
// Numbers by themselves are the usual way to name issues, however low they are.
func (t tickets) mayBeChoices() bool {
	hasWords := t.intro != "" || t.rest != ""
	isNoChoice := func(ref factory.Reference) bool { return !isChoice(ref.Text) }
	return hasWords && !trackers.occur(t.intro) && !slices.ContainsFunc(t.refs, isNoChoice)
}

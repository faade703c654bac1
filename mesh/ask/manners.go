package ask

import (
	"strings"
	"unicode"
)

// Politeness surrounds a request or a command, and changes nothing in it.
var (
	greetings = list("hi, hello, hey, hi there, hello there, hey there, good morning")
	thanks    = list(`thanks, thank you, thx, ty, cheers, many thanks, thanks a lot, thanks so much,
		thank you so much, thank you very much`)
	please = list("please, pls, plz, kindly")
	// After one of politeQuestions, a question mark is only politeness too.
	politeQuestions = list("can you, could you, would you, can u")

	openings = list("ok, okay, yes, go ahead and", greetings, please, politeQuestions)
	closings = list("now, for me, asap", please, thanks)

	// A message that has nothing but pleasantries asks for nothing, and needs no answer.
	pleasantries = list(`ok, okay, got it, noted, understood, ack, acknowledged, received, will do, on it, standing by,
		no action needed, great, perfect, nice, cool, awesome, excellent, looks great, good job, great job, nice work,
		great work, well done, again, all, everyone, that, the pr, that pr, bye`, greetings, thanks)
)

// cutOpening removes the politeness that s opens with. If that is a polite question, it
// removes the question mark at the end too.
func cutOpening(s string) string {
	rest := openings.skip(s)
	if politeQuestions.occur(headOf(s[:len(s)-len(rest)])) {
		if before, after, ok := strings.Cut(rest, "?"); ok && closings.fill(after) {
			return before
		}
	}
	return rest
}

// skipThanks removes an opening sentence of thanks, such as "Thanks for the last one."
func skipThanks(s string) string {
	const maxWords = 5
	rest, ok := thanks.cut(s)
	sentence := openingSentence(rest)
	isShort := len(strings.Fields(sentence)) <= maxWords && !strings.ContainsAny(sentence, ",;:?—–")
	if !ok || !isShort || mentionedRun(sentence) != "" {
		return s
	}
	if word, _ := nextWord(sentence); word != "for" && !pleasantries.fill(sentence) {
		return s
	}
	return trimNeutral(rest[len(sentence):])
}

// isPleasantry reports whether s is plain thanks, a greeting or a reaction.
func isPleasantry(s string) bool {
	field, rest := nextField(s)
	isEmojiCode := rest == "" && len(field) > 2 && field[0] == ':' && field[len(field)-1] == ':'
	if isEmojiCode || s == "+1" || s == "-1" {
		return true
	}
	rest = pleasantries.skip(skipThanks(greetings.skip(s)))
	return !strings.ContainsFunc(rest, func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) })
}

// unwrapEmphasis removes backticks or asterisks that enclose the whole of s, as
// they do when a command is copied from a reply.
func unwrapEmphasis(s string) string {
	for _, mark := range []string{"`", "**"} {
		if inner, ok := strings.CutPrefix(s, mark); ok {
			if inner, after, ok := strings.Cut(inner, mark); ok && inner != "" && trimNeutral(after) == "" {
				return inner
			}
		}
	}
	return s
}

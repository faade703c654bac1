package pull

import (
	"slices"
	"strings"

	"feature-factory/prime/util/lazy"
)

// This file recognizes the comments that ask us for nothing. In doubt a comment is acted on, since a request that is
// dropped costs a person's time, and a needless revision only a little money.

// courtesies are the words of a comment that approves or thanks, and asks for nothing.
var courtesies = newVocabulary(`a again all approve approved awesome catch cheers contribution cool done excellent fine for good
	great it job lgtm snapshot looks lot me merged merging much nice now ok okay perfect pr rocket sgtm ship shipit so tada thank
	thanks the this thumbsup thx to ty very well work you`)

// setPhrase matches what is a courtesy as a whole, although its words may be none: a bare "1" chooses an option.
const setPhrase lazy.Regexp = `(?i)\+1\b|\bfor the (?:fix|update|change)(?:es|s)?\b`

// IsCourtesy reports whether text has no question, and no words but courtesies.
func IsCourtesy(text string) bool {
	words := wordsOf(setPhrase.Compiled().ReplaceAllString(text, ""))
	isOther := func(word string) bool { return !slices.Contains(courtesies, word) }
	return !strings.Contains(text, "?") && !slices.ContainsFunc(words, isOther)
}

const (
	quotation lazy.Regexp = `(?m)^[ \t]*>.*$`
	// An alert is written as a quotation is, and is none.
	alert lazy.Regexp = `(?m)^[ \t]*>[ \t]*\[![A-Za-z]+\]`
)

// ownWords returns a comment without what its author does not say: quotations, and hidden text.
func ownWords(body string) string {
	text := hidden.Compiled().ReplaceAllString(strings.ReplaceAll(body, "\r\n", "\n"), "")
	if alert.Matches(text) {
		return text
	}
	return quotation.Compiled().ReplaceAllString(text, "")
}

const (
	// slashCommand matches a line such as "/retest" or "/azp run ci", and gives its arguments.
	// Past the third they must look like names, or the line is a sentence.
	slashCommand lazy.Regexp = `^/[A-Za-z][\w-]*((?:[ \t]+\S+){0,3}(?:[ \t]+\S*[-/@]\S+)*)$`
	// plainCommand matches the commands that CI's bots take without a slash.
	plainCommand lazy.Regexp = `(?i)^(?:(?:jenkins,? )?(?:re)?test this please|ok to test|recheck` +
		`|(?:bors|pre-commit\.ci) \S+)\.?$`
	// address matches a line that opens with mentions, and gives the word before them, the names and the rest.
	address lazy.Regexp = `(?i)^(?:(/?cc|fyi|ping|hey|hi|thanks|thank you)[:,]?\s+)?((?:@[\w/\[\]-]+[,:]?\s*)+)(.*)`
	// agreement matches what settles a point with someone, which is for whoever writes the code to carry out.
	agreement lazy.Regexp = `(?i)^(?:agreed|i agree|good point|yes|right)\b|\b(?:let['’]?s|we should|we need to)\b`
)

// sentenceWords show that what comes before them is spoken of, as in "/health is slow" or "@alice is right".
var sentenceWords = newVocabulary(`is isn was are has had said says wrote suggested suggests and s
	should must needs needed missing lacks belongs returns fails crashes not here annotation endpoint`)

// isForOthers reports whether all of a comment is said to other people or bots, and none of it to the login us.
func isForOthers(body, us string) bool {
	text := ownWords(body)
	addressed := false
	for paragraph := range strings.SplitSeq(text, "\n\n") {
		speaksToOther := false
		for line := range strings.Lines(paragraph) {
			line = strings.TrimSpace(line)
			isAddress, goesOn := addresses(line)
			switch {
			case isAddress:
				addressed = true
				speaksToOther = goesOn
			case isCommand(line):
				addressed = true
			case !speaksToOther && !IsCourtesy(line):
				return false
			}
		}
	}
	return addressed && !includesUs(text, us)
}

// addresses reports whether a line speaks to those whom it opens by mentioning, and whether the next lines do too.
func addresses(line string) (ok, goesOn bool) {
	m := address.Groups(line)
	if m == nil {
		return false, false
	}
	opening, rest := strings.ToLower(m[1]), m[3]
	words := wordsOf(rest)
	switch {
	case strings.HasPrefix(opening, "thank"):
		return IsCourtesy(rest), false
	case len(words) == 0:
		return true, !strings.HasSuffix(opening, "cc") && opening != "fyi"
	case strings.HasSuffix(line, "?"):
		return true, true
	}
	return !sentenceWords.in(words[:1]) && !agreement.Matches(rest), true
}

// includesUs reports whether text mentions the login us, or this program by its name.
func includesUs(text, us string) bool {
	for word := range strings.FieldsSeq(strings.ToLower(text)) {
		name, mention := strings.CutPrefix(strings.Trim(word, "(),.:;!?"), "@")
		if mention && slices.Contains([]string{botName(us), "feature-factory", "factory"}, botName(name)) {
			return true
		}
	}
	return false
}

// isCommand reports whether a line is a command to a bot.
func isCommand(line string) bool {
	m := slashCommand.Groups(line)
	return m != nil && !sentenceWords.in(strings.Fields(strings.ToLower(m[1]))) || plainCommand.Matches(line)
}

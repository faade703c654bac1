package pull

import (
	"slices"
	"strings"

	"feature-factory/prime/util/lazy"
)

// This file tells the comments that ask us for nothing. In doubt a comment is heeded, since a
// request that is dropped costs a person's time, and a needless revision only a little money.

// courtesies are the words of a comment that approves or thanks, and asks for nothing.
var courtesies = strings.Fields(`1 a all approve approved awesome cheers cool done excellent fine for good great it job lgtm
	look looks lot me merged merging much nice now ok okay perfect rocket sgtm ship shipit so tada thank thanks this
	thumbsup thx to ty very well work you`)

// isCourtesy reports whether text has no words but courtesies, or none at all.
func isCourtesy(text string) bool {
	return !slices.ContainsFunc(wordsOf(text), func(word string) bool { return !slices.Contains(courtesies, word) })
}

// unspoken matches what a comment has that its author does not say: quotations, and hidden text.
const unspoken lazy.Regexp = `(?m:^[ \t]*>.*$)|(?s:<!--.*?-->)`

func ownWords(body string) string {
	return unspoken.Compiled().ReplaceAllString(strings.ReplaceAll(body, "\r\n", "\n"), "")
}

const (
	// slashCommand matches a line such as "/retest" or "/azp run ci", and gives its arguments.
	slashCommand lazy.Regexp = `^/[A-Za-z][\w-]*((?:[ \t]+\S+){0,3})$`
	// address matches the opening of a line that speaks to somebody, and gives the names and the next word.
	address lazy.Regexp = `(?i)^(?:(?:/?cc|fyi|ping|hey|hi|thanks|thank you)[:,]?\s+)?((?:@[\w/\[\]-]+[,:]?\s*)+)([\w'’]*)`
)

// sentenceWords show that what comes before them is spoken of, as in "/health is slow" or "@alice is right".
var sentenceWords = strings.Fields(`is isn't was are has had said says wrote suggested suggests and 's ’s
	should must needs returns fails crashes not here`)

// isForOthers reports whether all of a comment is said to other people or bots, and none of it to the login us.
func isForOthers(body, us string) bool {
	text, addressed := ownWords(body), false
	for paragraph := range strings.SplitSeq(text, "\n\n") {
		speaksToOther := false
		for line := range strings.Lines(paragraph) {
			line = strings.TrimSpace(line)
			names, isAddress := addressees(line)
			switch {
			case isAddress && includesUs(names, us):
				return false
			case isAddress:
				addressed, speaksToOther = true, true
			case isSlashCommand(line):
				addressed = true
			case !speaksToOther && !isCourtesy(line):
				return false
			}
		}
	}
	return addressed && !includesUs(text, us)
}

// addressees returns the mentions with which a line opens, and whether it speaks to them.
func addressees(line string) (names string, ok bool) {
	m := address.Groups(line)
	if m == nil {
		return "", false
	}
	spokenOf := slices.Contains(sentenceWords, strings.ToLower(m[2])) && !strings.HasSuffix(line, "?")
	return m[1], !spokenOf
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

func isSlashCommand(line string) bool {
	m := slashCommand.Groups(line)
	return m != nil && !slices.ContainsFunc(wordsOf(m[1]), func(word string) bool { return slices.Contains(sentenceWords, word) })
}

const (
	// nothingFound matches how review bots say that they have no findings, or have yet to look.
	nothingFound lazy.Regexp = `(?i)\b(?:no|zero|0)(?: \w+){0,2} (?:issues?|findings?|problems?|bugs?|comments?|concerns?|vulnerabilities)\b` +
		`|\b(?:didn['’]t|did not) find any\b|\bactionable comments posted: 0\b|\bquality gate passed\b` +
		`|\breview (?:skipped|in progress)\b|\bcurrently (?:processing|reviewing)\b`
	// somethingFound matches what takes that back.
	somethingFound lazy.Regexp = `(?i)\b(?:[1-9]\d*|one|two|three)(?: \w+){0,2} (?:issues?|findings?|problems?|bugs?|concerns?|suggestions?)\b` +
		`|\b(?:but|however|except|please|should|must|consider)\b|\w\.\w+:\d+`
)

// findsNothing reports whether a bot's comment says that there is nothing to do.
// What it folds away is left out, since that is mostly a summary or an advertisement.
func findsNothing(body string) bool {
	text := foldedAway.Compiled().ReplaceAllString(ownWords(body), "")
	return nothingFound.Compiled().MatchString(text) && !somethingFound.Compiled().MatchString(text)
}

// foldedAway matches the parts of a comment that a reader sees only after a click.
const foldedAway lazy.Regexp = `(?s)<details>.*?</details>`

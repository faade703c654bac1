package pull

import (
	"strings"

	"feature-factory/prime/util/lazy"
)

// This file reads the comments of review bots, which follow templates.

const (
	// foldedFindings matches the title of a folded list of findings that have no threads of their own.
	foldedFindings lazy.Regexp = `(?i)<summary>[^<]*\b(?:outside diff|suppressed|nitpick|minor|major|critical)\b[^<]*\([1-9]\d*\)`

	// onlyReports matches a comment that describes the change, counts the findings that are in threads, or
	// says why there is no review. Whatever else it says is description.
	onlyReports lazy.Regexp = `(?im)\bactionable comments posted: \d|\bno actionable comments\b` +
		`|\bgenerated (?:no|\d+)(?: new)? comments?\b` +
		`|^[>\s]*#+ (?:walkthrough|reviewer['’]s guide|review skipped|rate limit exceeded)\s*$|\bpost my feedback shortly\b`

	// nothingFound matches how bots say in their own words that they have no findings, or have yet to review.
	nothingFound lazy.Regexp = `(?i)\b(?:no|zero|0)(?: \w+){0,2} ` +
		`(?:issues?|findings?|problems?|bugs?|comments?|concerns?|vulnerabilities|feedback|suggestions)\b` +
		`|\b(?:didn['’]t|did not) find any\b|\bquality gate passed\b|\bthey look great\b|\busage limits\b` +
		`|\breview (?:skipped|in progress)\b|\bcurrently (?:processing|reviewing)\b`

	// acknowledgement matches how a bot accepts an answer to its finding.
	acknowledgement lazy.Regexp = `(?i)\b(?:thanks|thank you|understood|acknowledged|confirmed)\b`

	// somethingFound matches words that contradict a match of nothingFound or of acknowledgement.
	somethingFound lazy.Regexp = `(?i)\b(?:[1-9]\d*|one|two|three)(?: \w+){0,2} ` +
		`(?:issues?|findings?|problems?|bugs?|concerns?|suggestions?)\b` +
		`|\b(?:but|however|except|still|please|should|must|consider)\b|\w\.\w+:\d+`

	// progress matches all that a bot says when it has been given a command.
	progress lazy.Regexp = `(?i)\breview (?:triggered|finished)\b`
)

// asksNothing reports whether a bot's comment leaves nothing to do.
func asksNothing(c Comment) bool {
	shown, folded := unfold(c.Body)
	switch {
	case c.Kind != Inline:
		return findsNothing(c.Body) || IsCourtesy(shown) && progress.Matches(folded)
	case c.opensThread():
		return false
	}
	return acknowledgement.Matches(shown) && !somethingFound.Matches(shown)
}

// findsNothing reports whether a bot's comment has no findings of its own.
// What it folds away is mostly a summary or an advertisement.
func findsNothing(body string) bool {
	shown, _ := unfold(body)
	switch {
	case foldedFindings.Matches(body):
		return false
	case onlyReports.Matches(body):
		return true
	}
	isBrief := len(strings.Fields(markup.Compiled().ReplaceAllString(shown, " "))) <= maxAllClear
	return isBrief && nothingFound.Matches(shown) && !somethingFound.Matches(shown)
}

// maxAllClear is the most words in which a bot says that all is well. A long review may say so of one of its topics.
const maxAllClear = 80

const (
	markup  lazy.Regexp = `<[^>]*>`
	hidden  lazy.Regexp = `(?s)<!--.*?-->`
	foldTag lazy.Regexp = `</?details\b[^>]*>`
)

// unfold separates what a reader of a comment sees at once from what needs a click. It drops what nobody sees.
func unfold(body string) (shown, folded string) {
	body = hidden.Compiled().ReplaceAllString(body, "")
	var outside, inside strings.Builder
	depth, start := 0, 0
	for _, tag := range foldTag.Compiled().FindAllStringIndex(body, -1) {
		if depth == 0 {
			outside.WriteString(body[start:tag[0]])
		} else {
			inside.WriteString(body[start:tag[0]])
		}
		if strings.HasPrefix(body[tag[0]:], "</") {
			depth = max(depth-1, 0)
		} else {
			depth++
		}
		start = tag[1]
	}
	return outside.String() + body[start:], inside.String()
}

// Gist returns a comment's text with what matters most first. A bot may fold pages of analysis in before its finding.
func (c Comment) Gist() string {
	if !c.Bot {
		return c.Body
	}
	shown, folded := unfold(c.Body)
	return strings.TrimSpace(strings.TrimSpace(shown) + "\n\n" + strings.TrimSpace(folded))
}

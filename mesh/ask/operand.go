package ask

import (
	"strings"

	"feature-factory/prime/desk"
	"feature-factory/prime/run"
)

var (
	// afterReading adds nothing to a command that only reads.
	afterReading = list("all, me, update", afterRun)

	// A time must follow one of sinceWords, and may follow any other of spanWords.
	sinceWords = list("since, --since, —since")
	spanWords  = list("for, of, from, the, last, past", sinceWords)
	// vagueTimes are meant as times, though the desk cannot read them.
	vagueTimes = list(`overnight, night, tonight, morning, afternoon, evening, noon, midnight, hour, day, week, weekend, month,
		this, today, yesterday, monday, tuesday, wednesday, thursday, friday, saturday, sunday`, spanWords)

	gates        = list("story, brief, pre_pr, pre-pr, pre pr, pr, push, review")
	beforeCommit = list("at, commit")

	// hedges put a condition or a delay on the command that they follow.
	hedges = list(`if, unless, when, once, after, until, as soon as, only, but, except, not yet, not now, for now, later,
		tomorrow, tonight, maybe, wait, never mind, actually`)
)

// operand returns the verb's text, and reports whether that is all that follows its run.
func (d *draft) operand() (text string, whole bool) {
	onlyAsks := d.Right == desk.MayRead && afterReading.fill(strings.ReplaceAll(d.rest, "?", ""))
	if onlyAsks || afterRun.fill(d.rest) {
		return "", true
	}
	text, labelled := cutSeparator(d.rest)
	if !labelled {
		text = trimBlank(strings.TrimLeft(text, ",.;"))
	}
	switch {
	case d.Takes == desk.Gate:
		of := approval{run: d.run, gate: d.gate}
		commit, rest := cutCommit(of.skip(d.rest))
		return commit, of.skip(rest) == ""
	case d.Takes == desk.Reason:
		_, colon := cutFold(trimStart(d.rest), ":", "：")
		return text, colon && IsReason(text)
	case d.Takes.IsText():
		// With no run before it, the text may as well be the rest of a sentence.
		introduced := labelled || d.run != "" || d.isReply() && !d.isAnswer()
		return text, introduced && (d.Takes.Required() || !isHedged(text))
	case d.Takes == desk.Path:
		if !labelled {
			text = d.rest // A path may begin with the dot that was trimmed above.
		}
		path, rest := nextValue(strings.TrimPrefix(text, ","))
		return unquoted(strings.TrimRight(path, ",.!?")), closings.fill(rest)
	case d.Takes == desk.Since:
		return readSince(text)
	default:
		return "", false
	}
}

// readSince returns the time that text gives, and reports whether that is all of text. What is surely
// meant as a time is returned even if it is not one, for the desk to refuse. The "emails" of
// "Digest emails" is not meant as one.
func readSince(text string) (moment string, whole bool) {
	moment, rest := nextValue(strings.TrimRight(spanWords.skip(text), "?"))
	moment, rest = extend(moment, rest, desk.IsTime)
	moment = bareValue(strings.TrimRight(moment, "!"))

	exact := desk.IsTime(moment) && closings.fill(rest) || sinceWords.opens(text)
	afterVague := vagueTimes.skip(text)
	if !exact && afterVague != text && closings.fill(strings.TrimRight(afterVague, "?")) {
		return bareValue(trimBlank(text[:len(text)-len(afterVague)])), true
	}
	return moment, closings.fill(rest) && (desk.IsTime(moment) || isNumber(moment) || sinceWords.opens(text))
}

// isHedged reports whether the text after a command partly takes it back.
func isHedged(text string) bool {
	reaction := strings.Contains(text, "👎") || strings.HasSuffix(text, ":") // An emoji's code, such as ":-1:", ends so.
	return hedges.opens(text) || asks(text) || reaction
}

// IsReason reports whether the words after the run of a cancel only say why:
// they name no other run, and neither set a condition nor put the cancel off.
func IsReason(words string) bool {
	name, _ := nextName(joiners.skip(words))
	_, another := asRun(name)
	return !another && !isHedged(words)
}

// cutCommit removes the id of a commit from the start of s, if one is there.
func cutCommit(s string) (commit, rest string) {
	commit, rest = nextName(beforeCommit.skip(s))
	if !run.IsCommit(commit) {
		return "", s
	}
	return commit, rest
}

// gateIn returns the first gate that s names, as the feature skill spells it.
func gateIn(s string) string {
	for field := range strings.FieldsSeq(openingLine(s)) {
		if rest, ok := gates.cut(field); ok {
			return gateNamed(field[:len(field)-len(rest)])
		}
	}
	return ""
}

// gateNamed returns the feature skill's name for one of gates. All that begin with "pr" mean pre_pr.
func gateNamed(name string) string {
	name = strings.ToLower(trimBlank(name))
	if strings.HasPrefix(name, "pr") {
		return "pre_pr"
	}
	return name
}

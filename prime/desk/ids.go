package desk

import (
	"cmp"
	"strings"
	"unicode"

	"feature-factory/prime/factory"
	"feature-factory/prime/refusal"
	"feature-factory/prime/run"
)

// IsID reports whether s is the id of a run or of an ask, in any letter case.
func IsID(s string) bool {
	s = strings.ToLower(s)
	if digits, ok := strings.CutPrefix(s, "ask-"); ok {
		s = "ff-" + digits
	}
	return run.IsID(s)
}

// onlyID returns the first id in a text that has no words but ids, and otherwise
// "". Such a text names work that exists, and describes none.
func onlyID(text string) string {
	var first string
	isSeparator := func(r rune) bool { return r != '-' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	for word := range strings.FieldsFuncSeq(text, isSeparator) {
		if !IsID(word) {
			return ""
		}
		first = cmp.Or(first, word)
	}
	return strings.ToLower(first)
}

// soleRun returns the id or the pull request's URL that is all of a text, and otherwise "".
func soleRun(text string) string {
	if link, ok := factory.ParsePull(text); ok {
		return link
	}
	id := onlyID(text)
	rest := strings.Replace(strings.ToLower(text), id, "", 1)
	if id == "" || onlyID(rest) != "" {
		return ""
	}
	return id
}

// checkIdea refuses an idea that only names a run, or a search.
func checkIdea(text string) error {
	if id := onlyID(text); id != "" {
		return refusal.New("%s is an id, not work to build", id).
			Then("To go on with its run: resume %s. To lower one of its caps: run --max-cost USD %[1]s. "+
				"--until, --reviewer, --after, --stack and --urgent can be given in the same way, and no other option can.", id)
	}
	if link, ok := factory.ParsePull(text); ok {
		return refusal.New("%s is a pull request, not work to build", link).
			Then("If a run opened it, have it changed with: revise %s <text>", link)
	}
	return CheckSearch(text)
}

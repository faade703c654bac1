package run

import (
	"cmp"
	"strconv"
	"strings"

	"feature-factory/prime/util/lazy"
)

// A Claim is what the last word of a revision's driver comes to.
type Claim string

// These are the claims.
const (
	NoClaim    Claim = ""      // it has made none, or has been given more to do since
	ClaimDone  Claim = "done"  // the work is done
	ClaimStuck Claim = "stuck" // the work cannot be done
)

// A conclusion is what the closing lines of a driver's message say of a revision.
type conclusion struct {
	claim   Claim
	summary string
	replies map[int]string // by the number of the comment
}

// closingLine matches one such line. Models dress it in Markdown, whatever they are told.
const closingLine lazy.Regexp = "(?m)^[ \t*_`#-]*?([*_`]*)(DONE|STUCK|REPLY ([0-9]+))([*_`]*:[*_`]*)([ \t].*|\r?)$"

// readConclusion reads a driver's message, and reports whether it says that the driver is done or stuck.
func readConclusion(text string) (conclusion, bool) {
	var c conclusion
	for _, m := range closingLine.Compiled().FindAllStringSubmatch(text, -1) {
		marks, label, number, colon, words := m[1], m[2], m[3], m[4], strings.TrimSpace(m[5])
		if colon == ":" { // Any marks then enclose the whole line.
			for _, mark := range marks {
				words = strings.TrimSuffix(words, string(mark))
			}
		}
		if number == "" {
			c.claim = Claim(strings.ToLower(label))
			c.summary = cmp.Or(AsReason(words), "it gave no details")
		} else if n, err := strconv.Atoi(number); err == nil {
			if c.replies == nil {
				c.replies = map[int]string{}
			}
			c.replies[n] = AsReason(words)
		}
	}
	return c, c.claim != NoClaim
}

// LabelsOnly returns a driver's message with note in place of all its words. It keeps the
// labels of the closing lines, so that a revision still learns that its driver is done or stuck.
func LabelsOnly(message, note string) string {
	var lines []string
	for _, m := range closingLine.Compiled().FindAllStringSubmatch(message, -1) {
		if label, number := m[2], m[3]; number == "" {
			lines = append(lines, label+": "+note)
		}
	}
	if len(lines) == 0 {
		return note
	}
	return strings.Join(lines, "\n")
}

// Package lazy compiles regular expressions at their first use, so that a command
// pays only for those that it needs when it starts.
package lazy

import (
	"regexp"
	"sync"
)

// A Regexp is the source of a regular expression, which must be a valid constant. It is safe for concurrent use.
type Regexp string

var compiled sync.Map // of each Regexp to its *regexp.Regexp

// Compiled returns the expression, which is compiled once and kept for good.
func (r Regexp) Compiled() *regexp.Regexp {
	re, ok := compiled.Load(r)
	if !ok {
		re, _ = compiled.LoadOrStore(r, regexp.MustCompile(string(r)))
	}
	return re.(*regexp.Regexp)
}

// Matches reports whether text holds a match.
func (r Regexp) Matches(text string) bool { return r.Compiled().MatchString(text) }

// Groups returns the first match in text and then its groups, or nil if there is none.
func (r Regexp) Groups(text string) []string { return r.Compiled().FindStringSubmatch(text) }

// Package lazy compiles each regular expression once, at its first use, so that a
// command pays only for those that it needs.
//
// The program has about 200 of them. Compiling them all at the start allocates 2.7 MB,
// and was measured to raise the CPU time of a command such as `help` from 9 ms to 15 ms.
package lazy

import (
	"regexp"
	"sync"
)

// A Regexp is the source of a regular expression, which must be a valid constant. It is safe for concurrent use.
type Regexp string

// compiled maps each Regexp that has been used to its *regexp.Regexp.
var compiled sync.Map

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

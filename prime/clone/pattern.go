package clone

import (
	"regexp"
	"sync"
)

// A pattern is a regular expression that is compiled at its first use, so that the
// commands which never touch git pay nothing for it when they start.
type pattern string

var compiled sync.Map // from a pattern to its *regexp.Regexp

func (p pattern) regexp() *regexp.Regexp {
	re, ok := compiled.Load(p)
	if !ok {
		re, _ = compiled.LoadOrStore(p, regexp.MustCompile(string(p)))
	}
	return re.(*regexp.Regexp)
}

func (p pattern) matches(text string) bool { return p.regexp().MatchString(text) }

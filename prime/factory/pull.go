package factory

import (
	"net/url"
	"strings"
	"unicode"

	"feature-factory/prime/util/lazy"
)

const pullPath lazy.Regexp = `(?i)^(/[^/]+/[^/]+/pull/` + numberPattern + `)(?:/.*)?$`

// ParsePull reports whether word, whole, is a link to a pull request or to a part
// of one, such as its files or a comment. It returns the pull request's own URL.
func ParsePull(word string) (link string, ok bool) {
	if bareLink.Matches(word) {
		word = "https://" + word
	}
	u, err := url.Parse(word)
	if err != nil || !isWeb(u) || strings.ContainsFunc(word, unicode.IsSpace) {
		return "", false
	}
	m := pullPath.Groups(u.Path)
	if m == nil {
		return "", false
	}
	return u.Scheme + "://" + hostName(u.Host) + m[1], true
}

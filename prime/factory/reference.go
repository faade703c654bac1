package factory

import (
	"regexp"
	"strings"

	"feature-factory/prime/redact"
)

// A Reference names a ticket that the repository's resolver can fetch.
type Reference struct {
	Text string // as written, less any credentials: 42, #42, SHOP-42 or an issue URL
	ID   string // the factory id it should get, equal for all spellings of one ticket
	Repo string // "owner/name" in lower case, when Text is a URL that has one
}

const keyPattern = `[A-Za-z][A-Za-z0-9]{0,31}-[1-9][0-9]{0,11}`

var (
	// A ticket is the same whoever opens it, so even a user that looks harmless is dropped.
	urlUser = regexp.MustCompile(`^(\w+://)[^/?#]*@`)

	ticket    = regexp.MustCompile(`^(?:#?([1-9][0-9]{0,11})|(` + keyPattern + `))$`)
	issueURL  = regexp.MustCompile(`(?i)^https?://[^/\s]+/(\S+?)(?:/-)?/issues/([1-9][0-9]{0,11})/?(?:[?#]\S*)?$`)
	ticketURL = regexp.MustCompile(`(?i)^https?://\S+/(?:browse|issue)/(` + keyPattern + `)(?:[/?#]\S*)?$`)
)

// ParseReference reports whether word, whole, is a reference.
func ParseReference(word string) (Reference, bool) {
	word = urlUser.ReplaceAllString(redact.URLs(word), "$1")
	if m := ticket.FindStringSubmatch(word); m != nil {
		return Reference{Text: word, ID: strings.ToLower(m[1] + m[2])}, true
	}
	if m := issueURL.FindStringSubmatch(word); m != nil {
		return Reference{Text: word, ID: m[2], Repo: strings.ToLower(m[1])}, true
	}
	if m := ticketURL.FindStringSubmatch(word); m != nil {
		return Reference{Text: word, ID: strings.ToLower(m[1])}, true
	}
	return Reference{}, false
}

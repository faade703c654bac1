package redact

import (
	"cmp"
	"slices"
	"strings"

	"feature-factory/prime/util/lazy"
)

const (
	// A URL ends at a space, or at whatever quotes it in prose, JSON or a chat's markup.
	urlEnds = " \t\r\n\"<>|`"
	// In code it also ends where a string or a statement may.
	urlEndsInCode = urlEnds + "';(){}"
)

const (
	// No user follows a port. That tells host:8080/@me from a password with a slash in it.
	throughPort lazy.Regexp = `^(\[[\da-f:]+\]|[^:]*:(\d+|port|\$\w+|\$?\{\w+\})[/?#,;)'])`
	// People do not escape what they paste, so a user may be an e-mail address and a
	// password may hold any character.
	userinfo lazy.Regexp = `^([^/?#:,;()']*)(?::([^@]*@(?:[^/?#,;()'@]*@)*)|@)`
	// Nobody's token is a short word in lower case, as in https://alice@host.
	loginName lazy.Regexp = `^[a-z._-]{0,15}$`
	// A placeholder takes the place of a credential in an example or a script.
	placeholder lazy.Regexp = `^(\$[A-Z_][A-Z0-9_]*|\$?\{.*|\$\(.*|%[sv]|[*.…]*|\[redacted\]?)$`
	// In code a credential is more often built than written: from a variable in any language's
	// way, or from a word that tells the reader what to put there.
	placeholderInCode lazy.Regexp = `(?i)^(\$\w*|%(\d+\$|\[\d+\])?[a-z@]?|%\w+%|:\w+|\\|x{3,}|` +
		`((your|my)[_-]?)?((api|access)[_-]?)?(password|pass|secret|token|key)([_-]?here)?)$`

	parameter lazy.Regexp = `([?#]|&amp;|&)([\w.-]+)=([^&#')\]]*[^&#')\].,;:!?])`
	// credentialParameter names are never anything else. Those of vagueParameter,
	// as in ?key=title, hold a credential only when the value looks like one.
	credentialParameter lazy.Regexp = `(?i)(token|secret|passw(or)?d|api[_-]?key|access[_-]?key|signature|credentials?)$` +
		`|^(pwd|pass|sig|jwt)$`
	vagueParameter  lazy.Regexp = `(?i)key$|^(auth|authorization|code|session|sessionid|sid)$`
	pagingParameter lazy.Regexp = `(?i)page|next|continuation`
)

// URLs returns text without the credentials in its URLs: a password and its user,
// a token in the user's place, and a parameter such as ?token=. What is left is
// the URL as it would have been written without them. A login alone, as in
// ssh://git@host, and a placeholder such as $TOKEN are kept.
func URLs(text string) string { return replaceCredentials(text, "", asProse) }

// replaceCredentials puts marker where each credential in a URL was. An empty
// marker also takes out the punctuation that the credential needed.
func replaceCredentials(text, marker string, as style) string {
	ends := urlEnds
	if as.isCode() {
		ends = urlEndsInCode
	}
	before, rest, more := strings.Cut(text, "://")
	if !more {
		return text
	}
	var b strings.Builder
	b.Grow(len(text))
	b.WriteString(before)
	for more {
		scheme := before[max(len(before)-len("https"), 0):]
		before, rest, more = strings.Cut(rest, "://")
		url := before
		if end := strings.IndexAny(url, ends); end >= 0 {
			url = url[:end]
		}
		b.WriteString("://")
		b.WriteString(replaceParameters(replaceUserinfo(scheme, url, marker, as), marker, as))
		b.WriteString(before[len(url):])
	}
	return b.String()
}

// A login is the user and the password in a URL.
type login struct {
	user     string
	password string
	rest     string // rest is what follows the "@".
}

// parseLogin reads what follows a URL's "://". It reports false if that names no user.
func parseLogin(s string) (login, bool) {
	if !strings.Contains(s, "@") {
		return login{}, false
	}
	m := userinfo.Groups(cmp.Or(throughPort.Compiled().FindString(s), s))
	if m == nil {
		return login{}, false
	}
	return login{user: m[1], password: strings.TrimSuffix(m[2], "@"), rest: s[len(m[0]):]}, true
}

// replaceUserinfo takes the text on each side of a URL's "://", and returns the second without its credentials.
func replaceUserinfo(scheme, s, marker string, as style) string {
	l, found := parseLogin(s)
	if !found {
		return s
	}
	isWeb := strings.Contains(strings.ToLower(scheme), "http")
	userIsToken := !as.isPlaceholder(l.user) && (isWeb && !loginName.Matches(l.user) || looksRandom(l.user))
	switch {
	case !userIsToken && as.isPlaceholder(l.password):
		return s
	case marker == "":
		return l.rest
	}
	return marker + "@" + l.rest
}

func replaceParameters(s, marker string, as style) string {
	query := strings.IndexAny(s, "?#&")
	if query < 0 {
		return s
	}
	path, s := s[:query], s[query:]
	// The loop starts from the end, so that a replacement does not move the matches that are still to come.
	for _, at := range slices.Backward(parameter.Compiled().FindAllStringSubmatchIndex(s, -1)) {
		lead, name, value := s[at[2]:at[3]], s[at[4]:at[5]], s[at[6]:at[7]]
		after := s[at[1]:]
		switch {
		case !isCredential(name, value) || as.isPlaceholder(value):
		case marker != "":
			s = s[:at[6]] + marker + after
		case strings.HasPrefix(after, "&"):
			s = s[:at[0]] + lead + strings.TrimPrefix(after[1:], "amp;")
		default:
			s = s[:at[0]] + after
		}
	}
	return path + s
}

func isCredential(name, value string) bool {
	hasShape := hideShapes(value, asName) != value
	suspect := credentialParameter.Matches(name) || looksRandom(value) && vagueParameter.Matches(name) || hasShape
	return suspect && !pagingParameter.Matches(name)
}

func (as style) isPlaceholder(value string) bool {
	return placeholder.Matches(value) || as.isCode() && placeholderInCode.Matches(value)
}

package redact

import (
	"cmp"
	"slices"
	"strings"
)

var (
	// A URL ends at a space, or at whatever quotes it in prose, JSON or a chat's markup.
	urlPattern = pattern("://[^\\s\"<>|`]+")
	// No user follows a port. That tells host:8080/@me from a password with a slash in it.
	throughPort = pattern(`^(\[[\da-f:]+\]|[^:]*:(\d+|port|\$\w+|\$?\{\w+\})[/?#,;)'])`)
	// People do not escape what they paste, so a user may be an e-mail address and a
	// password may hold any character.
	userinfo = pattern(`^([^/?#:,;()']*)(?::([^@]*@(?:[^/?#,;()'@]*@)*)|@)`)
	// Nobody's token is a short word in lower case, as in https://alice@host.
	loginName = pattern(`^[a-z._-]{0,15}$`)
	// A placeholder stands for a credential in an example or a script.
	placeholder = pattern(`^(\$[A-Z_][A-Z0-9_]*|\$?\{.*|\$\(.*|%[sv]|[*.…]*|\[redacted\]?)$`)

	parameter = pattern(`([?#]|&amp;|&)([\w.-]+)=([^&#')\]]*[^&#')\].,;:!?])`)
	// credentialParameter names are never anything else. Those of vagueParameter,
	// as in ?key=title, hold a credential only when the value looks like one.
	credentialParameter = pattern(`(?i)(token|secret|passw(or)?d|api[_-]?key|access[_-]?key|signature|credentials?)$|^(pwd|pass|sig|jwt)$`)
	vagueParameter      = pattern(`(?i)key$|^(auth|authorization|code|session|sessionid|sid)$`)
	pagingParameter     = pattern(`(?i)page|next|continuation`)
)

// URLs returns text without the credentials in its URLs: a password and its user,
// a token in the user's place, and a parameter such as ?token=. What is left is
// the URL as it would have been written without them. A login alone, as in
// ssh://git@host, and a placeholder such as $TOKEN are kept.
func URLs(text string) string { return replaceCredentials(text, "") }

// replaceCredentials puts marker where each credential in a URL was. An empty
// marker also takes out the punctuation that the credential needed.
func replaceCredentials(text, marker string) string {
	if !strings.Contains(text, "://") {
		return text
	}
	var b strings.Builder
	done := 0
	for _, at := range urlPattern().FindAllStringIndex(text, -1) {
		b.WriteString(text[done:at[0]])
		// One word can hold several URLs, as a Markdown link or a redirect does.
		before := text[done:at[0]]
		for _, rest := range strings.Split(text[at[0]:at[1]], "://")[1:] {
			scheme := strings.ToLower(before[max(len(before)-len("https"), 0):])
			b.WriteString("://" + replaceParameters(replaceUserinfo(rest, strings.Contains(scheme, "http"), marker), marker))
			before = rest
		}
		done = at[1]
	}
	return b.String() + text[done:]
}

// cutUserinfo splits what follows a URL's "://". It reports false if that names no user.
func cutUserinfo(s string) (user, password, rest string, found bool) {
	if !strings.Contains(s, "@") {
		return "", "", s, false
	}
	m := userinfo().FindStringSubmatch(cmp.Or(throughPort().FindString(s), s))
	if m == nil {
		return "", "", s, false
	}
	return m[1], strings.TrimSuffix(m[2], "@"), s[len(m[0]):], true
}

func replaceUserinfo(s string, web bool, marker string) string {
	user, password, rest, found := cutUserinfo(s)
	token := !placeholder().MatchString(user) && (web && !loginName().MatchString(user) || looksRandom(user))
	switch {
	case !found || !token && placeholder().MatchString(password):
		return s
	case marker == "":
		return rest
	}
	return marker + "@" + rest
}

func replaceParameters(s, marker string) string {
	if !strings.Contains(s, "=") {
		return s
	}
	// From the end, so that the earlier positions stay right.
	for _, at := range slices.Backward(parameter().FindAllStringSubmatchIndex(s, -1)) {
		lead, name, value, after := s[at[2]:at[3]], s[at[4]:at[5]], s[at[6]:at[7]], s[at[1]:]
		switch {
		case !isCredential(name, value):
		case marker != "":
			s = s[:at[6]] + marker + after
		case strings.HasPrefix(after, "&"):
			s = s[:at[0]] + lead + strings.TrimPrefix(after[1:], "amp;")
		default:
			s = s[:at[0]] + after
		}
	}
	return s
}

func isCredential(name, value string) bool {
	switch {
	case placeholder().MatchString(value) || pagingParameter().MatchString(name):
		return false
	case vagueParameter().MatchString(name) && looksRandom(value):
		return true
	}
	return credentialParameter().MatchString(name) || hideShapes(value) != value
}

package redact

import (
	"strings"
	"unicode"

	"feature-factory/prime/util/lazy"
)

const (
	// Hiding shorter values, such as AUTH=none, would only garble ordinary words.
	shortestSecret = 6
	// No value of this length is in a link or a name by chance, even one made of words.
	longValue = 20
)

const (
	secretName lazy.Regexp = `(?i)TOKEN(S?$|_)|SECRET|PASSW|PASSPHRASE|CREDENTIAL|COOKIE|WEBHOOK|KEY$|(^|_)(KEY|PASS|PAT|AUTH|DSN)(_|$)`
	// A name's last word says what it holds: AUTH_PROVIDER is about secrets, and is none.
	settingName lazy.Regexp = `(?i)_(PROVIDERS?|METHODS?|TYPE|MODE|SCHEME|STRATEGY|BACKEND|DRIVER|STORE|HELPER|ALGORITHM|FORMAT|POLICY|` +
		`NAME|USER|USERNAME|EMAIL|HOST|DOMAIN|REGION|REALM|ISSUER|AUDIENCE|SCOPES?|PREFIX|BRANCH|REPO|TTL|TIMEOUT|EXPIRY|LENGTH|LIMIT)$`
	settingValue lazy.Regexp = `(?i)^(enabled|disabled|required|optional)$`
	commitName   lazy.Regexp = `(?i)_(SHA|COMMIT|REVISION)$`
	// systemd and terminals label each start with a random id, which grants nothing.
	labelName lazy.Regexp = `^(INVOCATION_ID|I?TERM_SESSION_ID|WT_SESSION|WT_PROFILE_ID|LaunchInstanceID|DESKTOP_STARTUP_ID|` +
		`STARSHIP_SESSION_KEY|ATUIN_SESSION|ATUIN_HISTORY_ID)$`

	// word is a part of a name as people write one: Shop, v2, 20260131.
	word lazy.Regexp = `^(([A-Z]?[a-z]{1,15}){1,3}|[A-Z]{1,12})?\d{0,4}$|^\d{1,8}$`
	// A key in base64 may start with a slash too, but has no dot.
	pathStart lazy.Regexp = `^(~|\.\.?)?/`
)

// From picks the secrets out of KEY=value entries. The path of a file or a socket
// with credentials is among them, since it grants as much, but no path is ever hidden.
func From(env []string) Secrets {
	var s Secrets
	add := func(value string) {
		if len(value) >= shortestSecret {
			s = append(s, secret{value: value})
		}
	}
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		value = strings.TrimSpace(value)
		if _, address, ok := strings.Cut(value, "://"); ok {
			if _, password, _, _ := cutUserinfo(address); !placeholder.Matches(password) {
				add(password)
			}
		}
		if !isSecret(name, value) {
			continue
		}
		add(value)
		for line := range strings.Lines(value) { // an excerpt or a patch may have only some lines of a key
			if line = strings.TrimSpace(line); len(line) >= longValue && !strings.Contains(line, " ") {
				add(line)
			}
		}
	}
	return s.With(nil)
}

func isSecret(name, value string) bool {
	switch {
	case len(value) < shortestSecret || labelName.Matches(name):
		return false
	case looksRandom(value) && !commitName.Matches(name):
		return true
	case !secretName.Matches(name) || settingName.Matches(name) || settingValue.Matches(value):
		return false
	}
	// AUTH_URL=https://github.com/login is only an address. A webhook's has a key in it.
	plainAddress := strings.HasPrefix(value, "http") && strings.Contains(value, "://") && !strings.ContainsAny(value, "@?") && isWords(value)
	return !plainAddress || strings.Contains(strings.ToUpper(name), "WEBHOOK")
}

// looksRandom catches a key kept under a name that does not give it away.
func looksRandom(value string) bool {
	return len(value) >= longValue && !strings.ContainsAny(value, "/ ") &&
		strings.ContainsAny(value, "0123456789") && strings.ToUpper(value) != strings.ToLower(value) && !isWords(value)
}

// isToken reports whether a secret could be nothing else, wherever it stands.
func isToken(value string) bool {
	return !isPath(value) && (len(value) >= longValue || !isWords(value))
}

func isPath(value string) bool {
	return pathStart.Matches(value) && (strings.Contains(value, ".") || isWords(value))
}

// isWords reports whether a person could have chosen value as a name.
func isWords(value string) bool {
	for part := range strings.FieldsFuncSeq(value, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune("-_./:~", r) }) {
		if !word.Matches(part) {
			return false
		}
	}
	return true
}

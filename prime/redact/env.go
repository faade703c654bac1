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
	secretName lazy.Regexp = `(?i)TOKEN(S?$|_)|SECRET|PASSW|PASSPHRASE|CREDENTIAL|COOKIE|WEBHOOK|KEY$|` +
		`(^|_)(KEY|PASS|PAT|AUTH|DSN)(_|$)`
	// A name's last word says what it holds: AUTH_PROVIDER is about secrets, and is none.
	settingName lazy.Regexp = `(?i)_(PROVIDERS?|METHODS?|TYPE|MODE|SCHEME|STRATEGY|BACKEND|DRIVER|STORE|HELPER|` +
		`ALGORITHM|FORMAT|POLICY|NAME|USER|USERNAME|EMAIL|HOST|DOMAIN|REGION|REALM|ISSUER|AUDIENCE|SCOPES?|` +
		`PREFIX|BRANCH|REPO|TTL|TIMEOUT|EXPIRY|LENGTH|LIMIT)$`
	settingValue lazy.Regexp = `(?i)^(enabled|disabled|required|optional)$`
	// The values of these names may look random, as a commit's id and LS_COLORS do.
	publicName lazy.Regexp = `(?i)_(SHA\d*|COMMIT|REVISION|VERSION|MODEL|EMAIL|COLORS)$|` +
		`^(PS\d|HOSTNAME|NO_PROXY|AWS_PROFILE|XPC_SERVICE_NAME|MEMORY_PRESSURE_WRITE)$`
	// systemd, terminals and agents label each start with a random id, which grants nothing.
	labelName lazy.Regexp = `^(INVOCATION_ID|I?TERM_SESSION_ID|WT_SESSION|WT_PROFILE_ID|LaunchInstanceID|DESKTOP_STARTUP_ID|` +
		`STARSHIP_SESSION_KEY|ATUIN_SESSION|ATUIN_HISTORY_ID|SHELL_SESSION_ID|TILIX_ID|TERMINATOR_UUID|KITTY_PUBLIC_KEY|` +
		`VSCODE_NONCE|HYPRLAND_INSTANCE_SIGNATURE|CLAUDE_CODE_SESSION_ID|CODEX_THREAD_ID)$`
	// secretOption matches a list of options in which one may be a secret.
	secretOption lazy.Regexp = `(?i)pass|pw|secret|token|key|auth|cred`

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
			if login, found := parseLogin(address); found && !placeholder.Matches(login.password) {
				add(login.password)
			}
		}
		if !isSecret(name, value) {
			continue
		}
		add(value)
		for line := range strings.Lines(value) { // An excerpt or a patch may have only some lines of a key.
			line = strings.TrimSpace(line)
			if len(line) >= longValue && !strings.Contains(line, " ") {
				add(line)
			}
		}
	}
	return s.distinct()
}

func isSecret(name, value string) bool {
	switch {
	case len(value) < shortestSecret || labelName.Matches(name):
		return false
	case !secretName.Matches(name):
		return looksRandom(value) && !publicName.Matches(name) && !isOptions(value)
	case looksRandom(value):
		return true
	case settingName.Matches(name) || settingValue.Matches(value):
		return false
	case strings.HasSuffix(name, "_TOKENS") && isNumber(value): // This is a model's limit, such as MAX_TOKENS.
		return false
	}
	// AUTH_URL=https://github.com/login is only an address. A webhook's has a key in it.
	isLink := strings.HasPrefix(value, "http") && strings.Contains(value, "://")
	plainAddress := isLink && !strings.ContainsAny(value, "@?") && isWords(value)
	return !plainAddress || strings.Contains(strings.ToUpper(name), "WEBHOOK")
}

// looksRandom catches a key kept under a name that does not give it away.
func looksRandom(value string) bool {
	if len(value) < longValue || strings.ContainsAny(value, "/ ") {
		return false
	}
	hasLetter := strings.ToUpper(value) != strings.ToLower(value)
	return hasLetter && strings.ContainsAny(value, digits) && !isWords(value)
}

// isOptions reports whether value is a list of plain settings, such as --max-old-space-size=4096.
func isOptions(value string) bool {
	return isWords(strings.NewReplacer("=", " ", ",", " ").Replace(value)) && !secretOption.Matches(value)
}

// isToken reports whether a secret could be nothing else, wherever it appears.
func isToken(value string) bool {
	return !isPath(value) && (len(value) >= longValue || !isWords(value))
}

func isPath(value string) bool {
	return pathStart.Matches(value) && (strings.Contains(value, ".") || isWords(value))
}

// isWords reports whether a person could have chosen value as a name.
func isWords(value string) bool {
	isSeparator := func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune("-_./:~", r) }
	for part := range strings.FieldsFuncSeq(value, isSeparator) {
		if !word.Matches(part) {
			return false
		}
	}
	return true
}

package address

import (
	"errors"
	"net/url"
	"strings"
	"unicode"
)

// Check refuses all but a PostgreSQL URL without a password. It reads no file, and its error never quotes the URL.
func Check(rawURL string) error {
	scheme, rest, _ := strings.Cut(rawURL, "://")
	if scheme != "postgres" && scheme != "postgresql" || rest == "" || strings.ContainsFunc(rest, isBlank) {
		return errors.New("expected a URL such as postgres://factory@db.internal/factory")
	}
	given, err := parameters(rawURL)
	_, hasPassword := given["password"]
	_, hasKeyPassword := given["sslpassword"]
	switch {
	case hasKeyPassword:
		return errors.New("it has a password in it: take sslpassword out, and use a key that only you can read")
	case hasPassword, mayHavePassword(rest):
		return errors.New("it has a password in it: take that out, and put it in ~/.pgpass as host:port:database:user:password")
	}
	return err
}

func isBlank(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }

// mayHavePassword reports whether what follows the scheme seems to have a password, even in a mistyped form. PostgreSQL
// would take a password with a slash in it for a port and a database, and quote them in its errors.
func mayHavePassword(rest string) bool {
	beforeHost := rest[:max(strings.LastIndex(rest, "@"), 0)]
	return strings.Contains(beforeHost, ":") || strings.Contains(strings.ToLower(rest), "password=")
}

// parameters returns what follows the question mark. It does not use [url.Parse],
// since PostgreSQL allows several hosts, and gives no meaning to + or #.
func parameters(rawURL string) (map[string]string, error) {
	given := map[string]string{}
	_, query, _ := strings.Cut(rawURL, "?")
	for pair := range strings.FieldsFuncSeq(query, func(r rune) bool { return r == '&' }) {
		rawKey, rawValue, found := strings.Cut(pair, "=")
		key, keyErr := url.PathUnescape(rawKey)
		value, valueErr := url.PathUnescape(rawValue)
		if !found || keyErr != nil || valueErr != nil || strings.Contains(rawValue, "=") {
			return given, errors.New("write its parameters as ?key=value&key=value, with %25 for a % and %3D for a = in a value")
		}
		given[key] = value
	}
	return given, nil
}

package redact

import (
	"slices"
	"strings"

	"feature-factory/prime/util/lazy"
)

// The rules here tell a secret from the same letters that appear in a text by chance.

// A style is a kind of text.
type style int

const (
	asProse   style = iota
	asName          // a link, an id, a path, a branch or a command
	asCode          // any file in a patch
	asProgram       // a file in a language whose bare words are names, so that a password would be quoted
)

func (as style) isCode() bool { return as == asCode || as == asProgram }

// mask returns what replaces a secret. Code keeps its lines, so that those after it keep their numbers.
func (as style) mask(secret string) string {
	if !as.isCode() {
		return Hidden
	}
	lines := strings.Split(secret, "\n")
	for i, line := range lines {
		if strings.TrimSpace(line) != "" {
			lines[i] = Hidden
		}
	}
	return strings.Join(lines, "\n")
}

// reach is how many bytes on each side of a match are examined. It bounds the work on a text without line breaks.
const reach = 300

// StockPasswords are those of tutorials and test databases. Anyone would try them
// first, and code has the same words for other purposes.
var StockPasswords = strings.Fields(`example password passwd secret changeme default testing development production
	localhost database service master public private docker postgres postgresql mariadb mongodb rabbitmq elastic
	oracle keycloak grafana airflow minioadmin wordpress django laravel symfony vagrant 123456 12345678`)

const (
	// passwordLabel matches the end of a text that says that a password comes next.
	passwordLabel lazy.Regexp = `(?i)((pass|pwd|secret|token|api_?key|_key)\w*["'\]]?\s*(=>|:=|:-|[=:])\s*["']?` +
		`|(--pass\w*|identified by)\s+["']?|password\s+'|(^|\s)-p["']?)$`

	// wordBreak matches the end of a text whose last letter or digit is part of no word: an
	// escape in a string or a URL, a terminal's colour, or MySQL's option for a password.
	wordBreak lazy.Regexp = `(\\[nrt]|%[0-9A-Fa-f]{2}|\[[0-9;]*m|(^|\s)-p)$`

	// quoteOrComment matches the start of a line after which a program's words may be data.
	quoteOrComment lazy.Regexp = "^[^\"'`]*((\"[^\"]*\"|'[^']*'|`[^`]*`)[^\"'`]*)*(\"[^\"]*|'[^']*|`[^`]*)$" +
		`|(^|\s)(//|/?\*\s|/\*|#|--\s)`
)

// location matches what a reader must be able to follow. Two words around one
// slash do not count, since people write user/password that way.
var location = lazy.Regexp(strings.Join([]string{
	`\w*://[^\s?#"'<>|,;\\]*`,      // a link, up to its query
	`\B(~|\.\.?)?/[\w./+-]+`,       // a path from the root, the home or here
	`\b(feature|origin)/[\w./+-]+`, // a branch
	`[\w.+-]+/[\w.+-]+/[\w./+-]*`,  // a relative path
	`[\w./+-]*\w\.[a-z]{1,5}\b`,    // a file with an extension
	`\B\.\w+\.\w+`,                 // a file such as .env.example
}, "|"))

// isSecretAt reports whether the secret's letters at that place in text could be the secret itself.
func (s secret) isSecretAt(text string, at span, as style) bool {
	before := text[max(at.start-reach, 0):at.start]
	before = before[strings.LastIndexByte(before, '\n')+1:]
	after := text[at.end:]
	switch {
	case strings.HasSuffix(before, "[") && strings.HasPrefix(text[at.start-1:], Hidden):
		return false
	case inLongerWord(before, s.value, after):
		return false
	case !s.public && isToken(s.value):
		return true
	case as == asName:
		return false
	case strings.HasSuffix(before, ":") && strings.HasPrefix(after, "@"): // It is in a login such as user:password@host.
		return true
	case inLocation(text, at):
		return false
	case as == asProse:
		return true
	default:
		return s.isWeakSecretInCode(before, as)
	}
}

// isWeakSecretInCode decides on a weak secret in a line of code that begins with before. Whoever
// approves code must read it as it is, and to hide a common word in it would give the password away.
func (s secret) isWeakSecretInCode(before string, as style) bool {
	couldBeName := !strings.ContainsAny(s.value, digits) || isNumber(s.value)
	if as == asProgram && couldBeName && !quoteOrComment.Matches(before) {
		return false
	}
	if s.public || slices.Contains(StockPasswords, strings.ToLower(s.value)) {
		return passwordLabel.Matches(before)
	}
	return true
}

const digits = "0123456789"

func isNumber(value string) bool { return strings.Trim(value, digits) == "" }

func isLetter(c byte) bool { return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' }

// inLongerWord reports whether value is only a part of a word or a number, as "example" is of
// "examples". A value that mixes letters and digits is in none by chance.
func inLongerWord(before, value, after string) bool {
	var continues func(c byte) bool
	switch {
	case len(value) >= longValue:
		return false
	case isNumber(value):
		continues = func(c byte) bool { return strings.IndexByte(digits, c) >= 0 }
	case !strings.ContainsAny(value, digits) && isWords(value):
		continues = func(c byte) bool { return isLetter(c) || c == '_' || strings.IndexByte(digits, c) >= 0 }
	default:
		return false
	}
	if after != "" && continues(after[0]) {
		return true
	}
	return before != "" && continues(before[len(before)-1]) && !wordBreak.Matches(before)
}

// inLocation reports whether a span is a path, or lies within a longer location.
func inLocation(text string, at span) bool {
	if isPath(text[at.start:at.end]) {
		return true
	}
	before := text[max(at.start-reach, 0):at.start]
	after := text[at.end:min(at.end+reach, len(text))]
	before = before[strings.LastIndexAny(before, " \t\n")+1:]
	if i := strings.IndexAny(after, " \t\n"); i >= 0 {
		after = after[:i]
	}
	if !strings.ContainsAny(before+after, "/.") {
		return false
	}
	word := before + text[at.start:at.end] + strings.TrimRight(after, ".")
	start := len(before)
	end := start + at.end - at.start
	for _, m := range location.Compiled().FindAllStringIndex(word, -1) {
		if m[0] <= start && end <= m[1] && m[1]-m[0] > end-start {
			return true
		}
	}
	return false
}

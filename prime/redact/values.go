package redact

import "strings"

// These functions say which values hiding depends on, for a caller that will not have them for ever.

// Values returns the secrets' values.
func (s Secrets) Values() []string {
	return s.valuesThat(func(secret) bool { return true })
}

// Needed returns the values that nothing else could hide. A path is
// never hidden, and a token of a well-known shape is hidden without its value.
func (s Secrets) Needed() []string {
	return s.valuesThat(func(sec secret) bool {
		return !isPath(sec.value) && hideShapes(sec.value, asProse) != Hidden
	})
}

var (
	// A transcript and a manifest are searched as they are on disk, in JSON.
	escapeAsJSON = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\r", `\r`, "\t", `\t`)
	dropMarks    = strings.NewReplacer("\n+", "\n", "\n-", "\n", "\n ", "\n")
)

// NeededInProse returns the values without which prose, or JSON that holds it, would give a secret away.
func (s Secrets) NeededInProse(text string) []string {
	return s.valuesThat(func(sec secret) bool {
		escaped := secret{value: escapeAsJSON.Replace(sec.value)}
		return sec.neededIn(text, asProse) || escaped.value != sec.value && escaped.neededIn(text, asProse)
	})
}

// NeededInCode is [Secrets.NeededInProse] for a file, or for any part of a patch.
func (s Secrets) NeededInCode(text string) []string {
	return s.valuesThat(func(sec secret) bool {
		severalLines := strings.Contains(sec.value, "\n")
		return sec.neededIn(text, asCode) || severalLines && sec.neededIn(dropMarks.Replace(text), asCode)
	})
}

func (s secret) neededIn(text string, as style) bool {
	for range s.places(text, as) {
		return strings.Contains(hideShapes(text, as), s.value)
	}
	return false
}

func (s Secrets) valuesThat(satisfy func(secret) bool) []string {
	var values []string
	for _, sec := range s {
		if sec.value != "" && satisfy(sec) {
			values = append(values, sec.value)
		}
	}
	return values
}

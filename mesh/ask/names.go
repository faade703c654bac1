package ask

import (
	"strings"

	"feature-factory/prime/desk"
	"feature-factory/prime/factory"
	"feature-factory/prime/util/lazy"
)

// standards begin words that look like a ticket's key and are not, as UTF-8.
var standards = list(`utf, sha, iso, rfc, md, aes, rsa, tls, http, oauth, wcag, ecma, es, ieee, pep, base, crc, ean, ascii,
	latin, covid, gpt, h, x, pci, soc, fips, top, tier, level, step, phase`)

// markup matches a name inside Slack's or Markdown's markup. One of its groups is the name.
const markup lazy.Regexp = `^(?:<([^|>\s]+)(?:\|[^>]*)?>|\[[^\]]*\]\(([^)\s]+)\)|\[([^\]\s]+)\]|\*\*([^*\s]+)\*\*|` +
	"`([^`\\s]+)`)"

// nextName splits s after what may name a run or a ticket. The punctuation that
// follows the name stays in rest.
func nextName(s string) (name, rest string) {
	s = trimStart(s)
	if strings.ContainsRune("<[*`", firstRune(s)) {
		if m := markup.Groups(headOf(s)); m != nil {
			return strings.Join(m[1:], ""), s[len(m[0]):]
		}
	}
	name, _ = nextField(s)
	stops := ",;:?!(—–，：？"
	if strings.Contains(name, "://") || strings.Contains(name, "=") { // Most marks in a link are part of it.
		stops = ","
	}
	if i := strings.IndexAny(name, stops); i >= 0 {
		name = name[:i]
	}
	name = strings.TrimRight(name, ".;:?!")
	return name, s[len(name):]
}

func isNumber(s string) bool { return s != "" && strings.Trim(s, "0123456789") == "" }

// isKey reports whether a reference is written as SHOP-42 is.
func isKey(reference string) bool {
	return strings.Contains(reference, "-") && !strings.Contains(reference, "/")
}

// asTicket is [factory.ParseReference] for a name that may also be a standard's or a run's.
func asTicket(name string) (factory.Reference, bool) {
	prefix, _, keyed := strings.Cut(name, "-")
	if !strings.ContainsAny(name, "0123456789") || desk.IsID(name) || keyed && isKey(name) && standards.opens(prefix) {
		return factory.Reference{}, false
	}
	return factory.ParseReference(name)
}

// asRun returns name as [desk.Command.Run] spells it, and false if it can name no run.
func asRun(name string) (string, bool) {
	if id := strings.TrimPrefix(name, "#"); desk.IsID(id) {
		return strings.ToLower(id), true
	}
	if link, ok := factory.ParsePull(name); ok {
		return link, true
	}
	_, ok := asTicket(name)
	return name, ok
}

// mentionedRun returns the id, or else the ticket, that the opening line of s talks about.
func mentionedRun(s string) (ticket string) {
	for field := range strings.FieldsSeq(openingLine(s)) {
		name, _ := nextName(strings.Trim(field, `()"'~`))
		name, ok := asRun(strings.TrimSuffix(name, "'s"))
		switch {
		case desk.IsID(name):
			return name
		case ok && ticket == "" && !isNumber(name):
			ticket = name
		}
	}
	return ticket
}

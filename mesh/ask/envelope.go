package ask

import (
	"strings"
	"unicode"

	"feature-factory/prime/redact"
	"feature-factory/prime/util/clip"
)

// program begins the messages that are about no run, under whatever name the
// factory serves, so that any factory knows them for another's.
const program = "feature-factory"

// An Envelope is what the mesh, a job or a habit put around a message.
type Envelope struct {
	Job       Job  // zero unless the message is a repowire job
	Addressed bool // the message began with @name
	body      string
}

// Unwrap takes the envelopes off, in whatever order they were put on, and the
// credentials out of URLs.
func Unwrap(text, name string) Envelope {
	e := Envelope{body: cutSignature(trimBlank(redact.URLs(text)))}
	for {
		s := e.body
		if rest, ok := cutName(s, "@"+name); ok {
			s, e.Addressed = rest, true
		} else if rest, ok := cutName(s, "/feature", "/skill:feature", "/"+name); ok {
			s = rest
		} else if rest, ok := cutFold(s, name+",", program+","); ok { // no message of ours begins so
			s = rest
		} else if rest, ok := cutFold(s, "[Repowire durable job]"); ok {
			s, e.Job = cutJob(rest)
		} else if rest, ok := cutFold(s, "[delegated by ", "[reassigned by "); ok {
			s = cutNote(rest)
		} else {
			return e
		}
		e.body = trimBlank(s)
	}
}

// cutSignature removes the last line of s if a phone added it.
func cutSignature(s string) string {
	i := strings.LastIndexByte(s, '\n')
	device, signed := cutFold(trimBlank(s[i+1:]), "Sent from my ", "Get Outlook for ")
	if i < 0 || !signed || strings.Count(device, " ") > 2 || hasTerm(device, ^kind(0)) {
		return s
	}
	return trimBlank(s[:i])
}

// cutName removes one of names, if it is a whole word, and its punctuation.
func cutName(s string, names ...string) (string, bool) {
	for _, name := range names {
		rest, ok := cutFold(s, name)
		after := strings.TrimLeft(rest, ":,!")
		if ok && (after != rest || rest == "" || strings.IndexFunc(rest, isBlank) == 0) {
			return after, true
		}
	}
	return s, false
}

// cutNote removes the rest of a bracketed note, which may hold brackets itself.
func cutNote(s string) string {
	first, rest, _ := strings.Cut(s, "\n")
	if strings.HasSuffix(trimBlank(first), "]") {
		return rest
	}
	_, rest, _ = strings.Cut(s, "]")
	return rest
}

func cutJob(s string) (prompt string, job Job) {
	field := func(label string) (value string) {
		if rest, ok := cutFold(trimBlank(s), label); ok {
			value, s = nextField(rest)
		}
		return value
	}
	job.ID = field("job_id:")
	job.Attempt = field("attempt_id:")
	if i := strings.LastIndex(s, "\nJob contract:"); i >= 0 {
		s = s[:i]
	}
	return s, job
}

// isEcho reports whether a factory, or the mesh on its behalf, wrote body.
func isEcho(body, name string) bool {
	first, rest := nextField(body)
	if count, rest := nextField(rest); first == "batch:" && isNumber(count) && strings.HasPrefix(rest, " of ") {
		return true
	}
	_, ok := cutFold(body, "refused:", "nothing started:", "error: the factory", "no runs", "[ack #", "[ask #", "[declined", "[nudge from")
	first = strings.TrimRight(first, ":,.")
	return ok || first != "" && (first == name || first == program || isMeshID(first))
}

// cutFold removes the first of prefixes that s has, in any letter case.
func cutFold(s string, prefixes ...string) (string, bool) {
	for _, p := range prefixes {
		if len(s) >= len(p) && strings.EqualFold(s[:len(p)], p) {
			return s[len(p):], true
		}
	}
	return s, false
}

// isBlank includes the byte-order mark, and the invisible marks that phones put
// around right-to-left text.
func isBlank(r rune) bool {
	return unicode.IsSpace(r) || r == '\ufeff' || r == '\u200b' || r == '\u200e' || r == '\u200f'
}

func trimBlank(s string) string { return strings.TrimFunc(s, isBlank) }

// nextField splits s after its first run of non-blank characters.
func nextField(s string) (field, rest string) {
	s = strings.TrimLeftFunc(s, isBlank)
	head := clip.Prefix(s, maxTerm)
	if i := strings.IndexFunc(head, isBlank); i >= 0 {
		head = head[:i]
	}
	return head, s[len(head):]
}

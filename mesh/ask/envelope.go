package ask

import (
	"strings"

	"feature-factory/prime/desk"
	"feature-factory/prime/redact"
)

// program begins the messages that are about no run, under whatever name the
// factory serves, so that any factory knows them for another's.
const program = "feature-factory"

// An Envelope is what the mesh, a job or a habit put around a message.
type Envelope struct {
	Job       Job    // zero unless the message is a repowire job
	Addressed bool   // the message began with @name
	Body      string // the message itself
}

// Unwrap takes the envelopes off, in whatever order they were put on, and the
// credentials out of URLs.
func Unwrap(text, name string) Envelope {
	e := Envelope{Body: cutSignature(trimBlank(redact.URLs(text)))}
	for {
		s := e.Body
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
		e.Body = trimBlank(s)
	}
}

// cutSignature removes the last line of s if a phone added it.
func cutSignature(s string) string {
	i := strings.LastIndexByte(s, '\n')
	device, signed := cutFold(trimBlank(s[i+1:]), "Sent from my ", "Get Outlook for ")
	if i < 0 || !signed || strings.Count(device, " ") > 2 || strings.ContainsAny(device, ",;?") {
		return s
	}
	return trimBlank(s[:i])
}

// cutName removes one of names, if it is a whole word, and its punctuation.
func cutName(s string, names ...string) (string, bool) {
	for _, name := range names {
		rest, ok := cutFold(s, name)
		after := strings.TrimLeft(rest, ":,!")
		if ok && (after != rest || rest == "" || isBlank(firstRune(rest))) {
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
	return ok || first != "" && (first == name || first == program || desk.IsID(first))
}
